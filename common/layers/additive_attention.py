"""Additive attention (Bahdanau et al., 2015)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, as_rows, init_weight
from common.core.checks import check_input, check_rank, check_shape
from common.functions import softmax, softmax_backward
from common.layers.attention import WeightSum, check_mask
from common.layers.base import Layer


class AdditiveAttention(Layer):
    """A small network scores each source state against the query.

        keys_s = hs_s Wk
        u_s = tanh(keys_s + h Wq)
        e_s = u_s . v
        a = softmax(e), over the positions that the mask allows
        c = sum_s a_s hs_s

    hs: (N, S, M), h: (N, H), mask: (N, S) or None, c: (N, M), Wk: (M, A), Wq: (H, A), v: (A,)

    `attention_weight` keeps a, (N, S).
    """

    def __init__(self, Wk: Array, Wq: Array, v: Array) -> None:
        super().__init__(Wk=Wk, Wq=Wq, v=v)
        check_rank(self, "Wk", Wk, "MA")
        check_shape(self, "Wq", Wq, (*Wq.shape[:1], Wk.shape[1]))
        check_shape(self, "v", v, Wk.shape[1:])
        self.blend = WeightSum()

    @classmethod
    def create(
        cls, M: int, H: int, A: int | None = None, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AdditiveAttention":
        """A layer for source states of width M and queries of width H, with A (or H) units."""
        rng, A = as_rng(rng), H if A is None else A
        return cls(*(init_weight(rng, *shape, dtype=dtype) for shape in [(M, A), (H, A), (A,)]))

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        Wk, Wq, v = self.params
        check_rank(self, "hs", hs, "NSM")
        check_shape(self, "h", h, (len(hs), len(Wq)))
        hs, h = check_input(self, hs, Wk), check_input(self, h, Wq)
        keys = hs @ Wk  # (N, S, A)
        a = self.weigh(keys, h, check_mask(self, mask, hs))
        self.cache = hs
        return self.blend.forward(hs, a)

    def weigh(self, keys: Array, h: Array, mask: Array) -> Array:
        """From the keys and a query to the weights a."""
        Wk, Wq, v = self.params
        u = np.tanh(keys + (h @ Wq)[:, None])  # (N, S, A)
        e = u @ v  # (N, S)
        a = softmax(np.where(mask, e, -np.inf))
        self.h, self.u, self.attention_weight = h, u, a
        return a

    def weigh_backward(self, da: Array) -> tuple[Array, Array]:
        """From da back to the gradients of the keys and the query."""
        Wk, Wq, v = self.params
        dWk, dWq, dv = self.grads
        h, u, a = self.h, self.u, self.attention_weight
        de = softmax_backward(a, da)
        dv[...] = de.reshape(-1) @ as_rows(u)
        dkeys = de[:, :, None] * v * (1 - u**2)
        dquery = dkeys.sum(axis=1)  # every position received the same h Wq
        dWq[...] = h.T @ dquery
        dh = dquery @ Wq.T
        return dkeys, dh

    def backward(self, dout: Array) -> tuple[Array, Array]:
        Wk, Wq, v = self.params
        dWk, dWq, dv = self.grads
        hs = self.cache
        dhs_as_values, da = self.blend.backward(dout)
        dkeys, dh = self.weigh_backward(da)
        dWk[...] = as_rows(hs).T @ as_rows(dkeys)
        dhs_as_keys = dkeys @ Wk.T
        return dhs_as_values + dhs_as_keys, dh
