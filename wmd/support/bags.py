"""A document as Word Mover's Distance sees it: a normalised bag of the words that have vectors."""

import string
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.output.printing import listing, notice
from common.tokenizer import tokenize
from common.vectors import WordVectors, split_token

Document: TypeAlias = str | Iterable[str]
StopWords: TypeAlias = Iterable[str] | None

# Short on purpose. Negations stay, and so do words that are also names: US, WHO, May, Will.
_ENGLISH = """
    a an the this that these those some any each such
    i me my we our you your he him his she her it its they them their there which what whom whose
    am is are was were be been being has have had having do does did would shall should could
    about as at by for from in into of on onto to upon with and or but if so than then also
    i'm i've it's he's she's we're they're you're that's there's 's 'm 'd 're 've 'll
"""
STOP_WORDS = frozenset(_ENGLISH.split())


class Bag(NamedTuple):
    """weights_i = count_i / sum_j count_j, over the distinct `words` as the vectors spell them.

    unknown: words that were dropped because they have no vector
    ignored: the stop words and punctuation marks that were dropped
    """

    words: list[str]
    weights: Array
    unknown: list[str]
    ignored: list[str]

    def require_words(self, name: str) -> "Bag":
        """Return the bag, or refuse an empty one and say what became of its words."""
        if self.words:
            return self
        causes = [f"no vector for {listing(self.unknown)}"] if self.unknown else []
        causes += [f"stop words or punctuation: {listing(self.ignored)}"] if self.ignored else []
        raise ValueError(f"{name} has no word to compare ({'; '.join(causes) or 'it is empty'})")


def make_bag(document: Document, vectors: WordVectors, stop_words: frozenset[str]) -> Bag:
    """Count a document's words, and set aside those that cannot take part."""
    words, ignored = sift(document, vectors, stop_words)
    counts: dict[str, int] = {}
    unknown: dict[str, None] = {}  # a set that remembers its order
    for word in words:
        if word in vectors.index:
            counts[word] = counts.get(word, 0) + 1
        else:
            unknown[word] = None
    total = sum(counts.values())
    weights = np.array([count / total for count in counts.values()])
    return Bag(list(counts), weights, list(unknown), list(dict.fromkeys(ignored)))


def mention_dropped(bags: Iterable[Bag], where: str = "") -> None:
    """Name the words that have no vector: without them, two texts can seem the same."""
    if unknown := dict.fromkeys(word for bag in bags for word in bag.unknown):
        notice(f"Dropped{where}, no vector: {listing(unknown)}")


def tokens_of(document: Document) -> Iterable[str]:
    """A string is split into words, never into letters; a list of tokens is taken as it is."""
    return tokenize(document, lower=False) if isinstance(document, str) else iter(document)


def sift(
    document: Document, vectors: WordVectors, stop_words: frozenset[str]
) -> tuple[list[str], list[str]]:
    """(the words as the vectors spell them, the stop words and punctuation marks)

    A token that has no vector falls back to its parts.
    """
    words: list[str] = []
    ignored: list[str] = []
    for token in tokens_of(document):
        if is_ignored(token, stop_words):
            ignored.append(token)
        elif token in vectors.index:
            words.append(token)
        else:
            for part in split_token(token, vectors.index):
                (ignored if is_ignored(part, stop_words) else words).append(part)
    return words, ignored


def is_ignored(token: str, stop_words: frozenset[str]) -> bool:
    """Whether a token is a stop word, in any case, or only punctuation."""
    if not isinstance(token, str):
        raise TypeError(f"a document is a string or a list of strings, but one holds {token!r}")
    if stop_words and unicodedata.normalize("NFC", token.lower()) in stop_words:
        return True
    return not token.isalnum() and all(map(_is_mark, token))


def _is_mark(char: str) -> bool:
    return char in string.punctuation or unicodedata.category(char)[0] == "P"


def stop_set(stop_words: StopWords) -> frozenset[str]:
    """The user's stop words, spelt as `is_ignored` looks them up. None means no stop words."""
    if stop_words is None:
        return frozenset()
    if stop_words is STOP_WORDS:
        return STOP_WORDS
    if isinstance(stop_words, str):
        raise TypeError(f"stop_words takes a list of words or None, not the string {stop_words!r}")
    return frozenset(unicodedata.normalize("NFC", word.lower()) for word in stop_words)
