"""CBOW for a real corpus: rows are looked up, and the softmax is sampled."""

import numpy as np

from ch03_word2vec.negative_sampling import as_columns
from ch03_word2vec.sampled_model import SampledModel
from common.core.arrays import Array


class CBOW(SampledModel):
    """Predict a word from the weighted mean of its neighbours.

        h = sum_c weight_c W_in[contexts_c] / sum_c weight_c
        loss = -log sigmoid(h . W_out[target]) - sum_n log sigmoid(-h . W_out[n])

    The n are random words. Arguments and shapes are those of `SampledModel`.
    A word without neighbours has h = 0, and so no gradient.
    """

    def forward(self, contexts: Array, target: Array, weights: Array | None = None) -> float:
        weights = self.neighbour_weights(contexts, target, weights)
        total = np.einsum("nbs->nb", weights)[:, :, None]
        mean = weights / np.where(total > 0, total, 1)
        own_word = np.eye(mean.shape[1])  # the b-th mean predicts the b-th target
        vectors = self.in_layer.forward(contexts)
        return self.ns_loss.forward(vectors, as_columns(target), own_word, pool=mean)
