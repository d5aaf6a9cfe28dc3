"""GPT's batches. It carries no state from one to the next, so they can come in any order."""

import math

import numpy as np

from common.batches import Batch, BatchSource, Epoch, LazyEpoch
from common.core.arrays import Array


def window_batches(ids: Array, batch_size: int, time_size: int, steps: int) -> BatchSource:
    """Windows (xs, ts) of the text, both (N, T), `steps` batches an epoch.

    Each epoch cuts the text at new places, wrapping round its end, and draws the windows without
    repeats. Half of them overlap the next by a token, or in a text with lines of one length they
    might all start at the same place in a line.
    """
    N, T = batch_size, time_size
    count = max(N * steps, math.ceil(len(ids) / T))

    def windows(starts: Array) -> Batch:
        rows = ids.take(starts[:, None] + np.arange(T + 1), mode="wrap")
        return rows[:, :-1], rows[:, 1:]

    def epoch(rng: np.random.Generator) -> Epoch:
        starts = rng.permutation(
            rng.integers(len(ids)) + np.cumsum(T - rng.integers(2, size=count))
        )
        return LazyEpoch(list(starts[: N * steps].reshape(steps, N)), windows)

    return epoch
