"""Low-rank adaptation (Hu et al., 2022): train a small correction, and leave the matrix alone.

A frozen weight is in no `params`. So it has no gradient, and no optimizer ever sees it.
"""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, as_rows, init_weight, matmul
from common.core.checks import check_dout, check_input, check_rank, check_shape
from common.layers.base import Layer


class LoRA(Layer):
    """A frozen matrix W, plus the product of two thin matrices that are trained.

        h = x A
        y = x W + b + scale h B

    x: (..., D), W: (D, M), b: (M,) or None, A: (D, r), B: (r, M), y: (..., M)

    Only A and B are in `params`. They hold r (D + M) numbers, where W holds D M.
    """

    def __init__(
        self, W: Array, A: Array, B: Array, b: Array | None = None, scale: float = 1.0
    ) -> None:
        super().__init__(A=A, B=B)
        check_rank(self, "W", W, "DM")
        check_shape(self, "A", A, (len(W), len(B)))
        check_shape(self, "B", B, (len(B), W.shape[1]))
        self.W, self.b = W, b
        self.scale = float(scale)

    @classmethod
    def create(
        cls, D: int, M: int, rank: int = 8, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "LoRA":
        """A layer from D inputs to M outputs, around a random W."""
        rng = as_rng(rng)
        return cls.around(init_weight(rng, D, M, dtype=dtype), None, rank, rng)

    @classmethod
    def around(cls, W: Array, b: Array | None, rank: int, rng: Rng = None) -> "LoRA":
        """A layer that starts as x W + b. B is zero. If A were too, neither would ever learn."""
        D, M = W.shape
        A = init_weight(rng, D, rank, dtype=W.dtype)
        B = np.zeros((rank, M), W.dtype)
        return cls(W, A, B, b)

    def forward(self, x: Array) -> Array:
        A, B = self.params
        x = check_input(self, x, self.W)
        h = matmul(x, A)  # (..., r)
        y = matmul(x, self.W) + matmul(self.scale * h, B)
        if self.b is not None:
            y += self.b
        self.cache = x, h
        return y

    def backward(self, dout: Array) -> Array:
        A, B = self.params
        dA, dB = self.grads
        x, h = self.cache
        dy = check_dout(self, dout, x, width=B.shape[1])
        dB[...] = as_rows(self.scale * h).T @ as_rows(dy)
        dh = self.scale * matmul(dy, B.T)
        dA[...] = as_rows(x).T @ as_rows(dh)
        dx = matmul(dy, self.W.T) + matmul(dh, A.T)  # W still passes the gradient on
        return dx

    def merged(self) -> Array:
        """The one matrix that does the same: W + scale A B."""
        A, B = self.params
        return self.W + self.scale * A @ B


class Frozen(Layer):
    """`Affine` or `MatMul` with frozen weights. Without dW, `backward` has half the work.

        y = x W + b

    x: (..., D), W: (D, M), b: (M,) or None, y: (..., M)
    """

    def __init__(self, W: Array, b: Array | None = None) -> None:
        super().__init__()
        self.W, self.b = W, b

    def forward(self, x: Array) -> Array:
        x = check_input(self, x, self.W)
        y = matmul(x, self.W)
        if self.b is not None:
            y += self.b
        self.cache = y.shape  # x is not kept, since only dW would need it
        return y

    def backward(self, dout: Array) -> Array:
        dy = check_dout(self, dout, self.W, shape=self.cache)
        return matmul(dy, self.W.T)
