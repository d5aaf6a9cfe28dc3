"""A decoder that peeks at the encoder's vector at every step (Cho et al., 2014)."""

from collections.abc import Sequence

import numpy as np

from ch_rnn.seq2seq import Decoder, Seq2seq
from common.core.arrays import Array


class PeekyDecoder(Decoder):
    """h goes to the cell and to the output layer at every step, so the cell need not carry it.

        hs = LSTM([h, embed(ys)]), starting from h
        scores = [h, hs] W + b

    ys: (N, T) ids, h: (N, H), scores: (N, T, V)
    """

    cell_extras = output_extras = 1

    def forward(self, ys: Array, h: Array, carried: Sequence[Array] = ()) -> Array:
        self.lstm.set_state(*(carried or [h]))
        peek = np.repeat(h[:, None], np.shape(ys)[1], axis=1)  # (N, T, H)
        hs = self.lstm.forward(np.concatenate((peek, self.embed.forward(ys)), axis=2))
        return self.affine.forward(self.dropout.forward(np.concatenate((peek, hs), axis=2)))

    def backward(self, dscores: Array) -> Array:
        H = self.lstm.H
        djoined = self.dropout.backward(self.affine.backward(dscores))
        dpeek_output, dhs = np.split(djoined, [H], axis=2)
        dpeek_cell, dwords = np.split(self.lstm.backward(dhs), [H], axis=2)
        self.embed.backward(dwords)
        return self.lstm.dh + (dpeek_output + dpeek_cell).sum(axis=1)  # every use of h adds up


class PeekySeq2seq(Seq2seq):
    """`Seq2seq` with a `PeekyDecoder`.

        loss = cross-entropy of softmax(PeekyDecoder(ts[:, :-1], Encoder(xs))) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids
    """

    decoder_class = PeekyDecoder
