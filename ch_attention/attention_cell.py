"""Bahdanau's decoder: attend, then let the context enter the cell."""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_lengths, check_rank
from common.decoding import State
from common.layers import Layer
from common.layers.packing import Packing
from common.layers.recurrent import state_names
from common.layers.unrolled import Unrolled, as_list


class AttentionCell:
    """One step of a cell that first looks at the source.

        context = attention(memory, h_prev)
        h, ... = cell([x, context], h_prev, ...)
        out = [h, context]

    x: (n, D), out: (n, H + M), memory: (N, S, M), mask: (N, S); the last N - n sentences have ended

    Every step reads the same memory, as it does the same weights. So dmemory is one of `grads`,
    and the loop over time sums it.
    """

    def __init__(self, cell: Any, attention: Any, memory: Array, mask: Array) -> None:
        self.cell, self.attention, self.memory, self.mask = cell, attention, memory, mask
        self.dmemory = np.zeros(memory.shape, memory.dtype)
        self.grads = [self.dmemory, *cell.grads, *attention.grads]

    def forward(self, x: Array, out_prev: Array, *others: Array) -> list[Array]:
        n, M = len(x), self.memory.shape[2]
        h_prev = out_prev[:, :-M]
        context = self.attention.forward(self.memory[:n], h_prev, self.mask[:n])
        h, *others_next = as_list(self.cell.forward(np.hstack((x, context)), h_prev, *others))
        return [np.hstack((h, context)), *others_next]

    def backward(self, dout: Array, *dothers: Array) -> list[Array]:
        n, M = len(dout), self.memory.shape[2]
        dinput, dh_prev, *dothers_prev = self.cell.backward(dout[:, :-M], *dothers)
        dcontext = dout[:, -M:] + dinput[:, -M:]  # it went to the output and into the cell
        self.dmemory[n:] = 0
        self.dmemory[:n], dquery = self.attention.backward(dcontext)
        dh_prev = dh_prev + dquery  # it went to the cell and to the attention
        return [dinput[:, :-M], np.hstack((dh_prev, np.zeros_like(dcontext))), *dothers_prev]


class TimeAttentionCell(Layer):
    """`AttentionCell` over whole sentences, for any cell and any attention.

        outs_t = [h_t, context_t]

    xs: (N, T, D), memory: (N, S, M), h_0: (N, H), mask: (N, S), lengths: (N,), outs: (N, T, H + M)

    Each context needs the state before it, so, unlike `TimeAttention`, this has to be a loop.
    """

    def __init__(self, cell: Any, attention: Any, **weights: Array) -> None:
        super().__init__(**weights)
        self.cell = self.add("cell", cell)
        self.attention = self.add("attention", attention)

    def forward(
        self, xs: Array, memory: Array, h_0: Array, mask: Array, lengths: Array | None = None
    ) -> Array:
        packing = self.packing(xs, lengths)
        cell = AttentionCell(self.cell, self.attention, memory[packing.order], mask[packing.order])
        loop = Unrolled(cell, packing)
        outs, last = loop.forward(packing.pack(xs), self.first_state(h_0, memory))
        self.cache = packing, loop, last, h_0.shape[1]
        return outs

    def backward(self, douts: Array) -> tuple[Array, Array, Array]:
        packing, loop, last, H = self.cache
        dx, (dout_0, *_) = loop.backward(douts, [np.zeros_like(array) for array in last])
        return packing.unpack(dx), loop.cell.dmemory[packing.place], dout_0[:, :H]

    def packing(self, xs: Array, lengths: Array | None) -> Packing:
        """The order in which the loop reads this batch."""
        check_rank(self, "xs", xs, "NTD")
        N, T, _ = xs.shape
        return Packing(check_lengths(self, lengths, N, T), T)

    def first_state(self, h_0: Array, memory: Array) -> list[Array]:
        """[h_0, no context], and zeros for the cell's other states."""
        out = np.hstack((h_0, np.zeros_like(memory[:, 0])))
        return [out, *(np.zeros_like(h_0) for _ in state_names(self.cell.__class__)[1:])]

    # Decoding: one token at a time.

    def start(self, memory: Array, h_0: Array, mask: Array) -> State:
        """The state before the first `step`."""
        return {"source": {"memory": memory, "mask": mask}, "cell": self.first_state(h_0, memory)}

    def step(self, state: State, x: Array) -> State:
        """The state after the input x (N, D). Its "cell" begins with [h, context]."""
        source = state["source"]
        cell = AttentionCell(self.cell, self.attention, source["memory"], source["mask"])
        after = cell.forward(x, *state["cell"])
        a = getattr(self.attention, "attention_weight", None)
        return {"source": source, "cell": after, "alignment": a}
