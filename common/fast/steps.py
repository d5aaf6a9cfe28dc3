"""The steps of `RNN`, `GRU` and `LSTM` for the loops of `loops.py`, with little inside a step.

Each class is given `a`, the part of the gates' inputs that is known before the loop, as
(gates, K, H). Before the backward loop it works out every factor that needs no gradient.
"""

from functools import lru_cache

import numpy as np

from common.core.arrays import Array
from common.fast.blocks import row_blocks
from common.fast.packing import Packing

FEW = 4096  # numbers, below which NumPy takes longer to set up a broadcast than to do the work


def by_gate(W: Array, H: int) -> Array:
    """(D, 4H) -> (4, D, H). A product with it has each gate's numbers together in memory."""
    return W.reshape(len(W), -1, H).swapaxes(0, 1)


def back_through(W: Array, da: Array) -> Array:
    """da W^T, in the order that is faster for a few rows."""
    return (W @ da.T).T


@lru_cache(64)
def halves(shape: tuple[int, ...], dtype: np.dtype) -> tuple[Array, Array]:
    """For each gate of an LSTM, the factor and the shift that make tanh its activation function."""
    half = np.full(shape, 0.5, dtype)
    half[1] = 1
    return half, 1 - half


class RNNSteps:
    """`now` is a step's rows among the K tokens; `before` and `after`, those of its states."""

    def __init__(self, a: Array, Wh: Array, first: list[Array], packing: Packing) -> None:
        (_, K, H), self.N = a.shape, len(first[0])
        self.a, self.Wh, self.Wh_by_gate, self.packing = a, Wh, by_gate(Wh, H), packing
        self.states = np.empty((len(first), self.N + K, H), a.dtype)
        self.states[:, : self.N] = first
        self.hs = self.states[0]

    def step(self, now: slice, before: slice, after: slice) -> None:
        """Finish one step's gates, in place of their inputs, and its state."""
        np.tanh(self.a[0, now] + self.hs[before].dot(self.Wh), out=self.hs[after])

    def start_backward(self) -> None:
        """Fill `da` (K, gates, H) with the factors that a step's gradient will be multiplied by."""
        self.h_prev = self.hs.take(self.packing.before, axis=0)
        self.da = (1 - self.hs[self.N :] ** 2)[:, None]

    def step_back(self, now: slice, dh: Array, *dstate: Array) -> Array:
        """Finish one step's da, and return dh_prev. An LSTM's dc becomes dc_prev in place."""
        da = self.da[now, 0]
        da *= dh
        return back_through(self.Wh, da)

    def fill(self, dWh: Array) -> None:
        """The gradient of Wh, as one product of the rows of all steps."""
        np.matmul(self.h_prev.T, self.da.reshape(-1, dWh.shape[1]), out=dWh)


class GRUSteps(RNNSteps):
    """The gates are z, r and g."""

    def step(self, now: slice, before: slice, after: slice) -> None:
        h_prev, h, z_and_r = self.hs[before], self.hs[after], self.a[:2, now]
        z_and_r += h_prev @ self.Wh_by_gate[:2]
        z_and_r[...] = np.tanh(z_and_r * 0.5) * 0.5 + 0.5  # the sigmoid
        z, r, g = self.a[:, now]
        np.tanh(g + (r * h_prev) @ self.Wh_by_gate[2], out=g)
        np.add(h_prev, z * (g - h_prev), out=h)

    def start_backward(self) -> None:
        (z, r, g), self.h_prev = self.a, self.hs.take(self.packing.before, axis=0)
        self.keep, self.reset = 1 - z, r * self.h_prev
        factors = (g - self.h_prev) * z * self.keep, self.reset * (1 - r), z * (1 - g * g)
        self.da = np.stack(factors, axis=1)

    def step_back(self, now: slice, dh: Array, *dstate: Array) -> Array:
        da, (n, H) = self.da[now], dh.shape
        da[:, ::2] *= dh[:, None]
        dreset = back_through(self.Wh[:, 2 * H :], da[:, 2])
        da[:, 1] *= dreset
        through_gates = back_through(self.Wh[:, : 2 * H], da[:, :2].reshape(n, 2 * H))
        return dh * self.keep[now] + dreset * self.a[1, now] + through_gates

    def fill(self, dWh: Array) -> None:
        K, _, H = self.da.shape
        dWh[:, : 2 * H] = self.h_prev.T @ self.da[:, :2].reshape(K, 2 * H)
        dWh[:, 2 * H :] = self.reset.T @ self.da[:, 2]


class LSTMSteps(RNNSteps):
    """The gates are f, g, i and o. sigmoid(a) = tanh(a / 2) / 2 + 1 / 2, so one tanh serves all."""

    def __init__(self, a: Array, Wh: Array, first: list[Array], packing: Packing) -> None:
        super().__init__(a, Wh, first, packing)
        self.cs = self.states[1]

    def step(self, now: slice, before: slice, after: slice) -> None:
        gates = self.a[:, now]
        a = self.hs[before] @ self.Wh_by_gate
        half, shift = halves(a.shape if a.size < FEW else (4, 1, 1), a.dtype)
        a += gates
        a *= half
        np.tanh(a, out=a)
        a *= half
        np.add(a, shift, out=gates)
        f, g, i, o = gates[0], gates[1], gates[2], gates[3]
        c, h = self.cs[after], self.hs[after]
        np.multiply(f, self.cs[before], out=c)
        c += g * i
        np.tanh(c, out=h)
        h *= o

    def start_backward(self) -> None:
        _, K, H = self.a.shape
        self.h_prev = self.hs.take(self.packing.before, axis=0)
        self.da = np.empty((K, 4, H), self.a.dtype)
        self.dh_to_dc = np.empty((K, H), self.a.dtype)
        hs, cs = self.states[:, self.N :]
        for rows in row_blocks(self.da):
            (f, g, i, o), h, da = self.a[:, rows], hs[rows], self.da[rows]
            c_prev, gi = self.cs.take(self.packing.before[rows], axis=0), g * i
            da[:, 0] = c_prev * f * (1 - f)
            da[:, 1] = i - gi * g  # i (1 - g^2)
            da[:, 2] = gi - gi * i
            da[:, 3] = h - h * o  # tanh(c) o (1 - o)
            self.dh_to_dc[rows] = o - h * np.tanh(cs[rows])  # o (1 - tanh(c)^2)

    def step_back(self, now: slice, dh: Array, *dstate: Array) -> Array:
        da, (dc,) = self.da[now].reshape(len(dh), -1), dstate
        dc += dh * self.dh_to_dc[now]
        da *= np.concatenate((dc, dc, dc, dh), axis=1)
        dc *= self.a[0, now]
        return back_through(self.Wh, da)
