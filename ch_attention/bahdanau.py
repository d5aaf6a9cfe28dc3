"""Bahdanau's translator (Bahdanau et al., 2015, "Jointly Learning to Align and Translate").

The paper has GRUs and a maxout layer before the output. Here the cells are LSTMs, and that
layer ends in `LayerNorm` and shares its output matrix with the target embedding.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_attention.attention_cell import TimeAttentionCell, attention_lstm
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask, shifted
from common.core.building import build
from common.core.checks import check_lengths, check_pairs, check_rank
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
from common.layers.time_cell import CellChoice, cell_class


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
        self.embed = Embedding.create(V, D, rng, dtype, scale=1 / self.scale, sparse=True)
        self.dropout = Dropout(dropout, rng)

    def forward(self, ids: Array) -> Array:
        words = self.scale * self.embed.forward(ids)
        return self.dropout.forward(words)

    def backward(self, dout: Array) -> None:
        dwords = self.dropout.backward(dout)
        self.embed.backward(self.scale * dwords)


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
        self.words = WordInput(V, D, dropout, rng, dtype)
        self.lstm = Bidirectional.of(cell, D, H // 2, rng, dtype)
        self.dropout = Dropout(dropout, rng)
        self.bridge = Affine.create(H, H, rng, dtype)
        self.tanh = Tanh()

    def forward(self, xs: Array, lengths: Array | None) -> tuple[Array, Array, Array]:
        check_rank(self, "xs", xs, "NS")
        N, S = np.shape(xs)
        lengths = check_lengths(self, lengths, N, S)
        words = self.words.forward(xs)
        hs = self.lstm.forward(words, lengths)
        summary = self.lstm.h
        memory = hs if self.attention else summary[:, None, :]
        memory = self.dropout.forward(memory)
        h_0 = self.tanh.forward(self.bridge.forward(summary))
        mask = length_mask(lengths, memory.shape[1])
        return memory, h_0, mask

    def backward(self, dmemory: Array, dh_0: Array) -> None:
        dsummary = self.bridge.backward(self.tanh.backward(dh_0))
        dmemory = self.dropout.backward(dmemory)
        if self.attention:
            dwords = self.lstm.backward(dmemory, dsummary)
        else:
            dwords = self.lstm.backward(None, dsummary + dmemory[:, 0])
        self.words.backward(dwords)


class Readout(Layer):
    """Gather what helps to predict the next word into one vector as narrow as a word's.

        y = LayerNorm(Dropout([h, context, word]) W + b)

    out = [h, context]: (..., 2H), word, y: (..., D)

    The product with the vocabulary comes next, and costs D V a token instead of (2H + D) V.
    """

    def __init__(self, D: int, H: int, dropout: float, rng: Rng, dtype: DTypeLike) -> None:
        super().__init__()
        self.H = H
        self.dropout = Dropout(dropout, rng)
        self.affine = Affine.create(2 * H + D, D, rng, dtype)
        self.norm = LayerNorm.create(D, dtype=dtype)

    def forward(self, out: Array, word: Array) -> Array:
        joined = np.concatenate((out, word), axis=-1)
        joined = self.dropout.forward(joined)
        y = self.affine.forward(joined)
        return self.norm.forward(y)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dy = self.norm.backward(dout)
        djoined = self.affine.backward(dy)
        djoined = self.dropout.backward(djoined)
        return djoined[..., : 2 * self.H], djoined[..., 2 * self.H :]


class BahdanauSeq2seq(BaseModel):
    """Before each word the decoder looks at the source, and what it sees enters its cell.

        memory, h_0 = BidirectionalEncoder(xs)
        context_t = AdditiveAttention(memory, h_(t-1))
        h_t = LSTM([embed(y_t), context_t], h_(t-1))
        scores_t = Readout(h_t, context_t, embed(y_t)) E^T + b,  E the target embedding

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right.
    y_t is the token before the one that step t predicts.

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
        V = target_vocab_size or vocab_size
        D, H = wordvec_size, hidden_size
        rng = as_rng(rng)
        if H % 2:
            raise ValueError(f"the hidden size must be even, half for each direction, got {H}")
        attends = bool(attention)
        self.encoder = BidirectionalEncoder(vocab_size, D, H, cell, attends, dropout, rng, dtype)
        self.words = WordInput(V, D, dropout, rng, dtype)
        kind: Any = attention
        if attention in (True, False):  # with False, it attends to a memory of one position
            kind = AdditiveAttention
        # The decoder is a TimeAttentionCell, by default of an LSTM and an AdditiveAttention.
        if cell_class(cell) is LSTM and kind is AdditiveAttention:
            self.decoder = attention_lstm(D, M=H, H=H, A=H // 2, rng=rng, dtype=dtype)
        else:
            self.decoder = other_decoder(cell, kind, D, H, rng, dtype)
        self.readout = Readout(D, H, dropout, rng, dtype)
        (E,) = self.words.params
        self.output = AffineSoftmaxLoss(E.T, np.zeros(V, dtype), smoothing)

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ts, t_lengths = check_pairs(self, xs, ts, t_lengths)
        ys, targets = shifted(ts, t_lengths)
        memory, h_0, mask = self.encoder.forward(xs, x_lengths)
        vectors = self.decode(ys, memory, h_0, mask)
        return self.output.forward(vectors, targets)

    def decode(
        self, ys: Array, memory: Array, h_0: Array, mask: Array, state: list[Array] | None = None
    ) -> Array:
        """One vector for the token after each of ys. (N, T) -> (N, T, D)"""
        words = self.words.forward(ys)
        outs = self.decoder.forward(words, memory, h_0, mask, state)  # [h, context] at each step
        return self.readout.forward(outs, words)

    def backward(self, dout: float = 1) -> None:
        dvectors = self.output.backward(dout)
        douts, dwords_readout = self.readout.backward(dvectors)
        dwords_cell, dmemory, dh_0 = self.decoder.backward(douts)
        self.words.backward(dwords_readout + dwords_cell)
        self.encoder.backward(dmemory, dh_0)

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source."""
        with evaluating(self.encoder):
            source = self.encoder.forward(xs, lengths)  # memory, h_0, mask
        return {"source": source, "cell": None}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        memory, h_0, mask = state["source"]
        ys = np.reshape(ids, (-1, 1))  # T = 1
        vectors = self.decode(ys, memory, h_0, mask, state["cell"])
        state = {"source": state["source"], "cell": self.decoder.state}
        if self.encoder.attention and self.decoder.attention_weight is not None:
            state["alignment"] = self.decoder.attention_weight
        return self.output.scores(vectors[:, 0]), state


def other_decoder(
    cell: CellChoice, attention: type, D: int, H: int, rng: Rng, dtype: DTypeLike
) -> TimeAttentionCell:
    """The decoder with another cell, or with an attention class of your own."""
    step = build("cell", cell_class(cell), D + H, H, rng=rng, dtype=dtype)
    if attention is AdditiveAttention:
        return TimeAttentionCell(step, AdditiveAttention.create(H, H, H // 2, rng, dtype))
    return TimeAttentionCell(step, build("attention", attention, H, H, rng=rng, dtype=dtype))
