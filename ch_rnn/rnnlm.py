"""Recurrent language models (Mikolov et al., 2010; dropout as in Zaremba et al., 2014)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from common import decoding
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_positive, name_of
from common.layers import AffineSoftmaxLoss, Dropout, Embedding
from common.time_layers import CellChoice, time_layer


class LanguageModel(BaseModel):
    """Predict each token from all the tokens before it.

        h_t = cells(E[x_t], h_(t-1))
        P(x_(t+1) | x_1 .. x_t) = softmax(h_t W + b)

    xs, ts: (N, T) ids, where ts is xs one step later. E: (V, D), W: (H, V)

    The state carries over from one call to the next, so a long text is read window by window.
    Dropout acts between layers, never between steps, where it would wipe the memory.
    With `tied`, W is E's transpose: one table reads and writes words (Press and Wolf, 2017).
    With `sparse`, E's gradient holds only the rows that a batch read. The textbook's three
    models below keep it dense, as their readers' own optimizers expect.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        num_layers: int = 1,
        cell: CellChoice = "lstm",
        dropout: float = 0.0,
        tied: bool = False,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
        sparse: bool = True,
    ) -> None:
        super().__init__()
        V, D, H, rng = vocab_size, wordvec_size, hidden_size, as_rng(rng)
        check_positive(self, num_layers=num_layers)
        if tied and D != H:
            raise ValueError(f"{name_of(self)}: tied weights need equal widths, got {D} and {H}")

        self.embed = self.add("embed", Embedding.create(V, D, rng, dtype, sparse=sparse))
        self.dropouts = [self.add("dropout0", Dropout(dropout, rng))]
        self.lstm_layers = []  # the textbook's name, whatever the cell
        name = cell if isinstance(cell, str) else "cell"
        for i, width in enumerate([D] + [H] * (num_layers - 1), 1):
            layer = time_layer(cell, width, H, rng, dtype, stateful=True)
            self.lstm_layers.append(self.add(f"{name}{i}", layer))
            self.dropouts.append(self.add(f"dropout{i}", Dropout(dropout, rng)))
        self.lstm_layer = self.lstm_layers[0]
        W = self.embed.params[0].T if tied else init_weight(rng, H, V, dtype=dtype)
        self.output = self.add("output", AffineSoftmaxLoss(W, np.zeros(V, dtype)))

    def read(self, xs: Array, train_flg: bool) -> Array:
        """The top layer's states. (N, T) -> (N, T, H)"""
        hs = self.dropouts[0].forward(self.embed.forward(xs), train_flg)
        for layer, dropout in zip(self.lstm_layers, self.dropouts[1:]):
            hs = dropout.forward(layer.forward(hs), train_flg)
        return hs

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> float:
        return self.output.forward(self.read(xs, train_flg), ts)

    def backward(self, dout: float = 1) -> None:
        dhs = self.output.backward(dout)
        for layer, dropout in zip(reversed(self.lstm_layers), reversed(self.dropouts)):
            dhs = layer.backward(dropout.backward(dhs))
        self.embed.backward(self.dropouts[0].backward(dhs))

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """Scores for the token after each position. (N, T) -> (N, T, V)"""
        return self.output.scores(self.read(xs, train_flg))

    def reset_state(self) -> None:
        """Forget what has been read."""
        for layer in self.lstm_layers:
            layer.reset_state()

    def get_state(self) -> decoding.State:
        """What has been read so far: state["0"]["h"] is the first layer's h, (N, H)."""
        return {
            str(i): dict(zip(layer.state_names, layer.get_state()))
            for i, layer in enumerate(self.lstm_layers)
        }

    def set_state(self, state: decoding.State) -> None:
        """Go back to a state from `get_state`."""
        for layer, arrays in zip(self.lstm_layers, state.values()):
            layer.set_state(*arrays.values())

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, xs: Array, lengths: Array | None = None) -> decoding.State:
        """The state after the prompts xs (N, T). T may be 0."""
        self.reset_state()
        hs = self.embed.forward(xs)
        for layer in self.lstm_layers:
            hs = layer.forward(hs, lengths)
        return self.get_state()

    def step(self, state: decoding.State, ids: Array) -> tuple[Array, decoding.State]:
        """Read one more token, ids (N,). Returns the next one's scores (N, V) and the state."""
        h = self.embed.forward(ids)
        for layer, arrays in zip(self.lstm_layers, state.values()):
            h, *others = layer.step(list(arrays.values()), h)
            layer.set_state(h, *others)
        return self.output.scores(h), self.get_state()

    def generate(
        self,
        start_id: int,
        skip_ids: Sequence[int] | None = None,
        sample_size: int = 100,
        rng: Rng = None,
    ) -> list[int]:
        """Sample on from the present state: `sample_size` ids, of which `start_id` is the first.

        After training on batches of several streams, call `reset_state` first.
        """
        self.read(np.empty((1, 0), np.intp), False)  # reads nothing, but fills an unset state
        choose, skipped = decoding.sampler(rng=rng), () if skip_ids is None else skip_ids
        (sample,) = decoding.generate(
            self, self.get_state(), [start_id], sample_size - 1, choose=choose, skip_ids=skipped
        )
        return [start_id, *sample.ids]


class SimpleRnnlm(LanguageModel):
    """The textbook's first language model: embedding, one plain RNN, affine, softmax."""

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        sizes = vocab_size, wordvec_size, hidden_size
        super().__init__(*sizes, cell="rnn", rng=rng, dtype=dtype, sparse=False)


class Rnnlm(LanguageModel):
    """The textbook's LSTM language model: embedding, one LSTM, affine, softmax."""

    def __init__(
        self,
        vocab_size: int = 10000,
        wordvec_size: int = 100,
        hidden_size: int = 100,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(vocab_size, wordvec_size, hidden_size, rng=rng, dtype=dtype, sparse=False)


class BetterRnnlm(LanguageModel):
    """The textbook's improved model: two LSTMs, dropout around each, and tied weights."""

    def __init__(
        self,
        vocab_size: int = 10000,
        wordvec_size: int = 650,
        hidden_size: int = 650,
        dropout_ratio: float = 0.5,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        sizes = vocab_size, wordvec_size, hidden_size
        super().__init__(
            *sizes, 2, "lstm", dropout_ratio, tied=True, rng=rng, dtype=dtype, sparse=False
        )
