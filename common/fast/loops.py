"""The layers over time with as little as possible inside their loops, and without the padding. Of

    a_t = x_t Wx + h_(t-1) Wh + b

only h_(t-1) Wh has to wait for the step before. A weight's gradient, a sum over the steps, is one
product of all their rows.
"""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.fast.blocks import column_sums
from common.fast.copy import shortcut_for
from common.fast.packing import packing_for
from common.fast.steps import GRUSteps, LSTMSteps, RNNSteps, by_gate
from common.layers import GRU, LSTM, RNN, TimeGRU, TimeLSTM, TimeRNN
from common.layers.recurrent import Recurrent, check_douts, check_sequences


class PackedLoops(Recurrent):
    """Both passes, for the cell whose steps `steps_class` takes."""

    steps_class = RNNSteps

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        Wx, Wh, b = self.params
        xs, lengths = check_sequences(self, xs, lengths)
        packing = packing_for(tuple(lengths.tolist()), xs.shape[1], self.reverse)
        first = [state.take(packing.order, axis=0) for state in self.first_state(xs)]
        x = packing.pack(xs)
        a = x @ by_gate(Wx, self.H)
        a += by_gate(b[None], self.H)
        run = self.steps_class(a, Wh, first, packing)
        for rows in packing.steps:
            run.step(*rows)
        self.set_state(*run.states.take(packing.last, axis=1))
        self.cache = xs, x, run
        return packing.unpack(run.hs[len(xs) :])

    def backward(self, dhs: Array | None, dh_last: Any = None, dc_last: Any = None) -> Array:
        (Wx, _, _), (dWx, dWh, db) = self.params, self.grads
        xs, x, run = self.cache
        packing = run.packing
        dhs, *dlast = check_douts(self, xs, dhs, *[dh_last, dc_last][: len(run.states)])
        douts = packing.pack(dhs)
        dh, *dothers = dstate = [d.take(packing.order, axis=0) for d in dlast]
        run.start_backward()
        for now, _, _ in reversed(packing.steps):
            n = now.stop - now.start
            dh[:n] = run.step_back(now, dh[:n] + douts[now], *[d[:n] for d in dothers])
        da = run.da.reshape(len(x), len(db))
        np.matmul(x.T, da, out=dWx)
        run.fill(dWh)
        db[...] = column_sums(da)
        for name, d in zip(self.state_names, dstate):
            setattr(self, f"d{name}", d.take(packing.place, axis=0))
        return packing.unpack(da @ Wx.T)


@shortcut_for(TimeRNN, RNN)
class FastTimeRNN(PackedLoops, TimeRNN):
    """`TimeRNN` in packed loops."""


@shortcut_for(TimeGRU, GRU)
class FastTimeGRU(PackedLoops, TimeGRU):
    """`TimeGRU` in packed loops."""

    steps_class = GRUSteps


@shortcut_for(TimeLSTM, LSTM)
class FastTimeLSTM(PackedLoops, TimeLSTM):
    """`TimeLSTM` in packed loops."""

    steps_class = LSTMSteps
