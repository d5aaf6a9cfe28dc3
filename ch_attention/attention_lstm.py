"""The loop of Bahdanau's decoder: attend, then let the context enter the cell."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_lengths, check_shape
from common.decoding import State
from common.layers import LSTM, AdditiveAttention, Layer
from common.layers.lstm import lstm_gates, lstm_gates_backward, lstm_slopes
from common.layers.packing import Packing
from common.layers.recurrent import back_through


class AttentionLSTM(Layer):
    """An LSTM that looks at the source before each step.

        context_t = AdditiveAttention(memory, h_(t-1))
        h_t, c_t = the LSTM's gates on x_t Wx + context_t Wc + h_(t-1) Wh + b

    xs: (N, T, D), memory: (N, S, M), h_0: (N, H), mask: (N, S), lengths: (N,), Wc: (M, 4H)

    `forward` returns hs (N, T, H) and contexts (N, T, M), both zero at the padding. Each
    context needs the state before it, so, unlike `TimeAttention`, this has to be a loop.
    """

    def __init__(self, cell: LSTM, attention: AdditiveAttention, Wc: Array) -> None:
        super().__init__(Wc=Wc)
        check_shape(self, "Wc", Wc, (len(attention.params[0]), 4 * cell.H))
        self.cell = self.add("cell", cell)
        self.attention = self.add("attention", attention)

    @classmethod
    def create(
        cls, D: int, M: int, H: int, A: int, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AttentionLSTM":
        """A layer for inputs of width D and a memory of width M, with A attention units."""
        rng = as_rng(rng)
        cell, attention = (
            LSTM.create(D, H, rng, dtype),
            AdditiveAttention.create(M, H, A, rng, dtype),
        )
        return cls(cell, attention, init_weight(rng, M, 4 * H, dtype=dtype))

    def forward(
        self, xs: Array, memory: Array, h_0: Array, mask: Array, lengths: Array | None = None
    ) -> tuple[Array, Array]:
        xs = self.cell.checked_input(xs, "NTD")
        N, T, _ = xs.shape
        packing = Packing(check_lengths(self, lengths, N, T), T)
        self.attention.begin(packing.sort(memory), packing.sort(mask))
        x = packing.pack(xs)  # (K, D)
        a = self.cell.project(x)  # (K, 4H)

        h = packing.sort(self.cell.checked_state("h_0", h_0, N))
        c = np.zeros_like(h)
        hs, h_prev, c_prev, tanh_c = np.empty((4, len(x), self.cell.H), x.dtype)
        contexts = np.empty((len(x), memory.shape[2]), x.dtype)
        for now, n in packing.steps:
            h_prev[now], c_prev[now] = h[:n], c[:n]
            contexts[now] = self.attention.step(h_prev[now])
            h, c, tanh_c[now] = self._advance(a[now], contexts[now], h[:n], c[:n])
            hs[now] = h
        self.cache = packing, x, a, contexts, h_prev, c_prev, tanh_c
        return packing.unpack(hs), packing.unpack(contexts)

    def backward(self, dhs: Array, dcontexts: Array) -> tuple[Array, Array, Array]:
        packing, x, gates, contexts, h_prev, c_prev, tanh_c = self.cache
        Wc, Wh, dWc, dWh = self.params[0], self.cell.params[1], self.grads[0], self.cell.grads[1]
        dhs, dcontexts = packing.pack(dhs), packing.pack(dcontexts)
        da, dh_dc, f = lstm_slopes(gates, c_prev, tanh_c)

        dh, dc = np.zeros((2, packing.N, self.cell.H), x.dtype)
        self.attention.begin_backward()
        for t, (now, n) in reversed(list(enumerate(packing.steps))):
            dc[:n] = lstm_gates_backward(da[now], dh_dc[now], f[now], dhs[now] + dh[:n], dc[:n])
            dcontext = dcontexts[now] + back_through(Wc, da[now])  # from the output and the cell
            dquery = self.attention.step_backward(t, dcontext)
            dh[:n] = back_through(Wh, da[now]) + dquery  # h went to the cell and to the attention
        dmemory = self.attention.end_backward()

        np.matmul(contexts.T, da, out=dWc)
        np.matmul(h_prev.T, da, out=dWh)
        dxs = packing.unpack(self.cell.project_backward(x, da))
        return dxs, packing.unsort(dmemory), packing.unsort(dh)

    def start(self, memory: Array, h_0: Array, mask: Array) -> State:
        """The state before the first `step`."""
        keys = self.attention.keys(memory)
        return {"memory": memory, "keys": keys, "mask": mask, "h": h_0, "c": np.zeros_like(h_0)}

    def step(self, state: State, x: Array) -> State:
        """One turn of the loop, for x (N, D). The new state has "context" and "alignment" too."""
        h, c = state["h"], state["c"]
        context, a, _ = self.attention.attend(state["memory"], state["keys"], state["mask"], h)
        h, c, _ = self._advance(self.cell.project(x), context, h, c)
        return {**state, "h": h, "c": c, "context": context, "alignment": a}

    def _advance(self, a: Array, context: Array, h: Array, c: Array) -> tuple[Array, Array, Array]:
        """Complete a = x Wx + b and turn it into the gates, in place. Returns h, c, tanh(c)."""
        Wc, Wh = self.params[0], self.cell.params[1]
        a += context @ Wc
        a += h @ Wh
        return lstm_gates(a, c)
