"""Many to many: one label for every token."""

import numpy as np

from ch_rnn.reader import Reader
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, length_mask
from common.core.checks import check_shape
from common.layers import AffineSoftmaxLoss, Dropout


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
        rng, dtype = as_rng(rng), reader.params[0].dtype
        self.reader = self.add("reader", reader)
        self.dropout = self.add("dropout", Dropout(dropout, rng))
        output = AffineSoftmaxLoss.create(reader.width, num_labels, rng=rng, dtype=dtype)
        self.output = self.add("output", output)

    def predict(self, xs: Array, lengths: Array | None = None) -> Array:
        """Scores for every tag at every position, (N, T, labels)."""
        return self.output.scores(self.reader.forward(xs, lengths))

    def forward(self, xs: Array, ts: Array, lengths: Array | None = None) -> float:
        hs = self.dropout.forward(self.reader.forward(xs, lengths))
        if lengths is not None:
            check_shape(self, "ts", ts, hs.shape[:2])
            ts = np.where(length_mask(lengths, hs.shape[1]), ts, self.output.ignore_label)
        return self.output.forward(hs, ts)

    def backward(self, dout: float = 1) -> None:
        self.reader.backward(self.dropout.backward(self.output.backward(dout)))
