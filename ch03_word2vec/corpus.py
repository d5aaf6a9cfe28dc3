"""A text as one array of word ids, read in a single pass."""

import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from common.core.arrays import Array
from common.datasets import fetch
from common.text import ENCODING, read_lines, text_files
from common.tokenizer import Tokenizer, check_tokens
from common.vocabulary import Vocabulary

CORPORA = ("ptb", "brown", "wikitext-2")
LONGEST_LINE = 100_000  # characters; a longer line is cut at spaces into pieces of this size
_PIECE = re.compile(rf".{{1,{LONGEST_LINE}}}\S*")
MORE_WORDS = "use more text, or lower the minimum count (--min-count)"
SAFE_COUNT = 10  # subsampling's threshold is never below this many occurrences


class Corpus:
    """The sentences without their rare words, at 8 bytes a word.

    vocab:  the words seen at least `min_count` times, most frequent first
    ids:    (T,) the id of each remaining word, in the order of the text
    lines:  (T,) the number of the sentence that each stands in
    size:   the number of words read, rare ones included
    """

    def __init__(self, sentences: Iterable[Sequence[str]], min_count: int = 5) -> None:
        # The final ids depend on the counts. Noting each word under a provisional id while it is
        # counted spares a second reading, and keeping the text in memory as strings.
        provisional: dict[str, int] = defaultdict(count().__next__)
        lengths = array("i")

        def measured(sentence: Sequence[str]) -> Iterable[str]:
            lengths.append(len(sentence))
            return check_tokens(sentence)

        tokens = chain.from_iterable(map(measured, sentences))
        text = np.fromiter(map(provisional.__getitem__, tokens), np.int32)
        self.vocab = _frequent_words(list(provisional), np.bincount(text), min_count)
        ids = np.array([self.vocab.index.get(word, -1) for word in provisional], np.int32)[text]
        frequent = ids >= 0
        self.ids, self.size = ids[frequent], len(ids)
        self.lines = np.arange(len(lengths), dtype=np.int32).repeat(lengths)[frequent]

    def keep_chances(self, sample: float) -> Array:
        """(V,) the chance that an occurrence of each word takes part in an epoch.

            keep = min(1, sqrt(t / count) + t / count),  t = sample T

        The millionth "the" teaches little. This is the rule of word2vec.c and gensim, but for a
        floor on t, without which a short text would lose most of its words. 0 keeps every word.
        """
        if not sample >= 0:
            raise ValueError(f"the subsampling threshold must be 0 or more, got {sample}")
        ratio = max((sample or 1) * len(self.ids), SAFE_COUNT) / self.vocab.counts
        return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)


def read_sentences(
    paths: Iterable[str | Path], tokenizer: Tokenizer, encoding: str = ENCODING
) -> Iterator[list[str]]:
    """The tokens of each line of these files, or of the files in these folders."""
    for path in paths:
        for file in text_files(path) if Path(path).is_dir() else [path]:
            for line in read_lines(file, encoding):
                # Some corpora, such as text8, are one line, whose tokens would fill the memory.
                for piece in _PIECE.findall(line) if len(line) > LONGEST_LINE else [line]:
                    yield tokenizer(piece)


def public_sentences(name: str) -> Iterator[list[str]]:
    """The lower-cased sentences of one of `CORPORA`: its training part, or else all there is."""
    files = fetch(name)
    if name != "brown":
        paths = [files["train"]] if "train" in files else files.values()
        yield from read_sentences(paths, lambda line: line.lower().split())
        return
    with zipfile.ZipFile(files["data"]) as archive:
        for member in sorted(archive.namelist()):
            if re.fullmatch(r"brown/c[a-r]\d\d", member):
                for line in archive.read(member).decode("ascii").lower().splitlines():
                    if tagged := line.split():
                        yield [token.rpartition("/")[0] for token in tagged]  # "jury/nn"


def _frequent_words(words: list[str], counts: Array, min_count: int) -> Vocabulary:
    if not words:
        raise ValueError("the text is empty: it has no words to learn from")
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
    if len(order) < 2:
        raise ValueError(
            f"a minimum count of {min_count} leaves {len(order)} of the text's {len(words):,} "
            f"distinct words, and word2vec needs 2 or more; {MORE_WORDS}"
        )
    return Vocabulary([words[i] for i in order], counts=counts[order])
