"""Sequence to sequence (Sutskever et al., 2014): one network reads, and another writes.

`cell="gru"`, say, puts another cell in the attributes named `lstm`.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_rnn.stepwise import StepwiseDecoder
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, shifted
from common.core.checks import check_pairs, check_rank
from common.core.tree import evaluating
from common.decoding import State, greedy
from common.layers import Affine, Dropout, Embedding, Layer, SoftmaxWithLoss
from common.layers.time_cell import CellChoice, time_layer


class Encoder(Layer):
    """Read the source into one vector: the state after its last token.

        h = LSTM(embed(xs))_last

    xs: (N, S) ids, lengths: (N,) or None, h: (N, H)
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
        self.dropout = Dropout(dropout, rng)
        self.lstm = time_layer(cell, D, H, rng, dtype)  # a TimeLSTM

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        check_rank(self, "xs", xs, "NS")
        words = self.embed.forward(xs)
        words = self.dropout.forward(words)
        self.hs = self.lstm.forward(words, lengths)  # only attention will need these
        return self.lstm.h

    def backward(self, dh: Array) -> None:
        dwords = self.lstm.backward(None, dh)  # only the last state was used
        dwords = self.dropout.backward(dwords)
        self.embed.backward(dwords)


class Decoder(StepwiseDecoder):
    """A language model that starts from the encoder's vector.

        hs = LSTM(embed(xs)), starting from h
        scores = hs W + b

    xs: (N, T) ids, h: (N, H), scores: (N, T, V)

    When generating, xs is only the newest token, and `state` is the LSTM's (h, c) before it.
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
        self.dropout = Dropout(dropout, rng)
        self.affine = Affine.create(H, V, rng, dtype)

    def forward(self, xs: Array, h: Array, state: tuple[Array, ...] | None = None) -> Array:
        if state is None:
            state = (h,)  # the LSTM's c starts at zero
        self.lstm.set_state(*state)
        words = self.embed.forward(xs)
        hs = self.lstm.forward(words)
        hs = self.dropout.forward(hs)
        return self.affine.forward(hs)

    def backward(self, dscore: Array) -> Array:
        dhs = self.affine.backward(dscore)
        dhs = self.dropout.backward(dhs)
        dwords = self.lstm.backward(dhs)
        self.embed.backward(dwords)
        return self.lstm.dh  # the gradient of its first state, which is the encoder's h


class Seq2seq(BaseModel):
    """Encode the source, then predict each target token from that vector and those before it.

        h = Encoder(xs)
        loss = cross-entropy of softmax(Decoder(ts[:, :-1], h)) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right

    `teacher_forcing` is the chance that, in training, the decoder is fed the true token rather
    than its own last guess. Without `target_vocab_size` both sides have `vocab_size` tokens.
    """

    encoder_class: Any = Encoder  # a subclass names others
    decoder_class: Any = Decoder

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
        if not 0 <= teacher_forcing <= 1:
            raise ValueError(f"teacher_forcing {teacher_forcing} is not in 0 .. 1")
        V_source = vocab_size
        V_target = target_vocab_size or vocab_size
        D, H = wordvec_size, hidden_size
        self.teacher_forcing = teacher_forcing
        self.rng = as_rng(rng)
        self.encoder = self.encoder_class(V_source, D, H, cell, dropout, self.rng, dtype)
        self.decoder = self.decoder_class(V_target, D, H, cell, dropout, self.rng, dtype)
        self.softmax = SoftmaxWithLoss(smoothing)

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ts, t_lengths = check_pairs(self, xs, ts, t_lengths)
        ys, targets = shifted(ts, t_lengths)  # ts[:, :-1] and ts[:, 1:]
        if self.training and self.teacher_forcing < 1:
            ys = self.with_own_guesses(xs, x_lengths, ys)
        scores = self.predict(xs, ys, x_lengths)
        return self.softmax.forward(scores, targets)

    def predict(self, xs: Array, ys: Array, x_lengths: Array | None = None) -> Array:
        """The scores of the token after each of the decoder's inputs ys. (N, T, V)"""
        h = self.encoder.forward(xs, x_lengths)
        return self.decoder.forward(ys, h)

    def backward(self, dout: float = 1) -> None:
        dscores = self.softmax.backward(dout)
        dh = self.decoder.backward(dscores)
        self.encoder.backward(dh)

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """The `sample_size` greedy ids after `start_id`, for one input xs (1, S)."""
        with evaluating(self):
            h = self.encoder.forward(xs)
            return self.decoder.generate(h, start_id, sample_size)

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source, for `common.decoding`."""
        with evaluating(self.encoder):
            h = self.encoder.forward(xs, lengths)
        return self.decoder.start(h)

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        return self.decoder.step(state, ids)

    def with_own_guesses(self, xs: Array, x_lengths: Array | None, ys: Array) -> Array:
        """ys (N, T), with some true tokens replaced by the model's guesses (Bengio et al., 2015).

        No gradient passes through choosing a token. So the guesses are made first, and the usual
        forward and backward passes then take them as given.
        """
        N, T = ys.shape
        ys = ys.astype(np.intp)  # a copy
        with evaluating(self):
            state = self.start(xs, x_lengths)
            for t in range(1, T):
                scores, state = self.step(state, ys[:, t - 1])
                forced = self.rng.random(N) < self.teacher_forcing
                ys[:, t] = np.where(forced, ys[:, t], greedy(scores))
        return ys
