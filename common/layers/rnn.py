"""The plain recurrent layer (Elman, 1990)."""

import numpy as np

from common.core.arrays import Array
from common.layers.packing import Packing
from common.layers.recurrent import Recurrent, TimeRecurrent, back_through


class RNN(Recurrent):
    """One step: mix the input with the state before.

        h = tanh(x Wx + h_prev Wh + b)

    x: (N, D), h_prev, h: (N, H), Wx: (D, H), Wh: (H, H), b: (H,)
    """

    blocks = ("h",)

    def forward(self, x: Array, h_prev: Array) -> Array:
        x = self.checked_input(x, "ND")
        h_prev = self.checked_state("h_prev", h_prev, len(x))
        h = np.tanh(self.project(x) + h_prev @ self.params[1])
        self.cache = x, h_prev, h
        return h

    def backward(self, dh_next: Array) -> tuple[Array, Array]:
        x, h_prev, h = self.cache
        Wh, dWh = self.params[1], self.grads[1]
        da = self.checked_state("dh_next", dh_next, len(x)) * (1 - h * h)
        np.matmul(h_prev.T, da, out=dWh)
        return self.project_backward(x, da), back_through(Wh, da)


class TimeRNN(TimeRecurrent):
    """`RNN` over whole sequences.

        h_t = tanh(x_t Wx + h_(t-1) Wh + b)

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `TimeRecurrent` explains the state.
    """

    blocks = RNN.blocks

    def unroll(self, packing: Packing, a: Array) -> tuple[Array, Array]:
        Wh = self.params[1]
        h = self.first_state(packing, self.h)
        h_prev = np.empty_like(a)
        for now, n in packing.steps:  # a sequence that has ended keeps its row of h
            h_prev[now] = h[:n]
            a[now] = h[:n] = np.tanh(a[now] + h[:n] @ Wh)
        self.h = packing.unsort(h)
        return a, h_prev

    def unroll_backward(
        self, packing: Packing, hs: Array, h_prev: Array, dhs: Array, dh_last: Array | None = None
    ) -> Array:
        Wh, dWh = self.params[1], self.grads[1]
        dh = self.last_gradient(packing, dh_last)
        da = 1 - hs * hs  # tanh's slope, for all steps at once
        for now, n in reversed(packing.steps):
            da[now] *= dhs[now] + dh[:n]  # h_t went both to the output and to the next step
            dh[:n] = back_through(Wh, da[now])
        self.dh = packing.unsort(dh)
        np.matmul(h_prev.T, da, out=dWh)
        return da
