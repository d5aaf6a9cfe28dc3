"""How the block models learn: one update for a word in a step, and a batch for each core."""

import math
from typing import Any

import numpy as np

from ch03_word2vec.support.batches import Blocks
from common.batches import Batch, LazyEpoch
from common.core.arrays import Array
from common.core.checks import check_finite
from common.core.copies import shared_copy
from common.core.gradients import Gradient
from common.core.rows import RowGradient
from common.fast.cores import choose_workers
from common.optimizer import SGD
from common.trainer import Trainer

MOST_PARTS = 4  # A frequent word moves once for each part, and many such moves overshoot.
LEAST_SHARED = 150_000  # words x dimensions; smaller batches gain nothing from more cores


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


def workers_for(blocks: Blocks, dimensions: int, workers: int | None) -> int:
    """The caller's count, or else one that helps; never more than `MOST_PARTS`."""
    large = blocks.N * blocks.B * dimensions >= LEAST_SHARED
    return min(choose_workers(workers, math.inf if large else 0), MOST_PARTS)


class BlockTrainer(Trainer):
    """A `Trainer` that gives each worker a whole batch of its own, not a share of one.

    A batch takes about a millisecond, too little to cut up, and summing the parts' gradients
    would cost much of what the cores gain. So all workers first find their gradients from the
    same weights. Then each table takes those gradients one after another, always in one order.
    """

    def train(self, batches: Any, *arguments: Any, **options: Any) -> None:
        """`Trainer.train`, where `batches` are `Blocks`."""
        self.models = [self.model, *(shared_copy(self.model) for _ in range(MOST_PARTS - 1))]
        self.tables, self.grads = self.model.params, [model.grads for model in self.models]

        def side_by_side(rng: Any) -> LazyEpoch:
            epoch, parts = batches(rng), min(self.shortcuts.workers or 1, MOST_PARTS)
            groups = [epoch.plans[i : i + parts] for i in range(0, len(epoch), parts)]
            return LazyEpoch(groups, lambda plans: (epoch.make, plans))

        super().train(side_by_side, *arguments, **options)

    def step(self, batch: Batch, max_grad: float | None = None) -> float:
        make, plans = batch

        def forward_and_backward(k: int) -> float:
            loss = self.models[k].forward(*make(plans[k]))
            self.models[k].backward()
            return loss

        def update(i: int) -> None:
            for grads in self.grads[: len(plans)]:
                self.optimizer.apply(self.tables[i], grads[i], [])

        threads, workers = self.shortcuts.threads, self.shortcuts.workers or 1
        losses = threads.map(forward_and_backward, range(len(plans)), workers)
        loss = sum(losses) / len(losses)
        check_finite("loss", loss, self.history.steps + 1)
        threads.map(update, (1, 0), workers)  # W_out has more rows, so it starts first
        return loss
