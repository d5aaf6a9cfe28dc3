"""A cell of your own over whole sequences, and what a model's `cell=` may be."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.core.building import build, state_names_of
from common.core.checks import name_of
from common.core.tree import copy_layer
from common.layers.gru import GRU
from common.layers.lstm import LSTM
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
        steps = []
        for t in self.steps(lengths):
            rows = t < lengths
            cell = copy_layer(self.cell)
            before = [state[rows] for state in states]
            after = cell.forward(xs[rows, t], *before)
            after = check_new_states(cell, after, before)
            for state, new in zip(states, after):
                state[rows] = new
            hs[rows, t] = after[0]
            steps.append((t, rows, cell))
        self.set_state(*states)
        self.cache = xs, steps
        return hs

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """`dlast` are the gradients of the last states, if those were used."""
        xs, steps = self.cache
        dhs, *dstates = check_douts(self, xs, dhs, *dlast)
        dh = dstates[0]
        dxs = np.zeros_like(xs)
        totals = [np.zeros_like(W) for W in self.params]
        for t, rows, cell in reversed(steps):
            dh[rows] += dhs[rows, t]
            dafter = [dstate[rows] for dstate in dstates]
            dxs[rows, t], *dbefore = cell.backward(*dafter)
            dbefore = check_new_states(cell, dbefore, dafter)
            for dstate, new in zip(dstates, dbefore):
                dstate[rows] = new
            for total, grad in zip(totals, cell.grads):
                total += grad
        for grad, total in zip(self.grads, totals):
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


def check_new_states(cell: Any, new: Any, old: list[Array]) -> list[Array]:
    """Return what a cell gave, h or (h, c, ...), as a list with as many states as it was given."""
    states = list(new) if isinstance(new, tuple | list) else [new]
    if len(states) != len(old):
        raise ValueError(f"{name_of(cell)} takes {len(old)} state(s), but gave back {len(states)}")
    return states
