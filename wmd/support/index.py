"""Exact nearest neighbours under Word Mover's Distance, solving only the few pairs that matter."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.checks import check_ids, check_shape
from common.fast.blocks import CACHE_BLOCK
from common.fast.cores import choose_workers, map_parts
from common.output.printing import listing, notice
from common.vectors import WordVectors
from wmd.bounds import price_bound, relaxed_bound
from wmd.distance import rounded
from wmd.solver.simplex import check_size, least_cost
from wmd.support.bags import (
    STOP_WORDS,
    Bag,
    Document,
    StopWords,
    make_bag,
    mention_dropped,
    stop_set,
)
from wmd.support.costs import RoughCosts, cost_table, embed, squared_lengths
from wmd.support.packed import PackedBags, batches
from wmd.support.pruning import ForDocuments, Hits, k_nearest

Measure = Callable[[Array, Array, Array], Array]  # (B, m), (B, n), (B, m, n) -> (B,)

METHODS = ("wmd", "rwmd", "wcd")
MEASURES: dict[str, Measure] = {"wmd": least_cost, "rwmd": relaxed_bound}
MOST_NUMBERS = 2**28  # in one table: 2 GB
GROUP_WORDS = 128  # a product with fewer spends its time on reading the vocabulary's vectors
LONG_QUERY = 40  # distinct words; shorter ones are mostly Python, which threads cannot overlap


class DocumentIndex:
    """A collection to search. The arguments are those of `word_movers_distance`.

    names: what messages call the documents, such as their files. By default, their indices

    A document with no usable word is listed in `empty`, and is infinitely far from everything.
    Memory: two vectors for each distinct word, and two numbers for each word of a document.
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
        if names is not None and len(names) != len(bags):
            raise ValueError(f"DocumentIndex: {len(bags):,} documents but {len(names):,} names")
        self.names = names
        mention_dropped(bags, " from the documents")
        self.empty = _report_empty(bags, "documents", names)
        self.bags = PackedBags([bag.words for bag in bags], [bag.weights for bag in bags])
        self.matrix = embed(list(self.bags.vocabulary), vectors, normalize)  # (V, D)
        self.squares = squared_lengths(self.matrix)

    def nearest(self, query: Document, k: int = 5, method: str = "wmd") -> Hits:
        """The k nearest documents, just as if every distance had been found. Ties go by index.

        method: "wmd" (exact), "rwmd" (relaxed) or "wcd" (the distance between centroids)
        """
        bag = make_bag(query, self.vectors, self.stop_words).require_words("the query")
        mention_dropped([bag], " from the query")
        return self._search([bag], k, method)[0]

    def nearest_many(
        self,
        queries: Iterable[Document],
        k: int = 5,
        method: str = "wmd",
        workers: int | None = None,
    ) -> list[Hits]:
        """`nearest` for each query. One with no usable word is reported and gets no hits.

        workers: cores to share the queries among; by default, several if the queries are long
        """
        bags = self._make_bags(queries, "queries")
        _report_empty(bags, "queries")
        mention_dropped(bags, " from the queries")
        words = sum(len(bag.words) for bag in bags)
        long = words >= LONG_QUERY * len(bags) and len(self.bags.ids) >= LONG_QUERY * len(self)
        workers = choose_workers(workers, words * self.matrix.size if long else 0)
        found = map_parts(partial(self._search, k=k, method=method), _groups(bags), workers)
        return [hits for group in found for hits in group]

    def between(self, first: ArrayLike, second: ArrayLike, method: str = "wmd") -> Array:
        """The distance from document first[p] to document second[p], for every p. (P,)"""
        first, second = (check_ids(self, np.atleast_1d(x), len(self)) for x in (first, second))
        check_shape(self, "second", second, (first.size,))
        _check_method(method)
        sizes, distances = self.bags.sizes, np.full(len(first), math.inf)
        usable = np.flatnonzero(sizes[first] * sizes[second])
        m, n = sizes[first[usable]], sizes[second[usable]]
        if len(usable):
            _check_pair(m[(m + n).argmax()], n[(m + n).argmax()], method)
        for batch in batches(np.maximum(m, n)):
            pairs = usable[batch]
            distances[pairs] = self._between(first[pairs], second[pairs], method)
        return np.array([rounded(distance) for distance in distances.tolist()])

    def pairwise(self, method: str = "wmd") -> Array:
        """All distances within the collection, (N, N), with 0 on the diagonal."""
        N = len(self)
        _check_table(N, N, "documents", "use nearest_many, which keeps only the k nearest")
        if N > 1:
            m, n = np.sort(self.bags.sizes)[-2:]
            _check_pair(m, n, _check_method(method))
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

    def _search(self, queries: list[Bag], k: int, method: str) -> list[Hits]:
        """The hits of a few queries, which share one product with the vocabulary's vectors."""
        if not isinstance(k, int | np.integer) or k < 1:
            raise ValueError(f"DocumentIndex: k must be a whole number of 1 or more, got {k!r}")
        group = PackedBags([q.words for q in queries], [q.weights for q in queries])
        X = embed(list(group.vocabulary), self.vectors, self.normalize)
        largest = max(self.squares.max(), squared_lengths(X).max(initial=0))
        slack = 1e-5 * math.sqrt(largest)  # the bounds are float32
        own = [(q.weights, ids) for q, ids in zip(queries, np.split(group.ids, group.starts[1:]))]
        if _check_method(method) == "wcd":
            return [self._by_centroid(a @ X[i], k, slack) if len(a) else Hits() for a, i in own]
        longest = int(self.bags.sizes.argmax())
        where = f"the query against {_name(longest, self.names)}: "
        _check_pair(group.sizes.max(), self.bags.sizes[longest], method, where)

        # The queries' words against the whole vocabulary, once: a bound's costs are then look-ups.
        _check_table(len(X), len(self.matrix), "distinct words", "shorten the query, or use wcd")
        table = self._rough_costs.table(X)  # (words, V)
        return [
            self._by_stages(a, X[i], table[i], k, method, slack) if len(a) else Hits()
            for a, i in own
        ]

    def _by_centroid(self, centroid: Array, k: int, slack: float) -> Hits:
        distances = cost_table(self._centroids, centroid[None])[:, 0]
        distances[self.empty] = math.inf
        return k_nearest(k, distances, [distances.take], slack)

    def _by_stages(
        self, a: Array, X: Array, costs: Array, k: int, method: str, slack: float
    ) -> Hits:
        """The query has masses a: (m,) at X: (m, D). costs: (m, V), rough ones, to every word."""
        xx, table = squared_lengths(X), costs.T.copy()  # (V, m): a word's costs are one row

        # The two directions of the relaxed distance. One costs next to nothing: a word is equally
        # far from its nearest query word in whichever document it stands.
        towards = self.bags.sums(self.bags.weights * costs.min(axis=0).take(self.bags.ids))
        towards[self.empty] = math.inf

        def relaxed(docs: Array) -> Array:
            ids, _ = self.bags.padded(docs)
            return np.maximum(towards[docs], table.take(ids.T, axis=0).min(axis=0) @ a)

        def priced(docs: Array) -> Array:
            ids, b = self.bags.padded(docs)
            return price_bound(b, a[None].repeat(len(b), axis=0), table.take(ids, axis=0))

        def exact(docs: Array) -> Array:
            ids, b = self.bags.padded(docs)
            words = ids.ravel()
            C = cost_table(self.matrix.take(words, axis=0), X, self.squares[words], xx)
            return MEASURES[method](b, a[None].repeat(len(b), axis=0), C.reshape(*ids.shape, -1))

        stages = [relaxed, priced, exact] if method == "wmd" else [relaxed, exact]
        return k_nearest(k, towards, [partial(self._in_batches, s, len(a)) for s in stages], slack)

    def _in_batches(self, stage: ForDocuments, width: int, docs: Array) -> Array:
        sizes = self.bags.sizes[docs]
        if len(docs) * sizes.max() * width <= CACHE_BLOCK:
            return stage(docs)
        values = np.empty(len(docs))
        for batch in batches(sizes, width):
            values[batch] = stage(docs[batch])
        return values

    def _between(self, first: Array, second: Array, method: str) -> Array:
        if method == "wcd":
            return np.sqrt(squared_lengths(self._centroids[first] - self._centroids[second]))
        (i, a), (j, b) = self.bags.padded(first), self.bags.padded(second)
        C = np.empty((*i.shape, j.shape[1]))
        # The vectors are far larger than their costs, so only a few pairs' are gathered at a time.
        step = max(CACHE_BLOCK // (sum(C.shape[1:]) * self.matrix.shape[1]), 1)
        for part in (slice(start, start + step) for start in range(0, len(C), step)):
            X, Y = self.matrix.take(i[part], axis=0), self.matrix.take(j[part], axis=0)
            C[part] = cost_table(X, Y, self.squares[i[part]], self.squares[j[part]])
        return MEASURES[method](a, b, C)

    @cached_property
    def _rough_costs(self) -> RoughCosts:
        return RoughCosts(self.matrix)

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


def _groups(queries: list[Bag]) -> list[list[Bag]]:
    """Consecutive queries with up to `GROUP_WORDS` words between them. A longer one is alone."""
    groups: list[list[Bag]] = []
    room = 0
    for query in queries:
        if not groups or len(query.words) > room:
            groups.append([])
            room = GROUP_WORDS
        groups[-1].append(query)
        room -= len(query.words)
    return groups


def _report_empty(bags: list[Bag], kind: str, names: Sequence[str] | None = None) -> list[int]:
    empty = [number for number, bag in enumerate(bags) if not bag.words]
    if empty:
        which = listing((_name(number, names) for number in empty), 5)
        notice(
            f"{len(empty):,} of {len(bags):,} {kind} have no word to compare, and are near "
            f"nothing ({which})."
        )
    return empty


def _check_method(method: str) -> str:
    if method not in METHODS:
        raise ValueError(f"unknown method {method!r}; choose {', '.join(METHODS)}")
    return method


def _name(number: int, names: Sequence[str] | None) -> str:
    return f"index {number}" if names is None else names[number]


def _check_pair(m: int, n: int, method: str, where: str = "") -> None:
    if method == "wmd":
        check_size(m, n, where)
    elif method == "rwmd":
        _check_table(m, n, "distinct words", "use relaxed_distance, which needs no whole table")


def _check_table(rows: int, columns: int, unit: str, remedy: str) -> None:
    if rows * columns > MOST_NUMBERS:
        raise ValueError(f"a table of {rows:,} by {columns:,} {unit} is past 2 GB; {remedy}")
