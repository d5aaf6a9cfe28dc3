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
from common.layers.recurrent import TextbookRecurrent
from common.layers.unrolled import Unrolled


class TimeLSTM(TextbookRecurrent):
    """`LSTM` over whole sequences.

        h_t, c_t = LSTM(x_t, h_(t-1), c_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `TimeRecurrent` explains the state.
    `gates["forget"]` is f at every step, (N, T, H).
    """

    cell_class = LSTM

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        if type(self.cell) is not LSTM:  # another cell was put in its place
            return super().forward(xs, lengths)
        Wx, Wh, b = self.cell.params
        self.x, packing = self.packed(xs, lengths)  # (K, D)
        a_x = self.x @ Wx + b  # (K, 4H)
        return self.unroll(Unrolled(LSTMStep(self.cell), packing, [self.cell]), a_x)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        if type(self.cell) is not LSTM:
            return super().backward(dhs, *dlast)
        Wx, Wh, b = self.cell.params
        dWx, dWh, db = self.cell.grads
        packing, loop = self.cache
        x, h_prev = self.x, np.vstack(loop.cell.h_prevs)
        da = self.unroll_backward(dhs, dlast)  # (K, 4H)
        dWx[...] = x.T @ da
        dWh[...] = h_prev.T @ da
        db[...] = da.sum(axis=0)
        return packing.unpack(da @ Wx.T)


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
