"""The textbook's attention model: a dot product, after the cell (Luong et al., 2015)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ch_rnn.seq2seq import Decoder, Seq2seq
from common.core.arrays import Array, length_mask
from common.core.tree import evaluating
from common.decoding import State
from common.layers import TimeAttention


class AttentionDecoder(Decoder):
    """Each state looks back at the source, and the output layer sees what it found.

        hs_dec = LSTM(embed(ys)), starting from h
        contexts = TimeAttention(hs_enc, hs_dec)
        scores = [contexts, hs_dec] W + b

    ys: (N, T) ids, h: (N, H), hs_enc: (N, S, H), mask: (N, S) or None, scores: (N, T, V)

    The cell never sees a context, so it runs over all steps first, and attention follows.
    """

    output_extras = 1

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.attention = self.add("attention", TimeAttention())

    def forward(  # type: ignore[override]
        self,
        ys: Array,
        h: Array,
        hs_enc: Array,
        mask: Array | None = None,
        carried: Sequence[Array] = (),
    ) -> Array:
        self.lstm.set_state(*(carried or [h]))
        hs_dec = self.lstm.forward(self.embed.forward(ys))
        contexts = self.attention.forward(hs_enc, hs_dec, mask)
        return self.affine.forward(self.dropout.forward(np.concatenate((contexts, hs_dec), axis=2)))

    def backward(self, dscores: Array) -> tuple[Array, Array]:  # type: ignore[override]
        djoined = self.dropout.backward(self.affine.backward(dscores))
        dcontexts, dhs_dec = np.split(djoined, 2, axis=2)
        dhs_enc, dqueries = self.attention.backward(dcontexts)
        self.embed.backward(self.lstm.backward(dhs_dec + dqueries))
        return self.lstm.dh, dhs_enc


class AttentionSeq2seq(Seq2seq):
    """`Seq2seq` whose decoder is given the encoder's state at every position.

        h, hs = Encoder(xs)
        loss = cross-entropy of softmax(AttentionDecoder(ts[:, :-1], h, hs)) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids

    After `forward` or `generate`, `decoder.attention.attention_weights` lists T arrays (N, S).
    """

    decoder_class = AttentionDecoder
    decoder: AttentionDecoder

    def backward(self, dout: float = 1) -> None:
        dh, dhs = self.decoder.backward(self.loss.backward(dout))
        self.encoder.backward(dh, dhs)

    def encode(self, xs: Array, lengths: Array | None = None) -> dict[str, Any]:
        """The last state, the state at every position, and which positions are real."""
        h = self.encoder.forward(xs, lengths)
        mask = None if lengths is None else length_mask(lengths, np.shape(xs)[1])
        return {"h": h, "hs_enc": self.encoder.hs, "mask": mask}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """As in `Seq2seq`; the next state also has this step's "alignment"."""
        scores, state = super().step(state, ids)
        (a,) = self.decoder.attention.attention_weights
        return scores, {**state, "alignment": a}

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """As in `Seq2seq`, and `attention_weights` then covers every step, not only the last."""
        ids = super().generate(xs, start_id, sample_size)
        with evaluating(self):
            self.decoder.forward(np.array([[start_id, *ids[:-1]]]), **self.encode(xs))
        return ids
