"""Small array helpers that the layers share.

The axes have these letters, unless a docstring says otherwise:

    N  batch        T  steps (target)   S  steps (source)
    V  vocabulary   D  input width      H  hidden width     M  output width
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Rng: TypeAlias = "np.random.Generator | int | None"


def as_rng(rng: Rng = None) -> "np.random.Generator":
    """Turn a generator, a seed or None into a generator. None follows `np.random.seed`."""
    if rng is None:
        rng = np.random.randint(2**31 - 1)
    return np.random.default_rng(rng)


def init_weight(
    rng: Rng, *shape: int, scale: float | None = None, dtype: DTypeLike = np.float32
) -> Array:
    """Draw normal weights. The default scale, 1 / sqrt(shape[0]), keeps a signal's variance."""
    if min(shape) < 1:
        raise ValueError(f"every size of a weight must be at least 1, got {shape}")
    if scale is None:
        scale = 1 / math.sqrt(shape[0])
    W = as_rng(rng).standard_normal(shape)
    W *= scale
    return W.astype(dtype, copy=False)


def zeros_like(W: Array) -> Array:
    """`np.zeros_like(W)`, but it takes no memory until it is written to."""
    order: Any = "F" if np.isfortran(W) else "C"  # "F" is how a transposed array lies in memory
    return np.zeros(W.shape, W.dtype, order)


def as_rows(x: Array) -> Array:
    """Join all axes but the last: (N, T, D) -> (N * T, D)."""
    return x.reshape(-1, x.shape[-1])


def matmul(x: Array, W: Array) -> Array:
    """x @ W, as one large product. NumPy would cut an x of shape (N, T, D) into N small ones."""
    y = as_rows(x) @ W
    return y.reshape(x.shape[:-1] + W.shape[1:])


def length_mask(lengths: Array | Sequence[int], T: int) -> Array:
    """(N,) lengths -> (N, T) booleans: True at real tokens, False at padding."""
    return np.arange(T) < np.asarray(lengths)[:, None]


def pad(sequences: Sequence[Array | Sequence[int]], fill: int = 0) -> tuple[Array, Array]:
    """Stack id sequences, filled on the right. Returns ids (N, T) and lengths (N,)."""
    lengths = np.array([len(sequence) for sequence in sequences])
    N, T = len(sequences), lengths.max()
    ids = np.full((N, T), fill, dtype=np.intp)
    ids[length_mask(lengths, T)] = np.concatenate(sequences)
    return ids, lengths


def shifted(ts: Array, lengths: Array) -> tuple[Array, Array]:
    """What a decoder is fed and what it should answer, both (N, T - 1).

    ts        <s>  a  b     </s>  <pad>
    inputs    <s>  a  b     </s>
    targets   a    b  </s>  -1           the loss ignores -1
    """
    N, T = ts.shape
    targets = ts.astype(np.intp)
    targets[~length_mask(lengths, T)] = -1
    return ts[:, :-1], targets[:, 1:]
