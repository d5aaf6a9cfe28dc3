"""The one training loop."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from common.batches import Batch, BatchSource, shuffled_batches, stream_batches, stream_window
from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_positive
from common.core.gradients import clip_grads, remove_duplicate
from common.optimizer import shares_out
from common.output import plotting
from common.output.notices import notice
from common.output.storage import unused_path
from common.resume import Checkpoints, History
from common.schedules import Schedule
from common.trainer.bookkeeping import Bookkeeper, require_finite
from common.trainer.split import Split

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Trainer:
    """Train any model whose `forward` returns a loss.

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
        self.model, self.optimizer = model, optimizer
        self.rng, self.verbose = as_rng(rng), verbose
        self.split = Split(model, workers)
        self.history = History()

    def step(self, batch: Batch, max_grad: float | None = None) -> float:
        """Learn from one batch: forward, backward, merge shared weights, clip, update."""
        if self.split.workers == 1:
            loss = float(self.model.forward(*batch))
            self.model.backward()
            params, grads = remove_duplicate(self.model.params, self.model.grads, in_place=True)
        else:  # the same three lines, for each part of the batch on a core of its own
            loss, params, grads = self.split.gradients(batch)
        require_finite("loss", loss, self.history.steps + 1)
        if max_grad is not None:
            norm = clip_grads(grads, max_grad, self.split.map)
            require_finite("gradient", norm, self.history.steps + 1)
        if self.split.workers > 1 and shares_out(self.optimizer):
            self.optimizer.update(params, grads, self.split.map)
        else:
            self.optimizer.update(params, grads)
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
        batches = shuffled_batches(x, t, batch_size)
        self.train(batches, max_epoch, max_grad, eval_interval, **options)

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
    ) -> None:
        """Run `max_epoch` epochs.

        batches:        gives an epoch of argument tuples for `model.forward` (`common.batches`)
        max_grad:       the largest gradient norm; None leaves gradients unclipped
        eval_interval:  steps between entries in `loss_list`; None records and prints nothing
        schedule:       scales the learning rate at each step (`common.schedules`)
        validate:       scores the model after each epoch, with dropout off. The model ends
                        with the weights of its best score: the lowest, unless `higher_is_better`
        metric:         the name of that score, for the progress line
        checkpoints:    saves regularly, at the end and on Ctrl-C, and resumes
        """
        check_positive(self, max_epoch=max_epoch, max_grad=max_grad, eval_interval=eval_interval)
        books = Bookkeeper(self, batches, max_epoch, eval_interval, schedule, checkpoints)
        self.history.metric, self.history.higher_is_better = metric, higher_is_better
        with books.running():
            for epoch in range(books.at.epoch, max_epoch):
                for batch in books.rest_of(epoch):
                    loss = self.step(batch, max_grad)
                    books.end_step(loss)
                books.end_epoch(validate)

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
        if plotting.has_display():
            plotting.show_figures(figure)
        else:
            path = unused_path(f"{self.quantity}.png")
            plotting.save_figure(figure, path)
            notice(f"There is no display, so the plot is in {path.resolve()}")
        return figure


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
