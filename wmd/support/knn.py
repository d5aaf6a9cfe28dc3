"""Classifying a document by a vote of its k nearest neighbours, and scoring that fairly."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from common.core.arrays import Array, Rng, as_rng
from common.splits import copy_key, split_by_key
from wmd.support.pruning import Hits

Tokens = Sequence[str]
Search = Callable[[list[Tokens], list[Tokens], int], list[Hits]]  # documents, queries, k

FRACTIONS = 0.56, 0.14, 0.3  # as in the paper: 70% to learn from, a fifth of it to choose k
MOST_NEIGHBOURS = 19


class Split(NamedTuple):
    """The numbers of the documents in each part."""

    train: Array
    valid: Array
    test: Array


class Score(NamedTuple):
    """The share of `tested` labels that are wrong, the chosen k, and the time of one query."""

    error: float
    k: int
    seconds: float
    tested: int


def copy_keys(texts: Sequence[str], docs: Sequence[Tokens]) -> list[Hashable]:
    """A key for each text, which its near copies share, as do the same words in any order."""
    bags: dict[str, Hashable] = {}
    return [bags.setdefault(copy_key(text), tuple(sorted(doc))) for text, doc in zip(texts, docs)]


def make_splits(keys: Sequence[Hashable], count: int, rng: Rng = None) -> list[Split]:
    """Random splits, in which documents with equal keys stay on one side.

    Each part is shuffled. Equal distances go by position, and files often come sorted by class.
    """
    rng = as_rng(rng)
    return [Split(*map(rng.permutation, split_by_key(keys, FRACTIONS, rng))) for _ in range(count)]


def vote(labels: Iterable[str]) -> str:
    """The commonest label. Of several, the one that comes first: its neighbour is the nearest."""
    return Counter(labels).most_common(1)[0][0]


@dataclass
class Classifier:
    """kNN over labelled documents, by any way of finding neighbours.

    An empty document is nobody's neighbour and, as a query, gets the commonest label.
    """

    search: Search
    docs: Sequence[Tokens]
    labels: Sequence[str]

    def score(self, split: Split) -> Score:
        """Choose k on the validation part. Then label the test part from the other two."""
        errors = self.errors(split.train, split.valid, MOST_NEIGHBOURS)
        k = int(errors.argmin()) + 1
        start = time.process_time()
        error = self.errors(np.concatenate([split.train, split.valid]), split.test, k)[-1]
        count = len(split.test)
        return Score(float(error), k, (time.process_time() - start) / count, count)

    def errors(self, known: Array, asked: Array, most: int) -> Array:
        """(most,): the share of `asked` that 1, 2, ... neighbours among `known` label wrongly."""
        docs, labels = self.docs, self.labels
        voters, queries = ([d for d in part.tolist() if docs[d]] for part in (known, asked))
        found = (
            self.search([docs[d] for d in voters], [docs[d] for d in queries], most)
            if voters
            else []
        )
        votes = {d: [labels[voters[i]] for i, _ in hits] for d, hits in zip(queries, found)}
        commonest = [vote(labels[d] for d in known)]
        wrong = [
            [vote(votes.get(d, commonest)[:k]) != labels[d] for k in range(1, most + 1)]
            for d in asked.tolist()
        ]
        return np.mean(wrong, axis=0)
