"""Exact nearest neighbours under Word Mover's Distance, solving only the few pairs that matter."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from common.arrays import Array
from common.checks import check_ids, check_positive, check_shape
from common.notices import notice
from common.vectors import WordVectors
from wmd.bags import STOP_WORDS, Bag, Document, StopWords, listing, make_bag, stop_set
from wmd.bounds import centroid_bound, price_bound, relaxed_bound
from wmd.costs import cost_table, embed, squared_lengths
from wmd.distance import rounded
from wmd.packed import PackedBags, batches
from wmd.pruning import Hits, k_nearest
from wmd.transport import check_size, least_cost

Measure = Callable[[Array, Array, Array], Array]  # (B, m), (B, n), (B, m, n) -> (B,)

STAGES: dict[str, list[Measure]] = {  # the bounds that spare a method work, then the method
    "wmd": [relaxed_bound, price_bound, least_cost],
    "rwmd": [relaxed_bound],
}
METHODS = ("wmd", "rwmd", "wcd")
MOST_NUMBERS = 2**28  # in one table: 2 GB


class DocumentIndex:
    """A collection to search. The arguments are those of `word_movers_distance`.

    names: what messages call the documents, such as their files. By default, their indices

    A document with no usable word is listed in `empty`, and is infinitely far from everything.
    Memory: one vector for each distinct word, and two numbers for each word of a document.
    """

    def __init__(
        self,
        docs: Iterable[Document],
        vectors: WordVectors,
        stop_words: StopWords = STOP_WORDS,
        normalize: bool = True,
        names: Sequence[str] | None = None,
    ) -> None:
        self.vectors, self.stop_words, self.normalize = vectors, stop_set(stop_words), normalize
        bags = self._make_bags(docs, "documents")
        if not any(bag.words for bag in bags):
            unknown = dict.fromkeys(word for bag in bags for word in bag.unknown)
            cause = f" (no vector for {listing(unknown)})" if unknown else ""
            raise ValueError(f"none of the {len(bags):,} documents has a word to compare{cause}")
        self.names = names
        self.empty = _report_empty(bags, "documents", names)
        self.bags = PackedBags([bag.words for bag in bags], [bag.weights for bag in bags])
        self.matrix = embed(list(self.bags.vocabulary), vectors, normalize)  # (V, D)
        self.squares = squared_lengths(self.matrix)

    def nearest(self, query: Document, k: int = 5, method: str = "wmd") -> Hits:
        """The k nearest documents, just as if every distance had been found. Ties go by index.

        method: "wmd" (exact), "rwmd" (relaxed) or "wcd" (the distance between centroids)
        """
        bag = make_bag(query, self.vectors, self.stop_words).require_words("the query")
        return self._nearest(bag, k, method)

    def nearest_many(
        self, queries: Iterable[Document], k: int = 5, method: str = "wmd"
    ) -> list[Hits]:
        """`nearest` for each query. One with no usable word is reported and gets no hits."""
        bags = self._make_bags(queries, "queries")
        _report_empty(bags, "queries")
        return [self._nearest(bag, k, method) if bag.words else Hits() for bag in bags]

    def between(self, first: ArrayLike, second: ArrayLike, method: str = "wmd") -> Array:
        """The distance from document first[p] to document second[p], for every p. (P,)"""
        first, second = (check_ids(self, np.atleast_1d(x), len(self)) for x in (first, second))
        check_shape(self, "second", second, (first.size,))
        distances = np.full(len(first), math.inf)
        usable = np.flatnonzero(self.bags.sizes[first] * self.bags.sizes[second])
        m, n = self.bags.sizes[first[usable]], self.bags.sizes[second[usable]]
        if _check_method(method) == "wmd" and len(usable):
            check_size(m[(m + n).argmax()], n[(m + n).argmax()])
        for batch in batches(np.maximum(m, n), max(self.matrix.shape[1] // 2, 1)):
            pairs = usable[batch]
            (i, a), (j, b) = self.bags.padded(first[pairs]), self.bags.padded(second[pairs])
            X, Y = self.matrix.take(i, axis=0), self.matrix.take(j, axis=0)
            if method == "wcd":
                distances[pairs] = centroid_bound(a, b, X, Y)
            else:
                C = cost_table(X, Y, self.squares[i], self.squares[j])
                distances[pairs] = STAGES[method][-1](a, b, C)
        return np.array([rounded(distance) for distance in distances.tolist()])

    def pairwise(self, method: str = "wmd") -> Array:
        """All distances within the collection, (N, N). Each pair is solved once."""
        N = len(self)
        _check_table(N, N, "documents", "use nearest_many, which keeps only the k nearest")
        if method == "wmd" and N > 1:
            check_size(*np.sort(self.bags.sizes)[-2:])
        distances = np.zeros((N, N))
        for d in range(N - 1):
            later = np.arange(d + 1, N)
            distances[d, later] = self.between(np.full_like(later, d), later, method)
            distances[later, d] = distances[d, later]
        return distances

    def __len__(self) -> int:
        return len(self.bags.sizes)

    def __repr__(self) -> str:
        return f"DocumentIndex({len(self):,} documents, {len(self.matrix):,} distinct words)"

    def _nearest(self, query: Bag, k: int, method: str) -> Hits:
        check_positive(self, k=k)
        a, X = query.weights, embed(query.words, self.vectors, self.normalize)
        slack = 1e-9 * math.sqrt(max(self.squares.max(), squared_lengths(X).max()))
        if _check_method(method) == "wcd":
            distances = cost_table((a @ X)[None], self._centroids)[0]
            distances[self.empty] = math.inf
            return k_nearest(k, distances, [distances.take], slack)
        if method == "wmd":
            check_size(len(a), self.bags.sizes.max())

        # The query's words against the whole vocabulary, once: every cost is then a look-up.
        _check_table(len(a), len(self.matrix), "distinct words", "shorten the query, or use wcd")
        table = cost_table(self.matrix, X, self.squares)  # (V, m)

        def measured(measure: Measure, docs: Array) -> Array:
            values = np.empty(len(docs))
            for batch in batches(self.bags.sizes[docs], len(a)):
                ids, b = self.bags.padded(docs[batch])
                C = table.take(ids, axis=0)  # (batch, n, m)
                values[batch] = measure(b, a[None].repeat(len(b), axis=0), C)
            return values

        # One direction of the relaxed distance costs next to nothing: a word is equally far from
        # its nearest query word in whichever document it stands.
        rough = self.bags.sums(self.bags.weights * table.min(axis=1)[self.bags.ids])
        rough[self.empty] = math.inf
        return k_nearest(k, rough, [partial(measured, stage) for stage in STAGES[method]], slack)

    @cached_property
    def _centroids(self) -> Array:
        centroids = np.zeros((len(self), self.matrix.shape[1]))
        for batch in batches(self.bags.sizes[self.bags.filled], self.matrix.shape[1]):
            docs = self.bags.filled[batch]
            ids, weights = self.bags.padded(docs)
            centroids[docs] = (weights[:, None] @ self.matrix[ids])[:, 0]
        return centroids

    def _make_bags(self, docs: Iterable[Document], name: str) -> list[Bag]:
        if isinstance(docs, str):
            raise TypeError(f"DocumentIndex: give a list of {name}, not one string")
        return [make_bag(doc, self.vectors, self.stop_words) for doc in docs]


def _report_empty(bags: list[Bag], kind: str, names: Sequence[str] | None = None) -> list[int]:
    empty = [number for number, bag in enumerate(bags) if not bag.words]
    if empty:
        which = listing((names[d] if names else f"index {d}" for d in empty), 5)
        notice(
            f"{len(empty):,} of {len(bags):,} {kind} have no word to compare, and are near "
            f"nothing ({which})."
        )
    return empty


def _check_method(method: str) -> str:
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose {', '.join(METHODS)}")
    return method


def _check_table(rows: int, columns: int, unit: str, remedy: str) -> None:
    if rows * columns > MOST_NUMBERS:
        raise ValueError(f"a table of {rows:,} by {columns:,} {unit} is past 2 GB; {remedy}")
