"""Long short-term memory (Hochreiter and Schmidhuber, 1997; forget gate: Gers et al., 2000).

The functions hold the maths. `LSTM` runs them for one step and `TimeLSTM` in a loop.
"""

from functools import cache
from typing import Any

import numpy as np

from common.core.arrays import Array, row_blocks
from common.layers.packing import Packing
from common.layers.recurrent import Recurrent, TimeRecurrent, back_through, split_blocks


def lstm_gates(a: Array, c_prev: Array) -> tuple[Array, Array, Array]:
    """Turn a into the gates [f, g, i, o], in place, and return h, c and tanh(c).

        f, i, o = sigmoid(a_f), sigmoid(a_i), sigmoid(a_o),  g = tanh(a_g)
        c = f c_prev + g i
        h = o tanh(c)

    a: (N, 4H), c_prev, c, h: (N, H)
    """
    _squash(a)
    f, g, i, o = split_blocks(a, 4)
    c = f * c_prev + g * i
    tanh_c = np.tanh(c)
    return o * tanh_c, c, tanh_c


def lstm_slopes(gates: Array, c_prev: Array, tanh_c: Array) -> tuple[Array, Array, Array]:
    """The local derivatives of a step: (the four blocks' slopes, dh/dc, dc/dc_prev).

    gates: (K, 4H), c_prev, tanh_c: (K, H). The results are (K, 4H), (K, H) and (K, H).

    None depends on the gradient from above, so the K rows may hold every step at once.
    """
    slopes, dh_dc = np.empty_like(gates), np.empty_like(tanh_c)
    for rows in row_blocks(gates):  # the ten passes over a block then stay in the cache
        dh_dc[rows] = _write_slopes(gates[rows], c_prev[rows], tanh_c[rows], slopes[rows])
    return slopes, dh_dc, split_blocks(gates, 4)[0]


def _write_slopes(gates: Array, c_prev: Array, tanh_c: Array, slopes: Array) -> Array:
    """The equations of `lstm_slopes`: fill `slopes`, and return dh/dc."""
    f, g, i, o = split_blocks(gates, 4)
    slope_f, slope_g, slope_i, slope_o = split_blocks(slopes, 4)
    np.multiply(gates, 1 - gates, out=slopes)  # sigmoid's slope
    slope_f *= c_prev  # dc/da_f
    np.multiply(1 - g * g, i, out=slope_g)  # dc/da_g, with tanh's slope instead
    slope_i *= g  # dc/da_i
    slope_o *= tanh_c  # dh/da_o
    return o * (1 - tanh_c * tanh_c)


def lstm_gates_backward(slopes: Array, dh_dc: Array, f: Array, dh: Array, dc: Array) -> Array:
    """Turn one step's `slopes` into da, in place, and return dc_prev.

    slopes, dh_dc, f: that step's rows of `lstm_slopes`, dh, dc: (N, H)
    """
    dc = dc + dh * dh_dc  # c went both to the next step and into h
    slopes *= np.concatenate((dc, dc, dc, dh), axis=1)  # f, g and i act on c; o acts on h
    return dc * f  # no matrix and no squashing on this path: it is why gradients last


