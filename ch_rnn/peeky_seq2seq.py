"""A decoder that peeks at the encoder's vector at every step (Cho et al., 2014)."""

import numpy as np
from numpy.typing import DTypeLike

from ch_rnn.seq2seq import Decoder, Encoder, Seq2seq
from ch_rnn.support.teacher_forcing import TeacherForcing
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng
from common.decoding import State
from common.layers import Affine, Dropout, Embedding, Layer, SoftmaxWithLoss
from common.time_layers import CellChoice, time_layer


class PeekyDecoder(Decoder):
    """h goes to the cell and to the output layer at every step, so the cell need not carry it.

        hs = LSTM([h, embed(xs)]), starting from h
        scores = [h, hs] W + b

    xs: (N, T) ids, h: (N, H), scores: (N, T, V)
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        cell: CellChoice = "lstm",
        dropout: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        Layer.__init__(self)
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, scale=1))
        self.lstm = self.add("lstm", time_layer(cell, H + D, H, rng, dtype, stateful=True))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.affine = self.add("affine", Affine.create(H + H, V, rng, dtype))

    def forward(self, xs: Array, h: Array) -> Array:
        self.lstm.set_state(h)
        words = self.embed.forward(xs)
        peek = np.repeat(h[:, None], words.shape[1], axis=1)  # (N, T, H)
        hs = self.lstm.forward(np.concatenate((peek, words), axis=2))
        return self.affine.forward(self.dropout.forward(np.concatenate((peek, hs), axis=2)))

    def backward(self, dscore: Array) -> Array:
        H = self.lstm.H
        djoined = self.dropout.backward(self.affine.backward(dscore))
        dpeek_output, dhs = np.split(djoined, [H], axis=2)
        dpeek_cell, dwords = np.split(self.lstm.backward(dhs), [H], axis=2)
        self.embed.backward(dwords)
        return self.lstm.dh + (dpeek_output + dpeek_cell).sum(axis=1)  # every use of h adds up

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, h: Array) -> State:
        """The state before the first token."""
        return {"source": h, "cell": self.lstm.start(h)}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        peek = state["source"]
        cell = self.lstm.step(state["cell"], np.hstack((peek, self.embed.forward(ids))))
        return self.affine.forward(np.hstack((peek, cell[0]))), {"source": peek, "cell": cell}


class PeekySeq2seq(Seq2seq):
    """`Seq2seq` with a `PeekyDecoder`.

        loss = cross-entropy of softmax(PeekyDecoder(ts[:, :-1], Encoder(xs))) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        *,
        target_vocab_size: int | None = None,
        cell: CellChoice = "lstm",
        dropout: float = 0.0,
        smoothing: float = 0.0,
        teacher_forcing: float = 1.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        BaseModel.__init__(self)
        V, D, H, rng = target_vocab_size or vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.teacher = TeacherForcing(teacher_forcing, rng)
        self.encoder = self.add("encoder", Encoder(vocab_size, D, H, cell, dropout, rng, dtype))
        self.decoder = self.add("decoder", PeekyDecoder(V, D, H, cell, dropout, rng, dtype))
        self.softmax = self.add("softmax", SoftmaxWithLoss(smoothing))
