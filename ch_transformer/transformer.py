"""The whole model (Vaswani et al., 2017, "Attention Is All You Need")."""

import numpy as np
from numpy.typing import DTypeLike

from ch_transformer.blocks import BlockDesign
from ch_transformer.stacks import Decoder, Encoder
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight, shifted
from common.core.checks import check_lengths, check_positive, check_rank
from common.core.tree import evaluating
from common.decoding import State
from common.layers import (
    AffineSoftmaxLoss,
    LayerNorm,
    MultiHeadAttention,
    PositionalEncoding,
    causal_mask,
    padding_mask,
)
from common.layers.kv_cache import source_cache


class Transformer(BaseModel):
    """Encode the source, then predict each target token from those before it.

        memory = Encoder(xs)
        h = Decoder(ts[:, :-1], memory)
        loss = cross-entropy of softmax(h W + b) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right

    The default sizes are the paper's base model. With `tied`, W is the target embedding,
    transposed. Without `target_vocab_size` both languages have one vocabulary, and then the
    source embedding is tied too. `norm`, `attention` and `positions` take classes of your own;
    `BlockDesign` explains the options of the blocks.
    """

    def __init__(
        self,
        vocab_size: int,
        d_model: int = 512,
        num_heads: int = 8,
        d_ff: int = 2048,
        encoder_blocks: int = 6,
        decoder_blocks: int = 6,
        *,
        target_vocab_size: int | None = None,
        dropout: float = 0.1,
        inner_dropout: float = 0.0,
        smoothing: float = 0.1,
        norm_first: bool = False,
        tied: bool = True,
        norm: type = LayerNorm,
        attention: type = MultiHeadAttention,
        positions: type = PositionalEncoding,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        check_positive(
            self, d_model=d_model, encoder_blocks=encoder_blocks, decoder_blocks=decoder_blocks
        )
        rng, V = as_rng(rng), target_vocab_size or vocab_size
        self.design = design = BlockDesign(
            d_model, num_heads, d_ff, dropout, inner_dropout, norm_first, rng, dtype
        )
        design.norm, design.attention, design.positions = norm, attention, positions

        def table(rows: int) -> Array:
            return init_weight(rng, rows, d_model, scale=d_model**-0.5, dtype=dtype)

        E_target = table(V)
        E_source = E_target if tied and target_vocab_size is None else table(vocab_size)
        W = (E_target if tied else table(V)).T
        self.encoder = self.add("encoder", Encoder(E_source, encoder_blocks, design))
        self.decoder = self.add("decoder", Decoder(E_target, decoder_blocks, design))
        self.output = self.add("output", AffineSoftmaxLoss(W, np.zeros(V, dtype), smoothing))

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ys, targets = shifted(self, xs, ts, t_lengths)
        return self.output.forward(self._read(xs, ys, x_lengths), targets)

    def backward(self, dout: float = 1) -> None:
        dh = self.output.backward(dout)
        dmemory = self.decoder.backward(dh)
        self.encoder.backward(dmemory)

    def predict(self, xs: Array, ts: Array, x_lengths: Array | None = None) -> Array:
        """The scores of the token after each of ts, with dropout off. (N, T, V)"""
        with evaluating(self):
            return self.output.scores(self._read(xs, ts, x_lengths))

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source for `common.decoding`, with empty key/value caches."""
        mask = self._source_mask(xs, lengths)
        with evaluating(self.encoder):
            memory = self.encoder.forward(xs, mask)
        attentions = [block.source_attention.f for block in self.decoder.blocks]
        sources = [source_cache(attention, memory, mask) for attention in attentions]
        return {"source": sources, "past": [{} for _ in sources], "length": 0}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,). Only the new position is computed.

        The new state's "alignment" is its attention to the source, (N, blocks, heads, S).
        """
        sources, length = state["source"], state["length"]
        pasts = [dict(past) for past in state["past"]]  # copies, so `state` can be stepped again
        h = self.decoder.step(np.asarray(ids)[:, None], length, pasts, sources)
        weights = [block.source_attention.f.attention_weight for block in self.decoder.blocks]
        alignment = np.stack(weights, axis=1)[:, :, :, 0]
        state = {"source": sources, "past": pasts, "length": length + 1, "alignment": alignment}
        return self.output.scores(h[:, 0]), state

    def _read(self, xs: Array, ts: Array, x_lengths: Array | None) -> Array:
        check_rank(self, "ts", ts, "NT")
        mask = self._source_mask(xs, x_lengths)
        memory = self.encoder.forward(xs, mask)
        # Target padding comes last, so the causal mask already hides it from real tokens.
        return self.decoder.forward(ts, memory, causal_mask(np.shape(ts)[1]), mask)

    def _source_mask(self, xs: Array, lengths: Array | None) -> Array:
        check_rank(self, "xs", xs, "NS")
        N, S = np.shape(xs)
        return padding_mask(check_lengths(self, lengths, N, S), S)
