"""Word ids to word vectors."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows, init_weight, scatter_add
from common.core.checks import check_dout, check_ids, check_rank
from common.core.gradients import RowGradient
from common.layers.base import Layer


class Embedding(Layer):
    """Look up rows: the product of one-hot vectors with W, without the zeros.

        y = W[idx]

    idx: (...) integers, W: (V, D), y: (..., D)

    With `sparse=True` the gradient is a `RowGradient`, which holds the touched rows only.
    """

    def __init__(self, W: Array, sparse: bool = False) -> None:
        super().__init__(W=W)
        check_rank(self, "W", W, "VD")
        if sparse:
            self.grads = [RowGradient(W)]

    @classmethod
    def create(
        cls,
        V: int,
        D: int,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
        scale: float = 0.01,
        sparse: bool = False,
    ) -> "Embedding":
        """A table of V random vectors of width D, with standard deviation `scale`."""
        return cls(init_weight(rng, V, D, scale=scale, dtype=dtype), sparse)

    def forward(self, idx: Array) -> Array:
        (W,) = self.params
        self.cache = idx = check_ids(self, idx, len(W))
        return W.take(idx, axis=0)  # W[idx], always as a copy

    def backward(self, dout: Array) -> None:
        (W,), (dW,), idx = self.params, self.grads, self.cache
        dy = check_dout(self, dout, W, (*idx.shape, W.shape[1]))
        if isinstance(dW, RowGradient):
            dW.set(idx, dy)
        else:
            dW[...] = 0
            scatter_add(dW, idx.ravel(), as_rows(dy))  # dW[idx] += dy, with repeated ids summed
