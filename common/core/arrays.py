"""Small array helpers that the layers share.

One shape legend serves the whole library:

    N  batch        T  steps (target)   S  steps (source)
    V  vocabulary   D  input width      H  hidden width     M  output width
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from common.core.checks import check_lengths, check_rank, name_of

Array: TypeAlias = NDArray[Any]
Rng: TypeAlias = "np.random.Generator | int | None"

CACHE_BLOCK = 1 << 17  # numbers in a block that stays in the CPU's cache over several passes


def as_rng(rng: Rng = None) -> "np.random.Generator":
    """Turn a generator, a seed or None into a generator. None follows `np.random.seed`."""
    return np.random.default_rng(np.random.randint(2**31 - 1) if rng is None else rng)


def init_weight(
    rng: Rng, *shape: int, scale: float | None = None, dtype: DTypeLike = np.float32
) -> Array:
    """Draw normal weights. The default scale, 1 / sqrt(shape[0]), keeps a signal's variance."""
    if min(shape) < 1:
        raise ValueError(f"every size of a weight must be at least 1, got {shape}")
    scale = 1 / math.sqrt(shape[0]) if scale is None else scale
    return (scale * as_rng(rng).standard_normal(shape)).astype(dtype)


def blank_like(W: Array) -> Array:
    """Zeros in the shape and layout of W. Unlike `zeros_like`, they take no memory until used."""
    return np.zeros(W.shape, W.dtype, order="F" if W.flags.fnc else "C")


def as_rows(x: Array) -> Array:
    """(..., D) -> (rows, D), so that one large matrix product replaces many small ones."""
    return x.reshape(-1, x.shape[-1])


def product_like(W: Array, a: Array, b: Array) -> Array:
    """a @ b, laid out in memory as W is. Or copying it into a transposed table would be slow."""
    return a @ b if W.flags.c_contiguous else (b.T @ a.T).T


class Workspace:
    """Memory for a large product, kept from step to step.

    A new array of many megabytes costs a tenth of a step, since the system must clear its pages.
    """

    def __init__(self) -> None:
        self.memory = np.empty(0)

    def product(self, a: Array, b: Array) -> Array:
        """a @ b for two matrices. The next call overwrites it."""
        size = len(a) * b.shape[1]
        if self.memory.size < size or self.memory.dtype != b.dtype:
            self.memory = np.empty(size, b.dtype)
        return np.matmul(a, b, out=self.memory[:size].reshape(len(a), b.shape[1]))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Workspace, ()  # a copy starts empty


def spread_rows(rows: Array, where: Array) -> Array:
    """The inverse of `rows = x[where]`, with zeros at the other positions. (K, D) -> (..., D)"""
    if where.all():
        return rows.reshape(*where.shape, rows.shape[1])
    x = np.zeros((*where.shape, rows.shape[1]), rows.dtype)
    x[where] = rows
    return x


def row_blocks(x: Array) -> Iterator[slice]:
    """Slices of the first axis of x, each small enough to stay in the cache."""
    rows = max(1, CACHE_BLOCK * len(x) // max(1, x.size))
    return (slice(start, start + rows) for start in range(0, len(x), rows))


def length_mask(lengths: Array | Sequence[int], T: int) -> Array:
    """(N,) lengths -> (N, T) booleans: True at real tokens, False at padding."""
    return np.arange(T) < np.asarray(lengths)[:, None]


def pad(sequences: Sequence[Array | Sequence[int]], fill: int = 0) -> tuple[Array, Array]:
    """Stack id sequences, filled on the right. Returns ids (N, T) and lengths (N,)."""
    lengths = np.array([len(sequence) for sequence in sequences])
    ids = np.full((len(sequences), lengths.max()), fill, dtype=np.intp)
    ids[length_mask(lengths, ids.shape[1])] = np.concatenate(sequences)
    return ids, lengths


def shifted(owner: object, xs: Array, ts: Array, lengths: Array | None) -> tuple[Array, Array]:
    """What a decoder is fed and what it should answer, both (N, T - 1), for sources xs.

    ts        <s>  a  b     </s>  <pad>
    inputs    <s>  a  b     </s>
    targets   a    b  </s>  -1           the loss ignores -1
    """
    check_rank(owner, "ts", ts, "NT")
    ts = np.asarray(ts)
    N, T = ts.shape
    if len(xs) != N:
        raise ValueError(f"{name_of(owner)}: there are {len(xs)} sources but {N} targets")
    if T < 2:
        raise ValueError(f"{name_of(owner)}: a target needs a start token and at least one more")
    real = length_mask(check_lengths(owner, lengths, N, T), T)
    return ts[:, :-1], np.where(real[:, 1:], ts[:, 1:], np.full((N, 1), -1))


def scatter_add(table: Array, ids: Array, rows: Array) -> None:
    """table[ids[i]] += rows[i] for every i, with repeated ids summed.

    table: (V, D), ids: (K,), rows: (K, D)
    """
    if not table.flags.c_contiguous:
        np.add.at(table, ids, rows)
        return
    # np.add.at is fast only on flat arrays, and its cost is per index. Read as complex
    # numbers, two neighbouring floats travel under one index.
    rows = np.ascontiguousarray(rows, dtype=table.dtype)
    if table.dtype == np.float32 and table.shape[1] % 2 == 0:
        table, rows = table.view(np.complex64), rows.view(np.complex64)
    width = table.shape[1]
    positions = ids.astype(np.intp, copy=False)[:, None] * width + np.arange(width)
    np.add.at(table.reshape(-1), positions.reshape(-1), rows.reshape(-1))
