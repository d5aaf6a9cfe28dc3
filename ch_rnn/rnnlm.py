"""Recurrent language models (Mikolov et al., 2010; dropout as in Zaremba et al., 2014)."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_rnn.stepwise import StepwiseLanguageModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_positive, name_of
from common.layers import (
    Affine,
    AffineSoftmaxLoss,
    Dropout,
    Embedding,
    SoftmaxWithLoss,
    TimeLSTM,
    TimeRNN,
)
from common.layers.time_cell import CellChoice, time_layer


class Rnnlm(StepwiseLanguageModel):
    """Predict each token from all the tokens before it.

        hs = LSTM(E[xs])
        P(next token) = softmax(hs W + b)

    xs, ts: (N, T) ids, where ts is xs one step later. E: (V, D), W: (H, V)

    The state carries over from one call to the next, so a long text is read window by window.
    """

    recurrent_class: Any = TimeLSTM

    def __init__(
        self,
        vocab_size: int = 10000,
        wordvec_size: int = 100,
        hidden_size: int = 100,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        V, D, H = vocab_size, wordvec_size, hidden_size
        rng = as_rng(rng)
        self.embed = Embedding.create(V, D, rng, dtype)
        self.lstm_layer = self.recurrent_class.create(D, H, rng, dtype, stateful=True)
        self.output = Affine.create(H, V, rng, dtype)
        self.loss_layer = SoftmaxWithLoss()

    def read(self, xs: Array, lengths: Array | None = None) -> Array:
        """The state after each token. (N, T) -> (N, T, H)"""
        words = self.embed.forward(xs)
        return self.lstm_layer.forward(words, lengths)

    def predict(self, xs: Array) -> Array:
        """Scores for the token after each position. (N, T) -> (N, T, V)"""
        hs = self.read(xs)
        return self.output.forward(hs)

    def forward(self, xs: Array, ts: Array) -> float:
        scores = self.predict(xs)
        return self.loss_layer.forward(scores, ts)

    def backward(self, dout: float = 1) -> None:
        dscores = self.loss_layer.backward(dout)
        dhs = self.output.backward(dscores)
        dwords = self.lstm_layer.backward(dhs)
        self.embed.backward(dwords)

    @property
    def lstm_layers(self) -> tuple[Any]:
        """The recurrent layers, of which this model has one."""
        return (self.lstm_layer,)

    def name_for(self, place: str) -> str:
        """A part's name in saved files."""
        return place.replace("lstm_layer", "lstm1")


class SimpleRnnlm(Rnnlm):
    """`Rnnlm` with a plain RNN in place of the LSTM: the textbook's first language model."""

    recurrent_class = TimeRNN

    def name_for(self, place: str) -> str:
        """A part's name in saved files."""
        return place.replace("lstm_layer", "rnn1")


class LanguageModel(StepwiseLanguageModel):
    """`Rnnlm` with the usual improvements: several layers, dropout and tied weights.

        hs = dropout(E[xs])
        hs = dropout(LSTM(hs))        for each of the layers
        P(next token) = softmax(hs W + b)

    Dropout acts between layers, never between steps, where it would wipe the memory.

    cell:    "lstm", "rnn", "gru" or a class of your own
    tied:    W is E's transpose, so one table reads and writes words (Press and Wolf, 2017)
    sparse:  E's gradient holds only the rows that a batch read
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
        V, D, H = vocab_size, wordvec_size, hidden_size
        rng = as_rng(rng)
        check_positive(self, num_layers=num_layers)
        if tied and D != H:
            raise ValueError(f"{name_of(self)}: tied weights need equal widths, got {D} and {H}")
        self.cell_name = cell if isinstance(cell, str) else "cell"

        self.embed = Embedding.create(V, D, rng, dtype, sparse=sparse)
        self.embed_dropout = Dropout(dropout, rng)
        self.lstm_layers = []  # the textbook's name, whatever the cell
        self.dropouts = []
        for i in range(num_layers):
            width = D if i == 0 else H
            self.lstm_layers.append(time_layer(cell, width, H, rng, dtype, stateful=True))
            self.dropouts.append(Dropout(dropout, rng))
        (E,) = self.embed.params
        W = E.T if tied else init_weight(rng, H, V, dtype=dtype)
        self.output = AffineSoftmaxLoss(W, np.zeros(V, dtype))

    def read(self, xs: Array, lengths: Array | None = None, train_flg: bool = True) -> Array:
        """The top layer's state after each token. (N, T) -> (N, T, H)"""
        hs = self.embed.forward(xs)
        hs = self.embed_dropout.forward(hs, train_flg)
        for layer, dropout in zip(self.lstm_layers, self.dropouts):
            hs = layer.forward(hs, lengths)
            hs = dropout.forward(hs, train_flg)
        return hs

    def predict(self, xs: Array, train_flg: bool = False) -> Array:
        """Scores for the token after each position. (N, T) -> (N, T, V)"""
        hs = self.read(xs, train_flg=train_flg)
        return self.output.scores(hs)

    def forward(self, xs: Array, ts: Array, train_flg: bool = True) -> float:
        hs = self.read(xs, train_flg=train_flg)
        return self.output.forward(hs, ts)

    def backward(self, dout: float = 1) -> None:
        dhs = self.output.backward(dout)
        for layer, dropout in zip(reversed(self.lstm_layers), reversed(self.dropouts)):
            dhs = dropout.backward(dhs)
            dhs = layer.backward(dhs)
        dhs = self.embed_dropout.backward(dhs)
        self.embed.backward(dhs)

    @property
    def lstm_layer(self) -> Any:
        """The first recurrent layer."""
        return self.lstm_layers[0]

    def name_for(self, place: str) -> str:
        """Files count from 1: lstm1, dropout1, lstm2, and so on. The embedding has dropout0."""
        items, _, i = place.partition(".")
        if items == "lstm_layers":
            return f"{self.cell_name}{int(i) + 1}"
        if items == "dropouts":
            return f"dropout{int(i) + 1}"
        return place.replace("embed_dropout", "dropout0")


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
        super().__init__(
            vocab_size,
            wordvec_size,
            hidden_size,
            num_layers=2,
            dropout=dropout_ratio,
            tied=True,
            rng=rng,
            dtype=dtype,
            sparse=False,  # an optimizer from the textbook expects whole arrays
        )
