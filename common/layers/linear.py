"""Products with a weight matrix.

Both layers flatten the leading axes into rows first: NumPy would multiply a 3-D input one small
matrix at a time, which is several times slower.
"""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows, init_weight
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
        x, leading = as_rows(check_input(self, x, W)), np.shape(x)[:-1]
        y = x @ W
        self.cache = x, leading
        return y.reshape(*leading, W.shape[1])

    def backward(self, dout: Array) -> Array:
        (W,), (dW,), (x, leading) = self.params, self.grads, self.cache
        dy = as_rows(check_dout(self, dout, W, (*leading, W.shape[1])))
        dW[...] = x.T @ dy
        dx = dy @ W.T
        return dx.reshape(*leading, W.shape[0])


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
        return cls(init_weight(rng, D, M, dtype=dtype), np.zeros(M, dtype))

    def forward(self, x: Array) -> Array:
        W, b = self.params
        x, leading = as_rows(check_input(self, x, W)), np.shape(x)[:-1]
        y = x @ W + b
        self.cache = x, leading
        return y.reshape(*leading, W.shape[1])

    def backward(self, dout: Array) -> Array:
        (W, _), (dW, db), (x, leading) = self.params, self.grads, self.cache
        dy = as_rows(check_dout(self, dout, W, (*leading, W.shape[1])))
        db[...] = dy.sum(axis=0)  # every row received the same b
        dW[...] = x.T @ dy
        dx = dy @ W.T
        return dx.reshape(*leading, W.shape[0])
