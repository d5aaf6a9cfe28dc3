"""Two tests of word vectors: agreement with people's ratings, and analogy questions.

Both ignore case, and leave out an item if any of its words has no vector. A score therefore
means little without its coverage.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.vectors import WordVectors

SCORES_AT_ONCE = 1 << 23  # questions x words: 32 MB
FEWEST_QUESTIONS = 64  # at once, or a large matrix would be read from memory for next to nothing


class Score(NamedTuple):
    """The result on the `covered` items out of `total`. NaN when they are too few to tell."""

    value: float
    covered: int
    total: int


def similarity_score(vectors: WordVectors, pairs: Sequence[tuple[str, str, float]]) -> Score:
    """Spearman's correlation between the cosines of word pairs and their ratings."""
    rows, covered = _look_up(_caseless_rows(vectors), [pair[:2] for pair in pairs], 2)
    cosines = np.einsum("nd,nd->n", vectors.unit(rows[:, 0]), vectors.unit(rows[:, 1]))
    ratings = np.array([pair[2] for pair in pairs])[covered]
    return Score(spearman(cosines, ratings), len(rows), len(pairs))


def analogy_score(vectors: WordVectors, questions: Sequence[Sequence[str]]) -> Score:
    """The share of questions (a, b, c, d) in which d is nearest to b - a + c, inputs left out."""
    index = _caseless_rows(vectors)
    rows, _ = _look_up(index, questions, 4)
    # Other spellings of a word, such as King beside king, are neither inputs nor rivals.
    candidates = np.fromiter(index.values(), np.intp)
    unit, columns = vectors.unit(candidates), np.searchsorted(candidates, rows)
    right, step = 0, max(SCORES_AT_ONCE // max(len(unit), 1), FEWEST_QUESTIONS)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        scores = vectors.analogy_query(rows[part, :3]) @ unit.T
        np.put_along_axis(scores, columns[part, :3], -np.inf, axis=1)
        right += int(np.count_nonzero(scores.argmax(axis=1) == columns[part, 3]))
    return Score(right / len(rows) if len(rows) else math.nan, len(rows), len(questions))


def spearman(x: ArrayLike, y: ArrayLike) -> float:
    """The correlation of the ranks of x and y. Equal values share the mean of their ranks."""
    a, b = _centred_ranks(x), _centred_ranks(y)
    scale = math.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if scale else math.nan


def _caseless_rows(vectors: WordVectors) -> dict[str, int]:
    """The row of each lower-cased word: that of its first, most frequent spelling."""
    index: dict[str, int] = {}
    for row, word in enumerate(vectors.words):
        index.setdefault(word.lower(), row)
    return index


def _look_up(
    index: dict[str, int], items: Iterable[Sequence[str]], size: int
) -> tuple[Array, Array]:
    """The (covered, size) rows of the items whose words are all known, and which those are."""
    rows = np.array([[index.get(word.lower(), -1) for word in item] for item in items], np.intp)
    rows = rows.reshape(-1, size)
    covered = rows.min(axis=1) >= 0
    return rows[covered], covered


def _centred_ranks(x: ArrayLike) -> Array:
    _, group, counts = np.unique(x, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2 - len(group) / 2)[group]
