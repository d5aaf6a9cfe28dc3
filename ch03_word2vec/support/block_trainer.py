"""word2vec on several cores."""

from typing import Any

from ch03_word2vec.support.blocks import Blocks
from common.batches import Batch, LazyEpoch
from common.core.checks import check_finite
from common.core.copies import shared_copy
from common.trainer import Trainer

MOST_PARTS = 4  # A frequent word moves once for each part, and many such moves overshoot.


class BlockTrainer(Trainer):
    """A `Trainer` that gives each worker a whole batch of its own, not a share of one.

    A batch takes about a millisecond, too little to cut up, and summing the parts' gradients
    would cost much of what the cores gain. So all workers first find their gradients from the
    same weights. Then each table takes those gradients one after another, always in one order.
    """

    def learn(self, blocks: Blocks, max_epoch: int, **options: Any) -> None:
        """Train on `blocks`. `options` go to `train`."""
        self.models = [self.model, *(shared_copy(self.model) for _ in range(MOST_PARTS - 1))]
        self.tables, self.grads = self.model.params, [model.grads for model in self.models]

        def side_by_side(rng: Any) -> LazyEpoch:
            epoch, parts = blocks(rng), min(self.shortcuts.workers or 1, MOST_PARTS)
            groups = [epoch.plans[i : i + parts] for i in range(0, len(epoch), parts)]
            return LazyEpoch(groups, lambda plans: (epoch.make, plans))

        self.train(side_by_side, max_epoch, **options)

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
        threads.map(
            update, (1, 0), workers
        )  # W_out has more rows, so it should not wait for a thread
        return loss
