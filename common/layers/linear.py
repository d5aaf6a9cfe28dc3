"""Products with a weight matrix."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows, init_weight, sum_rows
from common.core.checks import check_input, check_rank, check_shape
from common.layers.base import Layer


class MatMul(Layer):
    """Multiply by a matrix.

        y = x W

    x: (..., D), W: (D, M), y: (..., M)
    """

    def __init__(self, W: Array) -> None:
        Layer.__init__(self, W=W)
        check_rank(self, "W", W, "DM")

    @classmethod
    def create(cls, D: int, M: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "MatMul":
        """A layer from D inputs to M outputs, with random weights."""
        return cls(init_weight(rng, D, M, dtype=dtype))

    def forward(self, x: Array) -> Array:
        W = self.params[0]
        self.cache = x = check_input(self, x, W)
        y = as_rows(x) @ W
        return y.reshape(*x.shape[:-1], W.shape[1])

    def backward(self, dout: Array) -> Array:
        x, W, dW = self.cache, self.params[0], self.grads[0]
        check_shape(self, "dout", dout, (*x.shape[:-1], W.shape[1]))
        dy = as_rows(check_input(self, dout, W, W.shape[1]))
        np.matmul(as_rows(x).T, dy, out=dW)
        dx = dy @ W.T
        return dx.reshape(x.shape)


class Affine(MatMul):
    """Multiply by a matrix and add a bias.

        y = x W + b

    x: (..., D), W: (D, M), b: (M,), y: (..., M)
    """

    def __init__(self, W: Array, b: Array) -> None:
        Layer.__init__(self, W=W, b=b)
        check_rank(self, "W", W, "DM")
        check_shape(self, "b", b, W.shape[1:])

    @classmethod
    def create(cls, D: int, M: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "Affine":
        """A layer from D inputs to M outputs, with random weights and a zero bias."""
        return cls(init_weight(rng, D, M, dtype=dtype), np.zeros(M, dtype))

    def forward(self, x: Array) -> Array:
        y = super().forward(x)
        y += self.params[1]
        return y

    def backward(self, dout: Array) -> Array:
        dx = super().backward(dout)
        sum_rows(np.asarray(dout), out=self.grads[1])  # db: every row received the same b
        return dx
