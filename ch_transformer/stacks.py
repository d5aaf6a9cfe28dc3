"""The two columns of the paper's figure 1, from token ids up to the last block.

Both end in a LayerNorm. The paper has none there, but `norm_first` needs it, and
`torch.nn.Transformer` has it in both orders.
"""

import math
from typing import Any

import numpy as np

from ch_transformer.blocks import DecoderBlock, EncoderBlock
from common.core.arrays import Array, Rng
from common.layers import Dropout, Embedding, Layer, LayerNorm, PositionalEncoding, causal_mask


class TokenInput(Layer):
    """Ids become vectors that know their position.

        y = dropout(sqrt(D) E[ids] + P)

    ids: (N, T), E: (V, D), y: (N, T, D).

    The factor makes E's numbers about as large as those of the sinusoids P.
    """

    def __init__(self, E: Array, dropout: float, rng: Rng) -> None:
        super().__init__()
        V, D = E.shape
        self.embed = Embedding(E)
        self.position = PositionalEncoding()
        self.dropout = Dropout(dropout, rng)
        self.scale = math.sqrt(D)

    def forward(self, ids: Array, start: int = 0) -> Array:
        x = self.scale * self.embed.forward(ids)
        x = self.position.forward(x, start)
        return self.dropout.forward(x)

    def backward(self, dout: Array) -> None:
        dx = self.dropout.backward(dout)
        dx = self.position.backward(dx)
        self.embed.backward(self.scale * dx)


class Encoder(Layer):
    """Source ids (N, S) -> memory (N, S, D), through `depth` blocks that share no weights.

        memory = LayerNorm(EncoderBlock(... EncoderBlock(TokenInput(xs))))

    `options` go to each `EncoderBlock`.
    """

    def __init__(self, E: Array, depth: int, dropout: float, rng: Rng, **options: Any) -> None:
        super().__init__()
        V, D = E.shape
        self.input = TokenInput(E, dropout, rng)
        self.blocks = []
        for _ in range(depth):
            self.blocks.append(EncoderBlock(D, dropout=dropout, rng=rng, dtype=E.dtype, **options))
        self.norm = LayerNorm.create(D, E.dtype)

    def forward(self, xs: Array, mask: Array | None = None) -> Array:
        x = self.input.forward(xs)
        for block in self.blocks:
            x = block.forward(x, mask)
        return self.norm.forward(x)

    def backward(self, dout: Array) -> None:
        dx = self.norm.backward(dout)
        for block in reversed(self.blocks):
            dx = block.backward(dx)
        self.input.backward(dx)

    def name_for(self, place: str) -> str:
        """A part's name in saved files."""
        return place.replace("blocks.", "block")


class Decoder(Layer):
    """Target ids (N, T) and memory (N, S, D) -> one vector for each next token, (N, T, D).

        h = LayerNorm(DecoderBlock(... DecoderBlock(TokenInput(ts), memory) ..., memory))

    In decoding, ts holds only the positions from `start` on. `pasts` has the earlier ones: for each
    block, the key/value caches of its two attentions.
    """

    def __init__(self, E: Array, depth: int, dropout: float, rng: Rng, **options: Any) -> None:
        super().__init__()
        V, D = E.shape
        self.input = TokenInput(E, dropout, rng)
        self.blocks = []
        for _ in range(depth):
            self.blocks.append(DecoderBlock(D, dropout=dropout, rng=rng, dtype=E.dtype, **options))
        self.norm = LayerNorm.create(D, E.dtype)

    def forward(
        self,
        ts: Array,
        memory: Array,
        source_mask: Array | None = None,
        start: int = 0,
        pasts: list[Any] | None = None,
    ) -> Array:
        if pasts is None:
            pasts = [(None, None) for _ in self.blocks]
        x = self.input.forward(ts, start)
        N, T, D = x.shape
        self_mask = causal_mask(T, start)  # it hides the padding too, which comes last
        for block, (self_past, source_past) in zip(self.blocks, pasts):
            x = block.forward(x, memory, self_mask, source_mask, self_past, source_past)
        self.cache = memory
        return self.norm.forward(x)

    def backward(self, dout: Array) -> Array:
        dmemory = np.zeros_like(self.cache)
        dx = self.norm.backward(dout)
        for block in reversed(self.blocks):
            dx, dmemory_of_block = block.backward(dx)
            dmemory += dmemory_of_block  # every block read the same memory
        self.input.backward(dx)
        return dmemory

    def name_for(self, place: str) -> str:
        """A part's name in saved files."""
        return place.replace("blocks.", "block")
