"""Blocks of rows. Several passes over a small block are faster than over a large array."""

from collections.abc import Iterator

from common.core.arrays import Array

CACHE_BLOCK = 1 << 17  # numbers that stay in the CPU's cache from one pass to the next


def row_blocks(x: Array, size: int | None = None) -> Iterator[slice]:
    """Slices of the first axis of x, each of about `size` numbers: by default, `CACHE_BLOCK`."""
    rows = max(1, (size or CACHE_BLOCK) * len(x) // max(1, x.size))
    return (slice(start, start + rows) for start in range(0, len(x), rows))
