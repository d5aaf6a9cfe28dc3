"""`TimeAttentionCell` for the LSTM and additive attention, made fast as `TimeLSTM` is.

The keys, x Wx and the large weights' gradients do not depend on the order of the steps, so each
is one product before or after the loop. The numbers are the same.
"""

import numpy as np
from numpy.typing import DTypeLike

from ch_attention.attention_cell import TimeAttentionCell
from common.core.arrays import Array, Rng, as_rng, as_rows, init_weight
from common.core.checks import check_shape
from common.decoding import State
from common.layers import LSTM, AdditiveAttention
from common.layers.time_lstm import LSTMStep
from common.layers.unrolled import Unrolled


class AttentionLSTM(TimeAttentionCell):
    """An LSTM that looks at the source before each step.

        context_t = AdditiveAttention(memory, h_(t-1))
        h_t, c_t = the LSTM's gates on x_t Wx + context_t Wc + h_(t-1) Wh + b

    Wc: (M, 4H), the rows of the cell's input weights that read the context
    """

    def __init__(self, cell: LSTM, attention: AdditiveAttention, Wc: Array) -> None:
        super().__init__(cell, attention, Wc=Wc)
        self.Wc = Wc
        (Wk, _, _), (_, Wh, _) = attention.params, cell.params
        check_shape(self, "Wc", Wc, (len(Wk), Wh.shape[1]))

    @classmethod
    def create(
        cls, D: int, M: int, H: int, A: int, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AttentionLSTM":
        """A layer for inputs of width D and a memory of width M, with A attention units."""
        rng = as_rng(rng)
        cell = LSTM.create(D, H, rng, dtype)
        attention = AdditiveAttention.create(M, H, A, rng, dtype)
        return cls(cell, attention, init_weight(rng, M, 4 * H, dtype=dtype))

    def forward(
        self, xs: Array, memory: Array, h_0: Array, mask: Array, lengths: Array | None = None
    ) -> Array:
        Wx, Wh, b = self.cell.params
        packing = self.packing(xs, lengths)
        x, memory, mask = packing.pack(xs), memory[packing.order], mask[packing.order]
        loop = Unrolled(AttentionLSTMStep(self, memory, mask, self.keys(memory)), packing)
        outs, last = loop.forward(x @ Wx + b, self.first_state(h_0, memory))
        self.cache = packing, loop, last, x, packing.pack(outs[:, :, len(Wh) :])
        return outs

    def backward(self, douts: Array) -> tuple[Array, Array, Array]:
        Wc, Wx, Wh, b, Wk, Wq, v = self.params
        dWc, dWx, dWh, db, dWk, dWq, dv = self.grads
        packing, loop, last, x, contexts = self.cache
        step, (N, S, M) = loop.cell, loop.cell.memory.shape
        step.dkeys = np.zeros_like(step.keys)
        step.weights = np.zeros((N, packing.T, S), x.dtype)
        step.dcontexts = np.zeros((N, packing.T, M), x.dtype)

        da, (dout_0, _) = loop.backward(douts, [np.zeros_like(array) for array in last])

        dWx[...] = x.T @ da
        dWc[...] = contexts.T @ da
        dWh[...] = np.vstack(step.h_prevs).T @ da
        db[...] = da.sum(axis=0)
        dWk[...] = as_rows(step.memory).T @ as_rows(step.dkeys)
        dmemory_as_keys = (as_rows(step.dkeys) @ Wk.T).reshape(N, S, M)
        dmemory_as_values = step.weights.swapaxes(1, 2) @ step.dcontexts
        dmemory = dmemory_as_keys + dmemory_as_values
        return packing.unpack(da @ Wx.T), dmemory[packing.place], dout_0[:, : len(Wh)]

    def keys(self, memory: Array) -> Array:
        """memory Wk. (N, S, M) -> (N, S, A)"""
        if (type(self.cell), type(self.attention)) != (LSTM, AdditiveAttention):
            raise TypeError(
                "AttentionLSTM runs only LSTM and AdditiveAttention; give the model your class "
                "as cell= or attention="
            )
        Wk, _, _ = self.attention.params
        return (as_rows(memory) @ Wk).reshape(*memory.shape[:2], -1)

    # Decoding: one token at a time.

    def start(self, memory: Array, h_0: Array, mask: Array) -> State:
        """The state before the first `step`."""
        state = super().start(memory, h_0, mask)
        state["source"]["keys"] = self.keys(memory)
        return state

    def step(self, state: State, x: Array) -> State:
        """The state after the input x (N, D). Its "cell" begins with [h, context]."""
        source, (Wx, _, b) = state["source"], self.cell.params
        step = AttentionLSTMStep(self, source["memory"], source["mask"], source["keys"])
        after = step.forward(x @ Wx + b, *state["cell"])
        return {"source": source, "cell": after, "alignment": self.attention.attention_weight}


class AttentionLSTMStep(LSTMStep):
    """What stays in the loop: an `AttentionCell` whose input is a_x = x Wx + b."""

    # `AttentionLSTM.backward` makes these before the loop, and reads them after it.
    dkeys: Array  # (N, S, A), summed over the steps
    weights: Array  # (N, T, S)
    dcontexts: Array  # (N, T, M)

    def __init__(self, layer: AttentionLSTM, memory: Array, mask: Array, keys: Array) -> None:
        super().__init__(layer.cell)
        self.attention, self.memory, self.mask, self.keys = layer.attention, memory, mask, keys
        self.Wc = layer.Wc
        _, *self.grads = self.attention.grads  # dWq and dv: the loop sums them
        self.t = -1

    def forward(self, a_x: Array, out_prev: Array, c_prev: Array) -> tuple[Array, Array]:
        n, h_prev = len(a_x), out_prev[:, : len(self.Wh)]
        self.t += 1
        a = self.attention.weigh(self.keys[:n], h_prev, self.mask[:n])
        context = self.attention.blend.forward(self.memory[:n], a)
        h, c = super().forward(a_x + context @ self.Wc, h_prev, c_prev)
        return np.hstack((h, context)), c

    def backward(self, dout: Array, dc: Array) -> tuple[Array, Array, Array]:
        n, H = dc.shape
        da, dh_prev, dc_prev = super().backward(dout[:, :H], dc)
        dcontext = dout[:, H:] + (self.Wc @ da.T).T  # da Wc^T
        dweights = (self.memory[:n] @ dcontext[:, :, None])[:, :, 0]
        dkeys, dquery = self.attention.weigh_backward(dweights)
        self.dkeys[:n] += dkeys
        self.weights[:n, self.t] = self.attention.attention_weight
        self.dcontexts[:n, self.t] = dcontext
        return da, np.hstack((dh_prev + dquery, np.zeros_like(dcontext))), dc_prev
