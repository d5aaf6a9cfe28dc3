"""Backpropagation through time: one cell for each step, a loop forward and a loop back."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.core.copies import copy_layer
from common.layers.gru import GRU
from common.layers.padding import SkipPadding, zero_padding
from common.layers.recurrent import Recurrent, check_douts, check_sequences
from common.layers.rnn import RNN


class TimeRNN(Recurrent):
    """`RNN` over whole sequences.

        h_t = RNN(x_t, h_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `Recurrent` explains the options.
    """

    cell_class: Any = RNN

    def __init__(
        self, Wx: Array, Wh: Array, b: Array, stateful: bool = False, reverse: bool = False
    ) -> None:
        cell = self.cell_class(Wx, Wh, b)
        D, H = len(Wx), len(Wh)
        super().__init__(cell, D, H, stateful, reverse)
        self.names = cell.names  # model files say rnn.Wx, not rnn.cell.Wx

    @classmethod
    def create(
        cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32, **options: Any
    ) -> "TimeRNN":
        """A layer from D inputs to H states. `options` are `stateful` and `reverse`."""
        Wx, Wh, b = cls.cell_class.create(D, H, rng, dtype).params
        return cls(Wx, Wh, b, **options)

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        xs, lengths = check_sequences(self, xs, lengths)  # None becomes T for each sequence
        N, T, D = xs.shape
        (h,) = self.first_state(xs)  # zeros, unless the layer is stateful
        hs = np.zeros((N, T, self.H), xs.dtype)
        cells = []
        for t in self.times(lengths):  # 0, 1, ..., T - 1, or backwards with `reverse`
            cell = copy_layer(self.cell)  # one for each step: the same weights, its own cache
            if np.any(lengths <= t):  # some sequences have ended
                cell = SkipPadding(cell, lengths > t)
            h = cell.forward(xs[:, t], h)
            hs[:, t] = h
            cells.append((t, cell))
        self.h = h
        self.cache = xs, lengths, cells
        return zero_padding(hs, lengths)

    def backward(self, dhs: Array | None, dh_last: Array | None = None) -> Array:
        """dh_last is the gradient of `self.h`, if that was used. dhs is None if hs was not."""
        xs, lengths, cells = self.cache
        dhs, dh = check_douts(self, xs, dhs, dh_last)  # None becomes zeros
        dhs = zero_padding(dhs, lengths)
        dxs = np.zeros_like(xs)
        # The cells share `grads` too, and each overwrites them. So the sums are kept apart.
        totals = [np.zeros_like(W) for W in self.cell.params]
        for t, cell in reversed(cells):
            dh = dh + dhs[:, t]  # h went both to the next step and to the output
            dxs[:, t], dh = cell.backward(dh)
            for total, grad in zip(totals, cell.grads):
                total += grad  # every step used the same weights
        for grad, total in zip(self.cell.grads, totals):
            grad[...] = total
        self.dh = dh
        return dxs


class TimeGRU(TimeRNN):
    """`GRU` over whole sequences. Its only state is h, so `TimeRNN`'s loops serve it too.

        h_t = GRU(x_t, h_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H)
    """

    cell_class = GRU
