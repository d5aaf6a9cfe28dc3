"""The encoder block and the decoder block: the two grey boxes of the paper's figure 1.

`dropout` acts where the paper has it, on each sublayer's output. `inner_dropout` acts on the
attention weights and inside the feed-forward network, as PyTorch's does.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng
from common.layers import Dropout, FeedForward, Layer, LayerNorm, MultiHeadAttention
from common.layers.kv_cache import Past, with_past


class AddNorm(Layer):
    """The figure's "Add & Norm" around a sublayer f.

        y = LayerNorm(x + dropout(f(x)))

    x, y: (N, T, D). The sum gives the signal, and the gradient, a direct path past f.

    The other arguments of `forward` go to f. Attention gets a `mask`, a `past` in decoding, and
    the `memory` if it attends to the source. `backward` then returns the memory's gradient too.
    """

    norm_first = False

    def __init__(self, f: Any, D: int, dropout: float, rng: Rng, dtype: DTypeLike) -> None:
        super().__init__()
        self.f = f
        self.dropout = Dropout(dropout, rng)
        self.norm = LayerNorm.create(D, dtype)

    def forward(self, x: Array, memory: Array | None = None, **options: Any) -> Array:
        h = self.sublayer(x, memory, **options)
        h = self.dropout.forward(h)
        self.cache = memory is not None
        return self.norm.forward(x + h)

    def backward(self, dy: Array) -> Any:
        had_memory = self.cache
        dsum = self.norm.backward(dy)
        dh = self.dropout.backward(dsum)
        if had_memory:
            dx, dmemory = self.f.backward(dh)
            return dsum + dx, dmemory
        dx = self.f.backward(dh)
        return dsum + dx  # x went both past f and through it

    def sublayer(self, x: Array, memory: Array | None, **options: Any) -> Array:
        """f(x), or f(x, memory)."""
        f = with_past(self.f)  # so that an attention of your own need not take `past`
        if memory is None:
            return f.forward(x, **options)
        return f.forward(x, memory, **options)


class NormFirst(AddNorm):
    """`AddNorm` in the order of GPT and most later models. It trains well at higher rates.

    y = x + dropout(f(LayerNorm(x)))
    """

    norm_first = True

    def forward(self, x: Array, memory: Array | None = None, **options: Any) -> Array:
        h = self.norm.forward(x)
        h = self.sublayer(h, memory, **options)
        self.cache = memory is not None
        return x + self.dropout.forward(h)

    def backward(self, dy: Array) -> Any:
        had_memory = self.cache
        dh = self.dropout.backward(dy)
        if had_memory:
            dh, dmemory = self.f.backward(dh)
            return dy + self.norm.backward(dh), dmemory
        dh = self.f.backward(dh)
        return dy + self.norm.backward(dh)


class EncoderBlock(Layer):
    """Every position attends to every position. Then each goes through a small network alone.

        x = AddNorm(x, self-attention)
        y = AddNorm(x, feed-forward)

    x, y: (N, S, D), mask: broadcasts to (N, heads, S, S)
    """

    def __init__(
        self,
        D: int,
        num_heads: int,
        d_ff: int,
        dropout: float = 0.0,
        inner_dropout: float = 0.0,
        norm_first: bool = False,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        rng = as_rng(rng)
        add_norm = NormFirst if norm_first else AddNorm
        attention = MultiHeadAttention.create(D, num_heads, inner_dropout, rng, dtype)
        self.self_attention = add_norm(attention, D, dropout, rng, dtype)
        network = FeedForward.create(D, d_ff, inner_dropout, rng, dtype)
        self.feed_forward = add_norm(network, D, dropout, rng, dtype)

    def forward(self, x: Array, mask: Array | None = None) -> Array:
        x = self.self_attention.forward(x, mask=mask)
        return self.feed_forward.forward(x)

    def backward(self, dout: Array) -> Array:
        dx = self.feed_forward.backward(dout)
        return self.self_attention.backward(dx)


class DecoderBlock(Layer):
    """Every position attends to the output so far, and then to the source.

        x = AddNorm(x, masked self-attention)
        x = AddNorm(x, attention with queries from x, and keys and values from memory)
        y = AddNorm(x, feed-forward)

    x, y: (N, T, D), memory: (N, S, D), the encoder's output

    `self_past` and `source_past` are for decoding: the key/value cache of each attention.
    """

    def __init__(
        self,
        D: int,
        num_heads: int,
        d_ff: int,
        dropout: float = 0.0,
        inner_dropout: float = 0.0,
        norm_first: bool = False,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        rng = as_rng(rng)
        add_norm = NormFirst if norm_first else AddNorm
        attention = MultiHeadAttention.create(D, num_heads, inner_dropout, rng, dtype)
        self.self_attention = add_norm(attention, D, dropout, rng, dtype)
        attention = MultiHeadAttention.create(D, num_heads, inner_dropout, rng, dtype)
        self.source_attention = add_norm(attention, D, dropout, rng, dtype)
        network = FeedForward.create(D, d_ff, inner_dropout, rng, dtype)
        self.feed_forward = add_norm(network, D, dropout, rng, dtype)

    def forward(
        self,
        x: Array,
        memory: Array,
        self_mask: Array | None = None,
        source_mask: Array | None = None,
        self_past: Past | None = None,
        source_past: Past | None = None,
    ) -> Array:
        x = self.self_attention.forward(x, mask=self_mask, past=self_past)
        x = self.source_attention.forward(x, memory, mask=source_mask, past=source_past)
        return self.feed_forward.forward(x)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dx = self.feed_forward.backward(dout)
        dx, dmemory = self.source_attention.backward(dx)
        dx = self.self_attention.backward(dx)
        return dx, dmemory
