"""Many to many: one label for every token."""

import numpy as np

from ch_rnn.reader import Reader
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask
from common.core.checks import check_shape
from common.core.tree import evaluating
from common.layers import Affine, Dropout, SoftmaxWithLoss


class Tagger(BaseModel):
    """Label each token from the state at its own position.

        P(tag_t) = softmax(h_t W + b)

    xs: (N, T) or (N, T, F) ids, ts: (N, T) tag ids, lengths: (N,) or None

    The state carries the context, so one word can take different tags in different places.
    """

    def __init__(
        self, reader: Reader, num_labels: int, dropout: float = 0.0, rng: Rng = None
    ) -> None:
        super().__init__()
        rng = as_rng(rng)
        dtype = reader.params[0].dtype
        self.reader = reader
        self.dropout = Dropout(dropout, rng)
        self.output = Affine.create(reader.width, num_labels, rng, dtype)
        self.loss_layer = SoftmaxWithLoss()

    def scores(self, xs: Array, lengths: Array | None) -> Array:
        """h_t W + b at every position, (N, T, labels)."""
        hs = self.reader.forward(xs, lengths)
        hs = self.dropout.forward(hs)
        return self.output.forward(hs)

    def predict(self, xs: Array, lengths: Array | None = None) -> Array:
        """The scores with dropout off."""
        with evaluating(self):
            return self.scores(xs, lengths)

    def forward(self, xs: Array, ts: Array, lengths: Array | None = None) -> float:
        scores = self.scores(xs, lengths)
        if lengths is not None:  # padding has no tag
            check_shape(self, "ts", ts, scores.shape[:2])
            real = length_mask(lengths, scores.shape[1])
            ts = np.where(real, ts, self.loss_layer.ignore_label)
        return self.loss_layer.forward(scores, ts)

    def backward(self, dout: float = 1) -> None:
        dscores = self.loss_layer.backward(dout)
        dhs = self.output.backward(dscores)
        dhs = self.dropout.backward(dhs)
        self.reader.backward(dhs)
