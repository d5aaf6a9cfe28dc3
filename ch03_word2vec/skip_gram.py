"""Skip-gram for a large vocabulary: rows are looked up, and the softmax is sampled."""

import numpy as np
from numpy.typing import DTypeLike

from ch03_word2vec.negative_sampling import NegativeSamplingLoss
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_positive, check_shape
from common.layers import Embedding


class SkipGram(BaseModel):
    """Predict each of a word's C = 2 window_size neighbours from the word.

        h = W_in[target]
        loss = sum_c (-log sigmoid(h . W_out[contexts_c]) - sum_n log sigmoid(-h . W_out[n]))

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
        h = self.in_layer.forward(target)  # (N, H)
        h_of_pairs = h.repeat(C, axis=0)  # (N * C, H): a row for each pair of word and neighbour
        neighbours = np.ravel(contexts)  # (N * C,)
        mean_loss = self.ns_loss.forward(h_of_pairs, neighbours)
        return C * mean_loss  # the sum over a word's C pairs

    def backward(self, dout: float = 1) -> None:
        C = 2 * self.window_size
        V, H = self.word_vecs.shape
        dh_of_pairs = self.ns_loss.backward(C * dout)
        dh = dh_of_pairs.reshape(-1, C, H).sum(axis=1)  # h went into C pairs
        self.in_layer.backward(dh)
