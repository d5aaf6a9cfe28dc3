"""A padded batch without its padding, in the order in which a loop over time reads it."""

from functools import lru_cache

import numpy as np

from common.core.arrays import Array, as_rows


class Packing:
    """Moves a batch between (N, T, D) and (K, D), where K counts the real tokens.

    The sequences are sorted longest first and read step by step:

        a1 a2 .                     step 1     step 2  step 3
        b1 b2 b3     packs to       b1 a1 c1   b2 a2   b3
        c1 .  .

    So each step is one run of rows, and the sequences still running are always the first n.
    With `reverse`, each sequence is read from its last real token to its first.

    The states are one array (N + K, H): the first states, `state[order]`, then one for each token.

    steps:   for each step, its rows among the K, and the rows of the states before and after it
    before:  (K,) the row of the state before each token
    last:    (N,) the row of each sequence's last state, in the batch's own order
    """

    def __init__(self, lengths: Array, T: int, reverse: bool = False) -> None:
        N = len(lengths)
        self.shape = N, T
        self.order = np.argsort(-lengths, kind="stable")
        self.place = np.argsort(self.order)  # undoes `order`
        t, rank = (np.arange(T)[:, None] < lengths[self.order]).nonzero()  # both (K,)
        starts = np.cumsum([0, N, *np.bincount(t)])  # of each step's states
        self.before = starts[t] + rank
        self.last = starts[lengths] + self.place
        self.steps = [
            (slice(now - N, end - N), slice(before, before + end - now), slice(now, end))
            for before, now, end in zip(*(starts[i:].tolist() for i in range(3)))
        ]
        sequence = self.order[rank]
        self.positions = sequence * T + (lengths[sequence] - 1 - t if reverse else t)
        self.undo = np.argsort(self.positions).reshape(N, T) if len(t) == N * T else None

    def pack(self, xs: Array) -> Array:
        """(N, T, D) -> (K, D)"""
        return as_rows(xs).take(self.positions, axis=0)

    def unpack(self, rows: Array) -> Array:
        """(K, D) -> (N, T, D), with zeros at the padding."""
        if self.undo is not None:
            return rows.take(self.undo, axis=0)
        xs = np.zeros((*self.shape, rows.shape[1]), rows.dtype)
        as_rows(xs)[self.positions] = rows
        return xs


@lru_cache(8)
def packing_for(lengths: tuple[int, ...], T: int, reverse: bool = False) -> Packing:
    """A `Packing`, kept for the next batch of the same lengths."""
    return Packing(np.array(lengths, np.intp), T, reverse)
