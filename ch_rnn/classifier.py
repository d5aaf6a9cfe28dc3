"""Many to one: one label for a whole text."""

import numpy as np

from ch_rnn.reader import Reader
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask
from common.core.checks import check_lengths, name_of
from common.core.tree import evaluating
from common.layers import Affine, Dropout, Layer, SoftmaxWithLoss

POOLS = ("last", "max")


class MaxOverTime(Layer):
    """Keep each unit's largest value, wherever in the sequence it came.

        y = max_t hs_t

    hs: (N, T, H), lengths: (N,) or None, y: (N, H)
    """

    def forward(self, hs: Array, lengths: Array | None = None) -> Array:
        N, T, _ = hs.shape
        lengths = check_lengths(self, lengths, N, T)
        real = length_mask(lengths, T)[:, :, None]
        winners = np.where(real, hs, -np.inf).argmax(axis=1, keepdims=True)  # (N, 1, H)
        self.cache = winners, hs.shape
        return np.take_along_axis(hs, winners, axis=1)[:, 0]

    def backward(self, dout: Array) -> Array:
        winners, shape = self.cache
        dhs = np.zeros(shape, dout.dtype)
        np.put_along_axis(dhs, winners, dout[:, None], axis=1)  # only the winner had any effect
        return dhs


class Classifier(BaseModel):
    """Label a text from one vector that sums it up.

        P(label) = softmax(h W + b)

    xs: (N, T) or (N, T, F) ids, ts: (N,) label ids, lengths: (N,) or None

    pool="last" takes the last state as h. "max" takes `MaxOverTime` of all the states, which
    gives an early word a short path to the loss.

    Where one class is rare, never answering it already gives a low loss. So the loss takes
    softmax(h W + b + log_prior), and h W + b need not learn which class is common (Menon et al.,
    2021). `log_prior` is zeros, which change nothing, until `learn_classifier` fills in the log of
    each class's share of the data. `predict` leaves it out, so all classes weigh alike.
    """

    def __init__(
        self,
        reader: Reader,
        num_labels: int,
        dropout: float = 0.0,
        pool: str = "last",
        rng: Rng = None,
    ) -> None:
        super().__init__()
        if pool not in POOLS:
            raise ValueError(f"{name_of(self)}: pool must be {' or '.join(POOLS)}, got {pool!r}")
        rng = as_rng(rng)
        dtype = reader.params[0].dtype
        self.reader = reader
        self.max = MaxOverTime() if pool == "max" else None
        self.dropout = Dropout(dropout, rng)
        self.output = Affine.create(reader.width, num_labels, rng, dtype)
        self.loss_layer = SoftmaxWithLoss()
        self.log_prior = np.zeros(num_labels, dtype)

    def scores(self, xs: Array, lengths: Array | None) -> Array:
        """h W + b for each text, (N, labels)."""
        hs = self.reader.forward(xs, lengths)
        h = self.max.forward(hs, lengths) if self.max else self.reader.rnn.h
        h = self.dropout.forward(h)
        return self.output.forward(h)

    def predict(self, xs: Array, lengths: Array | None = None) -> Array:
        """The scores with dropout off."""
        with evaluating(self):
            return self.scores(xs, lengths)

    def forward(self, xs: Array, ts: Array, lengths: Array | None = None) -> float:
        scores = self.scores(xs, lengths) + self.log_prior
        return self.loss_layer.forward(scores, ts)

    def backward(self, dout: float = 1) -> None:
        dscores = self.loss_layer.backward(dout)
        dh = self.output.backward(dscores)
        dh = self.dropout.backward(dh)
        if self.max:
            dhs = self.max.backward(dh)
            self.reader.backward(dhs)
        else:
            self.reader.backward(None, dh)
