"""Bahdanau's translator (Bahdanau et al., 2015, "Jointly Learning to Align and Translate").

The paper has GRUs and a maxout layer before the output. Here the cells are LSTMs, and that
layer ends in `LayerNorm` and shares its output matrix with the target embedding.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from ch_attention.attention_cell import TimeAttentionCell
from ch_attention.attention_lstm import AttentionLSTM
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask, shifted
from common.core.building import build
from common.core.checks import check_lengths, check_rank
from common.core.tree import evaluating
from common.decoding import State
from common.layers import (
    LSTM,
    AdditiveAttention,
    Affine,
    AffineSoftmaxLoss,
    Bidirectional,
    Dropout,
    Embedding,
    Layer,
    LayerNorm,
    Tanh,
)
from common.layers.cell_choice import CellChoice, cell_class


class WordInput(Layer):
    """Word vectors for a cell to read.

        y = Dropout(sqrt(D) W[ids])

    ids: (...), W: (V, D), y: (..., D)

    The rows of W have length about 1, which suits an output layer that shares them. The factor
    gives each number a variance of about 1, which suits the cell.
    """

    def __init__(self, V: int, D: int, dropout: float, rng: Rng, dtype: DTypeLike) -> None:
        super().__init__()
        self.scale = math.sqrt(D)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, 1 / self.scale, True))
        self.dropout = self.add("dropout", Dropout(dropout, rng))

    def forward(self, ids: Array) -> Array:
        return self.dropout.forward(self.scale * self.embed.forward(ids))

    def backward(self, dout: Array) -> None:
        self.embed.backward(self.scale * self.dropout.backward(dout))


class BidirectionalEncoder(Layer):
    """Read the source both ways, so that each state is about one word in its whole sentence.

        hs = BiLSTM(embed(xs)),  summary = the last state of each direction
        h_0 = tanh(summary W + b)
        memory = hs with attention; without, the summary as its only position

    xs: (N, S) ids, lengths: (N,) or None, memory: (N, S or 1, H), h_0: (N, H), mask: (N, S or 1)
    """

    def __init__(
        self,
        V: int,
        D: int,
        H: int,
        cell: CellChoice,
        attention: bool,
        dropout: float,
        rng: Rng,
        dtype: DTypeLike,
    ) -> None:
        super().__init__()
        self.attention = attention
        self.words = self.add("words", WordInput(V, D, dropout, rng, dtype))
        self.lstm = self.add("lstm", Bidirectional.of(cell, D, H // 2, rng, dtype))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.bridge = self.add("bridge", Affine.create(H, H, rng, dtype))
        self.tanh = self.add("tanh", Tanh())

    def forward(self, xs: Array, lengths: Array | None) -> tuple[Array, Array, Array]:
        check_rank(self, "xs", xs, "NS")
        lengths = check_lengths(self, lengths, *np.shape(xs))
        hs = self.lstm.forward(self.words.forward(xs), lengths)
        summary = self.lstm.h
        memory = self.dropout.forward(hs if self.attention else summary[:, None])
        h_0 = self.tanh.forward(self.bridge.forward(summary))
        return memory, h_0, length_mask(lengths, memory.shape[1])

    def backward(self, dmemory: Array, dh_0: Array) -> None:
        dsummary = self.bridge.backward(self.tanh.backward(dh_0))
        dmemory = self.dropout.backward(dmemory)
        if self.attention:
            self.words.backward(self.lstm.backward(dmemory, dsummary))
        else:
            self.words.backward(self.lstm.backward(None, dsummary + dmemory[:, 0]))


class Readout(Layer):
    """Gather what bears on the next word into one vector as narrow as a word's.

        y = LayerNorm(Dropout([h, context, word]) W + b)

    out = [h, context]: (..., 2H), word, y: (..., D)

    The product with the vocabulary comes next, and costs D V a token instead of (2H + D) V.
    """

    def __init__(self, D: int, H: int, dropout: float, rng: Rng, dtype: DTypeLike) -> None:
        super().__init__()
        self.H = H
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.affine = self.add("affine", Affine.create(2 * H + D, D, rng, dtype))
        self.norm = self.add("norm", LayerNorm.create(D, dtype=dtype))

    def forward(self, out: Array, word: Array) -> Array:
        joined = self.dropout.forward(np.concatenate((out, word), axis=-1))
        return self.norm.forward(self.affine.forward(joined))

    def backward(self, dout: Array) -> list[Array]:
        djoined = self.dropout.backward(self.affine.backward(self.norm.backward(dout)))
        return np.split(djoined, [2 * self.H], axis=-1)


class BahdanauSeq2seq(BaseModel):
    """Before each word the decoder looks at the source, and what it sees enters its cell.

        memory, h_0 = BidirectionalEncoder(xs)
        context_t = AdditiveAttention(memory, h_(t-1))
        h_t = LSTM([embed(t_(t-1)), context_t], h_(t-1))
        scores_t = Readout(h_t, context_t, embed(t_(t-1))) E^T + b,  E the target embedding

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right

    With `attention=False` the memory has one position, the encoder's summary. Its weight is
    always 1, so every step gets the same context, and nothing else about the model changes.
    `attention` may also be your own class, with the arguments and results of `Attention`.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int = 128,
        hidden_size: int = 256,
        *,
        target_vocab_size: int | None = None,
        cell: CellChoice = "lstm",
        attention: bool | type = True,
        dropout: float = 0.0,
        smoothing: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        V, D, H, rng = target_vocab_size or vocab_size, wordvec_size, hidden_size, as_rng(rng)
        if H % 2:
            raise ValueError(f"the hidden size must be even, half for each direction, got {H}")
        encoder = BidirectionalEncoder(vocab_size, D, H, cell, bool(attention), dropout, rng, dtype)
        self.encoder = self.add("encoder", encoder)
        self.words = self.add("words", WordInput(V, D, dropout, rng, dtype))
        self.decoder = self.add("decoder", new_decoder(cell, attention, D, H, rng, dtype))
        self.readout = self.add("readout", Readout(D, H, dropout, rng, dtype))
        (E,) = self.words.params
        self.output = self.add("output", AffineSoftmaxLoss(E.T, np.zeros(V, dtype), smoothing))

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ys, targets = shifted(self, xs, ts, t_lengths)
        memory, h_0, mask = self.encoder.forward(xs, x_lengths)
        words = self.words.forward(ys)
        steps = None if t_lengths is None else np.maximum(t_lengths, 1) - 1
        outs = self.decoder.forward(words, memory, h_0, mask, steps)  # [h, context] at each step
        return self.output.forward(self.readout.forward(outs, words), targets)

    def backward(self, dout: float = 1) -> None:
        douts, dwords_readout = self.readout.backward(self.output.backward(dout))
        dwords_cell, dmemory, dh_0 = self.decoder.backward(douts)
        self.words.backward(dwords_readout + dwords_cell)
        self.encoder.backward(dmemory, dh_0)

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source."""
        with evaluating(self.encoder):
            return self.decoder.start(*self.encoder.forward(xs, lengths))

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        word = self.words.forward(ids)
        state = self.decoder.step(state, word)
        if not self.encoder.attention:
            del state["alignment"]  # one weight of 1, which belongs to no source token
        return self.output.scores(self.readout.forward(state["cell"][0], word)), state


def new_decoder(
    cell: CellChoice, attention: bool | type, D: int, H: int, rng: Rng, dtype: DTypeLike
) -> TimeAttentionCell:
    """A decoder for words of width D, and a state and a memory of width H."""
    additive = attention in (True, False, AdditiveAttention)
    if additive and cell_class(cell) is LSTM:
        return AttentionLSTM.create(D, H, H, H // 2, rng, dtype)
    step = build("cell", cell_class(cell), D + H, H, rng=rng, dtype=dtype)
    if additive:
        return TimeAttentionCell(step, AdditiveAttention.create(H, H, H // 2, rng, dtype))
    return TimeAttentionCell(step, build("attention", attention, H, H, rng=rng, dtype=dtype))
