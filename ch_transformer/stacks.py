"""The two columns of the paper's figure 1, from token ids up to the last block.

Both end in a LayerNorm. The paper has none there, but `norm_first` needs it, and
`torch.nn.Transformer` has it in both orders.
"""

import math

from ch_transformer.blocks import BlockDesign, DecoderBlock, EncoderBlock
from common.core.arrays import Array
from common.layers import Dropout, Embedding, Layer
from common.layers.kv_cache import Cache


class TokenInput(Layer):
    """Ids become vectors that know their position.

        y = dropout(sqrt(D) E[ids] + P)

    ids: (N, T), E: (V, D), y: (N, T, D). The factor lifts E to the size of the sinusoids P.
    """

    def __init__(self, E: Array, design: BlockDesign) -> None:
        super().__init__()
        self.embed = self.add("embed", Embedding(E))
        self.position = self.add("position", design.new_positions())
        self.dropout = self.add("dropout", Dropout(design.dropout, design.rng))
        self.scale = math.sqrt(design.d_model)

    def forward(self, ids: Array, start: int = 0) -> Array:
        x = self.scale * self.embed.forward(ids)
        return self.dropout.forward(self.position.forward(x, start))

    def backward(self, dout: Array) -> None:
        dx = self.position.backward(self.dropout.backward(dout))
        self.embed.backward(self.scale * dx)


class Encoder(Layer):
    """Source ids (N, S) -> memory (N, S, D), through blocks that share no weights."""

    def __init__(self, E: Array, depth: int, design: BlockDesign) -> None:
        super().__init__()
        self.input = self.add("input", TokenInput(E, design))
        self.blocks = [self.add(f"block{i}", EncoderBlock(design)) for i in range(depth)]
        self.norm = self.add("norm", design.new_norm())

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


class Decoder(Layer):
    """Target ids (N, T) and memory (N, S, D) -> one vector for each next token, (N, T, D)."""

    def __init__(self, E: Array, depth: int, design: BlockDesign) -> None:
        super().__init__()
        self.input = self.add("input", TokenInput(E, design))
        self.blocks = [self.add(f"block{i}", DecoderBlock(design)) for i in range(depth)]
        self.norm = self.add("norm", design.new_norm())

    def forward(
        self,
        ts: Array,
        memory: Array,
        self_mask: Array | None = None,
        source_mask: Array | None = None,
    ) -> Array:
        x = self.input.forward(ts)
        for block in self.blocks:
            x = block.forward(x, memory, self_mask, source_mask)
        return self.norm.forward(x)

    def backward(self, dout: Array) -> Array:
        """Returns the gradient of memory: every block read it, so theirs add up."""
        dx, dmemory = self.norm.backward(dout), []
        for block in reversed(self.blocks):
            dx, share = block.backward(dx)
            dmemory.append(share)
        self.input.backward(dx)
        return sum(dmemory[1:], dmemory[0])

    def step(self, ts: Array, start: int, pasts: list[Cache], sources: list[Cache]) -> Array:
        """`forward` for the positions from `start` on, with each block's key/value caches."""
        x = self.input.forward(ts, start)
        for block, past, source in zip(self.blocks, pasts, sources):
            x = block.step(x, past, source)
        return self.norm.forward(x)
