"""Sequence to sequence (Sutskever et al., 2014): one network reads, and another writes."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_rnn.support.teacher_forcing import TeacherForcing
from common import decoding
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, shifted
from common.core.checks import check_rank, name_of
from common.core.tree import evaluating
from common.decoding import State
from common.layers import Affine, Dropout, Embedding, Layer, SoftmaxWithLoss
from common.time_layers import CellChoice, time_layer


class Encoder(Layer):
    """Read the source into one vector: the state after its last token.

        h = LSTM(embed(xs))_last

    xs: (N, S) ids, lengths: (N,) or None, h: (N, H)

    `lstm` holds another cell if `cell` says so.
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
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, scale=1))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.lstm = self.add("lstm", time_layer(cell, D, H, rng, dtype))

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        check_rank(self, "xs", xs, "NS")
        words = self.dropout.forward(self.embed.forward(xs))
        self.hs = self.lstm.forward(words, lengths)
        return self.lstm.h

    def backward(self, dh: Array) -> None:
        dwords = self.lstm.backward(None, dh)  # only the last state was used
        self.embed.backward(self.dropout.backward(dwords))


class Decoder(Layer):
    """A language model that starts from the encoder's vector.

        hs = LSTM(embed(xs)), starting from h
        scores = hs W + b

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
        super().__init__()
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, scale=1))
        self.lstm = self.add("lstm", time_layer(cell, D, H, rng, dtype, stateful=True))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.affine = self.add("affine", Affine.create(H, V, rng, dtype))

    def forward(self, xs: Array, h: Array) -> Array:
        self.lstm.set_state(h)
        hs = self.lstm.forward(self.embed.forward(xs))
        return self.affine.forward(self.dropout.forward(hs))

    def backward(self, dscore: Array) -> Array:
        dhs = self.dropout.backward(self.affine.backward(dscore))
        self.embed.backward(self.lstm.backward(dhs))
        return self.lstm.dh

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, h: Array) -> State:
        """The state before the first token."""
        return {"cell": self.lstm.start(h)}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        cell = self.lstm.step(state["cell"], self.embed.forward(ids))
        return self.affine.forward(cell[0]), {"cell": cell}

    def generate(self, h: Array, start_id: int, sample_size: int) -> list[int]:
        """The `sample_size` greedy ids after `start_id`, for the encoding h of one input."""
        if len(h) != 1:
            raise ValueError(
                f"{name_of(self)}.generate takes one input, got {len(h)}; "
                "common.decoding.generate takes a batch"
            )
        return decoding.generate(self, self.start(h), [start_id], sample_size)[0].ids


class Seq2seq(BaseModel):
    """Encode the source, then predict each target token from that vector and those before it.

        h = Encoder(xs)
        loss = cross-entropy of softmax(Decoder(ts[:, :-1], h)) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right

    `teacher_forcing` is the chance that, in training, the decoder is fed the true token rather
    than its own last guess. Without `target_vocab_size` both sides have `vocab_size` tokens.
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
        super().__init__()
        V, D, H, rng = target_vocab_size or vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.teacher = TeacherForcing(teacher_forcing, rng)
        self.encoder = self.add("encoder", Encoder(vocab_size, D, H, cell, dropout, rng, dtype))
        self.decoder: Any = self.add("decoder", Decoder(V, D, H, cell, dropout, rng, dtype))
        self.softmax = self.add("softmax", SoftmaxWithLoss(smoothing))

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ys, targets = shifted(self, xs, ts, t_lengths)
        ys = self.teacher.inputs(self, xs, x_lengths, ys)
        h = self.encoder.forward(xs, x_lengths)
        scores = self.decoder.forward(ys, h)
        return self.softmax.forward(scores, targets)

    def backward(self, dout: float = 1) -> None:
        dscores = self.softmax.backward(dout)
        dh = self.decoder.backward(dscores)
        self.encoder.backward(dh)

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source."""
        with evaluating(self.encoder):
            return self.decoder.start(self.encoder.forward(xs, lengths))

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        return self.decoder.step(state, ids)

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """The `sample_size` greedy ids after `start_id`, for one input xs (1, S)."""
        with evaluating(self):
            return self.decoder.generate(self.encoder.forward(xs), start_id, sample_size)
