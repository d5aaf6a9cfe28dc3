"""What CBOW and skip-gram with negative sampling have in common: everything but `forward`."""

import numpy as np
from numpy.typing import DTypeLike

from ch03_word2vec.negative_sampling import NegativeSamplingLoss
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_positive, check_shape
from common.layers import Embedding


class SampledModel(BaseModel):
    """Two tables, W_in and W_out, both (V, H). The rows of W_in are the word vectors.

    corpus:       the word ids of the text, whose frequencies the negatives follow
    sample_size:  negatives for each pair
    shared:       negatives drawn for each block (see `NegativeSamplingLoss`)

    `forward` takes the textbook's pairs, or the blocks of `ch03_word2vec.blocks`:

    pairs:   contexts: (N, 2 window_size), target: (N,)
    blocks:  contexts: (N, S), target: (N, B), weights: (N, B, S), which says how much
             contexts[n, s] counts as a neighbour of target[n, b]
    """

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        window_size: int,
        corpus: Array,
        sample_size: int = 5,
        shared: int | None = None,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        check_positive(self, window_size=window_size)
        V, H, rng = vocab_size, hidden_size, as_rng(rng)
        W_in = init_weight(rng, V, H, scale=0.01, dtype=dtype)
        W_out = init_weight(rng, V, H, scale=0.01, dtype=dtype)

        # Sparse gradients list only the rows that a batch touched.
        self.in_layer = self.add("in_layer", Embedding(W_in, sparse=True))
        loss = NegativeSamplingLoss(W_out, corpus, 0.75, sample_size, shared, rng, sparse=True)
        self.ns_loss = self.add("ns_loss", loss)
        self.window_size, self.word_vecs = window_size, W_in

    def neighbour_weights(self, contexts: Array, target: Array, weights: Array | None) -> Array:
        """The checked (N, B, S) weights of a batch. In a pair, each context word counts 1."""
        N, dtype = len(target), self.word_vecs.dtype
        if weights is None:
            check_shape(self, "target", target, (N,))
            check_shape(self, "contexts", contexts, (N, 2 * self.window_size))
            return np.ones((N, 1, 2 * self.window_size), dtype)
        check_shape(self, "weights", weights, (*np.shape(target), np.shape(contexts)[-1]))
        return np.asarray(weights, dtype)

    def backward(self, dout: float = 1) -> None:
        self.in_layer.backward(self.ns_loss.backward(dout))
