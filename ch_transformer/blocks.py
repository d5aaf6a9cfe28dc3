"""The encoder block and the decoder block: the two grey boxes of the paper's figure 1."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, as_rng
from common.layers import Dropout, FeedForward, Layer, LayerNorm, MultiHeadAttention


class Residual(Layer):
    """The figure's "Add & Norm" around a sublayer f.

        y = LayerNorm(x + dropout(f(x)))      the paper
        y = x + dropout(f(LayerNorm(x)))      norm_first, which stands higher learning rates

    x, y: (N, T, D). Further arguments go to f. The sum gives the signal, and the gradient, a
    direct path past f.
    """

    def __init__(self, f: Any, norm: LayerNorm, dropout: Dropout, norm_first: bool) -> None:
        super().__init__()
        self.f = self.add("f", f)
        self.dropout = self.add("dropout", dropout)
        self.norm = self.add("norm", norm)
        self.norm_first = norm_first

    def forward(self, x: Array, *others: Array, **options: Any) -> Array:
        h = self.norm.forward(x) if self.norm_first else x
        y = x + self.dropout.forward(self.f.forward(h, *others, **options))
        return y if self.norm_first else self.norm.forward(y)

    def backward(self, dout: Array) -> Any:
        dy = dout if self.norm_first else self.norm.backward(dout)
        gradients = self.f.backward(self.dropout.backward(dy))
        dh, *dothers = gradients if isinstance(gradients, tuple) else (gradients,)
        dx = dy + (self.norm.backward(dh) if self.norm_first else dh)
        return (dx, *dothers) if dothers else dx


@dataclass
class BlockDesign:
    """The sizes that all blocks have in common. Each call draws new weights.

    `dropout` acts where the paper has it, on each sublayer's output. `inner_dropout` acts on
    the attention weights and the feed-forward hidden vector, as PyTorch's does.
    """

    d_model: int = 512
    num_heads: int = 8
    d_ff: int = 2048
    dropout: float = 0.1
    inner_dropout: float = 0.0
    norm_first: bool = False
    rng: "np.random.Generator" = field(default_factory=as_rng)
    dtype: DTypeLike = np.float32

    def attention(self) -> Residual:
        """Multi-head attention inside "Add & Norm"."""
        return self._wrap(MultiHeadAttention, self.num_heads)

    def feed_forward(self) -> Residual:
        """The feed-forward network inside "Add & Norm"."""
        return self._wrap(FeedForward, self.d_ff)

    def _wrap(self, kind: type[MultiHeadAttention | FeedForward], size: int) -> Residual:
        f = kind.create(self.d_model, size, self.inner_dropout, self.rng, self.dtype)
        norm = LayerNorm.create(self.d_model, self.dtype)
        return Residual(f, norm, Dropout(self.dropout, self.rng), self.norm_first)


class EncoderBlock(Layer):
    """Every position looks at every other, then thinks alone.

        x = AddNorm(x, self-attention)
        y = AddNorm(x, feed-forward)

    x, y: (N, S, D), mask: broadcasts to (N, heads, S, S)
    """

    def __init__(self, design: BlockDesign) -> None:
        super().__init__()
        self.self_attention = self.add("self_attention", design.attention())
        self.feed_forward = self.add("feed_forward", design.feed_forward())

    def forward(self, x: Array, mask: Array | None = None) -> Array:
        x = self.self_attention.forward(x, mask=mask)
        return self.feed_forward.forward(x)

    def backward(self, dout: Array) -> Array:
        dx = self.feed_forward.backward(dout)
        return self.self_attention.backward(dx)


class DecoderBlock(Layer):
    """Every position looks back at the output so far, then at the source, then thinks alone.

        x = AddNorm(x, masked self-attention)
        x = AddNorm(x, attention with queries from x, and keys and values from memory)
        y = AddNorm(x, feed-forward)

    x, y: (N, T, D), memory: (N, S, D), the encoder's output

    For decoding, `past` holds the two attentions' key/value caches, "self" and "source".
    """

    def __init__(self, design: BlockDesign) -> None:
        super().__init__()
        self.self_attention = self.add("self_attention", design.attention())
        self.source_attention = self.add("source_attention", design.attention())
        self.feed_forward = self.add("feed_forward", design.feed_forward())

    def forward(
        self,
        x: Array,
        memory: Array,
        self_mask: Array | None = None,
        source_mask: Array | None = None,
        past: dict[str, Any] | None = None,
    ) -> Array:
        past = past or {}
        x = self.self_attention.forward(x, mask=self_mask, past=past.get("self"))
        x = self.source_attention.forward(x, memory, mask=source_mask, past=past.get("source"))
        return self.feed_forward.forward(x)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dx = self.feed_forward.backward(dout)
        dx, dmemory = self.source_attention.backward(dx)
        return self.self_attention.backward(dx), dmemory
