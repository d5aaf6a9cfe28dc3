"""The half that the tagger and the classifier share: from token ids to states."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_rank
from common.layers import Bidirectional, Dropout, Embedding, Layer
from common.layers.time_cell import time_layer

SCALE = 0.1  # the standard deviation of a new feature vector


class FeatureEmbedding(Layer):
    """A token's vector is the sum of its features' vectors.

        x = sum_f E[ids_f]

    A feature is one fact about a token. Those of "Googling" include the word itself, "starts with a
    capital" and "ends in ing". Each has an id, and a token has F of them.

    ids: (N, T, F), E: (V, D), xs: (N, T, D). Id 0, an unseen feature, adds nothing.
    Plain word ids (N, T) also do, and there 0 is a word like any other.

    Training drops whole features at random, so the model learns to do without any one of them,
    as it must for a new word.
    """

    def __init__(
        self, V: int, D: int, dropout: float, rng: Rng, dtype: DTypeLike, sparse: bool = False
    ) -> None:
        super().__init__()
        self.table = Embedding.create(V, D, rng, dtype, SCALE, sparse)
        self.dropout = Dropout(dropout, rng)

    def forward(self, ids: Array) -> Array:
        (E,) = self.params
        ids = np.asarray(ids)
        if ids.ndim == 2:  # plain word ids: one feature each, and all of them count
            ids = ids[:, :, None]
            weights = np.ones(ids.shape, E.dtype)
        else:
            check_rank(self, "xs", ids, "NTF")
            weights = (ids != 0).astype(E.dtype)
        weights = self.dropout.forward(weights)  # (N, T, F)
        vectors = self.table.forward(ids)  # (N, T, F, D)
        self.cache = weights
        xs = weights[:, :, None, :] @ vectors  # the weighted sum over F: (N, T, 1, D)
        return xs[:, :, 0]

    def backward(self, dxs: Array) -> None:
        weights = self.cache
        dvectors = weights[:, :, :, None] * dxs[:, :, None, :]
        self.table.backward(dvectors)


class Reader(Layer):
    """Embed each token, and read the sentence with a recurrent layer.

        hs = cell(dropout(embedding(xs)))

    xs: (N, T) ids, or (N, T, F) with F features a token, lengths: (N,), hs: (N, T, width)

    `width` is H, or 2H when `bidirectional`. `rnn.h` is the last state. With `sparse`, the
    embedding's gradient holds only the rows that a batch touched.
    """

    def __init__(
        self,
        vocab_size: int,
        wordvec_size: int,
        hidden_size: int,
        cell: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        feature_dropout: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        V, D, H = vocab_size, wordvec_size, hidden_size
        rng = as_rng(rng)
        self.embed = FeatureEmbedding(V, D, feature_dropout, rng, dtype, sparse)
        self.dropout = Dropout(dropout, rng)
        self.rnn: Any
        if bidirectional:
            self.rnn = Bidirectional.of(cell, D, H, rng, dtype)
        else:
            self.rnn = time_layer(cell, D, H, rng, dtype)
        self.width = 2 * H if bidirectional else H

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        vectors = self.embed.forward(xs)  # (N, T, D)
        vectors = self.dropout.forward(vectors)
        return self.rnn.forward(vectors, lengths)

    def backward(self, dhs: Array | None, dh_last: Array | None = None) -> None:
        dvectors = self.rnn.backward(dhs, dh_last)
        dvectors = self.dropout.backward(dvectors)
        self.embed.backward(dvectors)
