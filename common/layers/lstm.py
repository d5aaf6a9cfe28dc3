"""Long short-term memory (Hochreiter and Schmidhuber, 1997; forget gate: Gers et al., 2000)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.functions import sigmoid
from common.layers.base import Layer
from common.layers.cell import cell_weights, check_states, check_step, check_weights, split_gates


class LSTM(Layer):
    """One step: gates choose what the memory c forgets, takes in and shows.

        a = [a_f, a_g, a_i, a_o] = x Wx + h_prev Wh + b
        f = sigmoid(a_f),  g = tanh(a_g),  i = sigmoid(a_i),  o = sigmoid(a_o)
        c = f c_prev + g i
        h = o tanh(c)

    x: (N, D), h_prev, c_prev, h, c: (N, H), Wx: (D, 4H), Wh: (H, 4H), b: (4H,)

    The gates are in the textbook's order, f g i o. PyTorch's is i f g o.
    """

    def __init__(self, Wx: Array, Wh: Array, b: Array) -> None:
        super().__init__(Wx=Wx, Wh=Wh, b=b)
        check_weights(self, Wx, Wh, b, 4)

    @classmethod
    def create(cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "LSTM":
        """A cell from D inputs to H states, with random weights and a zero bias."""
        return cls(*cell_weights(D, H, 4, rng, dtype))

    def forward(self, x: Array, h_prev: Array, c_prev: Array) -> tuple[Array, Array]:
        Wx, Wh, b = self.params
        x, h_prev, c_prev = check_step(self, x, h_prev=h_prev, c_prev=c_prev)
        a = x @ Wx + h_prev @ Wh + b
        self.cache = x, h_prev
        return self.activate(a, c_prev)

    def activate(self, a: Array, c_prev: Array) -> tuple[Array, Array]:
        """From a (N, 4H) through the gates to h and c. A subclass can change just this half."""
        a_f, a_g, a_i, a_o = split_gates(a, 4)
        f = sigmoid(a_f)
        g = np.tanh(a_g)
        i = sigmoid(a_i)
        o = sigmoid(a_o)
        c = f * c_prev + g * i
        tanh_c = np.tanh(c)
        h = o * tanh_c
        self.gate_cache = f, g, i, o, c_prev, tanh_c
        self.gates = {"forget": f, "candidate": g, "input": i, "output": o}  # only to look at
        return h, c

    def activate_backward(self, dh: Array, dc: Array) -> tuple[Array, Array]:
        """From dh and dc back through the gates to da (N, 4H) and dc_prev."""
        f, g, i, o, c_prev, tanh_c = self.gate_cache
        dc = dc + dh * o * (1 - tanh_c**2)  # c went both to the next step and into h
        da_f = dc * c_prev * f * (1 - f)
        da_g = dc * i * (1 - g**2)
        da_i = dc * g * i * (1 - i)
        da_o = dh * tanh_c * o * (1 - o)
        dc_prev = dc * f  # no matrix and no tanh here: this gradient fades only as f forgets
        da = np.hstack((da_f, da_g, da_i, da_o))
        return da, dc_prev

    def backward(self, dh_next: Array, dc_next: Array) -> tuple[Array, Array, Array]:
        Wx, Wh, b = self.params
        dWx, dWh, db = self.grads
        x, h_prev = self.cache
        N, H = h_prev.shape
        dh_next, dc_next = check_states(self, (N, H), h_prev, dh_next=dh_next, dc_next=dc_next)
        da, dc_prev = self.activate_backward(dh_next, dc_next)
        dWx[...] = x.T @ da
        dWh[...] = h_prev.T @ da
        db[...] = da.sum(axis=0)
        dx = da @ Wx.T
        dh_prev = da @ Wh.T
        return dx, dh_prev, dc_prev
