"""Sinusoidal positions (Vaswani et al., 2017, section 3.5)."""

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_positive, check_rank
from common.functions import as_floats
from common.layers.base import Layer


def positional_encoding(T: int, D: int, start: int = 0) -> Array:
    """One row for each of the positions start .. start + T - 1. (T, D), in float64.

        P[pos, 2i] = sin(pos / 10000^(2i / D)),  P[pos, 2i + 1] = cos(the same angle)

    Each pair of columns is a clock hand, and each turns more slowly than the one before.
    """
    check_positive("positional_encoding", D=D)
    angles = np.arange(start, start + T)[:, None] / 10000 ** (np.arange(0, D, 2) / D)
    P = np.empty((T, D))
    P[:, 0::2] = np.sin(angles)
    P[:, 1::2] = np.cos(angles[:, : D // 2])  # an odd width ends on a sine
    return P


class PositionalEncoding(Layer):
    """Tell each vector where it stands, since attention alone ignores order.

        y[:, pos] = x[:, pos] + P[start + pos]

    x, y: (N, T, D), for any T and D. P is `positional_encoding`.
    """

    def forward(self, x: Array, start: int = 0) -> Array:
        check_rank(self, "x", x, "NTD")
        x = as_floats(x)
        self.cache = _, T, D = x.shape
        return x + positional_encoding(T, D, start).astype(x.dtype)

    def backward(self, dout: Array) -> Array:
        return dout.reshape(self.cache)  # P is a constant
