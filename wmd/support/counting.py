"""The baselines that WMD must beat: bag of words and TF-IDF, which only count shared words."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from common.core.arrays import Array
from wmd.support.packed import PackedBags
from wmd.support.pruning import Hits, k_nearest


class CountIndex:
    """Nearest documents by the L1 distance between weights that sum to 1.

        distance = sum_w |a_w - b_w| = 2 - 2 sum_w min(a_w, b_w)

    That is WMD with every two different words 2 apart, so it shows just what the vectors add.
    Raw counts would mostly compare lengths, and make WMD look far better (Sato et al. 2022).

    docs: lists of tokens
    idf:  weigh a word by 1 + log((1 + N) / (1 + the number of documents that have it))
    """

    def __init__(self, docs: Sequence[Sequence[str]], idf: bool = False) -> None:
        self.N = len(docs)
        self.spread = Counter(word for doc in docs for word in set(doc)) if idf else None
        self.bags = PackedBags(*zip(*map(self._weigh, docs)))

    def nearest_many(self, queries: Iterable[Sequence[str]], k: int = 5) -> list[Hits]:
        """The k nearest documents to each query, as in `DocumentIndex`."""
        return [k_nearest(k, d, [d.take], slack=1e-9) for d in map(self.distances, queries)]

    def distances(self, query: Sequence[str]) -> Array:
        """(N,), from 0 for the same weights to 2 for no shared word."""
        bags = self.bags
        a = np.zeros(len(bags.vocabulary))
        for word, weight in zip(*self._weigh(query)):
            if word in bags.vocabulary:
                a[bags.vocabulary[word]] = weight
        return (2 - 2 * bags.sums(np.minimum(a[bags.ids], bags.weights))).round(12)

    def _weigh(self, doc: Sequence[str]) -> tuple[list[str], Array]:
        counts = Counter(doc)
        weights = np.array(list(counts.values()), dtype=float)
        if self.spread is not None:
            weights *= [1 + math.log((1 + self.N) / (1 + self.spread[word])) for word in counts]
        return list(counts), weights / weights.sum()
