"""Skip-gram for a real corpus: rows are looked up, and the softmax is sampled."""

from ch03_word2vec.sampled_model import SampledModel
from common.core.arrays import Array


class SkipGram(SampledModel):
    """Predict each of a word's neighbours from the word.

        h = W_in[target]
        loss = -sum_c weight_c (log sigmoid(h . W_out[c]) + sum_n log sigmoid(-h . W_out[n]))

    The c are the context words, and the n random words. See `SampledModel` for the shapes.
    """

    def forward(self, contexts: Array, target: Array, weights: Array | None = None) -> float:
        weights = self.neighbour_weights(contexts, target, weights)
        return self.ns_loss.forward(self.in_layer.forward(target), contexts, weights)
