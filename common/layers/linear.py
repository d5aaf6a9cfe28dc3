"""Products with a weight matrix.

In a shape, "..." stands for any leading axes, such as (N,) or (N, T). Every row is treated alike.
"""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows, init_weight, matmul
from common.core.checks import check_dout, check_input, check_rank, check_shape
from common.layers.base import Layer


class MatMul(Layer):
    """Multiply by a matrix.

        y = x W

    x: (..., D), W: (D, M), y: (..., M)
    """

    def __init__(self, W: Array) -> None:
        super().__init__(W=W)
        check_rank(self, "W", W, "DM")

    @classmethod
    def create(cls, D: int, M: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "MatMul":
        """A layer from D inputs to M outputs, with random weights."""
        return cls(init_weight(rng, D, M, dtype=dtype))

    def forward(self, x: Array) -> Array:
        (W,) = self.params
        x = check_input(self, x, W)
        y = matmul(x, W)
        self.cache = x
        return y

    def backward(self, dout: Array) -> Array:
        (W,) = self.params
        (dW,) = self.grads
        x = self.cache
        dy = check_dout(self, dout, x, width=W.shape[1])
        dW[...] = as_rows(x).T @ as_rows(dy)  # [...] fills the array that is in `grads`
        dx = matmul(dy, W.T)
        return dx


class Affine(Layer):
    """Multiply by a matrix and add a bias.

        y = x W + b

    x: (..., D), W: (D, M), b: (M,), y: (..., M)
    """

    def __init__(self, W: Array, b: Array) -> None:
        super().__init__(W=W, b=b)
        check_rank(self, "W", W, "DM")
        check_shape(self, "b", b, W.shape[1:])

    @classmethod
    def create(cls, D: int, M: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "Affine":
        """A layer from D inputs to M outputs, with random weights and a zero bias."""
        W = init_weight(rng, D, M, dtype=dtype)
        b = np.zeros(M, dtype)
        return cls(W, b)

    def forward(self, x: Array) -> Array:
        W, b = self.params
        x = check_input(self, x, W)
        y = matmul(x, W) + b
        self.cache = x
        return y

    def backward(self, dout: Array) -> Array:
        W, b = self.params
        dW, db = self.grads
        x = self.cache
        dy = check_dout(self, dout, x, width=len(b))
        db[...] = as_rows(dy).sum(axis=0)  # every row received the same b
        dW[...] = as_rows(x).T @ as_rows(dy)
        dx = matmul(dy, W.T)
        return dx
