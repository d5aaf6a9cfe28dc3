"""From pairs to blocks: the batches that make word2vec fast in NumPy.

Taken pair by pair, a word's vector is fetched and updated once for each of its neighbours. In a
block of B consecutive words it is fetched once, all B x B scores are one matrix product, and a
band of weights picks out the pairs:

              you  say  goodbye  and          window 2
    you        0    1     1/2     0
    say        1    0      1     1/2
    goodbye   1/2   1      0      1
    and        0   1/2     1      0
"""

import math

import numpy as np

from ch03_word2vec.corpus import Corpus
from common.batches import Batch, Epoch, LazyEpoch
from common.core.arrays import Array

FEWEST_STEPS = 256  # in an epoch, so that the words of a short text are moved often enough


def window_band(B: int, window: int) -> Array:
    """(B, B): how much word s of a block counts as a neighbour of word b.

        weight = (window + 1 - distance) / window,  for distance = |b - s| in 1 .. window

    word2vec.c shrinks each word's window to a random size. This is the chance that s is inside.
    """
    distance = abs(np.arange(B)[:, None] - np.arange(B))
    return ((distance > 0) * np.maximum(window + 1 - distance, 0) / window).astype(np.float32)


class Blocks:
    """A source of batches (contexts, target, weights) for `CBOW` and `SkipGram`.

    contexts, target: (N, B), the same words in their two roles; weights: (N, B, B)

    Each epoch subsamples the corpus, cuts it into blocks of B words and shuffles them. Words on
    different lines are never neighbours. Nor are words in different blocks, so the cuts move
    from epoch to epoch. A batch has at most `step_words` words.
    """

    def __init__(
        self, corpus: Corpus, window: int, B: int, sample: float = 1e-3, step_words: int = 1024
    ) -> None:
        self.corpus, self.B = corpus, B
        self.band = window_band(B, window)
        self.keep = corpus.keep_chances(sample)
        epoch_words = self.keep @ corpus.vocab.counts
        self.N = max(1, int(min(step_words, epoch_words / FEWEST_STEPS) / B))

    def __call__(self, rng: "np.random.Generator") -> Epoch:
        N, B, corpus = self.N, self.B, self.corpus
        kept = np.flatnonzero(rng.random(len(corpus.ids), np.float32) < self.keep.take(corpus.ids))
        before = int(rng.integers(B))  # padding in front moves the cuts
        steps = max(1, math.ceil((before + len(kept)) / (N * B)))
        padding = before, steps * N * B - before - len(kept)
        ids = np.pad(corpus.ids[kept], padding).reshape(-1, B)
        own_lines = -1 - np.arange(sum(padding), dtype=np.int32)  # so padding has no neighbours
        lines = np.concatenate([own_lines[:before], corpus.lines[kept], own_lines[before:]])

        def batch(blocks: Array) -> Batch:
            words, line = ids.take(blocks, axis=0), lines.reshape(-1, B).take(blocks, axis=0)
            # line[n, b] == line[n, s] for all b and s, in half the time of a broadcast
            same_line = line.repeat(B, axis=1) == line.repeat(B, axis=0).reshape(N, -1)
            return words, words, self.band * same_line.reshape(N, B, B)

        return LazyEpoch(list(rng.permutation(steps * N).reshape(steps, N)), batch)