class LSTM(Recurrent):
    """One step: gates choose what the memory c forgets, takes in and shows.

        [a_f, a_g, a_i, a_o] = x Wx + h_prev Wh + b
        c = sigmoid(a_f) c_prev + tanh(a_g) sigmoid(a_i)
        h = sigmoid(a_o) tanh(c)

    x: (N, D), h_prev, c_prev, h, c: (N, H), Wx: (D, 4H), Wh: (H, 4H), b: (4H,)

    The blocks are in the textbook's order, f g i o. PyTorch's is i f g o.
    """

    blocks = ("forget", "candidate", "input", "output")

    def forward(self, x: Array, h_prev: Array, c_prev: Array) -> tuple[Array, Array]:
        x = self.checked_input(x, "ND")
        h_prev = self.checked_state("h_prev", h_prev, len(x))
        c_prev = self.checked_state("c_prev", c_prev, len(x))
        a = self.project(x) + h_prev @ self.params[1]
        h, c, tanh_c = lstm_gates(a, c_prev)
        self.cache = x, h_prev, c_prev, a, tanh_c
        return h, c

    def backward(self, dh_next: Array, dc_next: Array) -> tuple[Array, Array, Array]:
        x, h_prev, c_prev, gates, tanh_c = self.cache
        Wh, dWh = self.params[1], self.grads[1]
        dh = self.checked_state("dh_next", dh_next, len(x))
        dc = self.checked_state("dc_next", dc_next, len(x))
        da, dh_dc, f = lstm_slopes(gates, c_prev, tanh_c)
        dc_prev = lstm_gates_backward(da, dh_dc, f, dh, dc)
        np.matmul(h_prev.T, da, out=dWh)
        return self.project_backward(x, da), back_through(Wh, da), dc_prev


class TimeLSTM(TimeRecurrent):
    """`LSTM` over whole sequences.

        h_t, c_t = LSTM(x_t, h_(t-1), c_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `TimeRecurrent` explains the state;
    `c` and `dc` go with `h` and `dh`. `gates["forget"]` is f at every step, (N, T, H).
    """

    blocks = LSTM.blocks
    c: Any = None
    dc: Any = None

    def unroll(self, packing: Packing, a: Array) -> tuple[Array, tuple[Array, ...]]:
        Wh = self.params[1]
        h, c = self.first_state(packing, self.h), self.first_state(packing, self.c)
        hs, h_prev, c_prev, tanh_c = np.empty((4, len(a), self.H), a.dtype)
        for now, n in packing.steps:  # a sequence that has ended keeps its rows of h and c
            h_prev[now], c_prev[now] = h[:n], c[:n]
            a[now] += h[:n] @ Wh
            h[:n], c[:n], tanh_c[now] = lstm_gates(a[now], c[:n])
            hs[now] = h[:n]
        self.h, self.c = packing.unsort(h), packing.unsort(c)
        return hs, (h_prev, c_prev, tanh_c)

    def unroll_backward(
        self,
        packing: Packing,
        gates: Array,
        kept: tuple[Array, ...],
        dhs: Array,
        dh_last: Array | None = None,
        dc_last: Array | None = None,
    ) -> Array:
        h_prev, c_prev, tanh_c = kept
        Wh, dWh = self.params[1], self.grads[1]
        dh, dc = self.last_gradient(packing, dh_last), self.last_gradient(packing, dc_last)
        da, dh_dc, f = lstm_slopes(gates, c_prev, tanh_c)
        for now, n in reversed(packing.steps):
            dc[:n] = lstm_gates_backward(da[now], dh_dc[now], f[now], dhs[now] + dh[:n], dc[:n])
            dh[:n] = back_through(Wh, da[now])
        self.dh, self.dc = packing.unsort(dh), packing.unsort(dc)
        np.matmul(h_prev.T, da, out=dWh)
        return da

    def set_state(self, h: Array | None, c: Array | None = None) -> None:
        """Give a stateful layer the states (N, H) to start from. None means zeros."""
        self.h, self.c = h, c

    def get_state(self) -> tuple[Array, ...]:
        """The arguments for `set_state` that bring the present state back."""
        return self.h, self.c


def _squash(a: Array) -> None:
    """Sigmoid on the blocks f, i and o and tanh on g, in place.

    sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one pass of tanh over whole rows serves all four.
    """
    scale, shift = _squash_constants(a.shape[-1] // 4, a.dtype)
    a *= scale
    np.tanh(a, out=a)
    a *= scale
    a += shift


@cache
def _squash_constants(H: int, dtype: np.dtype) -> tuple[Array, Array]:
    scale = np.repeat(np.array([0.5, 1, 0.5, 0.5], dtype), H)
    return scale, 1 - scale
