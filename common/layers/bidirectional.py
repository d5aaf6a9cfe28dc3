"""Reading a sequence in both directions (Schuster and Paliwal, 1997)."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import name_of
from common.layers.base import Layer
from common.layers.cell_choice import CellChoice, time_layer
from common.layers.recurrent import TimeRecurrent
from common.layers.time_lstm import TimeLSTM


class Bidirectional(Layer):
    """Two recurrent layers side by side, so that each position sees the whole sequence.

        hs_t = [rightward(x_1 .. x_t), leftward(x_last .. x_t)]

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, 2H)

    `leftward` is made with `reverse=True`, so it starts at the last real token, not at the
    padding. `h` (N, 2H) joins the two layers' last states, and `dh` their `dh`.
    """

    def __init__(self, rightward: TimeRecurrent, leftward: TimeRecurrent) -> None:
        super().__init__()
        if rightward.reverse or not leftward.reverse:
            raise ValueError(f"{name_of(self)}: only the second layer must have reverse=True")
        if (rightward.D, rightward.H) != (leftward.D, leftward.H):
            raise ValueError(f"{name_of(self)}: {rightward} and {leftward} differ in size")
        self.rightward = self.add("rightward", rightward)
        self.leftward = self.add("leftward", leftward)

    @staticmethod
    def of(
        cell: CellChoice, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "Bidirectional":
        """Two new layers of a cell, such as "gru" or a class, each from D inputs to H states."""
        rng = as_rng(rng)
        return Bidirectional(
            time_layer(cell, D, H, rng, dtype), time_layer(cell, D, H, rng, dtype, reverse=True)
        )

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        halves = self.rightward.forward(xs, lengths), self.leftward.forward(xs, lengths)
        return np.concatenate(halves, axis=-1)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """dhs: (N, T, 2H) or None. `dlast`: the gradients (N, 2H) of `h` and `c`, if used."""
        right, left = zip(
            *((None, None) if d is None else np.split(d, 2, -1) for d in (dhs, *dlast))
        )
        return self.rightward.backward(*right) + self.leftward.backward(*left)

    def reset_state(self) -> None:
        """Start the next call from zeros."""
        self.rightward.reset_state()
        self.leftward.reset_state()

    @property
    def h(self) -> Array:
        """The last state of each direction, (N, 2H)."""
        return self._joined("h")

    @property
    def dh(self) -> Array:
        """The gradient of each direction's first state, (N, 2H)."""
        return self._joined("dh")

    def _joined(self, name: str) -> Any:
        halves = getattr(self.rightward, name), getattr(self.leftward, name)
        return None if halves[0] is None else np.concatenate(halves, axis=-1)


class TimeBiLSTM(Bidirectional):
    """`Bidirectional` with two LSTMs, from their weights.

        hs_t = [LSTM_1(x_1 .. x_t), LSTM_2(x_last .. x_t)]

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, 2H)
    """

    def __init__(
        self,
        Wx1: Array,
        Wh1: Array,
        b1: Array,
        Wx2: Array,
        Wh2: Array,
        b2: Array,
        stateful: bool = False,
    ) -> None:
        super().__init__(
            TimeLSTM(Wx1, Wh1, b1, stateful), TimeLSTM(Wx2, Wh2, b2, stateful, reverse=True)
        )

    @classmethod
    def create(cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "TimeBiLSTM":
        """A layer from D inputs to 2H outputs, with random weights and zero biases."""
        Wx1, Wh1, b1, Wx2, Wh2, b2 = cls.of(TimeLSTM, D, H, rng, dtype).params
        return cls(Wx1, Wh1, b1, Wx2, Wh2, b2)

    @property
    def c(self) -> Array:
        """The last memory of each direction, (N, 2H)."""
        return self._joined("c")

    @property
    def dc(self) -> Array:
        """The gradient of each direction's first memory, (N, 2H)."""
        return self._joined("dc")
