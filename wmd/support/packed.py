"""Many bags of words in three flat arrays, so that memory follows the words that they hold."""

from collections.abc import Iterator, Sequence

import numpy as np

from common.core.arrays import Array
from common.fast.blocks import CACHE_BLOCK

MOST_PADDING = 4096  # cells in one table


class PackedBags:
    """Bag d has the words `ids[starts[d]:][:sizes[d]]`, with the `weights` at the same places.

    vocabulary: word -> id, for the words that occur
    """

    def __init__(self, words: Sequence[Sequence[str]], weights: Sequence[Array]) -> None:
        self.vocabulary: dict[str, int] = {}
        number = self.vocabulary.setdefault
        ids = [number(word, len(self.vocabulary)) for bag in words for word in bag]
        self.ids = np.array(ids, dtype=np.intp)
        self.weights = np.concatenate(weights)
        self.sizes = np.array([len(bag) for bag in words], dtype=np.intp)
        self.starts = self.sizes.cumsum() - self.sizes
        self.filled = np.flatnonzero(self.sizes)

    def sums(self, values: Array) -> Array:
        """Add up a value for each entry of `ids`, bag by bag. An empty bag gets 0."""
        sums = np.zeros(len(self.sizes))
        sums[self.filled] = np.add.reduceat(values, self.starts[self.filled])
        return sums

    def padded(self, bags: Array) -> tuple[Array, Array]:
        """The ids and weights of some bags that are not empty, each (len(bags), longest).

        A short bag repeats its last word with no weight, which changes no distance or bound.
        """
        sizes = self.sizes.take(bags)[:, None]
        places = np.arange(sizes.max())
        at = self.starts.take(bags)[:, None] + np.minimum(places, sizes - 1)
        return self.ids.take(at), self.weights.take(at) * (places < sizes)


def batches(sizes: Array, width: int | None = None) -> Iterator[Array]:
    """Group positions in `sizes` so that their padded tables fit the cache and waste little.

    A table has size x width cells or, with no width, size x size.
    """
    order = sizes.argsort(kind="stable")
    rising, end = sizes[order], len(order)
    while end:
        largest = int(rising[end - 1])
        across = width or largest
        fitting = max(2 * CACHE_BLOCK // (largest * across), 1)
        start = max(end - fitting, int(rising.searchsorted(largest - MOST_PADDING // across)))
        yield order[start:end]
        end = start
