"""A corpus as batches: of windows for `CBOW` and `SkipGram`, and of blocks for the block models."""

import math

import numpy as np

from ch03_word2vec.negative_sampling import UnigramSampler
from ch03_word2vec.support.corpus import Corpus
from common.batches import Batch, BatchSource, LazyEpoch
from common.core.arrays import Array

BATCH_SIZE = 256  # windows
# More words in a batch hide Python's cost for it, but `OneUpdateSGD` then passes over more rows.
MOST_WORDS = 2048
FEWEST_STEPS = 200  # in an epoch, so that the words of a short text are moved often enough


def context_batches(corpus: Corpus, window: int, sample: float) -> BatchSource:
    """Each epoch thins out the frequent words, and makes each word that is left a target once.

    contexts: (N, 2 window), target: (N,)

    As in the textbook, the text is one long row of words, so a window may cross the end of a line.
    The ends of the text are joined, so that every word has all its neighbours.
    """
    keep = corpus.keep_chances(sample)
    offsets = np.delete(np.arange(-window, window + 1), window)  # -window .. window, without 0

    def epoch(rng: np.random.Generator) -> LazyEpoch:
        ids = corpus.ids[rng.random(len(corpus.ids), np.float32) < keep[corpus.ids]]

        def batch(places: Array) -> Batch:
            return ids.take(places[:, None] + offsets, mode="wrap"), ids[places]

        order = rng.permutation(len(ids))
        return LazyEpoch([order[i : i + BATCH_SIZE] for i in range(0, len(ids), BATCH_SIZE)], batch)

    return epoch


def window_band(B: int, window: int) -> Array:
    """(B, B): how much word s of a block counts as a neighbour of word b.

        weight = (window + 1 - distance) / window,  for distance = |b - s| in 1 .. window

    word2vec.c shrinks each word's window to a random size. This is the chance that s is inside.
    """
    distance = abs(np.arange(B)[:, None] - np.arange(B))
    return ((distance > 0) * np.maximum(window + 1 - distance, 0) / window).astype(np.float32)


class Blocks:
    """A source of batches (contexts, target, weights, negatives) for the block models.

    contexts, target: (N, B), the same words in their two roles; weights: (N, B, B);
    negatives: (N, K)

    Each epoch subsamples the corpus, cuts it into blocks of B words and shuffles them. Words on
    different lines are never neighbours. Nor are words in different blocks, so the cuts move
    from epoch to epoch.
    """

    def __init__(self, corpus: Corpus, window: int, B: int, K: int, sample: float) -> None:
        self.corpus, self.B, self.K = corpus, B, K
        # Shuffled once, any stretch of the sampler's table is a fair draw of negatives.
        self.draws = np.random.default_rng(0).permutation(UnigramSampler(corpus.ids, rng=0).table)
        self.band = window_band(B, window)
        self.keep = corpus.keep_chances(sample)
        epoch_words = self.keep @ corpus.vocab.counts
        self.N = math.ceil(min(MOST_WORDS, epoch_words / FEWEST_STEPS) / B)

    def __call__(self, rng: "np.random.Generator") -> LazyEpoch:
        N, B, K, corpus = self.N, self.B, self.K, self.corpus
        kept = np.flatnonzero(rng.random(len(corpus.ids), np.float32) < self.keep.take(corpus.ids))
        before = int(rng.integers(B))  # padding in front moves the cuts
        steps = max(1, math.ceil((before + len(kept)) / (N * B)))
        padding = before, steps * N * B - before - len(kept)
        ids = np.pad(corpus.ids[kept], padding).reshape(-1, B)
        own_lines = -1 - np.arange(sum(padding), dtype=np.int32)  # so padding has no neighbours
        lines = np.concatenate([own_lines[:before], corpus.lines[kept], own_lines[before:]])

        def batch(plan: tuple[Array, int]) -> Batch:
            blocks, start = plan
            words = ids.take(blocks, axis=0).astype(np.intp)  # or each look-up would convert them
            line = lines.reshape(-1, B).take(blocks, axis=0)
            # line[n, b] == line[n, s] for all b and s, in half the time of a broadcast
            same_line = line.repeat(B, axis=1) == line.repeat(B, axis=0).reshape(N, -1)
            negatives = self.draws[start : start + N * K].reshape(N, K)
            return words, words, self.band * same_line.reshape(N, B, B), negatives

        starts = rng.integers(len(self.draws) - N * K, size=steps).tolist()
        return LazyEpoch(list(zip(rng.permutation(steps * N).reshape(steps, N), starts)), batch)
