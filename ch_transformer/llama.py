"""Llama (Touvron et al., 2023): GPT with four newer parts. SmolLM2 has this design.

    GPT                          Llama
    LayerNorm                    RMSNorm
    learnt positions, added      rotary positions, inside every attention
    FeedForward with GELU        SwiGLU
    keys and values for a head   keys and values for a group of heads

Only the constructors differ. The two passes and the decoding are those of `gpt.py`.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_transformer.gpt import GPT, GPTBlock
from ch_transformer.support.own_classes import use_classes
from common.core.arrays import Rng, as_rng, init_weight
from common.core.checks import check_positive
from common.layers import (
    GELU,
    AffineSoftmaxLoss,
    Dropout,
    Embedding,
    FeedForward,
    GroupedQueryAttention,
    Layer,
    NoPositions,
    RMSNorm,
    SwiGLU,
)


class LlamaBlock(GPTBlock):
    """Attention, then a small network. Each adds its result to x.

        x = x + attention(RMSNorm(x))
        x = x + SwiGLU(RMSNorm(x))

    x: (N, T, D)
    """

    attention: Any  # these are of other classes than GPT's
    feed_forward: Any
    norm1: Any
    norm2: Any

    def __init__(
        self,
        attention: GroupedQueryAttention,
        feed_forward: Layer,
        D: int,
        eps: float,
        dropout: float,
        rng: Rng,
        dtype: DTypeLike,
    ) -> None:
        Layer.__init__(self)  # and not GPTBlock's, which would make GPT's parts
        self.attention = attention
        self.norm1 = RMSNorm.create(D, dtype, eps)
        self.dropout1 = Dropout(dropout, rng)
        self.feed_forward = feed_forward
        self.norm2 = RMSNorm.create(D, dtype, eps)
        self.dropout2 = Dropout(dropout, rng)


class Llama(GPT):
    """Predict each token from the tokens before it, at all positions at once.

        x = E[xs]
        x = LlamaBlock(x)        for each of the blocks
        P(next token) = softmax(RMSNorm(x) E^T)

    xs, ts: (N, T) ids, where ts is xs one step later. E: (V, D)

    Unless it is `tied`, the scores have a matrix of their own in place of E^T.

    To see what a part is worth, put GPT's in its place: `norm=LayerNorm`, `gated=False`, or
    `positions=LearntPositions` with `rotary_base=None`. `norm`, `attention` and `positions` also
    take classes of your own.
    """

    position: Any  # these are of other classes than GPT's
    norm: Any

    def __init__(
        self,
        vocab_size: int,
        d_model: int,
        num_heads: int,
        num_layers: int,
        context_size: int,
        *,
        kv_heads: int | None = None,
        d_ff: int | None = None,
        rotary_base: float | None = 10000.0,
        eps: float = 1e-5,
        tied: bool = True,
        gated: bool = True,
        dropout: float = 0.0,
        norm: type = RMSNorm,
        attention: type = GroupedQueryAttention,
        positions: type = NoPositions,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        Layer.__init__(self)  # and not GPT's
        check_positive(self, d_model=d_model, num_layers=num_layers, context_size=context_size)
        V, D = vocab_size, d_model
        d_ff = d_ff or 8 * D // 3  # SwiGLU's three matrices then hold as much as GPT's two
        rng = as_rng(rng)
        self.context_size = context_size

        def new_block() -> LlamaBlock:
            heads = GroupedQueryAttention.create(D, num_heads, kv_heads, rotary_base, rng, dtype)
            network: Layer
            if gated:
                network = SwiGLU.create(D, d_ff, rng, dtype)
            else:
                network = FeedForward.create(D, d_ff, rng=rng, dtype=dtype, activation=GELU)
            return LlamaBlock(heads, network, D, eps, dropout, rng, dtype)

        E = init_weight(rng, V, D, scale=0.02, dtype=dtype)
        E_output = E if tied else init_weight(rng, V, D, scale=0.02, dtype=dtype)
        self.embed = Embedding(E, sparse=True)
        self.position = NoPositions()  # the attention has them
        self.dropout = Dropout(dropout, rng)
        self.blocks = [new_block() for _ in range(num_layers)]
        self.norm = RMSNorm.create(D, dtype, eps)
        self.output = AffineSoftmaxLoss(E_output.T, b=None)

        # Swap in any other classes. With the defaults, this does nothing.
        given = norm, attention, positions
        defaults = RMSNorm, GroupedQueryAttention, NoPositions
        options = {"dropout": 0.0, "max_length": context_size, "rng": rng, "dtype": dtype}
        use_classes(self, given, defaults, D, num_heads, **options)
