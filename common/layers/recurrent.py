"""A one-step cell as a layer over whole sequences, with the state that it carries."""

import inspect
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.core.checks import check_input, check_lengths, check_rank, name_of
from common.functions import as_floats
from common.layers.base import Layer
from common.layers.cell import check_states
from common.layers.gru import GRU
from common.layers.packing import Packing, Steps
from common.layers.rnn import RNN
from common.layers.unrolled import Unrolled, as_list

R = TypeVar("R", bound="TextbookRecurrent")


class TimeRecurrent(Layer):
    """A cell run over whole sequences, with the same weights at every step.

        h_t, ... = cell.forward(x_t, h_(t-1), ...)

    xs: (N, T, D), lengths: (N,) or None when nothing is padded, hs: (N, T, H)

    hs is zero at the padding. After `forward`, `h` is the state at each sequence's last real
    step; after `backward`, `dh` is the gradient of the state that the sequences started from.
    A cell's second state is `c`, with `dc`.

    stateful:  start from the state that the last call left or `set_state` gave, not from zeros.
               Gradients still stop at the start of the call (truncated BPTT)
    reverse:   read each sequence from its end. hs[:, t] still belongs to xs[:, t]
    """

    h: Any
    c: Any
    dh: Any = None
    dc: Any = None

    def __init__(
        self, cell: Any, D: int, H: int, stateful: bool = False, reverse: bool = False
    ) -> None:
        super().__init__()
        self.cell = self.add("cell", cell)
        self.D, self.H, self.stateful, self.reverse = D, H, stateful, reverse
        self.reset_state()

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        xs = self._checked(xs)
        N, T, _ = xs.shape
        packing = Packing(check_lengths(self, lengths, N, T), T, self.reverse)
        loop = self.unrolled(packing.steps)
        first = [packing.sort(array) for array in self._first_state(xs)]
        hs, last = loop.forward(packing.pack(xs), first)
        self.set_state(*[packing.unsort(array) for array in last])
        self.cache = packing, loop
        return packing.unpack(hs)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """dhs: (N, T, H), or None if only the last state was used.

        `dlast` is the gradient of that last state, if it was used: dh, and then an LSTM's dc.
        """
        packing, loop = self.cache
        N, T, H = packing.N, packing.T, self.H
        (dhs,) = check_states(self, (N, T, H), loop.input, dhs=dhs)
        dstate = check_states(self, (N, H), loop.input, **self._named(dlast, "d"))
        dx, dfirst = loop.backward(packing.pack(dhs), [packing.sort(array) for array in dstate])
        vars(self).update(self._named([packing.unsort(array) for array in dfirst], "d"))
        return packing.unpack(dx)

    def unrolled(self, steps: Steps) -> Unrolled:
        """The loop for one batch."""
        return Unrolled(self.cell, steps)

    @property
    def gates(self) -> dict[str, Array]:
        """The cell's `gates` at every step of the last forward pass, by name: (N, T, H)."""
        if "cache" not in vars(self):
            raise ValueError(f"{name_of(self)}: there are no gates to read before forward")
        packing, loop = self.cache
        values: dict[str, list[Array]] = {}
        for t in range(len(packing.steps)):
            loop.recall(t)
            for name, gate in getattr(self.cell, "gates", {}).items():
                values.setdefault(name, []).append(gate)
        return {name: packing.unpack(np.vstack(steps)) for name, steps in values.items()}

    # The state between calls.

    @property
    def state_names(self) -> tuple[str, ...]:
        """The attributes that hold the state: ("h",), or ("h", "c") for an LSTM."""
        return state_names(type(self.cell))

    def set_state(self, h: Array | None, c: Array | None = None, *others: Array | None) -> None:
        """Give a stateful layer the state, (N, H) each, to start from. None means zeros."""
        vars(self).update(self._named([h, c, *others]))

    def get_state(self) -> tuple[Array, ...]:
        """The arguments for `set_state` that bring the present state back."""
        return tuple(getattr(self, name) for name in self.state_names)

    def reset_state(self) -> None:
        """Start the next call from zeros."""
        self.set_state(None)

    # Decoding, a token at a time. The caller holds the state.

    def start(self, h: Array) -> list[Array]:
        """The state that begins with h (N, H). An LSTM's c is zero."""
        return [h, *(np.zeros_like(h) for _ in self.state_names[1:])]

    def step(self, state: list[Array], x: Array) -> list[Array]:
        """The state after one more input x (N, D). Its first array is h."""
        return as_list(self.cell.forward(x, *state))

    def _checked(self, xs: Array) -> Array:
        check_rank(self, "the input", xs, "NTD")
        return check_input(self, xs, next(iter(self.cell.params), as_floats(xs)), self.D)

    def _first_state(self, xs: Array) -> list[Array]:
        carried = self.get_state() if self.stateful else ()
        if carried and self.h is not None and len(self.h) != len(xs):
            raise ValueError(
                f"{name_of(self)}: the carried state is for a batch of {len(self.h)}, but this "
                f"batch has {len(xs)} rows; call reset_state() first"
            )
        return check_states(self, (len(xs), self.H), xs, **self._named(carried))

    def _named(self, arrays: Any, prefix: str = "") -> dict[str, Any]:
        """The arrays under the states' names, with None for any that is left out."""
        names = self.state_names
        return {prefix + name: array for name, array in zip(names, [*arrays] + [None] * len(names))}


@cache
def state_names(cell: Any) -> tuple[str, ...]:
    """A name for each state that the `forward` of this class takes after x."""
    _, *arguments = inspect.signature(cell.forward).parameters.values()
    plain = [a for a in arguments if a.kind <= a.POSITIONAL_OR_KEYWORD]
    count = sum(a.default is a.empty or a.default is None for a in plain) - 1
    if count < 1 or issubclass(cell, TimeRecurrent):
        raise TypeError(
            f"{cell.__name__} is no one-step cell: its forward must name x and then each state, "
            "as in forward(self, x, h_prev) or forward(self, x, h_prev, c_prev)"
        )
    return ("h", "c", *(f"state{i}" for i in range(3, count + 1)))[:count]


class TextbookRecurrent(TimeRecurrent):
    """`TimeRecurrent` with the textbook's constructor, which takes the weights of the cell."""

    cell_class: Any

    def __init__(
        self, Wx: Array, Wh: Array, b: Array, stateful: bool = False, reverse: bool = False
    ) -> None:
        super().__init__(self.cell_class(Wx, Wh, b), len(Wx), len(Wh), stateful, reverse)
        self.names = self.cell.names  # a model calls them lstm.Wx, not lstm.cell.Wx

    @classmethod
    def create(
        cls: type[R], D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32, **options: Any
    ) -> R:
        """A layer from D inputs to H states. `options` are `stateful` and `reverse`."""
        return cls(*cls.cell_class.create(D, H, rng, dtype).params, **options)


class TimeRNN(TextbookRecurrent):
    """`RNN` over whole sequences: h_t = RNN(x_t, h_(t-1)). xs: (N, T, D), hs: (N, T, H)"""

    cell_class = RNN


class TimeGRU(TextbookRecurrent):
    """`GRU` over whole sequences: h_t = GRU(x_t, h_(t-1)). xs: (N, T, D), hs: (N, T, H)"""

    cell_class = GRU
