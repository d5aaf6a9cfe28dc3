"""The whole model (Vaswani et al., 2017, "Attention Is All You Need")."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_transformer.stacks import Decoder, Encoder
from ch_transformer.support.own_classes import use_classes
from common import decoding
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight, shifted
from common.core.checks import (
    check_lengths,
    check_one_input,
    check_pairs,
    check_positive,
    check_rank,
)
from common.core.tree import evaluating
from common.decoding import State
from common.layers import (
    AffineSoftmaxLoss,
    LayerNorm,
    MultiHeadAttention,
    PositionalEncoding,
    padding_mask,
)
from common.layers.kv_cache import Past


class Transformer(BaseModel):
    """Encode the source, then predict each target token from those before it.

        memory = Encoder(xs)
        h = Decoder(ts[:, :-1], memory)
        loss = cross-entropy of softmax(h W + b) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right

    The default sizes are the paper's base model. With `tied`, W is the target embedding,
    transposed. Without `target_vocab_size` both languages have one vocabulary, and then the
    source embedding is tied too. `norm`, `positions` and `attention`, which is every
    self-attention, take classes of your own. `blocks.py` explains the options of the blocks.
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
        D = d_model
        V = target_vocab_size or vocab_size
        rng = as_rng(rng)

        def new_table(rows: int) -> Array:
            return init_weight(rng, rows, D, scale=D**-0.5, dtype=dtype)

        E_target = new_table(V)
        E_source = E_target if tied and target_vocab_size is None else new_table(vocab_size)
        E_output = E_target if tied else new_table(V)

        options: dict[str, Any] = {
            "num_heads": num_heads,
            "d_ff": d_ff,
            "inner_dropout": inner_dropout,
            "norm_first": norm_first,
        }
        self.encoder = Encoder(E_source, encoder_blocks, dropout, rng, **options)
        self.decoder = Decoder(E_target, decoder_blocks, dropout, rng, **options)
        self.output = AffineSoftmaxLoss(E_output.T, np.zeros(V, dtype), smoothing)

        # Swap in any classes of your own. With the defaults, this does nothing.
        given = norm, attention, positions
        defaults = LayerNorm, MultiHeadAttention, PositionalEncoding
        use_classes(
            self, given, defaults, D, num_heads, dropout=inner_dropout, rng=rng, dtype=dtype
        )

    def encode(self, xs: Array, lengths: Array | None) -> tuple[Array, Array]:
        """The memory (N, S, D), and the mask that hides its padding."""
        check_rank(self, "xs", xs, "NS")
        N, S = np.shape(xs)
        lengths = check_lengths(self, lengths, N, S)
        mask = padding_mask(lengths, S)
        memory = self.encoder.forward(xs, mask)
        return memory, mask

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ts, t_lengths = check_pairs(self, xs, ts, t_lengths)
        ys, targets = shifted(ts, t_lengths)  # ts[:, :-1] and ts[:, 1:]
        memory, mask = self.encode(xs, x_lengths)
        h = self.decoder.forward(ys, memory, mask)
        return self.output.forward(h, targets)

    def backward(self, dout: float = 1) -> None:
        dh = self.output.backward(dout)
        dmemory = self.decoder.backward(dh)
        self.encoder.backward(dmemory)

    def predict(self, xs: Array, ts: Array, x_lengths: Array | None = None) -> Array:
        """The scores of the token after each of ts, with dropout off. (N, T, V)"""
        check_rank(self, "ts", ts, "NT")
        with evaluating(self):
            memory, mask = self.encode(xs, x_lengths)
            h = self.decoder.forward(ts, memory, mask)
            return self.output.scores(h)

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """The `sample_size` greedy ids after `start_id`, for one input xs (1, S)."""
        state = self.start(xs)
        check_one_input(self, xs)
        (output,) = decoding.generate(self, state, [start_id], sample_size)
        return output.ids

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source. The key/value caches start empty."""
        with evaluating(self.encoder):
            memory, mask = self.encode(xs, lengths)
        source_pasts: list[Past] = [{} for _ in self.decoder.blocks]
        self_pasts: list[Past] = [{} for _ in self.decoder.blocks]
        return {"source": (memory, mask, source_pasts), "self_pasts": self_pasts, "length": 0}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,). Only the new position is computed."""
        memory, mask, source_pasts = state["source"]
        # The decoder adds to its caches. It is given copies, so that `state` stays as it is.
        source_pasts = [dict(past) for past in source_pasts]
        self_pasts = [dict(past) for past in state["self_pasts"]]
        pasts = list(zip(self_pasts, source_pasts))

        ys = np.reshape(ids, (-1, 1))  # T = 1
        h = self.decoder.forward(ys, memory, mask, state["length"], pasts)
        scores = self.output.scores(h[:, 0])

        for past in source_pasts:
            past["complete"] = True  # the whole source is in it now
        state = {
            "source": (memory, mask, source_pasts),
            "self_pasts": self_pasts,
            "length": state["length"] + 1,
        }
        layers = [block.source_attention.f for block in self.decoder.blocks]
        if all(hasattr(layer, "attention_weight") for layer in layers):  # your own may keep none
            weights = [layer.attention_weight[:, :, -1] for layer in layers]  # the newest query's
            state["alignment"] = np.stack(weights, axis=1)  # (N, blocks, heads, S)
        return scores, state
