"""The shortcut for Bahdanau's decoder. `common.fast` says when a shortcut is used.

The keys, x Wx and the large gradients do not depend on the order of the steps. So each is one
product, before or after the loop.
"""

from typing import Any

import numpy as np

from ch_attention.attention_cell import ContextLSTM, TimeAttentionCell
from common.core.arrays import Array, as_rows, matmul
from common.core.copies import copy_layer
from common.fast.blocks import column_sums
from common.fast.copy import shortcut_for
from common.fast.packing import packing_for
from common.fast.steps import LSTMSteps, back_through, by_gate
from common.layers import AdditiveAttention, WeightSum


@shortcut_for(TimeAttentionCell, ContextLSTM, AdditiveAttention, WeightSum)
class FastTimeAttentionCell(TimeAttentionCell):
    """See the top of the file."""

    workspace: Any = (None, None)  # in decoding: the last memory, and its keys

    def forward(
        self, xs: Array, memory: Array, h_0: Array, mask: Array, state: list[Array] | None = None
    ) -> Array:
        Wc, Wx, Wh, b, Wk, _, _ = self.params
        attention = copy_layer(self.attention)
        attention.params, attention.grads = self.params[4:], self.grads[4:]
        if state is None or memory is not self.workspace[0]:
            self.workspace = memory, matmul(memory, Wk)
        keys = self.workspace[1]

        (N, T, _), H = xs.shape, len(Wh)
        packing = packing_for((T,) * N, T)
        x = packing.pack(xs)
        a = x @ by_gate(Wx, H)
        a += by_gate(b[None], H)
        run = LSTMSteps(a, Wh, state or [h_0, np.zeros_like(h_0)], packing)
        contexts, weighed = np.empty((len(x), memory.shape[2]), x.dtype), []
        for now, before, after in packing.steps:
            weights = attention.weigh(keys, run.hs[before], mask)
            weighed.append(attention.weighed)
            np.matmul(weights[:, None], memory, out=contexts[now, None])
            a[:, now] += contexts[now] @ by_gate(Wc, H)
            run.step(now, before, after)
        self.state, self.attention_weight = [run.hs[-N:], run.cs[-N:]], weights
        self.cache = x, memory, attention, weighed, contexts, run
        return packing.unpack(np.hstack((run.hs[N:], contexts)))

    def backward(self, douts: Array) -> tuple[Array, Array, Array]:
        Wc, Wx, Wh, _, Wk, _, _ = self.params
        dWc, dWx, dWh, db, dWk, dWq, dv = self.grads
        x, memory, attention, weighed, contexts, run = self.cache
        packing, (N, T, _), H = run.packing, douts.shape, len(Wh)
        dh, dc = np.zeros((2, N, H), x.dtype)
        dcontexts = douts[:, :, H:].copy()
        all_dkeys, all_dWq, all_dv = map(np.zeros_like, (weighed[0][1], dWq, dv))
        run.start_backward()
        for t in reversed(range(T)):
            now, _, _ = packing.steps[t]
            dh = run.step_back(now, dh + douts[:, t, :H], dc)
            dcontexts[:, t] += back_through(Wc, run.da[now].reshape(N, -1))
            attention.weighed = weighed[t]
            dweights = (memory @ dcontexts[:, t, :, None])[:, :, 0]
            dkeys, dquery = attention.weigh_backward(dweights)
            dh = dquery + dh
            all_dkeys += dkeys
            all_dWq += dWq
            all_dv += dv

        da = run.da.reshape(len(x), -1)
        np.matmul(x.T, da, out=dWx)
        np.matmul(contexts.T, da, out=dWc)
        run.fill(dWh)
        db[...] = column_sums(da)
        dWk[...], dWq[...], dv[...] = as_rows(memory).T @ as_rows(all_dkeys), all_dWq, all_dv
        weights = np.stack([a for _, _, a in weighed], axis=2)  # (N, S, T)
        dmemory = weights @ dcontexts + matmul(all_dkeys, Wk.T)
        return packing.unpack(da @ Wx.T), dmemory, dh
