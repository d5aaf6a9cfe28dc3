"""A decoder that peeks at the encoder's vector at every step (Cho et al., 2014)."""

import numpy as np
from numpy.typing import DTypeLike

from ch_rnn.seq2seq import Seq2seq
from ch_rnn.stepwise import StepwiseDecoder
from common.core.arrays import Array, Rng, as_rng
from common.layers import Affine, Dropout, Embedding
from common.layers.time_cell import CellChoice, time_layer


class PeekyDecoder(StepwiseDecoder):
    """h goes to the cell and to the output layer at every step, so the cell need not carry it.

        hs = LSTM([h, embed(xs)]), starting from h
        scores = [h, hs] W + b

    xs: (N, T) ids, h: (N, H), scores: (N, T, V). `state` is as in `Decoder`.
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
        super().__init__()
        V, D, H = vocab_size, wordvec_size, hidden_size
        rng = as_rng(rng)
        self.embed = Embedding.create(V, D, rng, dtype, scale=1)
        self.lstm = time_layer(cell, H + D, H, rng, dtype, stateful=True)
        self.dropout = Dropout(dropout, rng)
        self.affine = Affine.create(H + H, V, rng, dtype)

    def forward(self, xs: Array, h: Array, state: tuple[Array, ...] | None = None) -> Array:
        if state is None:
            state = (h,)
        self.lstm.set_state(*state)
        words = self.embed.forward(xs)
        N, T, D = words.shape
        peek = np.repeat(h[:, None, :], T, axis=1)  # (N, T, H)
        inputs = np.concatenate((peek, words), axis=2)
        hs = self.lstm.forward(inputs)
        joined = np.concatenate((peek, hs), axis=2)
        joined = self.dropout.forward(joined)
        return self.affine.forward(joined)

    def backward(self, dscore: Array) -> Array:
        H = self.lstm.H
        djoined = self.affine.backward(dscore)
        djoined = self.dropout.backward(djoined)
        dinputs = self.lstm.backward(djoined[:, :, H:])
        self.embed.backward(dinputs[:, :, H:])
        dpeek = djoined[:, :, :H] + dinputs[:, :, :H]
        return self.lstm.dh + dpeek.sum(axis=1)  # every use of h adds up


class PeekySeq2seq(Seq2seq):
    """`Seq2seq` with a `PeekyDecoder`.

        loss = cross-entropy of softmax(PeekyDecoder(ts[:, :-1], Encoder(xs))) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids
    """

    decoder_class = PeekyDecoder
