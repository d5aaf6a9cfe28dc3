"""Word ids to word vectors."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows, init_weight, scatter_add
from common.core.checks import check_ids, check_rank, check_shape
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
            self.grads[0] = RowGradient(W)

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
        return W.take(idx, axis=0)

    def backward(self, dout: Array) -> None:
        idx, (dW,) = self.cache, self.grads
        check_shape(self, "dout", dout, (*idx.shape, dW.shape[1]))
        if isinstance(dW, RowGradient):
            dW.set(idx, dout)
        else:
            dW[...] = 0
            scatter_add(dW, idx.reshape(-1), as_rows(dout))  # a repeated word sums its rows
