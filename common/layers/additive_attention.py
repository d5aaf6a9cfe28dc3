"""Additive attention (Bahdanau et al., 2015)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, as_rows, init_weight, matmul
from common.core.checks import check_input, check_rank, check_shape, check_source_mask
from common.functions import softmax, softmax_backward
from common.layers.attention import WeightSum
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
        rng = as_rng(rng)
        if A is None:
            A = H
        Wk = init_weight(rng, M, A, dtype=dtype)
        Wq = init_weight(rng, H, A, dtype=dtype)
        v = init_weight(rng, A, dtype=dtype)
        return cls(Wk, Wq, v)

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        Wk, Wq, v = self.params
        check_rank(self, "hs", hs, "NSM")
        check_shape(self, "h", h, (len(hs), len(Wq)))
        hs = check_input(self, hs, Wk)
        h = check_input(self, h, Wq)
        mask = check_source_mask(self, mask, hs)
        keys = matmul(hs, Wk)  # (N, S, A)
        a = self.weigh(keys, h, mask)
        self.cache = hs
        return self.blend.forward(hs, a)

    def weigh(self, keys: Array, h: Array, mask: Array) -> Array:
        """From the keys and a query to the weights a."""
        Wk, Wq, v = self.params
        query = h @ Wq  # (N, A)
        u = np.tanh(keys + query[:, None])  # (N, S, A)
        e = u @ v  # (N, S)
        a = softmax(np.where(mask, e, -np.inf))
        self.attention_weight = a
        self.weighed = h, u, a
        return a

    def weigh_backward(self, da: Array) -> tuple[Array, Array]:
        """From da back to the gradients of the keys and the query."""
        Wk, Wq, v = self.params
        dWk, dWq, dv = self.grads
        h, u, a = self.weighed
        de = softmax_backward(a, da)
        dv[...] = de.reshape(-1) @ as_rows(u)
        dkeys = de[:, :, None] * v * (1 - u**2)
        dquery = dkeys.sum(axis=1)  # every position received the same query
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
        dhs_as_keys = matmul(dkeys, Wk.T)
        return dhs_as_values + dhs_as_keys, dh
