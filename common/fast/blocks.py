"""Two habits of fast NumPy: work on blocks that stay in the cache, and let BLAS do the sums."""

from collections.abc import Callable, Iterator
from functools import lru_cache, wraps
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array

CACHE_BLOCK = 1 << 17  # numbers that stay in the CPU's cache from one pass to the next


def row_blocks(x: Array, size: int | None = None) -> Iterator[slice]:
    """Slices of the first axis of x, each of about `size` numbers: by default, `CACHE_BLOCK`."""
    rows = max(1, (size or CACHE_BLOCK) * len(x) // max(1, x.size))
    return (slice(start, start + rows) for start in range(0, len(x), rows))


def in_row_blocks(function: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
    """Run function(x, ...), which returns lists with an item for each row of x, block by block."""

    @wraps(function)
    def by_blocks(x: Array, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        blocks = row_blocks(x, 4 * CACHE_BLOCK)  # fewer calls, since threads queue for each
        results = [function(x[rows], *arguments, **options) for rows in blocks]
        return tuple(list(chain(*parts)) for parts in zip(*results))

    return by_blocks


def column_sums(x: Array) -> Array:
    """x.sum(axis=0) of a matrix."""
    return ones(len(x), x.dtype) @ x


@lru_cache(64)
def ones(size: int, dtype: DTypeLike) -> Array:
    """`np.ones`, made once. Never write to it."""
    return np.ones(size, dtype)
