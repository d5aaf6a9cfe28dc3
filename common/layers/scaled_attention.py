"""Scaled dot-product attention and its masks (Vaswani et al., 2017, section 3.2.1).

In a mask, True means "may attend".
"""

import math
from collections.abc import Sequence

import numpy as np

from common.core.arrays import Array, Rng, length_mask
from common.core.checks import name_of
from common.functions import as_floats, softmax, softmax_backward
from common.layers.base import Layer
from common.layers.dropout import Dropout


def padding_mask(lengths: Array | Sequence[int], S: int) -> Array:
    """No query may attend to padding. (N,) lengths -> (N, 1, 1, S)"""
    return length_mask(lengths, S)[:, None, None, :]


def causal_mask(T: int) -> Array:
    """Position t may attend to positions 0 .. t, and never to a later one. (T, T)"""
    return np.tri(T, dtype=bool)


class ScaledDotProductAttention(Layer):
    """Each query takes an average of the values, weighted by how well their keys match it.

        A = softmax(Q K^T / sqrt(d_k))
        Y = A V

    Q: (..., T, d_k), K: (..., S, d_k), V: (..., S, d_v), Y: (..., T, d_v)

    `mask` broadcasts to (..., T, S), and `weights` keeps A. A query with nothing to attend to
    gives zeros. `dropout` acts on A.
    """

    def __init__(self, dropout: float = 0.0, rng: Rng = None) -> None:
        super().__init__()
        self.dropout = self.add("dropout", Dropout(dropout, rng))

    def forward(self, Q: Array, K: Array, V: Array, mask: Array | None = None) -> Array:
        Q, K, V = _checked(self, Q, K, V)
        scores = _pair_products(Q, K)  # (..., T, S)
        scores *= 1 / math.sqrt(Q.shape[-1])  # a sum of d_k products has spread sqrt(d_k)
        if mask is not None:
            np.copyto(scores, -np.inf, where=~_checked_mask(self, mask, scores.shape))
        self.weights = softmax(scores)
        A = self.dropout.forward(self.weights)
        self.cache = Q, K, V, A
        return _product(A, V, like=Q)

    def backward(self, dout: Array) -> tuple[Array, Array, Array]:
        Q, K, V, A = self.cache
        dV = _product(A.swapaxes(-1, -2), dout, like=V)
        dA = self.dropout.backward(_pair_products(dout, V))
        dscores = softmax_backward(self.weights, dA)  # zero wherever the mask made A zero
        dscores *= 1 / math.sqrt(Q.shape[-1])
        dQ = _product(dscores, K, like=Q)
        dK = _product(dscores.swapaxes(-1, -2), Q, like=K)
        return dQ, dK, dV


def _pair_products(a: Array, b: Array) -> Array:
    """a b^T: (..., T, d) and (..., S, d) -> (..., T, S).

    In memory S is the outermost axis. The softmax over S then adds whole slabs, which is
    many times faster than summing thousands of short rows.
    """
    slabs = np.empty((b.shape[-2], *a.shape[:-1]), a.dtype)
    return np.matmul(a, b.swapaxes(-1, -2), out=slabs.transpose(*range(1, a.ndim), 0))


def _product(a: Array, b: Array, like: Array) -> Array:
    """a b, laid out in memory as `like` is, so that joining the heads again copies nothing."""
    return np.matmul(a, b, out=np.empty_like(like, shape=(*a.shape[:-1], b.shape[-1])))


def _checked(owner: object, *arrays: Array) -> tuple[Array, Array, Array]:
    Q, K, V = map(as_floats, arrays)
    fits = min(Q.ndim, K.ndim) >= 2 and K.shape == (*Q.shape[:-2], K.shape[-2], Q.shape[-1])
    if not fits or K.shape[:-1] != V.shape[:-1]:
        raise ValueError(
            f"{name_of(owner)}: Q {Q.shape}, K {K.shape} and V {V.shape} are not "
            "(..., T, d_k), (..., S, d_k) and (..., S, d_v)"
        )
    if not Q.dtype == K.dtype == V.dtype:
        raise TypeError(f"{name_of(owner)}: Q, K and V are {Q.dtype}, {K.dtype} and {V.dtype}")
    return Q, K, V


def _checked_mask(owner: object, mask: Array, shape: tuple[int, ...]) -> Array:
    mask = np.asarray(mask)
    if mask.dtype != bool:
        raise TypeError(
            f"{name_of(owner)}: the mask must be boolean, True for 'may attend', got {mask.dtype}"
        )
    sizes = zip(mask.shape[::-1], shape[::-1])
    if mask.ndim > len(shape) or any(given not in (1, needed) for given, needed in sizes):
        raise ValueError(
            f"{name_of(owner)}: a mask of shape {mask.shape} does not broadcast to {shape}; "
            "see padding_mask and causal_mask"
        )
    return mask
