"""`TimeLSTM` with as little as possible inside its loops, and without the padding. Of

    a_t = x_t Wx + h_(t-1) Wh + b

only h_(t-1) Wh has to wait for the step before. A weight's gradient, a sum over the steps, is one
product of all their rows. And the gates' derivatives are known before the backward loop starts.
"""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.fast.blocks import row_blocks
from common.fast.copy import shortcut_for
from common.fast.packing import Packing, packing_for
from common.layers import LSTM, TimeLSTM
from common.layers.recurrent import check_douts, check_sequences


def by_gate(W: Array) -> Array:
    """(D, 4H) -> (4, D, H). A product with it has each gate's numbers together in memory."""
    return W.reshape(len(W), 4, -1).swapaxes(0, 1)


class Gates:
    """`LSTM.activate` and its backward pass, for all the tokens of a `Packing`.

    a: (4, K, H), the part of each gate's input that is known before the loop
    """

    def __init__(self, a: Array, h: Array, c: Array, packing: Packing) -> None:
        (N, H), K = h.shape, a.shape[1]
        self.gates, self.packing = a, packing
        self.hs, self.cs = np.empty((2, N + K, H), a.dtype)
        self.hs[:N], self.cs[:N] = h, c
        # sigmoid(a) = tanh(a / 2) / 2 + 1 / 2, so one tanh serves all four gates.
        self.half = np.array([0.5, 1, 0.5, 0.5], a.dtype)[:, None, None]
        self.shift = 1 - self.half

    def step(self, now: slice, before: slice, after: slice, rest_of_a: Array) -> None:
        """Finish one step's gates, in place of their inputs, and its h and c."""
        gates = self.gates[:, now]
        rest_of_a += gates
        rest_of_a *= self.half
        np.tanh(rest_of_a, out=rest_of_a)
        rest_of_a *= self.half
        np.add(rest_of_a, self.shift, out=gates)
        f, g, i, o = gates
        c, h = self.cs[after], self.hs[after]
        np.multiply(f, self.cs[before], out=c)
        c += g * i
        np.tanh(c, out=h)
        h *= o

    def start_backward(self) -> None:
        """Work out the factors that turn dc into da_f, da_g and da_i, and dh into da_o and dc."""
        _, K, H = self.gates.shape
        self.da = np.empty((K, 4, H), self.gates.dtype)  # the factors, until their step comes
        self.dh_to_dc = np.empty((K, H), self.gates.dtype)
        hs, cs = self.hs[len(self.hs) - K :], self.cs[len(self.cs) - K :]
        for rows in row_blocks(self.da):
            (f, g, i, o), h, da = self.gates[:, rows], hs[rows], self.da[rows]
            c_prev, gi = self.cs.take(self.packing.before[rows], axis=0), g * i
            da[:, 0] = c_prev * f * (1 - f)
            da[:, 1] = i - gi * g  # i (1 - g^2)
            da[:, 2] = gi - gi * i
            da[:, 3] = h - h * o  # tanh(c) o (1 - o)
            self.dh_to_dc[rows] = o - h * np.tanh(cs[rows])  # o (1 - tanh(c)^2)

    def step_back(self, now: slice, dh: Array, dc: Array) -> Array:
        """One step's da (n, 4H). dc becomes dc_prev, in place."""
        da = self.da[now]
        dc += dh * self.dh_to_dc[now]
        da[:, :3] *= dc[:, None]
        da[:, 3] *= dh
        dc *= self.gates[0, now]
        return da.reshape(len(da), -1)


@shortcut_for(TimeLSTM, LSTM)
class FastTimeLSTM(TimeLSTM):
    """See the top of the file."""

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        Wx, Wh, b = self.cell.params
        xs, lengths = check_sequences(self, xs, lengths)
        packing = packing_for(tuple(lengths.tolist()), xs.shape[1], self.reverse)
        h, c = (state[packing.order] for state in self.first_state(xs))
        x = packing.pack(xs)
        a = x @ by_gate(Wx)
        a += b.reshape(4, 1, -1)
        run, Wh = Gates(a, h, c, packing), by_gate(Wh)
        for now, before, after in packing.steps:
            run.step(now, before, after, run.hs[before] @ Wh)
        self.h, self.c = run.hs[packing.last], run.cs[packing.last]
        self.cache = xs, x, run
        return packing.unpack(run.hs[len(xs) :])

    def backward(self, dhs: Array | None, dh_last: Any = None, dc_last: Any = None) -> Array:
        (Wx, Wh, _), (dWx, dWh, db) = self.cell.params, self.cell.grads
        xs, x, run = self.cache
        packing = run.packing
        dhs, dh, dc = check_douts(self, xs, dhs, dh_last, dc_last)
        douts, dh, dc = packing.pack(dhs), dh[packing.order], dc[packing.order]
        run.start_backward()
        for now, _, _ in reversed(packing.steps):
            n = now.stop - now.start
            da = run.step_back(now, dh[:n] + douts[now], dc[:n])
            dh[:n] = (Wh @ da.T).T  # da Wh^T, in the order that is faster for a few rows
        da = run.da.reshape(len(x), len(db))
        np.matmul(x.T, da, out=dWx)
        np.matmul(run.hs.take(packing.before, axis=0).T, da, out=dWh)
        np.matmul(np.ones(len(da), da.dtype), da, out=db)
        self.dh, self.dc = dh[packing.place], dc[packing.place]
        return packing.unpack(da @ Wx.T)
