"""Negative sampling (Mikolov et al., 2013): a few yes-or-no questions instead of a softmax.

A softmax scores all V words to predict one. Here the model only has to tell the true word from
a few drawn at random, so a step costs nothing per vocabulary entry.

Each layer takes pairs, one prediction to a row, or blocks, in which B predictions share their
candidate words. A pair is a block with B = 1.
"""

from functools import cache

import numpy as np

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_ids, check_input, check_positive, check_rank, check_shape
from common.layers import Embedding, Layer

LARGEST_EXPONENT = 80  # exp(89) overflows float32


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
        self.sample_size, self.rng = sample_size, as_rng(rng)
        counts = _count_ids(np.asarray(corpus))
        weights = np.where(counts > 0, counts.astype(float) ** power, 0)
        self.word_p = weights / weights.sum()
        # Each word fills its share of a table, so a draw is one look-up instead of a search.
        ends = np.rint(np.cumsum(self.word_p) * max(1 << 18, 64 * len(counts))).astype(np.intp)
        self._table = np.arange(len(counts), dtype=np.int32).repeat(np.diff(ends, prepend=0))

    def get_negative_sample(self, target: Array) -> Array:
        """(N, sample_size) ids: a set of negatives for each of the N rows of `target`."""
        places = self.rng.random((len(target), self.sample_size)) * len(self._table)
        return self._table.take(places.astype(np.intp))


class EmbeddingDot(Layer):
    """Score a few words: those columns of h W^T that `idx` names, without the others.

        score = h . W[idx]

    pairs:   h: (N, H),     idx: (N,),    score: (N,)
    blocks:  h: (N, B, H),  idx: (N, S),  score: (N, B, S), every h of a block with every word
    """

    def __init__(self, W: Array, sparse: bool = False) -> None:
        super().__init__()
        self.embed = self.add("embed", Embedding(W, sparse))

    def forward(self, h: Array, idx: Array) -> Array:
        h = check_input(self, h, self.params[0], self.params[0].shape[1])
        check_rank(self, "h", h, "NH" if np.ndim(idx) == 1 else "NBH")
        check_shape(self, "idx", idx, (len(h), *np.shape(idx)[1:2]))
        words = self.embed.forward(idx)
        self.cache = h, words
        scores = _as_blocks(h) @ _as_blocks(words).swapaxes(1, 2)
        return scores.reshape(h.shape[:-1] + words.shape[1:-1])

    def backward(self, dout: Array) -> Array:
        h, words = self.cache
        dscores = dout if h.ndim == 3 else dout[:, None, None]
        dwords = dscores.swapaxes(1, 2) @ _as_blocks(h)
        dh = dscores @ _as_blocks(words)
        self.embed.backward(dwords.reshape(words.shape))
        return dh.reshape(h.shape)


class SampledSigmoidLoss(Layer):
    """Say yes to S true words and no to K drawn ones, which count as k for each true word.

        loss = sum_s weight_s (-log sigmoid(x_s) - k / K sum_n log sigmoid(-x_n)),
               averaged over the N B predictions

    x: (N, B, K + S) scores: of K // 2 drawn words, the true words, and the other drawn ones
    weights: (N, B, S), or (B, S) for all blocks
    """

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k

    def forward(self, x: Array, weights: Array) -> float:
        N, B, columns = x.shape
        S = weights.shape[-1]
        sign, spread = _sign_and_spread(B, S, columns - S, self.k, x.dtype)
        w = weights.astype(x.dtype, copy=False) @ spread  # the weight of every term
        z = sign * x  # with the true words' scores negated, every term is log(1 + exp(z))
        e = np.exp(z.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))
        total = 1 + e
        terms = np.maximum(np.log(total), z)  # beyond the cap, log(1 + exp(z)) is z itself
        self.cache = e / total, sign, w
        return float((terms.reshape(-1, w.size) @ w.ravel()).sum()) / (N * B)

    def backward(self, dout: float = 1) -> Array:
        sigmoid_z, sign, w = self.cache
        N, B, _ = sigmoid_z.shape
        return float(dout) / (N * B) * sign * w * sigmoid_z


