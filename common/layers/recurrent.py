"""A one-step cell as a layer over whole sequences, with the state that it carries.

The loop itself is `Unrolled`.
"""

import inspect
from collections.abc import Sequence
from functools import cache
from itertools import chain, repeat, zip_longest
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.core.checks import check_input, check_lengths, check_rank, name_of
from common.functions import as_floats
from common.layers.base import Layer
from common.layers.cell import check_states
from common.layers.gru import GRU
from common.layers.packing import Packing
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
        x, packing = self.packed(xs, lengths)
        return self.unroll(Unrolled(self.cell, packing), x)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """dhs: (N, T, H), or None if only the last state was used.

        `dlast` is the gradient of that last state, if it was used: dh, and then an LSTM's dc.
        """
        packing, _ = self.cache
        return packing.unpack(self.unroll_backward(dhs, dlast))

    def packed(self, xs: Array, lengths: Array | None) -> tuple[Array, Packing]:
        """The K real tokens of a batch, (K, D), and their packing."""
        check_rank(self, "the input", xs, "NTD")
        xs = check_input(self, xs, next(iter(self.cell.params), as_floats(xs)), self.D)
        N, T, _ = xs.shape
        packing = Packing(check_lengths(self, lengths, N, T), T, self.reverse)
        return packing.pack(xs), packing

    def unroll(self, loop: Unrolled, x: Array) -> Array:
        """Run the loop from the carried state or from zeros, and keep its last state."""
        N, names = loop.packing.N, self.state_names
        carried = {name: vars(self).get(name) if self.stateful else None for name in names}
        if carried["h"] is not None and len(self.h) != N:
            raise ValueError(
                f"{name_of(self)}: the carried state is for a batch of {len(self.h)}, but this "
                f"batch has {N} rows; call reset_state() first"
            )
        hs, last = loop.forward(x, check_states(self, (N, self.H), x, **carried))
        vars(self).update(zip(names, last))
        self.cache = loop.packing, loop
        return hs

    def unroll_backward(self, dhs: Array | None, dlast: Sequence[Array | None]) -> Array:
        """Run the loop backwards, and keep the first state's gradient. Returns the loop's dx."""
        (packing, loop), names = self.cache, ["d" + name for name in self.state_names]
        (dhs,) = check_states(self, (packing.N, packing.T, self.H), loop.x, dhs=dhs)
        dstate = check_states(self, (packing.N, self.H), loop.x, **dict(zip_longest(names, dlast)))
        dx, dfirst = loop.backward(dhs, dstate)
        vars(self).update(zip(names, dfirst))
        return dx

    @property
    def gates(self) -> dict[str, Array]:
        """The cell's `gates` at every step of the last forward pass, by name: (N, T, H)."""
        if "cache" not in vars(self):
            raise ValueError(f"{name_of(self)}: there are no gates to read before forward")
        packing, loop = self.cache
        steps = [attributes.get("gates", {}) for attributes, *_ in loop.caches]
        names = steps[0] if steps else ()
        return {name: packing.unpack(np.vstack([step[name] for step in steps])) for name in names}

    # The state between calls.

    @property
    def state_names(self) -> tuple[str, ...]:
        """The attributes that hold the state: ("h",), or ("h", "c") for an LSTM."""
        return state_names(self.cell.__class__)

    def set_state(self, h: Array | None, c: Array | None = None, *others: Array | None) -> None:
        """Give a stateful layer the state, (N, H) each, to start from. None means zeros."""
        vars(self).update(zip(self.state_names, chain([h, c, *others], repeat(None))))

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
