"""The plain recurrent cell (Elman, 1990)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.layers.base import Layer
from common.layers.cell import cell_weights, check_states, check_step, check_weights


class RNN(Layer):
    """One step: mix the input with the state before.

        a = x Wx + h_prev Wh + b
        h = tanh(a)

    x: (N, D), h_prev, h: (N, H), Wx: (D, H), Wh: (H, H), b: (H,)
    """

    def __init__(self, Wx: Array, Wh: Array, b: Array) -> None:
        super().__init__(Wx=Wx, Wh=Wh, b=b)
        check_weights(self, Wx, Wh, b, 1)

    @classmethod
    def create(cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "RNN":
        """A cell from D inputs to H states, with random weights and a zero bias."""
        return cls(*cell_weights(D, H, 1, rng, dtype))

    def forward(self, x: Array, h_prev: Array) -> Array:
        Wx, Wh, b = self.params
        x, h_prev = check_step(self, x, h_prev=h_prev)
        a = x @ Wx + h_prev @ Wh + b
        h = np.tanh(a)
        self.cache = x, h_prev, h
        return h

    def backward(self, dh_next: Array) -> tuple[Array, Array]:
        Wx, Wh, b = self.params
        dWx, dWh, db = self.grads
        x, h_prev, h = self.cache
        (dh_next,) = check_states(self, h.shape, h, dh_next=dh_next)
        da = dh_next * (1 - h**2)
        dWx[...] = x.T @ da
        dWh[...] = h_prev.T @ da
        db[...] = da.sum(axis=0)
        dx = da @ Wx.T
        dh_prev = da @ Wh.T
        return dx, dh_prev
