"""Multi-head attention (Vaswani et al., 2017, section 3.2.2)."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_heads, check_rank, name_of
from common.layers.base import Layer
from common.layers.kv_cache import Past, extend, not_cached
from common.layers.linear import Affine
from common.layers.scaled_attention import ScaledDotProductAttention


class MultiHeadAttention(Layer):
    """Several attentions side by side, each in its own slice of the width.

        Q = query Wq + bq,  K = key Wk + bk,  V = value Wv + bv
        head_i = softmax(Q_i K_i^T / sqrt(d_k)) V_i,  d_k = D / num_heads
        y = concat(head_1, ..., head_h) Wo + bo

    query, y: (N, T, D), key, value: (N, S, D), each W: (D, D)

    `key` defaults to `query`, which is self-attention, and `value` to `key`. `backward` returns
    one gradient for each of the three that was given. `mask` broadcasts to (N, heads, T, S),
    with True for "may attend". `attention_weight` has each head's softmax after a forward pass.

    `past` is for decoding: the keys and values of earlier calls, which the new ones join.
    """

    def __init__(
        self,
        Wq: Array,
        bq: Array,
        Wk: Array,
        bk: Array,
        Wv: Array,
        bv: Array,
        Wo: Array,
        bo: Array,
        num_heads: int,
        dropout: float = 0.0,
        rng: Rng = None,
    ) -> None:
        super().__init__()
        self.query = Affine(Wq, bq)
        self.key = Affine(Wk, bk)
        self.value = Affine(Wv, bv)
        self.attention = ScaledDotProductAttention(dropout, rng)
        self.output = Affine(Wo, bo)
        check_heads(self, num_heads, len(bq), len(bv))
        self.num_heads = num_heads

    @classmethod
    def create(
        cls,
        D: int,
        num_heads: int,
        dropout: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> "MultiHeadAttention":
        """A layer of width D with random weights. `dropout` acts on the attention weights."""
        rng = as_rng(rng)
        Wq, bq = Affine.create(D, D, rng, dtype).params
        Wk, bk = Affine.create(D, D, rng, dtype).params
        Wv, bv = Affine.create(D, D, rng, dtype).params
        Wo, bo = Affine.create(D, D, rng, dtype).params
        return cls(Wq, bq, Wk, bk, Wv, bv, Wo, bo, num_heads, dropout, rng)

    def forward(
        self,
        query: Array,
        key: Array | None = None,
        value: Array | None = None,
        mask: Array | None = None,
        past: Past | None = None,
    ) -> Array:
        key_is_query = key is None
        value_is_key = value is None
        self.cache = key_is_query, value_is_key
        if key is None:
            key = query
        if value is None:
            value = key
        if past is not None:
            key, value = not_cached(past, key), not_cached(past, value)

        Q = self.split(self.query.forward(query))  # (N, heads, T, d_k)
        K = self.split(self.key.forward(key))  # (N, heads, S, d_k)
        V = self.split(self.value.forward(value))
        if past is not None:
            K, V = extend(past, K=K, V=V)
        heads = self.attention.forward(Q, K, V, mask)
        return self.output.forward(self.join(heads))

    def backward(self, dout: Array) -> Any:
        key_is_query, value_is_key = self.cache
        dheads = self.split(self.output.backward(dout))
        dQ, dK, dV = self.attention.backward(dheads)
        dvalue = self.value.backward(self.join(dV))
        dkey = self.key.backward(self.join(dK))
        dquery = self.query.backward(self.join(dQ))

        # An input that played several roles collects the gradient of each.
        if key_is_query and value_is_key:
            return dquery + dkey + dvalue
        if value_is_key:
            return dquery, dkey + dvalue
        if key_is_query:
            return dquery + dkey, dvalue
        return dquery, dkey, dvalue

    def split(self, x: Array) -> Array:
        """Give each head its slice of the width. (N, T, D) -> (N, heads, T, d_k)"""
        check_rank(self, "an input", x, "NTD")
        N, T, D = x.shape
        d_k = D // self.num_heads
        return x.reshape(N, T, self.num_heads, d_k).swapaxes(1, 2)

    def join(self, x: Array) -> Array:
        """Put the heads side by side again. (N, heads, T, d_k) -> (N, T, D)"""
        N, heads, T, d_k = x.shape
        return x.swapaxes(1, 2).reshape(N, T, heads * d_k)

    @property
    def attention_weight(self) -> Array:
        """The attention weights of the last forward pass, (N, heads, T, S). Also `weights`."""
        return self.attention.attention_weight

    weights = attention_weight

    def __repr__(self) -> str:
        return f"{name_of(self)}(D={len(self.params[0])}, num_heads={self.num_heads})"
