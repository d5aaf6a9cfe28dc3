"""GPT (Radford et al., 2018, 2019): the Transformer's decoder without a source."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_transformer.blocks import BlockDesign, EncoderBlock
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_lengths, check_positive, check_rank
from common.core.tree import evaluating
from common.decoding import State
from common.layers import (
    GELU,
    AffineSoftmaxLoss,
    Dropout,
    Embedding,
    LayerNorm,
    LearntPositions,
    MultiHeadAttention,
    causal_mask,
)


class GPT(BaseModel):
    """Predict each token from the tokens before it, at all positions at once.

        x = E[xs] + P
        x = x + attention(LayerNorm(x))       under a causal mask  }  each block
        x = x + feed-forward(LayerNorm(x))    with GELU            }
        P(next token) = softmax(LayerNorm(x) E^T)

    xs, ts: (N, T) ids, where ts is xs one step later. E: (V, D), P: (context_size, D)

    With no source to attend to, the decoder's block is the encoder's under a causal mask. The
    default sizes are those of the smallest GPT-2.
    """

    def __init__(
        self,
        vocab_size: int = 50257,
        d_model: int = 768,
        num_heads: int = 12,
        num_layers: int = 12,
        context_size: int = 1024,
        *,
        d_ff: int | None = None,
        dropout: float = 0.0,
        norm: type = LayerNorm,
        attention: type = MultiHeadAttention,
        positions: type = LearntPositions,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        check_positive(self, d_model=d_model, num_layers=num_layers, context_size=context_size)
        self.context_size, rng = context_size, as_rng(rng)
        sizes = d_model, num_heads, d_ff or 4 * d_model
        classes: dict[str, Any] = {"norm": norm, "attention": attention, "positions": positions}
        self.design = design = BlockDesign(
            *sizes, dropout, norm_first=True, activation=GELU, rng=rng, dtype=dtype, **classes
        )
        E = init_weight(rng, vocab_size, d_model, scale=0.02, dtype=dtype)
        self.embed = self.add("embed", Embedding(E, sparse=True))
        self.position = self.add("position", design.new_positions(max_length=context_size))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.blocks = [self.add(f"block{i}", EncoderBlock(design)) for i in range(num_layers)]
        self.norm = self.add("norm", design.new_norm())
        self.output = self.add("output", AffineSoftmaxLoss(E.T, None))

    def read(self, xs: Array) -> Array:
        """One vector for each next token. (N, T) -> (N, T, D)"""
        check_rank(self, "xs", xs, "NT")
        x = self.dropout.forward(self.position.forward(self.embed.forward(xs)))
        mask = causal_mask(x.shape[1])
        for block in self.blocks:
            x = block.forward(x, mask)
        return self.norm.forward(x)

    def forward(self, xs: Array, ts: Array) -> float:
        return self.output.forward(self.read(xs), ts)

    def backward(self, dout: float = 1) -> None:
        dx = self.norm.backward(self.output.backward(dout))
        for block in reversed(self.blocks):
            dx = block.backward(dx)
        self.embed.backward(self.position.backward(self.dropout.backward(dx)))

    def predict(self, xs: Array) -> Array:
        """The scores of the token after each position, with dropout off. (N, T) -> (N, T, V)"""
        with evaluating(self):
            return self.output.scores(self.read(xs))

    # Decoding: `common.decoding` calls these two, with dropout off.

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """The state after the prompts xs (N, T), which the first `step` reads. T may be 0."""
        check_rank(self, "xs", xs, "NT")
        N, T = np.shape(xs)
        if (check_lengths(self, lengths, N, T) != T).any():
            raise ValueError("GPT: the prompts of a batch must all have one length")
        recent = np.asarray(xs, np.intp)[:, max(0, T + 1 - self.context_size) :]
        return {"ids": recent, "cached": 0, "pasts": [{} for _ in self.blocks]}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,). Only new positions are computed.

        When the context is full, its later half moves to the front and is read again: the
        cached keys and values belong to the old positions.
        """
        if state["ids"].shape[1] == self.context_size:
            state = self.start(state["ids"][:, self.context_size // 2 :])
        xs, cached = np.column_stack([state["ids"], ids]), state["cached"]
        pasts = [dict(past) for past in state["pasts"]]  # the old state stays valid
        x = self.position.forward(self.embed.forward(xs[:, cached:]), cached)
        for block, past in zip(self.blocks, pasts):
            x = block.step(x, past)
        scores = self.output.scores(self.norm.forward(x)[:, -1])
        return scores, {"ids": xs, "cached": xs.shape[1], "pasts": pasts}
