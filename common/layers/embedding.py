"""Word ids to word vectors."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, init_weight
from common.core.checks import check_dout, check_ids, check_rank
from common.core.rows import RowGradient
from common.layers.base import Layer


class Embedding(Layer):
    """Look up rows: the product of one-hot vectors with W, without the zeros.

        y = W[idx]

    idx: (...) integers, W: (V, D), y: (..., D)

    Most rows of dW are zero. With `sparse=True` it is a `RowGradient`, which holds only the others.
    """

    def __init__(self, W: Array, sparse: bool = False) -> None:
        super().__init__(W=W)
        check_rank(self, "W", W, "VD")
        if sparse:
            self.own_grads = [RowGradient(W)]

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
        W = init_weight(rng, V, D, scale=scale, dtype=dtype)
        return cls(W, sparse)

    def forward(self, idx: Array) -> Array:
        (W,) = self.params
        idx = check_ids(self, idx, len(W))
        self.cache = idx
        return W.take(idx, axis=0)  # W[idx], always as a copy

    def backward(self, dout: Array) -> None:
        (W,) = self.params
        (dW,) = self.grads
        idx = self.cache
        V, D = W.shape
        dy = check_dout(self, dout, W, shape=(*idx.shape, D))
        if isinstance(dW, RowGradient):
            dW.set(idx, dy)
        else:
            dW[...] = 0
            np.add.at(dW, idx, dy)  # dW[idx] += dy, but an id that comes twice is added twice
