"""Scaled dot-product attention and its masks (Vaswani et al., 2017, section 3.2.1).

In a mask, True means "may attend".
"""

import math
from collections.abc import Sequence

import numpy as np

from common.core.arrays import Array, Rng, length_mask
from common.core.checks import check_attention, check_dout, check_mask
from common.functions import as_floats, softmax, softmax_backward
from common.layers.base import Layer
from common.layers.dropout import Dropout


def padding_mask(lengths: Array | Sequence[int], S: int) -> Array:
    """No query may attend to padding. (N,) lengths -> (N, 1, 1, S)"""
    return length_mask(lengths, S)[:, None, None, :]


def causal_mask(T: int, start: int = 0) -> Array:
    """Position t may attend to positions 0 .. t, and never to a later one. (T, start + T)

        1 0 0
        1 1 0      causal_mask(3)
        1 1 1

    The rows are for the positions start .. start + T - 1.
    """
    return np.tri(T, start + T, start, dtype=bool)


class ScaledDotProductAttention(Layer):
    """Each query takes an average of the values, weighted by how well their keys match it.

        A = softmax(Q K^T / sqrt(d_k))
        Y = A V

    Q: (..., T, d_k), K: (..., S, d_k), V: (..., S, d_v), Y: (..., T, d_v)

    `mask` broadcasts to (..., T, S), with True for "may attend". A query with nothing to attend to
    gives zeros. `attention_weight` keeps A, and `dropout` acts on it.
    """

    def __init__(self, dropout: float = 0.0, rng: Rng = None) -> None:
        super().__init__()
        self.dropout = Dropout(dropout, rng)

    def forward(self, Q: Array, K: Array, V: Array, mask: Array | None = None) -> Array:
        Q, K, V = as_floats(Q), as_floats(K), as_floats(V)
        check_attention(self, Q, K, V)
        d_k = Q.shape[-1]
        scores = Q @ K.swapaxes(-1, -2) / math.sqrt(d_k)  # Q K^T: (..., T, S)
        if mask is not None:
            mask = check_mask(self, mask, scores.shape)
            scores = np.where(mask, scores, -np.inf)  # exp(-inf) = 0
        A = softmax(scores)
        A_kept = self.dropout.forward(A)
        Y = A_kept @ V
        self.attention_weight = A
        self.cache = Q, K, V, A, A_kept, Y
        return Y

    def backward(self, dout: Array) -> tuple[Array, Array, Array]:
        Q, K, V, A, A_kept, Y = self.cache
        dY = check_dout(self, dout, Y)
        d_k = Q.shape[-1]
        dV = A_kept.swapaxes(-1, -2) @ dY
        dA_kept = dY @ V.swapaxes(-1, -2)
        dA = self.dropout.backward(dA_kept)
        dscores = softmax_backward(A, dA) / math.sqrt(d_k)  # 0 wherever the mask made A 0
        dQ = dscores @ K
        dK = dscores.swapaxes(-1, -2) @ Q
        return dQ, dK, dV
