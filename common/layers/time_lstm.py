"""The LSTM over whole sequences: `TimeRNN`'s two loops, with the memory c beside h."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.core.tree import copy_layer
from common.layers.lstm import LSTM
from common.layers.recurrent import Recurrent, check_douts, check_sequences


class TimeLSTM(Recurrent):
    """`LSTM` over whole sequences.

        h_t, c_t = LSTM(x_t, h_(t-1), c_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `Recurrent` explains the options.
    Without padding, `rows` in the loops is every row: read h[rows] as h.
    `gates["forget"]` is f at every step, (N, T, H).
    """

    state_names = ("h", "c")
    c: Any = None
    dc: Any = None

    def __init__(
        self, Wx: Array, Wh: Array, b: Array, stateful: bool = False, reverse: bool = False
    ) -> None:
        cell = LSTM(Wx, Wh, b)
        D, H = len(Wx), len(Wh)
        super().__init__(cell, D, H, stateful, reverse)
        self.names = cell.names  # model files say lstm.Wx, not lstm.cell.Wx

    @classmethod
    def create(
        cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32, **options: Any
    ) -> "TimeLSTM":
        """A layer from D inputs to H states. `options` are `stateful` and `reverse`."""
        Wx, Wh, b = LSTM.create(D, H, rng, dtype).params
        return cls(Wx, Wh, b, **options)

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        xs, lengths = check_sequences(self, xs, lengths)  # None becomes T for each sequence
        N, T, D = xs.shape
        h, c = self.first_state(xs)  # zeros, unless the layer is stateful
        hs = np.zeros((N, T, self.H), xs.dtype)
        steps = []
        for t in self.steps(lengths):
            rows = t < lengths  # the sequences that have a token at t. The others keep h and c
            cell = copy_layer(self.cell)  # a new cell: same params and grads, its own cache
            h[rows], c[rows] = cell.forward(xs[rows, t], h[rows], c[rows])
            hs[rows, t] = h[rows]
            steps.append((t, rows, cell))
        self.h, self.c = h, c
        self.cache = xs, steps
        return hs

    def backward(
        self, dhs: Array | None, dh_last: Array | None = None, dc_last: Array | None = None
    ) -> Array:
        """dh_last and dc_last are the gradients of `self.h` and `self.c`, if those were used."""
        xs, steps = self.cache
        dhs, dh, dc = check_douts(self, xs, dhs, dh_last, dc_last)  # None becomes zeros
        dxs = np.zeros_like(xs)
        totals = [np.zeros_like(W) for W in self.params]
        for t, rows, cell in reversed(steps):
            dh[rows] += dhs[rows, t]  # h went both to the next step and to the output
            dxs[rows, t], dh[rows], dc[rows] = cell.backward(dh[rows], dc[rows])
            for total, grad in zip(totals, cell.grads):
                total += grad  # all steps share the weights. The next cell overwrites `grads`
        for grad, total in zip(self.grads, totals):
            grad[...] = total
        self.dh, self.dc = dh, dc
        return dxs
