"""Additive attention (Bahdanau et al., 2015)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, as_rows, init_weight
from common.core.checks import check_input, check_rank, check_shape
from common.functions import softmax_backward
from common.layers.attention import check_mask, dot_scores, masked_softmax, outer_sum, weighted_sum
from common.layers.base import Layer


class AdditiveAttention(Layer):
    """A small network scores each source state against the query.

        u_s = tanh(hs_s Wk + h Wq)
        a_s = softmax_s(u_s . v)
        c = sum_s a_s hs_s

    hs: (N, S, M), h: (N, H), mask: (N, S) or None, c: (N, M), Wk: (M, A), Wq: (H, A), v: (A,)

    `attention_weight` keeps a, (N, S). `forward` and `backward` serve one query. A decoder asks
    many of the same source, each after the last one's answer, so it calls their parts itself:

        begin(hs, mask), then step(h) for t = 0, 1, ...
        begin_backward(), then step_backward(t, dc) for each t, then end_backward()

    The work that does not depend on the query is then done once.
    """

    def __init__(self, Wk: Array, Wq: Array, v: Array) -> None:
        super().__init__(Wk=Wk, Wq=Wq, v=v)
        check_rank(self, "Wk", Wk, "MA")
        check_shape(self, "Wq", Wq, (*Wq.shape[:1], Wk.shape[1]))
        check_shape(self, "v", v, Wk.shape[1:])

    @classmethod
    def create(
        cls, M: int, H: int, A: int | None = None, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AdditiveAttention":
        """A layer for source states of width M and queries of width H, with A (or H) units."""
        rng, A = as_rng(rng), H if A is None else A
        return cls(*(init_weight(rng, *shape, dtype=dtype) for shape in [(M, A), (H, A), (A,)]))

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        self.begin(hs, mask)
        check_shape(self, "h", h, (len(hs), len(self.params[1])))
        return self.step(check_input(self, h, self.params[1]))

    def backward(self, dout: Array) -> tuple[Array, Array]:
        self.begin_backward()
        check_shape(self, "dout", dout, self.dcontexts[:, 0].shape)
        dh = self.step_backward(0, check_input(self, dout, self.params[0]))
        return self.end_backward(), dh

    def keys(self, hs: Array) -> Array:
        """hs Wk, the source's share of u. (N, S, M) -> (N, S, A)"""
        Wk = self.params[0]
        return (as_rows(hs) @ Wk).reshape(*hs.shape[:2], Wk.shape[1])

    def attend(self, hs: Array, keys: Array, mask: Array, h: Array) -> tuple[Array, Array, Array]:
        """The equations, with nothing kept. Returns c (N, M), a (N, S) and u (N, S, A)."""
        _, Wq, v = self.params
        u = keys + (h @ Wq)[:, None]
        np.tanh(u, out=u)
        a = masked_softmax((as_rows(u) @ v).reshape(mask.shape), mask)
        return weighted_sum(hs, a), a, u

    def begin(self, hs: Array, mask: Array | None = None) -> None:
        """Take the source that the following steps will look at."""
        check_rank(self, "hs", hs, "NSM")
        hs = check_input(self, hs, self.params[0])
        mask = np.ones(hs.shape[:2], bool) if mask is None else check_mask(self, mask, hs)
        self.cache = hs, self.keys(hs), mask, []

    def step(self, h: Array) -> Array:
        """The context (n, M) for queries h (n, H). The last N - n sentences have ended."""
        (hs, keys, mask, steps), n = self.cache, len(h)
        c, self.attention_weight, u = self.attend(hs[:n], keys[:n], mask[:n], h)
        steps.append((h, u, self.attention_weight))
        return c

    def begin_backward(self) -> None:
        """Clear the sums that every step adds to."""
        hs, keys, _, steps = self.cache
        (N, S, M), T = hs.shape, len(steps)
        self.dkeys = np.zeros_like(keys)
        self.weights, self.dcontexts = np.zeros((N, T, S), hs.dtype), np.zeros((N, T, M), hs.dtype)
        for grad in self.grads:
            grad[...] = 0

    def step_backward(self, t: int, dc: Array) -> Array:
        """The gradient (n, H) of step t's query, from that of its context, dc (n, M)."""
        (hs, _, _, steps), n = self.cache, len(dc)
        h, u, a = steps[t]
        (_, Wq, v), (_, dWq, dv) = self.params, self.grads
        self.weights[:n, t], self.dcontexts[:n, t] = a, dc

        de = softmax_backward(a, dot_scores(hs[:n], dc))  # (n, S)
        dv += de.reshape(-1) @ as_rows(u)
        dz = u * u  # z = keys + h Wq, and dz = de v (1 - u^2), built in one array
        np.subtract(1, dz, out=dz)
        dz *= de[:, :, None] * v
        self.dkeys[:n] += dz
        dquery = np.einsum("nsa->na", dz)  # every position received the same h Wq
        dWq += h.T @ dquery
        return dquery @ Wq.T

    def end_backward(self) -> Array:
        """The gradient (N, S, M) of hs, over all steps."""
        hs, Wk, dWk = self.cache[0], self.params[0], self.grads[0]
        np.matmul(as_rows(hs).T, as_rows(self.dkeys), out=dWk)
        dhs_as_keys = (as_rows(self.dkeys) @ Wk.T).reshape(hs.shape)
        dhs_as_values = outer_sum(self.weights, self.dcontexts)
        return dhs_as_keys + dhs_as_values
