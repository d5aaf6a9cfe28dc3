"""A cell of your own over whole sequences, and what a model's `cell=` may be."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.core.building import build, state_names_of
from common.core.copies import copy_layer
from common.layers.cell import check_new_states
from common.layers.gru import GRU
from common.layers.lstm import LSTM
from common.layers.padding import SkipPadding, zero_padding
from common.layers.recurrent import Recurrent, check_douts, check_sequences
from common.layers.rnn import RNN
from common.layers.time_lstm import TimeLSTM
from common.layers.time_rnn import TimeGRU, TimeRNN

CellChoice: TypeAlias = str | type[Any]
CELLS: dict[str, Any] = {"rnn": RNN, "lstm": LSTM, "gru": GRU}
TIME_LAYERS: dict[Any, Any] = {RNN: TimeRNN, LSTM: TimeLSTM, GRU: TimeGRU}


class TimeRecurrent(Recurrent):
    """Any cell over whole sequences: `TimeLSTM`'s two loops, for a list of any number of states.

        h, c, ... = cell.forward(x, h_prev, c_prev, ...)
        dx, dh_prev, dc_prev, ... = cell.backward(dh, dc, ...)

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `Recurrent` explains the options.
    """

    def __init__(
        self, cell: Any, D: int, H: int, stateful: bool = False, reverse: bool = False
    ) -> None:
        self.state_names = state_names_of(cell)
        super().__init__(cell, D, H, stateful, reverse)

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        xs, lengths = check_sequences(self, xs, lengths)
        N, T, D = xs.shape
        states = self.first_state(xs)  # h comes first
        hs = np.zeros((N, T, self.H), xs.dtype)
        cells = []
        for t in self.times(lengths):
            cell = copy_layer(self.cell)
            if np.any(lengths <= t):
                cell = SkipPadding(cell, lengths > t)
            new_states = cell.forward(xs[:, t], *states)
            states = check_new_states(cell, new_states, states)
            hs[:, t] = states[0]
            cells.append((t, cell))
        self.set_state(*states)
        self.cache = xs, lengths, cells
        return zero_padding(hs, lengths)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """`dlast` are the gradients of the last states, if those were used."""
        xs, lengths, cells = self.cache
        dhs, *dstates = check_douts(self, xs, dhs, *dlast)
        dhs = zero_padding(dhs, lengths)
        dxs = np.zeros_like(xs)
        totals = [np.zeros_like(W) for W in self.cell.params]
        for t, cell in reversed(cells):
            dstates[0] = dstates[0] + dhs[:, t]
            dxs[:, t], *dstates_before = cell.backward(*dstates)
            dstates = check_new_states(cell, dstates_before, dstates)
            for total, grad in zip(totals, cell.grads):
                total += grad
        for grad, total in zip(self.cell.grads, totals):
            grad[...] = total
        for name, dstate in zip(self.state_names, dstates):
            setattr(self, "d" + name, dstate)  # self.dh, self.dc
        return dxs


def time_layer(
    cell: CellChoice, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32, **options: Any
) -> Any:
    """A new layer over whole sequences, D -> H: for "lstm", `TimeLSTM.create(D, H)`.

    `options` are `stateful` and `reverse`.
    """
    kind = cell_class(cell)
    if kind in TIME_LAYERS:
        return TIME_LAYERS[kind].create(D, H, rng, dtype, **options)
    own_cell = build("cell", kind, D, H, rng=rng, dtype=dtype)
    return TimeRecurrent(own_cell, D, H, **options)


def cell_class(cell: CellChoice) -> Any:
    """The one-step class for "rnn", "lstm" or "gru". A class with `create` stands for itself."""
    for name, kind in CELLS.items():
        if cell in (name, TIME_LAYERS[kind]):  # "lstm" or TimeLSTM gives LSTM
            return kind
    if not (isinstance(cell, type) and hasattr(cell, "create")):
        raise ValueError(
            f"cell must be one of {', '.join(CELLS)}, or a class with a classmethod "
            f"create(D, H, rng, dtype), got {cell!r}"
        )
    return cell
