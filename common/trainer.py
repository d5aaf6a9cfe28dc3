"""The one training loop."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from common.batches import Batch, BatchSource, Epoch, LazyEpoch, stream_batches, stream_window
from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_examples, check_finite, check_positive
from common.core.gradients import clip_grads, remove_duplicate
from common.core.tree import evaluating
from common.fast.training import Shortcuts
from common.output import plotting
from common.resume import Checkpoints
from common.runs.history import History
from common.runs.records import Records
from common.schedules import Schedule

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["RnnlmTrainer", "Trainer", "remove_duplicate"]


class Trainer:
    """Train any model whose `forward` returns a loss.

        for epoch in range(max_epoch):
            for batch in the data, shuffled:
                step(batch)
            validate

    `fit` takes two arrays, as in the textbook. `train` takes any source of batches.
    `history` holds what was measured, and `verbose=False` silences the progress line.
    `workers` splits each batch over that many cores; None chooses a count that helps.
    """

    quantity = "loss"  # what the progress line and the plot show

    def __init__(
        self,
        model: Any,
        optimizer: Any,
        rng: Rng = None,
        verbose: bool = True,
        workers: int | None = 1,
    ) -> None:
        self.model = model
        self.optimizer = optimizer
        self.rng = as_rng(rng)
        self.verbose = verbose
        self.shortcuts = Shortcuts(workers)
        self.history = History()

    def step(self, batch: Batch, max_grad: float | None = None) -> float:
        """Learn from one batch, which is a tuple of arguments for `model.forward`."""
        # The model and the optimizer, or faster copies that were checked to give the same results.
        model, optimizer = self.shortcuts.stand_ins(self.model, self.optimizer, batch)

        loss = float(model.forward(*batch))
        check_finite("loss", loss, self.history.steps + 1)
        model.backward()
        params, grads = remove_duplicate(model.params, model.grads)  # a shared weight counts once
        if max_grad is not None:
            norm = clip_grads(grads, max_grad)
            check_finite("gradient", norm, self.history.steps + 1)
        optimizer.update(params, grads)
        return loss

    def fit(
        self,
        x: Array,
        t: Array,
        max_epoch: int = 10,
        batch_size: int = 32,
        max_grad: float | None = None,
        eval_interval: int | None = 20,
        **options: Any,
    ) -> None:
        """Train on shuffled rows of inputs x and targets t. `options` go to `train`."""
        x, t = check_examples(x, t)
        check_positive(self, batch_size=batch_size)

        def batch_of(rows: Array) -> Batch:
            return x[rows], t[rows]

        def shuffled(rng: np.random.Generator) -> Epoch:
            order = rng.permutation(len(x))
            groups = [order[i : i + batch_size] for i in range(0, len(x), batch_size)]
            return LazyEpoch(groups, batch_of)  # like [batch_of(rows) for rows in groups]

        self.train(shuffled, max_epoch, max_grad, eval_interval, **options)

    def train(
        self,
        batches: BatchSource,
        max_epoch: int = 10,
        max_grad: float | None = None,
        eval_interval: int | None = 20,
        schedule: Schedule | None = None,
        validate: Callable[[], float] | None = None,
        higher_is_better: bool = False,
        checkpoints: Checkpoints | None = None,
        metric: str = "score",
        keep_best: bool = True,
    ) -> None:
        """Run `max_epoch` epochs.

        batches:        a function from a random generator to one epoch's batches
        max_grad:       the largest gradient norm; None leaves gradients unclipped
        eval_interval:  steps between entries in `loss_list`; None records and prints nothing
        schedule:       scales the learning rate at each step (`common.schedules`)
        validate:       scores the model after each epoch, with dropout off. The model ends
                        with the weights of its best score: the lowest, unless `higher_is_better`
        keep_best:      False ends with the last weights, for a score too noisy to choose by
        metric:         the name of that score, for the progress line
        checkpoints:    saves regularly, at the end and on Ctrl-C, and resumes
        """
        check_positive(self, max_epoch=max_epoch, max_grad=max_grad, eval_interval=eval_interval)
        first_lr: Any = getattr(self.optimizer, "lr", None)
        records = Records(self, batches, max_epoch, eval_interval, checkpoints, schedule)
        self.history.metric = metric
        self.history.higher_is_better = higher_is_better

        with records.saving():  # at its end, it also puts the first learning rate back
            for epoch in records.remaining_epochs():  # 0, 1, 2, ... unless a stopped run goes on
                rng = records.new_rng(epoch)
                epoch_batches = batches(rng)  # shuffled anew
                for i, batch in records.remaining(epoch_batches):  # like enumerate(epoch_batches)
                    if schedule:
                        done = (epoch + i / len(epoch_batches)) / max_epoch  # from 0 to 1
                        self.optimizer.lr = first_lr * schedule(records.steps, done)
                    loss = self.step(batch, max_grad)
                    records.add_step(loss)
                records.add_epoch()

                if validate:
                    with evaluating(self.model):  # dropout off
                        score = float(validate())
                    records.add_score(score)
                    if not keep_best:
                        records.forget_best()  # a resumed run may have one
                    elif is_best(score, records.best_score, higher_is_better):
                        records.keep_as_best(score)  # with a copy of the weights
                records.show_epoch()
        records.go_back_to_best()

    @property
    def loss_list(self) -> list[float]:
        """The mean loss between one entry and the next."""
        return self.history.losses

    @property
    def current_epoch(self) -> int:
        """The number of epochs finished, over all calls."""
        return self.history.epochs

    def curve(self) -> tuple[list[int], list[float]]:
        """The steps of the recorded entries, and the loss at each."""
        return self.history.loss_steps, self.loss_list

    def figure(self, title: str | None = None) -> "Figure":
        """Draw the training curve, and neither show nor save it."""
        title = title or f"Training {self.quantity} of {type(self.model).__name__}"
        return plotting.plot_curves({"training": self.curve()}, title, "step", self.quantity)

    def plot(self, ylim: tuple[float, float] | None = None) -> "Figure":
        """Show the training curve. Without a display, save it and print the path."""
        figure = self.figure()
        if ylim is not None:
            figure.axes[0].set_ylim(*ylim)
        return plotting.show_or_save(figure, f"{self.quantity}.png")


def is_best(score: float, best: float | None, higher_is_better: bool) -> bool:
    """Whether a score is at least as good as the best so far. The first always is."""
    if best is None:
        return True
    return score >= best if higher_is_better else score <= best


class RnnlmTrainer(Trainer):
    """The `Trainer` on streams of text, reporting perplexity = exp(loss)."""

    quantity = "perplexity"
    time_idx = 0  # where `get_batch` goes on
    _first_entry = 0

    def fit(  # type: ignore[override]
        self,
        xs: Array,
        ts: Array,
        max_epoch: int = 10,
        batch_size: int = 20,
        time_size: int = 35,
        max_grad: float | None = None,
        eval_interval: int | None = 20,
        **options: Any,
    ) -> None:
        """Train on token ids xs and their successors ts. `options` go to `train`."""
        self._first_entry = len(self.loss_list)
        batches = stream_batches(xs, ts, batch_size, time_size)
        self.train(batches, max_epoch, max_grad, eval_interval, **options)

    def get_batch(self, x: Array, t: Array, batch_size: int, time_size: int) -> tuple[Array, Array]:
        """The next (N, T) window of the streams, for a loop of your own."""
        self.time_idx += time_size
        return stream_window(x, t, batch_size, time_size, self.time_idx - time_size)

    @property
    def ppl_list(self) -> list[float]:
        """The perplexities recorded in the latest call of `fit`."""
        return [math.exp(min(loss, 700)) for loss in self.loss_list[self._first_entry :]]

    def curve(self) -> tuple[list[int], list[float]]:
        """The steps of the recorded entries, and the perplexity at each."""
        return self.history.loss_steps[self._first_entry :], self.ppl_list
