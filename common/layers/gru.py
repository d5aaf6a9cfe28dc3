"""The gated recurrent unit (Cho et al., 2014), in the textbook's form.

The three functions hold the maths. `GRU` runs them for one step and `TimeGRU` in a loop.
"""

import numpy as np

from common.core.arrays import Array
from common.functions import sigmoid
from common.layers.packing import Packing
from common.layers.recurrent import Recurrent, TimeRecurrent, back_through, split_blocks


def gru_step(a: Array, h_prev: Array, Wh: Array) -> Array:
    """Turn a = x Wx + b into the gates [z, r, g], in place, and return h.

    a: (N, 3H), h_prev, h: (N, H), Wh: (H, 3H)
    """
    zr = slice(0, 2 * len(Wh))  # z and r read h_prev as it is, so they share one product
    z, r, g = split_blocks(a, 3)
    a[:, zr] = sigmoid(a[:, zr] + h_prev @ Wh[:, zr])
    g[...] = np.tanh(g + (r * h_prev) @ Wh[:, zr.stop :])
    return h_prev + z * (g - h_prev)


def gru_step_backward(gates: Array, h_prev: Array, Wh: Array, dh: Array) -> tuple[Array, Array]:
    """da (N, 3H) and dh_prev (N, H) of one step."""
    zr = slice(0, 2 * len(Wh))
    z, r, g = split_blocks(gates, 3)
    dg, dh_kept = dh * z, dh * (1 - z)
    da_g = dg * (1 - g * g)
    dh_reset = back_through(Wh[:, zr.stop :], da_g) * r
    da_z = dh_kept * (g - h_prev) * z
    da_r = dh_reset * h_prev * (1 - r)
    da = np.concatenate((da_z, da_r, da_g), axis=1)
    # h_prev reached h by three paths: kept as it was, through the candidate, through z and r.
    return da, dh_kept + dh_reset + back_through(Wh[:, zr], da[:, zr])


def gru_weight_gradient(gates: Array, h_prev: Array, da: Array, dWh: Array) -> None:
    """Write dWh (H, 3H) from K rows, which may hold every step at once."""
    zr = slice(0, 2 * len(dWh))
    _, r, _ = split_blocks(gates, 3)
    np.matmul(h_prev.T, da[:, zr], out=dWh[:, zr])
    np.matmul((r * h_prev).T, da[:, zr.stop :], out=dWh[:, zr.stop :])


class GRU(Recurrent):
    """One step: an update gate z blends the old state with a candidate g.

        z = sigmoid(x Wx_z + h_prev Wh_z + b_z)
        r = sigmoid(x Wx_r + h_prev Wh_r + b_r)
        g = tanh(x Wx_g + (r h_prev) Wh_g + b_g)
        h = (1 - z) h_prev + z g

    x: (N, D), h_prev, h: (N, H), Wx: (D, 3H), Wh: (H, 3H), b: (3H,)

    PyTorch's GRU is another function: its r acts after the product with Wh_g.
    """

    blocks = ("update", "reset", "candidate")

    def forward(self, x: Array, h_prev: Array) -> Array:
        x = self.checked_input(x, "ND")
        h_prev = self.checked_state("h_prev", h_prev, len(x))
        a = self.project(x)
        h = gru_step(a, h_prev, self.params[1])
        self.cache = x, h_prev, a
        return h

    def backward(self, dh_next: Array) -> tuple[Array, Array]:
        x, h_prev, gates = self.cache
        dh = self.checked_state("dh_next", dh_next, len(x))
        da, dh_prev = gru_step_backward(gates, h_prev, self.params[1], dh)
        gru_weight_gradient(gates, h_prev, da, self.grads[1])
        return self.project_backward(x, da), dh_prev


class TimeGRU(TimeRecurrent):
    """`GRU` over whole sequences.

        h_t = GRU(x_t, h_(t-1))

    xs: (N, T, D), lengths: (N,) or None, hs: (N, T, H). `TimeRecurrent` explains the state.
    `gates["update"]` is z at every step, (N, T, H).
    """

    blocks = GRU.blocks

    def unroll(self, packing: Packing, a: Array) -> tuple[Array, Array]:
        Wh = self.params[1]
        h = self.first_state(packing, self.h)
        hs, h_prev = np.empty((2, len(a), self.H), a.dtype)
        for now, n in packing.steps:  # a sequence that has ended keeps its row of h
            h_prev[now] = h[:n]
            hs[now] = h[:n] = gru_step(a[now], h[:n], Wh)
        self.h = packing.unsort(h)
        return hs, h_prev

    def unroll_backward(
        self,
        packing: Packing,
        gates: Array,
        h_prev: Array,
        dhs: Array,
        dh_last: Array | None = None,
    ) -> Array:
        Wh, dWh = self.params[1], self.grads[1]
        dh = self.last_gradient(packing, dh_last)
        da = np.empty_like(gates)
        for now, n in reversed(packing.steps):
            da[now], dh[:n] = gru_step_backward(gates[now], h_prev[now], Wh, dhs[now] + dh[:n])
        self.dh = packing.unsort(dh)
        gru_weight_gradient(gates, h_prev, da, dWh)
        return da
