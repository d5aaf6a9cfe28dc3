"""The encoder block and the decoder block: the two grey boxes of the paper's figure 1."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, as_rng
from common.core.building import build
from common.layers import (
    Dropout,
    FeedForward,
    Layer,
    LayerNorm,
    MultiHeadAttention,
    PositionalEncoding,
    ReLU,
)
from common.layers.kv_cache import Cache, attend_to_past, attend_to_source


class Residual(Layer):
    """The figure's "Add & Norm" around a sublayer f.

        y = LayerNorm(x + dropout(f(x)))      the paper
        y = x + dropout(f(LayerNorm(x)))      norm_first, which stands higher learning rates

    x, y: (N, T, D). The sum gives the signal, and the gradient, a direct path past f.

    Further arguments go to f. Decoding passes `run`, which calls f with a key/value cache.
    """

    def __init__(self, f: Any, norm: Any, dropout: Dropout, norm_first: bool) -> None:
        super().__init__()
        self.f = self.add("f", f)
        self.dropout = self.add("dropout", dropout)
        self.norm = self.add("norm", norm)
        self.norm_first = norm_first

    def forward(self, x: Array, *others: Any, run: Any = None, **options: Any) -> Array:
        f = self.f.forward if run is None else partial(run, self.f)
        h = self.norm.forward(x) if self.norm_first else x
        y = x + self.dropout.forward(f(h, *others, **options))
        return y if self.norm_first else self.norm.forward(y)

    def backward(self, dout: Array) -> Any:
        dy = dout if self.norm_first else self.norm.backward(dout)
        gradients = self.f.backward(self.dropout.backward(dy))
        dh, *dothers = gradients if isinstance(gradients, tuple) else (gradients,)
        dx = dy + (self.norm.backward(dh) if self.norm_first else dh)
        return (dx, *dothers) if dothers else dx


@dataclass
class BlockDesign:
    """The sizes and classes that all blocks have in common. Each call draws new weights.

    `dropout` acts where the paper has it, on each sublayer's output. `inner_dropout` acts on
    the attention weights and the feed-forward hidden vector, as PyTorch's does. `attention` is
    the class of every self-attention; attention to the source is always `MultiHeadAttention`.
    """

    d_model: int = 512
    num_heads: int = 8
    d_ff: int = 2048
    dropout: float = 0.1
    inner_dropout: float = 0.0
    norm_first: bool = False
    rng: "np.random.Generator" = field(default_factory=as_rng)
    dtype: DTypeLike = np.float32
    norm: type = LayerNorm
    attention: type = MultiHeadAttention
    positions: type = PositionalEncoding
    activation: type = ReLU

    def new_attention(self, kind: type) -> Residual:
        """Attention of that class inside "Add & Norm"."""
        sizes = self.d_model, self.num_heads
        return self._wrap(self._build("attention", kind, *sizes, dropout=self.inner_dropout))

    def new_feed_forward(self) -> Residual:
        """The feed-forward network inside "Add & Norm"."""
        options = self.inner_dropout, self.rng, self.dtype, self.activation
        return self._wrap(FeedForward.create(self.d_model, self.d_ff, *options))

    def new_norm(self) -> Any:
        """A normalisation layer."""
        return self._build("norm", self.norm, self.d_model)

    def new_positions(self, **options: Any) -> Any:
        """A layer that adds positions."""
        return self._build("positions", self.positions, self.d_model, **options)

    def _wrap(self, f: Any) -> Residual:
        return Residual(f, self.new_norm(), Dropout(self.dropout, self.rng), self.norm_first)

    def _build(self, argument: str, kind: type, *sizes: int, **options: Any) -> Any:
        return build(argument, kind, *sizes, rng=self.rng, dtype=self.dtype, **options)


class EncoderBlock(Layer):
    """Every position looks at every other, then thinks alone.

        x = AddNorm(x, self-attention)
        y = AddNorm(x, feed-forward)

    x, y: (N, S, D), mask: broadcasts to (N, heads, S, S)

    Under a causal mask it is GPT's block, and `step` decodes with it.
    """

    def __init__(self, design: BlockDesign) -> None:
        super().__init__()
        self.self_attention = self.add("self_attention", design.new_attention(design.attention))
        self.feed_forward = self.add("feed_forward", design.new_feed_forward())

    def forward(self, x: Array, mask: Array | None = None) -> Array:
        x = self.self_attention.forward(x, mask=mask)
        return self.feed_forward.forward(x)

    def backward(self, dout: Array) -> Array:
        dx = self.feed_forward.backward(dout)
        return self.self_attention.backward(dx)

    def step(self, x: Array, past: Cache) -> Array:
        """`forward` under a causal mask, for the newest positions only. They join `past`."""
        _check_step(self, EncoderBlock)
        x = self.self_attention.forward(x, past, run=attend_to_past)
        return self.feed_forward.forward(x)


class DecoderBlock(Layer):
    """Every position looks back at the output so far, then at the source, then thinks alone.

        x = AddNorm(x, masked self-attention)
        x = AddNorm(x, attention with queries from x, and keys and values from memory)
        y = AddNorm(x, feed-forward)

    x, y: (N, T, D), memory: (N, S, D), the encoder's output
    """

    def __init__(self, design: BlockDesign) -> None:
        super().__init__()
        self.self_attention = self.add("self_attention", design.new_attention(design.attention))
        self.source_attention = self.add(
            "source_attention", design.new_attention(MultiHeadAttention)
        )
        self.feed_forward = self.add("feed_forward", design.new_feed_forward())

    def forward(
        self,
        x: Array,
        memory: Array,
        self_mask: Array | None = None,
        source_mask: Array | None = None,
    ) -> Array:
        x = self.self_attention.forward(x, mask=self_mask)
        x = self.source_attention.forward(x, memory, mask=source_mask)
        return self.feed_forward.forward(x)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dx = self.feed_forward.backward(dout)
        dx, dmemory = self.source_attention.backward(dx)
        return self.self_attention.backward(dx), dmemory

    def step(self, x: Array, past: Cache, source: Cache) -> Array:
        """`forward` for the newest positions only, with both attentions' key/value caches."""
        _check_step(self, DecoderBlock)
        x = self.self_attention.forward(x, past, run=attend_to_past)
        x = self.source_attention.forward(x, source, run=attend_to_source)
        return self.feed_forward.forward(x)


def _check_step(block: Any, stock: Any) -> None:
    """Refuse a subclass that would train with its own `forward` and decode with ours."""
    kind = type(block)
    if kind.step is stock.step and kind.forward is not stock.forward:
        raise TypeError(f"{kind.__name__} has its own forward, so to decode it needs its own step")
