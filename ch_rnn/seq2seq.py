"""Sequence to sequence (Sutskever et al., 2014): one network reads, and another writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask
from common.core.checks import check_lengths, check_rank, name_of
from common.core.tree import evaluating
from common.decoding import State, generate, greedy
from common.layers import Affine, Dropout, Embedding, Layer, SoftmaxWithLoss
from common.time_layers import time_layer


def shifted(owner: object, xs: Array, ts: Array, lengths: Array | None) -> tuple[Array, Array]:
    """What a decoder is fed and what it should answer, both (N, T - 1), for sources xs.

    ts        <s>  a  b     </s>  <pad>
    inputs    <s>  a  b     </s>
    targets   a    b  </s>  -1           the loss ignores -1
    """
    check_rank(owner, "ts", ts, "NT")
    ts = np.asarray(ts)
    N, T = ts.shape
    if len(xs) != N:
        raise ValueError(f"{name_of(owner)}: there are {len(xs)} sources but {N} targets")
    if T < 2:
        raise ValueError(f"{name_of(owner)}: a target needs a start token and at least one more")
    real = length_mask(check_lengths(owner, lengths, N, T), T)
    return ts[:, :-1], np.where(real[:, 1:], ts[:, 1:], np.full((N, 1), -1))


class Encoder(Layer):
    """Read the source into one vector: the state after its last token.

        h = LSTM(embed(xs))_last

    xs: (N, S) ids, lengths: (N,) or None, h: (N, H)

    `lstm` is a plain RNN or a GRU if `cell` says so.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        cell: str = "lstm",
        dropout: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, scale=1))
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.lstm = self.add("lstm", time_layer(cell).create(D, H, rng, dtype))

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        check_rank(self, "xs", xs, "NS")
        self.hs = self.lstm.forward(self.dropout.forward(self.embed.forward(xs)), lengths)
        return self.lstm.h

    def backward(self, dh: Array, dhs: Array | None = None) -> None:
        """dhs (N, S, H) is for a decoder that also used `hs`, the state at every position."""
        self.embed.backward(self.dropout.backward(self.lstm.backward(dhs, dh)))


class Decoder(Layer):
    """A language model that starts from the encoder's vector.

        hs = LSTM(embed(ys)), starting from h
        scores = hs W + b

    ys: (N, T) ids, h: (N, H), scores: (N, T, V)

    `carried` is the cell's state after an earlier call, to go on from there instead.
    """

    # For subclasses: how many more vectors of width H the cell and the output layer are given.
    cell_extras = output_extras = 0

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        cell: str = "lstm",
        dropout: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        lstm = time_layer(cell).create(self.cell_extras * H + D, H, rng, dtype, stateful=True)
        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, scale=1))
        self.lstm = self.add("lstm", lstm)
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        self.affine = self.add("affine", Affine.create(self.output_extras * H + H, V, rng, dtype))

    def forward(self, ys: Array, h: Array, carried: Sequence[Array] = ()) -> Array:
        self.lstm.set_state(*(carried or [h]))
        hs = self.lstm.forward(self.embed.forward(ys))
        return self.affine.forward(self.dropout.forward(hs))

    def backward(self, dscores: Array) -> Array:
        dhs = self.dropout.backward(self.affine.backward(dscores))
        self.embed.backward(self.lstm.backward(dhs))
        return self.lstm.dh


class Seq2seq(BaseModel):
    """Encode the source, then predict each target token from that vector and those before it.

        h = Encoder(xs)
        loss = cross-entropy of softmax(Decoder(ts[:, :-1], h)) against ts[:, 1:]

    xs: (N, S) ids, ts: (N, T) ids from the start token to the end token, padded on the right

    `teacher_forcing` is the chance that, in training, the decoder is fed the true token rather
    than its own last guess. Without `target_vocab_size` both sides have `vocab_size` tokens.
    """

    decoder_class: type[Decoder] = Decoder

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        *,
        target_vocab_size: int | None = None,
        cell: str = "lstm",
        dropout: float = 0.0,
        smoothing: float = 0.0,
        teacher_forcing: float = 1.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if not 0 <= teacher_forcing <= 1:
            raise ValueError(f"{name_of(self)}: teacher_forcing {teacher_forcing} is not in 0 .. 1")
        self.teacher_forcing, self.rng = teacher_forcing, as_rng(rng)
        design, V = (wordvec_size, hidden_size, cell, dropout), target_vocab_size or vocab_size
        self.encoder = self.add("encoder", Encoder(vocab_size, *design, self.rng, dtype))
        self.decoder = self.add("decoder", self.decoder_class(V, *design, self.rng, dtype))
        self.loss = self.add("loss", SoftmaxWithLoss(smoothing))

    def forward(
        self, xs: Array, ts: Array, x_lengths: Array | None = None, t_lengths: Array | None = None
    ) -> float:
        ys, targets = shifted(self, xs, ts, t_lengths)
        source = self.encode(xs, x_lengths)
        scores = self.decoder.forward(self.decoder_inputs(ys, source), **source)
        return self.loss.forward(scores, targets)

    def backward(self, dout: float = 1) -> None:
        dh = self.decoder.backward(self.loss.backward(dout))
        self.encoder.backward(dh)

    def encode(self, xs: Array, lengths: Array | None = None) -> dict[str, Any]:
        """All that the decoder is told about the source, by the names of its arguments."""
        return {"h": self.encoder.forward(xs, lengths)}

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Encode the source for `common.decoding`."""
        with evaluating(self.encoder):
            return {"source": self.encode(xs, lengths), "cell": {}}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,), and the next state."""
        ys, carried = np.asarray(ids)[:, None], list(state["cell"].values())
        scores = self.decoder.forward(ys, carried=carried, **state["source"])
        return scores[:, 0], {**state, "cell": dict(enumerate(self.decoder.lstm.get_state()))}

    def generate(self, xs: Array, start_id: int, sample_size: int) -> list[int]:
        """The `sample_size` greedy ids after `start_id`, for one input xs (1, S)."""
        if len(xs) != 1:
            raise ValueError(
                f"{name_of(self)}.generate takes one input, got {len(xs)}; "
                "common.decoding.generate takes a batch"
            )
        return generate(self, self.start(xs), [start_id], sample_size)[0].ids

    def decoder_inputs(self, ys: Array, source: dict[str, Array]) -> Array:
        """The true tokens ys (N, T), each kept with chance `teacher_forcing`, or else guessed.

        No gradient passes through choosing a token, so the guesses can be made first, and the
        usual forward and backward passes then take them as given.
        """
        if self.teacher_forcing == 1 or not self.training:
            return ys
        ys, state = ys.astype(np.intp), {"source": source, "cell": {}}
        with evaluating(self.decoder):
            for t in range(1, ys.shape[1]):
                scores, state = self.step(state, ys[:, t - 1])
                forced = self.rng.random(len(ys)) < self.teacher_forcing
                ys[:, t] = np.where(forced, ys[:, t], greedy(scores))
        return ys
