"""The optimizer for blocks: a word moves once a step, however often the step holds it."""

import numpy as np

from common.core.arrays import Array
from common.core.gradients import Gradient
from common.core.rows import RowGradient
from common.optimizer import SGD


class OneUpdateSGD(SGD):
    """SGD on a table of words, which applies one of each word's gradient rows, not their sum.

        W[ids] <- W[ids] - lr rows,  where the last row of a repeated id wins

    A step of 2,000 words holds "the" about 20 times. All 20 updates start from the same weights
    and none sees the others' effect, so their sum overshoots, and near the rate that suits rare
    words it diverges. The blocks are shuffled, so the row that wins is from a random block:
    frequent words simply learn at a lower rate. Assigning rows is also faster than adding them up.
    """

    def apply(self, W: Array, g: Gradient, memory: list[Array]) -> None:
        if not isinstance(g, RowGradient):
            raise TypeError("OneUpdateSGD needs the gradients of Embedding(W, sparse=True)")
        places, last = np.arange(len(g.ids)), np.empty(len(W), np.intp)
        last[g.ids] = places  # of a repeated index, NumPy keeps the last assignment
        winners = places[last.take(g.ids) == places]
        ids, moved = g.ids.take(winners), g.rows.take(winners, axis=0)
        moved *= -float(self.lr)
        moved += W.take(ids, axis=0)
        W[ids] = moved
