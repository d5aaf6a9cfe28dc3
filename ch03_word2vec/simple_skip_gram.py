"""Skip-gram in its plainest form: CBOW turned around."""

import numpy as np
from numpy.typing import DTypeLike

from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_rank
from common.functions import softmax
from common.layers import MatMul, SoftmaxWithLoss


class SimpleSkipGram(BaseModel):
    """Predict the words around a word.

        h = target W_in
        loss = -sum_c log P(contexts_c | target),  P = softmax(h W_out)

    contexts: (N, C, V) one-hot, target: (N, V) one-hot, W_in: (V, H), W_out: (H, V)

    The one distribution P serves all C positions. The rows of W_in are the word vectors.
    """

    def __init__(
        self, vocab_size: int, hidden_size: int, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__()
        V, H = vocab_size, hidden_size
        rng = as_rng(rng)
        W_in = init_weight(rng, V, H, scale=0.01, dtype=dtype)
        W_out = init_weight(rng, H, V, scale=0.01, dtype=dtype)

        self.in_layer = MatMul(W_in)
        self.out_layer = MatMul(W_out)
        self.word_vecs = W_in

    def predict(self, target: Array) -> Array:
        """h W_out: a score for each word as a neighbour, (N, V)."""
        h = self.in_layer.forward(target)
        return self.out_layer.forward(h)

    def forward(self, contexts: Array, target: Array) -> float:
        check_rank(self, "contexts", contexts, "NCV")
        N, C, V = contexts.shape
        scores = self.predict(target)
        loss_layers = [SoftmaxWithLoss() for _ in range(C)]  # one for each context position
        losses = [loss_layers[c].forward(scores, contexts[:, c]) for c in range(C)]
        self.cache = loss_layers
        return sum(losses)

    def backward(self, dout: float = 1) -> None:
        loss_layers = self.cache
        each = [layer.backward(dout) for layer in loss_layers]
        dscores = np.sum(each, axis=0)  # every loss read the same scores
        dh = self.out_layer.backward(dscores)
        self.in_layer.backward(dh)

    def probabilities(self, target: Array) -> Array:
        """P(word | target) for every word, (N, V)."""
        return softmax(self.predict(target))
