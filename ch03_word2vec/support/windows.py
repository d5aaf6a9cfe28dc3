"""A corpus as batches (contexts, target), for the plain `CBOW` and `SkipGram`."""

import numpy as np

from ch03_word2vec.support.corpus import Corpus
from common.batches import Batch, BatchSource, LazyEpoch
from common.core.arrays import Array

BATCH_SIZE = 256


def window_batches(corpus: Corpus, window: int, sample: float) -> BatchSource:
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
