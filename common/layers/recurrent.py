"""What the layers over whole sequences share: the state that they carry from call to call.

The loops over time are in `time_rnn.py`, `time_lstm.py` and, for your own cell, `time_cell.py`.
"""

from itertools import zip_longest
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_input, check_lengths, check_rank, check_shape, name_of
from common.functions import as_floats
from common.layers.base import Layer
from common.layers.cell import check_states


class Recurrent(Layer):
    """A cell that is run over whole sequences, with the same weights at every step.

    xs: (N, T, D), lengths: (N,), or None when nothing is padded, hs: (N, T, H)

    The cell never reads padding, and hs is zero there. After `forward`, `h` is the state at each
    sequence's last real step. After `backward`, `dh` is the gradient of the first state.

    stateful:  start from the state that the last call left, or that `set_state` gave, and not from
               zeros. Gradients still stop at the start of a call (truncated BPTT)
    reverse:   read each sequence from its end. hs[:, t] still belongs to xs[:, t]
    """

    state_names: tuple[str, ...] = ("h",)  # the attributes that hold the state
    h: Any = None
    dh: Any = None

    def __init__(
        self, cell: Any, D: int, H: int, stateful: bool = False, reverse: bool = False
    ) -> None:
        super().__init__()
        self.cell = cell
        self.D = D
        self.H = H
        self.stateful = stateful
        self.reverse = reverse
        self.reset_state()

    def times(self, lengths: Array) -> list[int]:
        """The positions t that have a real token, in the order in which they are read."""
        times = list(range(lengths.max(initial=0)))
        if self.reverse:
            times.reverse()
        return times

    def first_state(self, xs: Array) -> list[Array]:
        """New arrays (N, H) for the loop to start from: zeros, or else the carried state."""
        first = []
        for carried in self.get_state():
            if self.stateful and carried is not None:
                check_carried(self, carried, xs)
                first.append(np.array(carried, xs.dtype))
            else:
                first.append(np.zeros((len(xs), self.H), xs.dtype))
        return first

    def get_state(self) -> tuple[Array, ...]:
        """The arguments for `set_state` that bring the present state back."""
        return tuple(getattr(self, name) for name in self.state_names)

    def set_state(self, h: Array | None, c: Array | None = None, *others: Array | None) -> None:
        """Give a stateful layer the state to start from, each part (N, H). None means zeros."""
        given = [h, c, *others]
        for i, name in enumerate(self.state_names):
            setattr(self, name, given[i] if i < len(given) else None)

    def reset_state(self) -> None:
        """Start the next call from zeros."""
        self.set_state(None)

    @property
    def gates(self) -> dict[str, Array]:
        """The cell's `gates` at every step of the last forward pass, by name: (N, T, H)."""
        if self._cache is None:
            raise ValueError(f"{name_of(self)}: there are no gates to read before forward")
        xs, lengths, cells = self.cache  # as `TimeRNN.forward` left them
        N, T, D = xs.shape
        gates: dict[str, Array] = {}
        for t, cell in cells:
            for name, gate in getattr(cell, "gates", {}).items():
                if name not in gates:
                    gates[name] = np.zeros((N, T, gate.shape[1]), gate.dtype)
                gates[name][:, t] = gate
        return gates


def check_sequences(layer: Recurrent, xs: Array, lengths: Array | None) -> tuple[Array, Array]:
    """Return xs (N, T, D) in the precision of the weights, and the lengths (N,)."""
    check_rank(layer, "the input", xs, "NTD")
    weights = layer.cell.params or [as_floats(xs)]
    xs = check_input(layer, xs, weights[0], layer.D)
    return xs, check_lengths(layer, lengths, *xs.shape[:2])


def check_carried(layer: Recurrent, carried: Array, xs: Array) -> None:
    """Require a carried state to fit this batch."""
    if np.ndim(carried) == 2 and len(carried) != len(xs):
        raise ValueError(
            f"{name_of(layer)}: the carried state is for a batch of {len(carried)}, but this "
            f"batch has {len(xs)} rows; call reset_state() first"
        )
    check_shape(layer, "the state", carried, (len(xs), layer.H))
    check_input(layer, carried, xs, layer.H)


def check_douts(
    layer: Recurrent, xs: Array, dhs: Array | None, *dlast: Array | None
) -> list[Array]:
    """Return dhs (N, T, H), then a new array (N, H) for each state's gradient. None is zeros."""
    N, T, D = xs.shape
    named = {f"d{name}": d for name, d in zip_longest(layer.state_names, dlast)}
    dstate = check_states(layer, (N, layer.H), xs, **named)
    return check_states(layer, (N, T, layer.H), xs, dhs=dhs) + [d.copy() for d in dstate]
