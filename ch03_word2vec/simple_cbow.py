"""CBOW in its plainest form: one-hot words, two matrices and a softmax."""

import numpy as np
from numpy.typing import DTypeLike

from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_positive, check_shape
from common.functions import softmax
from common.layers import MatMul, SoftmaxWithLoss


class SimpleCBOW(BaseModel):
    """Predict a word from the words around it (the continuous bag of words).

        h = mean_c (contexts_c W_in)
        loss = -log P(target | contexts),  P = softmax(h W_out)

    contexts: (N, C, V) one-hot, target: (N, V) one-hot, W_in: (V, H), W_out: (H, V)

    C = 2 window_size: a window of 1 has two context words.
    The rows of W_in are the word vectors, `word_vecs`.
    """

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        window_size: int = 1,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        check_positive(self, window_size=window_size)
        V, H = vocab_size, hidden_size
        rng = as_rng(rng)
        W_in = init_weight(rng, V, H, scale=0.01, dtype=dtype)
        W_out = init_weight(rng, H, V, scale=0.01, dtype=dtype)

        # One layer for each of the C context positions, all sharing the one W_in.
        self.in_layers = [MatMul(W_in) for _ in range(2 * window_size)]
        self.out_layer = MatMul(W_out)
        self.loss_layer = SoftmaxWithLoss()
        self.word_vecs = W_in

    def predict(self, contexts: Array) -> Array:
        """h W_out: a score for each word as the missing one, (N, V)."""
        C = len(self.in_layers)
        V = len(self.word_vecs)
        check_shape(self, "contexts", contexts, (len(contexts), C, V))
        hs = [self.in_layers[c].forward(contexts[:, c]) for c in range(C)]
        h = np.sum(hs, axis=0) / C
        return self.out_layer.forward(h)

    def forward(self, contexts: Array, target: Array) -> float:
        scores = self.predict(contexts)
        return self.loss_layer.forward(scores, target)

    def backward(self, dout: float = 1) -> None:
        C = len(self.in_layers)
        dscores = self.loss_layer.backward(dout)
        dh = self.out_layer.backward(dscores)
        for layer in self.in_layers:
            layer.backward(dh / C)  # a mean hands each input an equal share

    def probabilities(self, contexts: Array) -> Array:
        """P(word | contexts) for every word, (N, V)."""
        return softmax(self.predict(contexts))

    def name_for(self, place: str) -> str:
        """A part's name in saved files."""
        return place.replace("in_layers.", "in_layer")
