"""Telling each vector where it stands, since attention alone ignores order.

Positions count from 0. In decoding, x holds only the newest ones, and the first of them is `start`.
"""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, init_weight
from common.core.checks import check_dout, check_input, check_positive, check_rank
from common.functions import as_floats
from common.layers.base import Layer


def positional_encoding(T: int, D: int, start: int = 0) -> Array:
    """One row for each of the positions start .. start + T - 1. (T, D), in float64.

        P[pos, 2i] = sin(pos / 10000^(2i / D)),  P[pos, 2i + 1] = cos(the same angle)

    Each pair of columns is a clock hand, and each turns more slowly than the one before.
    """
    check_positive("positional_encoding", D=D)
    pos = np.arange(start, start + T)
    two_i = np.arange(0, D, 2)
    angles = pos[:, None] / 10000 ** (two_i / D)  # (T, D / 2)
    P = np.empty((T, D))
    P[:, 0::2] = np.sin(angles)
    P[:, 1::2] = np.cos(angles[:, : D // 2])  # an odd width ends on a sine
    return P


class PositionalEncoding(Layer):
    """Add fixed sinusoids (Vaswani et al., 2017, section 3.5).

        y[:, t] = x[:, t] + P[start + t]
        P[pos, 2i] = sin(pos / 10000^(2i / D)),  P[pos, 2i + 1] = cos(the same angle)

    x, y: (N, T, D), for any T and D
    """

    def forward(self, x: Array, start: int = 0) -> Array:
        check_rank(self, "x", x, "NTD")
        x = as_floats(x)
        self.cache = x
        N, T, D = x.shape
        P = positional_encoding(T, D, start).astype(x.dtype)
        return x + P

    def backward(self, dout: Array) -> Array:
        return check_dout(self, dout, self.cache)  # dx = dy, since P is a constant


class LearntPositions(Layer):
    """Add a learnt vector for each position, as GPT does.

        y[:, t] = x[:, t] + P[start + t]

    x, y: (N, T, D), P: (max_length, D)
    """

    def __init__(self, P: Array) -> None:
        super().__init__(P=P)
        check_rank(self, "P", P, "TD")

    @classmethod
    def create(
        cls,
        D: int,
        max_length: int = 1024,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
        scale: float = 0.01,
    ) -> "LearntPositions":
        """Random vectors of width D, with standard deviation `scale`."""
        return cls(init_weight(rng, max_length, D, scale=scale, dtype=dtype))

    def forward(self, x: Array, start: int = 0) -> Array:
        (P,) = self.params
        check_rank(self, "x", x, "NTD")
        x = check_input(self, x, P, width=P.shape[1])
        N, T, D = x.shape
        end = start + T
        if start < 0 or end > len(P):
            raise ValueError(f"LearntPositions has {len(P)} positions, not {start} .. {end - 1}")
        self.cache = x, start, end
        return x + P[start:end]

    def backward(self, dout: Array) -> Array:
        (dP,) = self.grads
        x, start, end = self.cache
        dy = check_dout(self, dout, x)
        dP[...] = 0
        dP[start:end] = dy.sum(axis=0)  # every sequence received the same P
        return dy


class NoPositions(Layer):
    """Add nothing, to find out what positions are worth.

        y = x

    x, y: (N, T, D)
    """

    def forward(self, x: Array, start: int = 0) -> Array:
        x = as_floats(x)
        self.cache = x
        return x

    def backward(self, dout: Array) -> Array:
        return check_dout(self, dout, self.cache)
