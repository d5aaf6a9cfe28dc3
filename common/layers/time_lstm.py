"""The LSTM over whole sequences, with its largest products taken out of the loop.

`TimeRecurrent(LSTM(Wx, Wh, b), D, H)` gives the same numbers. But of

    a_t = x_t Wx + h_(t-1) Wh + b

only h_(t-1) Wh has to wait for the step before, and a weight's gradient, a sum over the steps,
is one product of all their rows. One large product is much faster than T small ones.
"""

from collections.abc import Sequence

import numpy as np

from common.core.arrays import Array
from common.layers.lstm import LSTM
from common.layers.packing import Steps
from common.layers.recurrent import TextbookRecurrent
from common.layers.unrolled import Unrolled


class LSTMStep:
    """What stays in the loop: a cell whose input is a_x = x Wx + b, (n, 4H)."""

    grads: Sequence[Array] = ()

    def __init__(self, lstm: LSTM) -> None:
        self.lstm = lstm
        _, self.Wh, _ = lstm.params
        self.h_prevs = [self.Wh.T[:0]]  # no rows yet

    def forward(self, a_x: Array, h_prev: Array, c_prev: Array) -> tuple[Array, Array]:
        self.h_prevs.append(h_prev)
        return self.lstm.activate(a_x + h_prev @ self.Wh, c_prev)

    def backward(self, dh: Array, dc: Array) -> tuple[Array, Array, Array]:
        da, dc_prev = self.lstm.activate_backward(dh, dc)
        dh_prev = (self.Wh @ da.T).T  # da Wh^T, in the order that is faster for a few rows
        return da, dh_prev, dc_prev


class UnrolledLSTM(Unrolled):
    """The loop over an `LSTMStep`, with the products for all steps before and after it."""

    def forward(self, x: Array, state: list[Array]) -> tuple[Array, list[Array]]:
        Wx, _, b = self.cell.lstm.params
        self.x = x
        return super().forward(x @ Wx + b, state)

    def backward(self, dhs: Array, dstate: list[Array]) -> tuple[Array, list[Array]]:
        Wx, _, _ = self.cell.lstm.params
        dWx, dWh, db = self.cell.lstm.grads
        self.da, dstate = super().backward(dhs, dstate)
        dWx[...] = self.x.T @ self.da
        dWh[...] = np.vstack(self.cell.h_prevs).T @ self.da
        db[...] = self.da.sum(axis=0)
        return self.da @ Wx.T, dstate


class TimeLSTM(TextbookRecurrent):
    """`LSTM` over whole sequences.

        h_t, c_t = LSTM(x_t, h_(t-1), c_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `TimeRecurrent` explains the state.
    `gates["forget"]` is f at every step, (N, T, H).
    """

    cell_class = LSTM

    def unrolled(self, steps: Steps) -> Unrolled:
        """The faster loop, unless another cell has taken the LSTM's place."""
        if type(self.cell) is LSTM:
            return UnrolledLSTM(LSTMStep(self.cell), steps)
        return super().unrolled(steps)