class NegativeSamplingLoss(Layer):
    """Tell the true word t from k = `sample_size` random words n.

        loss = -log sigmoid(h . W[t]) - sum_n log sigmoid(-h . W[n]),  averaged over the h

    pairs:   h: (N, H),     target: (N,), or (N, S) to sum over S true words
    blocks:  h: (N, B, H),  target: (N, S)

    weights:  (N, B, S) or (B, S), how much h[n, b] is to predict target[n, s]; by default 1
    pool:     (N, B, R), to predict from the B mixtures `pool @ h` of an h of shape (N, R, H)

    A row draws `shared` negatives (by default k) for all its pairs. They count as k for each, so
    the expected loss is that of the pairs taken one by one.
    """

    def __init__(
        self,
        W: Array,
        corpus: Array,
        power: float = 0.75,
        sample_size: int = 5,
        shared: int | None = None,
        rng: Rng = None,
        sparse: bool = False,
    ) -> None:
        super().__init__()
        check_positive(self, sample_size=sample_size, shared=shared)
        self.rng = as_rng(rng)  # on the layer, where checkpoints look for it
        self.dot = self.add("dot", EmbeddingDot(W, sparse))
        self.loss = self.add("loss", SampledSigmoidLoss(sample_size))
        corpus = check_ids(self, corpus, len(W))
        self.sampler = UnigramSampler(corpus, power, shared or sample_size, self.rng)

    def forward(
        self, h: Array, target: Array, weights: Array | None = None, pool: Array | None = None
    ) -> float:
        self.cache = np.shape(h), pool
        target = as_columns(target)
        negatives = self.sampler.get_negative_sample(target)
        candidates = _amid(negatives, target)
        scores = self.dot.forward(_as_blocks(np.asarray(h)), candidates)
        if pool is not None:
            # (pool h) . w = pool (h . w), and a row of scores is much shorter than a vector.
            scores = pool @ scores
        shape = (*scores.shape[:2], target.shape[1])
        weights = np.ones(shape[1:]) if weights is None else np.asarray(weights)
        check_shape(self, "weights", weights, shape[1:] if weights.ndim == 2 else shape)
        return self.loss.forward(scores, weights)

    def backward(self, dout: float = 1) -> Array:
        shape, pool = self.cache
        dscores = self.loss.backward(dout)
        if pool is not None:
            dscores = pool.swapaxes(1, 2) @ dscores
        return self.dot.backward(dscores).reshape(shape)


def as_columns(ids: Array) -> Array:
    """(N,) -> (N, 1): pairs as blocks of one word. Blocks stay as they are."""
    ids = np.asarray(ids)
    return ids[:, None] if ids.ndim == 1 else ids


def _amid(drawn: Array, true: Array) -> Array:
    """(R, K), (R, S) -> (R, K + S), with the true words' columns in the middle.

    `OneUpdateSGD` applies a word's last row. With one kind always last, a word that is in most
    blocks would learn only from that kind.
    """
    half = drawn.shape[1] // 2
    return np.concatenate([drawn[:, :half], true, drawn[:, half:]], axis=1)


@cache
def _sign_and_spread(B: int, S: int, K: int, k: int, dtype: np.dtype) -> tuple[Array, Array]:
    """The two constants of `SampledSigmoidLoss`.

    sign:    (B, K + S), 1 for a drawn word and -1 for a true one; one row would broadcast slowly
    spread:  (S, K + S), which keeps each true word's weight and gives each drawn word k / K of it
    """
    sign = _amid(np.ones((B, K)), -np.ones((B, S)))
    spread = _amid(np.full((S, K), k / K), np.eye(S))
    return sign.astype(dtype), spread.astype(dtype)


def _as_blocks(x: Array) -> Array:
    """(N, H) -> (N, 1, H). Blocks stay as they are."""
    return x[:, None] if x.ndim == 2 else x


def _count_ids(corpus: Array) -> Array:
    """How often each id from 0 to the largest occurs."""
    counts = np.zeros(int(corpus.max()) + 1, np.intp)
    np.add.at(counts, corpus, 1)  # np.bincount would first copy the corpus as 64-bit ids
    return counts
