"""Grouped-query attention (Ainslie et al., 2023) with rotary positions, as Llama has it."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_groups, check_mask, check_rank
from common.layers.base import Layer
from common.layers.kv_cache import Past, cached_length, extend
from common.layers.linear import MatMul
from common.layers.rotary import RotaryPositions
from common.layers.scaled_attention import ScaledDotProductAttention


class GroupedQueryAttention(Layer):
    """Self-attention in which a group of heads shares one head of keys and values.

        Q = rotate(x Wq),  K = rotate(x Wk),  V = x Wv,  each head rotated on its own
        head_i = softmax(Q_i K_j^T / sqrt(d_k)) V_j,  j = i // g,  d_k = D / num_heads
        y = concat(head_1, ..., head_h) Wo

    x, y: (N, T, D), Wq, Wo: (D, D), Wk, Wv: (D, D / g), where g heads make a group

    The key/value cache is g times smaller than in `MultiHeadAttention`, and there are no biases.
    `mask` broadcasts to (N, heads, T, S), with True for "may attend". Without a `rotary_base`,
    nothing is rotated. `attention_weight` has each head's softmax after a forward pass.
    """

    def __init__(
        self,
        Wq: Array,
        Wk: Array,
        Wv: Array,
        Wo: Array,
        num_heads: int,
        rotary_base: float | None = 10000.0,
    ) -> None:
        super().__init__()
        self.query = MatMul(Wq)
        self.key = MatMul(Wk)
        self.value = MatMul(Wv)
        self.rotate_query = RotaryPositions(rotary_base) if rotary_base else None
        self.rotate_key = RotaryPositions(rotary_base) if rotary_base else None
        self.attention = ScaledDotProductAttention()
        self.output = MatMul(Wo)
        check_groups(self, Wq.shape[1], num_heads, Wk.shape[1])
        self.num_heads = num_heads
        self.d_k = Wq.shape[1] // num_heads

    @classmethod
    def create(
        cls,
        D: int,
        num_heads: int,
        kv_heads: int | None = None,
        rotary_base: float | None = 10000.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> "GroupedQueryAttention":
        """A layer of width D with random weights. By default, each head has its own keys."""
        rng = as_rng(rng)
        kv_width = D * (kv_heads or num_heads) // max(num_heads, 1)
        Wq = init_weight(rng, D, D, dtype=dtype)
        Wk = init_weight(rng, D, kv_width, dtype=dtype)
        Wv = init_weight(rng, D, kv_width, dtype=dtype)
        Wo = init_weight(rng, D, D, dtype=dtype)
        return cls(Wq, Wk, Wv, Wo, num_heads, rotary_base)

    def forward(self, x: Array, mask: Array | None = None, past: Past | None = None) -> Array:
        check_rank(self, "x", x, "NTD")
        Q = self.split(self.query.forward(x))  # (N, heads, T, d_k)
        K = self.split(self.key.forward(x))  # (N, kv_heads, T, d_k)
        V = self.split(self.value.forward(x))
        start = 0
        if past is not None:
            start = cached_length(past)
        if self.rotate_query and self.rotate_key:
            Q = self.rotate_query.forward(Q, start)
            K = self.rotate_key.forward(K, start)
        if past is not None:
            K, V = extend(past, K=K, V=V)

        # The g heads of a group read the same keys, so they are like one head with g T queries.
        N, heads, T, d_k = Q.shape
        N, kv_heads, S, d_k = K.shape
        grouped = (N, kv_heads, heads // kv_heads * T)
        if mask is not None:
            mask = check_mask(self, mask, (N, heads, T, S))
            mask = np.broadcast_to(mask, (N, heads, T, S)).reshape(*grouped, S)
        Y = self.attention.forward(Q.reshape(*grouped, d_k), K, V, mask)
        self.cache = Q.shape, Y.shape
        return self.output.forward(self.join(Y.reshape(Q.shape)))

    def backward(self, dout: Array) -> Array:
        by_head, by_group = self.cache  # two shapes
        dY = self.split(self.output.backward(dout))
        dQ, dK, dV = self.attention.backward(dY.reshape(by_group))  # dK and dV sum over a group
        dQ = dQ.reshape(by_head)
        if self.rotate_query and self.rotate_key:
            dK = self.rotate_key.backward(dK)
            dQ = self.rotate_query.backward(dQ)
        dx_value = self.value.backward(self.join(dV))
        dx_key = self.key.backward(self.join(dK))
        dx_query = self.query.backward(self.join(dQ))
        return dx_query + dx_key + dx_value

    def split(self, x: Array) -> Array:
        """Give each head its slice of the width. (N, T, heads d_k) -> (N, heads, T, d_k)"""
        N, T, width = x.shape
        return x.reshape(N, T, width // self.d_k, self.d_k).swapaxes(1, 2)

    def join(self, x: Array) -> Array:
        """Put the heads side by side again. (N, heads, T, d_k) -> (N, T, heads d_k)"""
        N, heads, T, d_k = x.shape
        return x.swapaxes(1, 2).reshape(N, T, heads * d_k)

    @property
    def attention_weight(self) -> Array:
        """The attention weights of the last forward pass, (N, heads, T, S)."""
        (N, heads, T, d_k), _ = self.cache
        return self.attention.attention_weight.reshape(N, heads, T, -1)
