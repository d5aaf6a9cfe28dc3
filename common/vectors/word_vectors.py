"""Word vectors: a matrix with a word for each row, and the questions one can ask of it."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.checks import check_positive, check_shape
from common.functions import as_floats
from common.text import ENCODING
from common.vectors.files import read_vectors, write_vectors
from common.vectors.pieces import split_token

Ranking = list[tuple[str, float]]


class UnknownWord(KeyError, ValueError):
    """A word without a vector: a missing key, and also a user's mistake that prints as one line."""

    def __str__(self) -> str:
        return str(self.args[0])


class WordVectors:
    """Words and their vectors, compared by cosine.

        cos(x, y) = x . y / (|x| |y|)

    words: V distinct strings, matrix: (V, D). `index` maps a word to its row.

    `matrix` is a read-only copy, so answers stay true when the caller's array trains on.
    """

    def __init__(self, words: Iterable[str], matrix: ArrayLike) -> None:
        self.words = list(words)
        self.index = {word: row for row, word in enumerate(self.words)}
        matrix = as_floats(matrix)
        if matrix.ndim != 2 or len(matrix) != len(self.words):
            raise ValueError(
                f"WordVectors: {len(self.words)} words need a matrix of shape "
                f"({len(self.words)}, D), got {matrix.shape}"
            )
        if len(self.index) < len(self.words):
            twice = next(word for row, word in enumerate(self.words) if self.index[word] != row)
            raise ValueError(f"WordVectors: the word {twice!r} is listed twice")
        self.matrix = matrix.copy() if matrix.flags.writeable else matrix
        self.matrix.flags.writeable = False

    @classmethod
    def load(
        cls,
        path: str | Path,
        limit: int | None = None,
        words: Iterable[str] | None = None,
        encoding: str = ENCODING,
        skip_bad: bool = False,
    ) -> "WordVectors":
        """Read a word2vec (binary or text), GloVe or fastText text file, gzipped or not.

        path:      the file, or the folder of a word2vec run
        limit:     read only the first entries, which are the most frequent words as a rule
        words:     keep only these words; those that the file lacks are left out
        skip_bad:  pass over damaged entries with a notice, instead of refusing the file
        """
        path = Path(path, "vectors.bin") if Path(path).is_dir() else path
        found, matrix = read_vectors(path, limit, words, encoding, skip_bad)
        matrix.flags.writeable = False  # nobody else holds it, so it needs no copy
        return cls(found, matrix)

    def save(self, path: str | Path, binary: bool | None = None) -> None:
        """Write word2vec's format: binary if the name ends in .bin or .bin.gz, else text."""
        write_vectors(path, self.words, self.matrix, binary)

    def most_similar(self, query: str | ArrayLike, top: int = 5) -> Ranking:
        """The nearest (word, cosine) pairs to a vector, or to a word, which is left out."""
        if isinstance(query, str):
            return self._ranking(self[query], top, leave_out=[self.row(query)])
        return self._ranking(np.asarray(query), top, leave_out=[])

    def analogy(self, a: str, b: str, c: str, top: int = 5) -> Ranking:
        """a is to b as c is to what? The nearest words to b - a + c, all three at unit length.

        `analogy("man", "king", "woman")` is king - man + woman. The inputs are left out.
        """
        rows = [self.row(word) for word in (a, b, c)]
        return self._ranking(self.analogy_query(np.array(rows)), top, leave_out=rows)

    def analogy_query(self, rows: Array) -> Array:
        """(..., 3) rows of a, b and c -> (..., D): b - a + c, all three at unit length."""
        a, b, c = np.moveaxis(self.unit(rows), -2, 0)
        return b - a + c

    def similarity(self, a: str, b: str) -> float:
        """The cosine of two words."""
        return float(self.unit(self.row(a)) @ self.unit(self.row(b)))

    def unit(self, rows: Array | int | slice) -> Array:
        """The vectors in these rows at length 1. A zero vector stays zero."""
        return self.matrix[rows] * self._inverse_lengths[rows]

    def row(self, word: str) -> int:
        """The row of a word. An unknown word is an error that names it."""
        row = self.index.get(word, self.index.get(_composed(word)))
        if row is None:
            cases = [other for other in (word.lower(), word.title()) if other in self.index]
            parts = split_token(word, self.index)
            hint = f"; it is cut into {' + '.join(parts)}" if len(parts) > 1 else ""
            hint = f"; {cases[0]!r} has one" if cases else hint
            raise UnknownWord(f"{word!r} has no vector among these {len(self):,} words{hint}")
        return row

    def __getitem__(self, word: str) -> Array:
        return self.matrix[self.row(word)]

    def __contains__(self, word: object) -> bool:
        return word in self.index or (isinstance(word, str) and _composed(word) in self.index)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"WordVectors({len(self):,} words, {self.matrix.shape[1]} dimensions)"

    @cached_property
    def _inverse_lengths(self) -> Array:
        """(V, 1). Scaling scores by these spares a second, normalised matrix."""
        lengths = np.sqrt(np.einsum("vd,vd->v", self.matrix, self.matrix))
        if not np.isfinite(lengths).all():
            word = self.words[np.isfinite(lengths).argmin()]
            raise ValueError(f"WordVectors: the vector of {word!r} has a length of NaN or infinity")
        return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)[:, None]

    def _ranking(self, query: Array, top: int, leave_out: Sequence[int]) -> Ranking:
        check_positive(self, top=top)
        check_shape(self, "the query", query, self.matrix.shape[1:])
        length = float(np.linalg.norm(query))
        if not 0 < length < np.inf:
            raise ValueError(f"WordVectors: a query of length {length} has no nearest words")
        cosines = self.matrix @ (query / length).astype(self.matrix.dtype)
        cosines *= self._inverse_lengths[:, 0]
        # Partitioning finds the best few without sorting the whole vocabulary.
        others = max(len(self) - top - len(leave_out), 0)
        best = np.argpartition(cosines, others)[others:].tolist() if others else range(len(self))
        rows = sorted((row for row in best if row not in leave_out), key=lambda r: (-cosines[r], r))
        return [(self.words[row], float(cosines[row])) for row in rows[:top]]


def _composed(word: str) -> str:
    if not isinstance(word, str):
        raise TypeError(f"WordVectors: a word must be a string, got {type(word).__name__}")
    return unicodedata.normalize("NFC", word)
