"""The textbook's attention model: a dot product, after the cell (Luong et al., 2015)."""

import numpy as np
from numpy.typing import DTypeLike

from ch_attention.support.own_attention import time_attention
from ch_rnn.seq2seq import Decoder, Encoder, Seq2seq
from ch_rnn.support.teacher_forcing import TeacherForcing
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask, shifted
from common.core.checks import check_lengths, check_rank
from common.core.tree import evaluating
from common.decoding import State
from common.layers import Affine, Dropout, Embedding, Layer, SoftmaxWithLoss, TimeAttention
from common.time_layers import CellChoice, time_layer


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
        self.embed.backward(self.dropout.backward(dwords))


class AttentionDecoder(Decoder):
    """Each state looks back at the source, and the output layer sees what it found.

        dec_hs = LSTM(embed(xs)), starting from the last of enc_hs
        contexts = TimeAttention(enc_hs, dec_hs)
        scores = [contexts, dec_hs] W + b

    xs: (N, T) ids, enc_hs: (N, S, H), lengths: (N,) of the sources or None, scores: (N, T, V)

    The cell never sees a context, so it runs over all steps first, and attention follows.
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
        attention: type = TimeAttention,
    ) -> None:
        Layer.__init__(self)
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, scale=1))
        self.lstm = self.add("lstm", time_layer(cell, D, H, rng, dtype, stateful=True))
        self.attention = self.add("attention", time_attention(attention, H, rng, dtype))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.affine = self.add("affine", Affine.create(H + H, V, rng, dtype))

    def forward(self, xs: Array, enc_hs: Array, lengths: Array | None = None) -> Array:
        mask, self.last = self.positions(enc_hs, lengths)
        self.lstm.set_state(enc_hs[self.last])
        dec_hs = self.lstm.forward(self.embed.forward(xs))
        contexts = self.attention.forward(enc_hs, dec_hs, mask)
        return self.affine.forward(self.dropout.forward(np.concatenate((contexts, dec_hs), axis=2)))

    def backward(self, dscore: Array) -> Array:
        djoined = self.dropout.backward(self.affine.backward(dscore))
        dcontexts, ddec_hs = np.split(djoined, 2, axis=2)
        denc_hs, dqueries = self.attention.backward(dcontexts)
        self.embed.backward(self.lstm.backward(ddec_hs + dqueries))
        denc_hs[self.last] += self.lstm.dh  # the last state also started the cell
        return denc_hs

    def positions(self, enc_hs: Array, lengths: Array | None) -> tuple[Array, tuple[Array, Array]]:
        """Which positions of enc_hs are real, (N, S), and the index of each source's last one."""
        check_rank(self, "enc_hs", enc_hs, "NSH")
        N, S, _ = enc_hs.shape
        lengths = check_lengths(self, lengths, N, S).astype(np.intp)
        return length_mask(lengths, S), (np.arange(N), lengths - 1)

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, enc_hs: Array, lengths: Array | None = None) -> State:
        """The state before the first token."""
        mask, last = self.positions(enc_hs, lengths)
        return {"source": {"memory": enc_hs, "mask": mask}, "cell": self.lstm.start(enc_hs[last])}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        source, cell = state["source"], self.lstm.step(state["cell"], self.embed.forward(ids))
        h = cell[0]
        context = self.attention.forward(source["memory"], h[:, None], source["mask"])[:, 0]
        a = self.attention.attention_weight
        scores = self.affine.forward(np.hstack((context, h)))
        return scores, {"source": source, "cell": cell, "alignment": a if a is None else a[:, 0]}

    def generate(self, enc_hs: Array, start_id: int, sample_size: int) -> list[int]:
        """As in `Decoder`, and `attention_weights` then covers every step, not only the last."""
        ids = super().generate(enc_hs, start_id, sample_size)
        with evaluating(self):
            self.forward(np.array([[start_id, *ids[:-1]]]), enc_hs)
        return ids


class AttentionSeq2seq(Seq2seq):
    """`Seq2seq` whose decoder is given the encoder's state at every position.

        hs = AttentionEncoder(xs)
        loss = cross-entropy of softmax(AttentionDecoder(ts[:, :-1], hs)) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids

    After `forward` or `generate`, `decoder.attention.attention_weights` lists T arrays (N, S).
    `attention` may be your own class, with the arguments and results of `Attention`.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        *,
        target_vocab_size: int | None = None,
        cell: CellChoice = "lstm",
        attention: type = TimeAttention,
        dropout: float = 0.0,
        smoothing: float = 0.0,
        teacher_forcing: float = 1.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        BaseModel.__init__(self)
        V, D, H, rng = target_vocab_size or vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.teacher = TeacherForcing(teacher_forcing, rng)
        encoder = AttentionEncoder(vocab_size, D, H, cell, dropout, rng, dtype)
        decoder = AttentionDecoder(V, D, H, cell, dropout, rng, dtype, attention)
        self.encoder = self.add("encoder", encoder)
        self.decoder = self.add("decoder", decoder)
        self.softmax = self.add("softmax", SoftmaxWithLoss(smoothing))

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ys, targets = shifted(self, xs, ts, t_lengths)
        ys = self.teacher.inputs(self, xs, x_lengths, ys)
        hs = self.encoder.forward(xs, x_lengths)
        scores = self.decoder.forward(ys, hs, x_lengths)
        return self.softmax.forward(scores, targets)

    def backward(self, dout: float = 1) -> None:
        dscores = self.softmax.backward(dout)
        dhs = self.decoder.backward(dscores)
        self.encoder.backward(dhs)

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source, for `common.decoding`."""
        with evaluating(self.encoder):
            return self.decoder.start(self.encoder.forward(xs, lengths), lengths)
