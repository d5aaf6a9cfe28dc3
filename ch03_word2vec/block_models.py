"""The chapter's next step: the same two models on blocks of words, instead of on pairs.

Taken pair by pair, a word's vector is fetched and updated once for each of its neighbours. In a
block of consecutive words it is fetched once, all the scores are one matrix product, and a band
of weights picks out the pairs:

              you  say  goodbye  and          window 2
    you        0    1     1/2     0
    say        1    0      1     1/2
    goodbye   1/2   1      0      1
    and        0   1/2     1      0

Both models take N blocks. With one target in each, they are `CBOW` and `SkipGram`.

    contexts: (N, S) ids      target: (N, B) ids      negatives: (N, K) ids, shared by the block
    weights:  (N, B, S), how much contexts[n, s] counts as a neighbour of target[n, b]
"""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, as_rows, init_weight
from common.core.checks import check_positive, check_shape
from common.layers import Embedding, Layer, SigmoidWithLoss


class BlockModel(BaseModel):
    """The tables W_in and W_out, both (V, H). The rows of W_in are the word vectors."""

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        sample_size: int = 5,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        V, H = vocab_size, hidden_size
        rng = as_rng(rng)
        self.word_vecs = W_in = init_weight(rng, V, H, scale=0.01, dtype=dtype)
        W_out = init_weight(rng, V, H, scale=0.01, dtype=dtype)
        self.in_layer = Embedding(W_in, sparse=True)
        self.ns_loss = BlockSamplingLoss(W_out, sample_size)


class BlockSkipGram(BlockModel):
    """Each target predicts its neighbours.

    h_b = W_in[target_b]
    """

    def forward(self, contexts: Array, target: Array, weights: Array, negatives: Array) -> float:
        h = self.in_layer.forward(target)  # (N, B, H)
        return self.ns_loss.forward(h, contexts, weights, negatives)

    def backward(self, dout: float = 1) -> None:
        dh = self.ns_loss.backward(dout)
        self.in_layer.backward(dh)


class BlockCBOW(BlockModel):
    """Each target is predicted from the weighted mean of its neighbours.

        h_b = sum_s share_bs W_in[contexts_s],  share_bs = weights_bs / sum_s weights_bs

    A word without neighbours has h = 0, and so no gradient.
    """

    def forward(self, contexts: Array, target: Array, weights: Array, negatives: Array) -> float:
        check_shape(self, "weights", weights, (*target.shape, contexts.shape[1]))
        total = np.einsum("nbs->nb", weights)[:, :, None]
        share = weights / np.where(total > 0, total, 1)
        vectors = self.in_layer.forward(contexts)  # (N, S, H); h = share @ vectors
        own_word = np.eye(target.shape[1], dtype=vectors.dtype)  # h_b predicts target_b alone
        return self.ns_loss.forward(vectors, target, own_word, negatives, share)

    def backward(self, dout: float = 1) -> None:
        dvectors = self.ns_loss.backward(dout)
        self.in_layer.backward(dvectors)


class BlockDot(Layer):
    """`EmbeddingDot` for every h of a block with every word of it.

        scores = h W[idx]^T

    h: (N, B, H), idx: (N, S), scores: (N, B, S)
    """

    def __init__(self, W: Array) -> None:
        super().__init__()
        self.embed = Embedding(W, sparse=True)

    def forward(self, h: Array, idx: Array) -> Array:
        w = self.embed.forward(idx)  # (N, S, H)
        self.cache = h, w
        return h @ w.swapaxes(1, 2)

    def backward(self, dscores: Array) -> Array:
        h, w = self.cache
        dw = dscores.swapaxes(1, 2) @ h
        dh = dscores @ w
        self.embed.backward(dw)
        return dh


class BlockSamplingLoss(Layer):
    """`NegativeSamplingLoss` for a block, whose K negatives count as k = `sample_size` a pair.

        loss = sum_s weights_bs (-log sigmoid(h_b . W[true_s])
                                 - k / K sum_n log sigmoid(-h_b . W[n])),  averaged over the h_b

    h: (N, B, H), true: (N, S), weights: (N, B, S) or (B, S), negatives: (N, K)
    share: (N, B, R), to predict from the B mixtures `share @ h` of an h of shape (N, R, H)
    """

    def __init__(self, W: Array, sample_size: int = 5) -> None:
        super().__init__()
        check_positive(self, sample_size=sample_size)
        self.sample_size = sample_size
        self.dot = BlockDot(W)
        self.loss = SigmoidWithLoss()

    def forward(
        self, h: Array, true: Array, weights: Array, negatives: Array, share: Array | None = None
    ) -> float:
        scores = self.dot.forward(h, _amid(true, negatives))  # (N, B, S + K)
        self.cache = (share,)
        if share is not None:
            # (share h) . w = share (h . w), and a row of scores is much shorter than a vector.
            scores = share @ scores

        (N, B, _), S, K, k = scores.shape, true.shape[1], negatives.shape[1], self.sample_size
        check_shape(self, "weights", weights, (N, B, S)[-weights.ndim :])
        labels, spread = _labels_and_spread(B, S, K, k, h.dtype)
        weight = (as_rows(weights) @ (spread / (N * B))).reshape(-1, B, S + K)
        return self.loss.forward(scores, labels, weight.repeat(N // len(weight), axis=0))

    def backward(self, dout: float = 1) -> Array:
        (share,) = self.cache
        dscores = self.loss.backward(dout)
        if share is not None:
            dscores = share.swapaxes(1, 2) @ dscores
        return self.dot.backward(dscores)


@cache
def _labels_and_spread(B: int, S: int, K: int, k: int, dtype: np.dtype) -> tuple[Array, Array]:
    """labels: (B, S + K), 1 for a true word and 0 for a negative

    spread: (S, S + K), gives a pair's weight to its true word, and k / K of it to each negative
    """
    labels = _amid(np.ones((B, S)), np.zeros((B, K)))
    spread = _amid(np.eye(S), np.full((S, K), k / K))
    return labels.astype(dtype), spread.astype(dtype)


def _amid(true: Array, negative: Array) -> Array:
    """(R, S), (R, K) -> (R, S + K), with the true words' columns in the middle.

    `OneUpdateSGD` applies a word's last row. With one kind always last, a word that is in most
    blocks would learn only from that kind.
    """
    half = negative.shape[1] // 2
    return np.concatenate([negative[:, :half], true, negative[:, half:]], axis=1)


MODELS = {"skip-gram": BlockSkipGram, "cbow": BlockCBOW}
