"""Negative sampling (Mikolov et al., 2013): a few yes-or-no questions instead of a softmax.

A softmax scores all V words to predict one. Here the model only has to tell the true word from
a few drawn at random, so a step costs nothing per vocabulary entry.
"""

import numpy as np

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_ids, check_input, check_positive, check_shape
from common.layers import Embedding, Layer, SigmoidWithLoss


class EmbeddingDot(Layer):
    """Score one word for each h: that column of h W^T which `idx` names, without the others.

        score = h . W[idx]

    h: (..., H), idx: (...), W: (V, H), score: (...)
    """

    def __init__(self, W: Array, sparse: bool = False) -> None:
        super().__init__()
        self.embed = Embedding(W, sparse)

    def forward(self, h: Array, idx: Array) -> Array:
        (W,) = self.embed.params
        h = check_input(self, h, W, width=W.shape[1])
        check_shape(self, "idx", idx, h.shape[:-1])
        w = self.embed.forward(idx)
        self.cache = h, w
        return np.sum(h * w, axis=-1)

    def backward(self, dout: Array) -> Array:
        h, w = self.cache
        dw = dout[..., None] * h
        dh = dout[..., None] * w
        self.embed.backward(dw)
        return dh


class NegativeSamplingLoss(Layer):
    """Say yes to the true word t, and no to k = `sample_size` random words n.

        loss = -log sigmoid(h . W[t]) - sum_n log sigmoid(-h . W[n]),  averaged over the rows

    h: (N, H), target: (N,), W: (V, H). The n follow the word frequencies of `corpus`.
    """

    def __init__(
        self,
        W: Array,
        corpus: Array,
        power: float = 0.75,
        sample_size: int = 5,
        rng: Rng = None,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        corpus = check_ids(self, corpus, len(W))
        self.sampler = UnigramSampler(corpus, power, sample_size, rng)
        self.dot = EmbeddingDot(W, sparse)
        self.loss = SigmoidWithLoss()

    def forward(self, h: Array, target: Array) -> float:
        check_shape(self, "target", target, (len(h),))
        negatives = self.sampler.get_negative_sample(target)  # (N, k)
        words = np.column_stack([target, negatives])  # (N, 1 + k)
        labels = np.zeros_like(words)
        labels[:, 0] = 1
        questions = words.shape[1]
        hs = np.stack([h] * questions, axis=1)  # (N, 1 + k, H)
        scores = self.dot.forward(hs, words)
        mean_loss = self.loss.forward(scores, labels)
        self.cache = questions
        return questions * mean_loss  # the equation sums over the questions, and averages over rows

    def backward(self, dout: float = 1) -> Array:
        questions = self.cache
        dscores = self.loss.backward(questions * dout)
        dhs = self.dot.backward(dscores)
        return dhs.sum(axis=1)  # h went into every question


class UnigramSampler:
    """Draw word ids by their frequency in `corpus`, flattened to give rare words a chance.

        P(w) = count(w)^power / sum_v count(v)^power

    Draws are independent of the target and of each other, as in the paper. The textbook leaves
    the target out and draws without replacement, which fails on a small vocabulary.
    """

    def __init__(
        self, corpus: Array, power: float = 0.75, sample_size: int = 5, rng: Rng = None
    ) -> None:
        check_positive(self, sample_size=sample_size, corpus_size=len(corpus))
        self.sample_size = sample_size
        self.rng = as_rng(rng)
        counts = np.bincount(corpus)
        weights = np.where(counts > 0, counts.astype(float) ** power, 0)
        self.word_p = weights / weights.sum()
        # Each word fills its share of a table, so a draw is one look-up instead of a search:
        # p = [0.5, 0.25, 0.25] gives the table [0, 0, 1, 2], only much longer.
        V = len(counts)
        size = max(2**18, 64 * V)
        ends = np.rint(np.cumsum(self.word_p) * size).astype(np.intp)
        copies = np.diff(ends, prepend=0)  # of each word's id
        self.table = np.arange(V, dtype=np.int32).repeat(copies)

    def get_negative_sample(self, target: Array) -> Array:
        """(N, sample_size) ids: a set of negatives for each of the N rows of `target`."""
        return self.rng.choice(self.table, (len(target), self.sample_size))
