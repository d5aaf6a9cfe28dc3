"""Reading a sequence in both directions (Schuster and Paliwal, 1997)."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import name_of
from common.layers.base import Layer
from common.layers.time_cell import CellChoice, time_layer
from common.layers.time_lstm import TimeLSTM


class Bidirectional(Layer):
    """Two recurrent layers side by side, so that each position sees the whole sequence.

        hs_t = [rightward(x_1 .. x_t), leftward(x_last .. x_t)]

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, 2H)

    `leftward` is made with `reverse=True`, so it starts at the last real token, not at the
    padding. `h` (N, 2H) joins the two layers' last states, and `dh` their `dh`.
    """

    def __init__(self, rightward: Any, leftward: Any) -> None:
        super().__init__()
        check_directions(self, rightward, leftward)
        self.rightward = rightward
        self.leftward = leftward

    @staticmethod
    def of(
        cell: CellChoice, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "Bidirectional":
        """Two new layers of a cell, such as "gru" or a class, each from D inputs to H states."""
        rng = as_rng(rng)
        rightward = time_layer(cell, D, H, rng, dtype)
        leftward = time_layer(cell, D, H, rng, dtype, reverse=True)
        return Bidirectional(rightward, leftward)

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        hs_right = self.rightward.forward(xs, lengths)
        hs_left = self.leftward.forward(xs, lengths)
        return np.concatenate((hs_right, hs_left), axis=-1)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """dhs: (N, T, 2H) or None. `dlast`: the gradients (N, 2H) of `h` and `c`, if used."""
        H = self.rightward.H
        douts = [dhs, *dlast]
        right_halves = [None if dout is None else dout[..., :H] for dout in douts]
        left_halves = [None if dout is None else dout[..., H:] for dout in douts]
        dxs_right = self.rightward.backward(*right_halves)
        dxs_left = self.leftward.backward(*left_halves)
        return dxs_right + dxs_left  # both read the same xs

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
        right = getattr(self.rightward, name)
        left = getattr(self.leftward, name)
        if right is None:
            return None
        return np.concatenate((right, left), axis=-1)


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
        rightward = TimeLSTM(Wx1, Wh1, b1, stateful)
        leftward = TimeLSTM(Wx2, Wh2, b2, stateful, reverse=True)
        super().__init__(rightward, leftward)

    @classmethod
    def create(cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "TimeBiLSTM":
        """A layer from D inputs to 2H outputs, with random weights and zero biases."""
        Wx1, Wh1, b1, Wx2, Wh2, b2 = cls.of("lstm", D, H, rng, dtype).params
        return cls(Wx1, Wh1, b1, Wx2, Wh2, b2)

    @property
    def c(self) -> Array:
        """The last memory of each direction, (N, 2H)."""
        return self._joined("c")

    @property
    def dc(self) -> Array:
        """The gradient of each direction's first memory, (N, 2H)."""
        return self._joined("dc")


def check_directions(owner: object, rightward: Any, leftward: Any) -> None:
    """Require two layers of one size, of which only the second reads backwards."""
    if rightward.reverse or not leftward.reverse:
        raise ValueError(f"{name_of(owner)}: only the second layer must have reverse=True")
    if (rightward.D, rightward.H) != (leftward.D, leftward.H):
        raise ValueError(f"{name_of(owner)}: {rightward} and {leftward} differ in size")
