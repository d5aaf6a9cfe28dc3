"""CBOW for a large vocabulary: rows are looked up, and the softmax is sampled."""

import numpy as np
from numpy.typing import DTypeLike

from ch03_word2vec.negative_sampling import NegativeSamplingLoss
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_positive, check_shape
from common.layers import Embedding


class CBOW(BaseModel):
    """Predict a word from the mean of its C = 2 window_size neighbours.

        h = mean_c W_in[contexts_c]
        loss = -log sigmoid(h . W_out[target]) - sum_n log sigmoid(-h . W_out[n])

    contexts: (N, C) ids, target: (N,) ids, W_in and W_out: (V, H)

    The n are `sample_size` random words of `corpus`. The rows of W_in are the word vectors.
    """

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        window_size: int,
        corpus: Array,
        sample_size: int = 5,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        check_positive(self, window_size=window_size)
        V, H = vocab_size, hidden_size
        rng = as_rng(rng)
        W_in = init_weight(rng, V, H, scale=0.01, dtype=dtype)
        W_out = init_weight(rng, V, H, scale=0.01, dtype=dtype)

        # Sparse gradients list only the rows that a batch touched.
        self.in_layer = Embedding(W_in, sparse=True)
        self.ns_loss = NegativeSamplingLoss(
            W_out, corpus, sample_size=sample_size, rng=rng, sparse=True
        )
        self.window_size = window_size
        self.word_vecs = W_in

    def forward(self, contexts: Array, target: Array) -> float:
        C = 2 * self.window_size
        check_shape(self, "contexts", contexts, (len(target), C))
        vectors = self.in_layer.forward(contexts)  # (N, C, H)
        h = vectors.mean(axis=1)
        return self.ns_loss.forward(h, target)

    def backward(self, dout: float = 1) -> None:
        C = 2 * self.window_size
        dh = self.ns_loss.backward(dout)
        dvectors = np.stack([dh / C] * C, axis=1)  # each neighbour gets its share
        self.in_layer.backward(dvectors)
