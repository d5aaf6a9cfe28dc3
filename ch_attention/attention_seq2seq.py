"""The textbook's attention model: a dot product, after the cell (Luong et al., 2015)."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_rnn.seq2seq import Encoder, Seq2seq
from ch_rnn.stepwise import StepwiseDecoder
from common.core.arrays import Array, Rng, as_rng, length_mask
from common.core.building import build
from common.core.checks import check_lengths, check_rank
from common.core.tree import evaluating
from common.decoding import State
from common.layers import Affine, Attention, Dropout, Embedding, TimeAttention
from common.layers.time_cell import CellChoice, time_layer


class AttentionEncoder(Encoder):
    """`Encoder`, but it hands over its state at every position.

        hs = LSTM(embed(xs))

    xs: (N, S) ids, lengths: (N,) or None, hs: (N, S, H)
    """

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        super().forward(xs, lengths)
        return self.hs

    def backward(self, dhs: Array) -> None:
        dwords = self.lstm.backward(dhs)
        dwords = self.dropout.backward(dwords)
        self.embed.backward(dwords)


class AttentionDecoder(StepwiseDecoder):
    """Each state looks back at the source, and the output layer sees what it found.

        dec_hs = LSTM(embed(xs)), starting from the last of enc_hs
        contexts = TimeAttention(enc_hs, dec_hs)
        scores = [contexts, dec_hs] W + b

    xs: (N, T) ids, enc_hs: (N, S, H), lengths: (N,) of the sources or None, scores: (N, T, V)

    The cell never sees a context, so it runs over all steps first, and attention follows.
    `state` is as in `Decoder`.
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
        self.lstm = time_layer(cell, D, H, rng, dtype, stateful=True)
        self.attention = TimeAttention()
        self.dropout = Dropout(dropout, rng)
        self.affine = Affine.create(H + H, V, rng, dtype)

    def forward(
        self,
        xs: Array,
        enc_hs: Array,
        lengths: Array | None = None,
        state: tuple[Array, ...] | None = None,
    ) -> Array:
        check_rank(self, "enc_hs", enc_hs, "NSH")
        N, S, H = enc_hs.shape
        lengths = check_lengths(self, lengths, N, S)
        if state is None:
            h = enc_hs[np.arange(N), lengths - 1]  # the state at each source's last real token
            state = (h,)
        self.lstm.set_state(*state)
        words = self.embed.forward(xs)
        dec_hs = self.lstm.forward(words)
        contexts = self.attention.forward(enc_hs, dec_hs, length_mask(lengths, S))
        joined = np.concatenate((contexts, dec_hs), axis=2)
        joined = self.dropout.forward(joined)
        self.cache = N, lengths
        return self.affine.forward(joined)

    def backward(self, dscore: Array) -> Array:
        N, lengths = self.cache
        djoined = self.affine.backward(dscore)
        djoined = self.dropout.backward(djoined)
        dcontexts, ddec_hs = np.split(djoined, 2, axis=2)
        denc_hs, dqueries = self.attention.backward(dcontexts)
        dwords = self.lstm.backward(ddec_hs + dqueries)  # dec_hs was used twice
        self.embed.backward(dwords)
        denc_hs[np.arange(N), lengths - 1] += self.lstm.dh  # the last state also started the cell
        return denc_hs

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """One more token. The new state also says where the decoder looked, (N, S)."""
        scores, state = super().step(state, ids)
        (a,) = self.attention.attention_weights  # one for each position, and T = 1
        if a is not None:  # an attention of your own need not keep its weights
            state["alignment"] = a
        return scores, state

    def generate(self, enc_hs: Array, start_id: int, sample_size: int) -> list[int]:
        """As in `Decoder`, and `attention_weights` then covers every step, not only the last."""
        ids = super().generate(enc_hs, start_id, sample_size)
        with evaluating(self):
            inputs = np.array([[start_id, *ids[:-1]]])
            self.forward(inputs, enc_hs)  # once more, only to record all the attention weights
        return ids


class AttentionSeq2seq(Seq2seq):
    """`Seq2seq` whose decoder is given the encoder's state at every position.

        hs = AttentionEncoder(xs)
        loss = cross-entropy of softmax(AttentionDecoder(ts[:, :-1], hs)) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids. `options` are those of `Seq2seq`.

    After `forward` or `generate`, `decoder.attention.attention_weights` lists T arrays (N, S).
    `attention` may be your own class, with the arguments and results of `Attention`.
    """

    encoder_class = AttentionEncoder
    decoder_class = AttentionDecoder

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        *,
        attention: type = Attention,
        dtype: DTypeLike = np.float32,
        **options: Any,
    ) -> None:
        super().__init__(vocab_size, wordvec_size, hidden_size, dtype=dtype, **options)
        if attention is not Attention:
            H = hidden_size
            own = build("attention", attention, H, H, rng=self.rng, dtype=dtype)
            self.decoder.attention = own if isinstance(own, TimeAttention) else TimeAttention(own)

    def predict(self, xs: Array, ys: Array, x_lengths: Array | None = None) -> Array:
        """The scores of the token after each of the decoder's inputs ys. (N, T, V)"""
        hs = self.encoder.forward(xs, x_lengths)
        return self.decoder.forward(ys, hs, x_lengths)

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source, for `common.decoding`."""
        with evaluating(self.encoder):
            hs = self.encoder.forward(xs, lengths)
        return self.decoder.start(hs, lengths)
