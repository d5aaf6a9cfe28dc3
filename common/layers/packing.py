"""A padded batch without its padding, in the order in which a loop over time reads it."""

from itertools import accumulate

import numpy as np

from common.core.arrays import Array


class Packing:
    """Moves a batch between (N, T, D) and (K, D), where K counts the real tokens.

    The sequences are sorted longest first and read step by step:

        a1 a2 .                     step 1     step 2  step 3
        b1 b2 b3     packs to       b1 a1 c1   b2 a2   b3
        c1 .  .

    So each step is one run of rows, and the sequences still running are always the first n.
    Padding is never read: it can change nothing, and it costs nothing.

    lengths: (N,). With `reverse`, each sequence is read from its last real token to its first.

    `steps` lists (the step's rows among the K, n). `state[order]` sorts the rows of a state
    (N, H) in this way, and `[place]` puts them back.
    """

    def __init__(self, lengths: Array, T: int, reverse: bool = False) -> None:
        self.N, self.T = len(lengths), T
        lengths = lengths.astype(np.intp)
        self.order = np.argsort(-lengths, kind="stable")
        self.place = np.argsort(self.order)
        t, rank = (np.arange(T)[:, None] < lengths[self.order]).nonzero()  # both (K,)
        running = np.bincount(t).tolist()
        self.steps = [(slice(end - n, end), n) for n, end in zip(running, accumulate(running))]
        sequence = self.order[rank]
        self.positions = sequence, lengths[sequence] - 1 - t if reverse else t

    def pack(self, xs: Array) -> Array:
        """(N, T, D) -> (K, D)"""
        return xs[self.positions]

    def unpack(self, rows: Array) -> Array:
        """(K, D) -> (N, T, D), with zeros at the padding."""
        xs = np.zeros((self.N, self.T, rows.shape[1]), rows.dtype)
        xs[self.positions] = rows
        return xs
