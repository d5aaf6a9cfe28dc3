"""Bahdanau's decoder: attend, then let the context enter the cell."""

import copy
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.building import state_names_of
from common.core.checks import check_rank
from common.core.copies import copy_layer
from common.layers import LSTM, AdditiveAttention, Layer
from common.layers.cell import check_new_states


class TimeAttentionCell(Layer):
    """A cell that looks at the source before each step.

        context_t = attention(memory, h_(t-1))
        h_t, c_t = cell([x_t, context_t], h_(t-1), c_(t-1))
        outs_t = [h_t, context_t]

    xs: (N, T, D), memory: (N, S, M), h_0: (N, H), mask: (N, S), outs: (N, T, H + M)

    Each context needs the state before it, so attention stands inside the loop over time.
    `self.state` keeps the cell's last state. When generating, the next call is given it as `state`.
    """

    def __init__(self, cell: Any, attention: Any) -> None:
        super().__init__()
        self.cell = cell
        self.attention = attention

    def first_state(self, h_0: Array) -> list[Array]:
        """h_0, and zeros for any other state of the cell, such as an LSTM's c."""
        _, *others = state_names_of(self.cell)  # ("h",) for a GRU, ("h", "c") for an LSTM
        return [h_0] + [np.zeros_like(h_0) for _ in others]

    def forward(
        self, xs: Array, memory: Array, h_0: Array, mask: Array, state: list[Array] | None = None
    ) -> Array:
        check_rank(self, "xs", xs, "NTD")
        N, T, D = xs.shape
        if state is None:
            state = self.first_state(h_0)  # [h, c] for an LSTM, and [h] for a GRU
        h = state[0]
        outs = []
        steps = []
        for t in range(T):
            attention = copy_layer(self.attention)  # the same weights, and a cache of its own
            cell = copy_layer(self.cell)
            context = attention.forward(memory, h, mask)
            x = np.hstack((xs[:, t], context))
            new_state = cell.forward(x, *state)
            state = check_new_states(cell, new_state, state)  # as a list, also if it is only h
            h = state[0]
            outs.append(np.hstack((h, context)))
            steps.append((attention, cell))
        self.state = state
        self.attention_weight = getattr(attention, "attention_weight", None)  # of the last step
        self.cache = xs, memory, h_0, steps
        return np.stack(outs, axis=1)

    def backward(self, douts: Array) -> tuple[Array, Array, Array]:
        xs, memory, h_0, steps = self.cache
        N, T, D = xs.shape
        N, H = h_0.shape
        dxs = np.empty_like(xs)
        dmemory = np.zeros_like(memory)
        dh, *dothers = [np.zeros_like(array) for array in self.state]  # dh and [dc]
        grads = [*self.cell.grads, *self.attention.grads]
        totals = [np.zeros_like(grad) for grad in grads]  # as in `TimeRNN`
        for t in reversed(range(T)):
            attention, cell = steps[t]
            dh = dh + douts[:, t, :H]  # h went both to the next step and to the output
            dx, dh_prev, *dothers = cell.backward(dh, *dothers)
            dxs[:, t] = dx[:, :D]
            dcontext = dx[:, D:] + douts[:, t, H:]  # it went into the cell and to the output
            dmemory_t, dquery = attention.backward(dcontext)
            dmemory += dmemory_t  # every step read the same memory
            dh = dh_prev + dquery  # the h before went to the cell and to the attention
            for total, grad in zip(totals, [*cell.grads, *attention.grads]):
                total += grad
        for grad, total in zip(grads, totals):
            grad[...] = total
        return dxs, dmemory, dh


# You can stop here. The rest makes TimeAttentionCell(LSTM, AdditiveAttention) in the form that
# model files store, and has no new idea.


class ContextLSTM(Layer):
    """Just an `LSTM` for the input [x, context]. Only the storing of its weights differs.

        a = x Wx + context Wc + h_prev Wh + b

    Wc: (M, 4H), Wx: (D, 4H), Wh: (H, 4H), b: (4H,)

    Model files hold the input's weights as two matrices. Wx on top of Wc is the LSTM's one.
    """

    def __init__(self, Wc: Array, Wx: Array, Wh: Array, b: Array) -> None:
        super().__init__(Wc=Wc, Wx=Wx, Wh=Wh, b=b)

    def forward(self, x: Array, h_prev: Array, c_prev: Array) -> tuple[Array, Array]:
        lstm = LSTM(*self.joined_weights())
        h, c = lstm.forward(x, h_prev, c_prev)
        lstm.own_params = lstm.own_grads = []  # keep only its cache, to save memory
        self.cache = lstm
        return h, c

    def backward(self, dh_next: Array, dc_next: Array) -> tuple[Array, Array, Array]:
        lstm = copy.copy(self.cache)
        lstm.params = self.joined_weights()
        lstm.grads = [np.zeros_like(W) for W in lstm.params]
        dx, dh_prev, dc_prev = lstm.backward(dh_next, dc_next)
        dW_input, dWh, db = lstm.grads
        D = len(self.params[1])
        for grad, value in zip(self.grads, [dW_input[D:], dW_input[:D], dWh, db]):
            grad[...] = value
        return dx, dh_prev, dc_prev

    def joined_weights(self) -> list[Array]:
        """The three weights of the LSTM."""
        Wc, Wx, Wh, b = self.params
        return [np.vstack((Wx, Wc)), Wh, b]


def attention_lstm(D: int, M: int, H: int, A: int, rng: Rng, dtype: DTypeLike) -> TimeAttentionCell:
    """Bahdanau's decoder with an LSTM, and additive attention of A units."""
    rng = as_rng(rng)
    Wx, Wh, b = LSTM.create(D, H, rng, dtype).params
    attention = AdditiveAttention.create(M, H, A, rng, dtype)
    Wc = init_weight(rng, M, 4 * H, dtype=dtype)
    decoder = TimeAttentionCell(ContextLSTM(Wc, Wx, Wh, b), attention)
    decoder.names = ["Wc"]  # model files say decoder.Wc, not decoder.cell.Wc
    return decoder
