"""The one training loop."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from common.batches import Batch, BatchSource, shuffled_batches, stream_batches, stream_window
from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_positive
from common.core.gradients import clip_grads, remove_duplicate
from common.core.tree import evaluating, named_params
from common.optimizer import Optimizer
from common.output import plotting
from common.output.notices import notice
from common.resume import Checkpoints, History, Position, deferred_interrupt
from common.schedules import Schedule
from common.trainer.progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Trainer:
    """Train any model whose `forward` returns a loss.

    `fit` takes two arrays, as in the textbook. `train` takes any source of batches.
    `history` holds what was measured, and `verbose=False` silences the progress line.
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
        self.workers = workers
        self.model, self.optimizer = model, optimizer
        self.rng, self.verbose = as_rng(rng), verbose
        self.history = History()

    def step(self, batch: Batch, max_grad: float | None = None) -> float:
        """Learn from one batch: forward, backward, merge shared weights, clip, update."""
        loss = float(self.model.forward(*batch))
        self._require_finite("loss", loss)
        self.model.backward()
        params, grads = self.model.params, self.model.grads
        if max_grad is not None or not isinstance(self.optimizer, Optimizer):
            params, grads = remove_duplicate(params, grads)  # our optimizers merge on their own
        if max_grad is not None:
            self._require_finite("gradient", clip_grads(grads, max_grad))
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
        checkpoints:    saves regularly, at the end and on Ctrl-C, and resumes
        """
        check_positive(self, max_epoch=max_epoch, max_grad=max_grad, eval_interval=eval_interval)
        base_lr: Any = getattr(self.optimizer, "lr", None)
        at = Position(int(self.rng.integers(2**63)), first_lr=base_lr)
        if checkpoints and (restored := checkpoints.restore(self.model, self.optimizer)):
            self.history, at = restored
            if at.first_lr == base_lr and not schedule:  # a new rate from the caller stands
                self.optimizer.lr = at.lr
        self.history.metric, self.history.higher_is_better = metric, higher_is_better
        progress = Progress(max_epoch, self.verbose and eval_interval is not None)
        self._clock = time.perf_counter(), time.process_time()

        with (
            deferred_interrupt(checkpoints is not None) as interrupted,
            np.errstate(over="ignore", invalid="ignore"),  # reported once, with advice, instead
            ExitStack() as on_exit,
        ):
            on_exit.callback(progress.close)
            if schedule:
                on_exit.callback(setattr, self.optimizer, "lr", base_lr)
            while at.epoch < max_epoch:
                epoch = batches(np.random.default_rng([at.seed, at.epoch]))
                size = len(epoch)
                for batch in islice(epoch, at.batch, None):
                    done = at.epoch + at.batch / size
                    if schedule:
                        self.optimizer.lr = base_lr * schedule(at.step, done / max_epoch)
                    self._record(at, self.step(batch, max_grad), eval_interval)
                    if progress.step(done):
                        progress.show(done + 1 / size, self._status())
                    if checkpoints and (interrupted.is_set() or checkpoints.due()):
                        self._save(checkpoints, at, stop=interrupted.is_set())
                self._end_epoch(at, validate, higher_is_better)
                if progress.milestone(at.epoch):
                    progress.show(at.epoch, self._status())
            self._save(checkpoints, at, stop=interrupted.is_set())

        for name, param in named_params(self.model).items() if at.best_weights else ():
            param[...] = at.best_weights[name]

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
            names = (f"{self.quantity}{f'-{n}' if n > 1 else ''}.png" for n in count(1))
            path = next(Path(name) for name in names if not Path(name).exists())
            plotting.save_figure(figure, path)
            notice(f"There is no display, so the plot is in {path.resolve()}")
        return figure

    def _record(self, at: Position, loss: float, eval_interval: int | None) -> None:
        at.loss_sum += loss
        at.loss_count += 1
        self.history.steps += 1
        if eval_interval is not None and at.batch % eval_interval == 0:
            self.history.losses.append(at.loss_sum / at.loss_count)
            self.history.loss_steps.append(self.history.steps)
            at.loss_sum, at.loss_count = 0.0, 0
        at.batch += 1
        at.step += 1

    def _end_epoch(self, at: Position, validate: Callable[[], float] | None, higher: bool) -> None:
        at.epoch, at.batch = at.epoch + 1, 0
        self.history.epochs += 1
        if validate is None:
            return
        with evaluating(self.model):
            score = float(validate())
        self._require_finite("validation score", score)
        self.history.scores.append(score)
        # On a tie the later weights win: they have seen more training.
        if at.best_score is None or (score >= at.best_score if higher else score <= at.best_score):
            at.best_score = score
            at.best_weights = {name: W.copy() for name, W in named_params(self.model).items()}

    def _save(self, checkpoints: Checkpoints | None, at: Position, stop: bool) -> None:
        before, self._clock = self._clock, (time.perf_counter(), time.process_time())
        self.history.seconds += self._clock[0] - before[0]
        self.history.cpu_seconds += self._clock[1] - before[1]
        for param in self.model.params:  # never return a diverged model, or save it over a good one
            self._require_finite("largest weight", float(abs(param).max(initial=0)))
        if checkpoints is None:
            return
        at.lr = getattr(self.optimizer, "lr", None)
        checkpoints.save(self.model, self.optimizer, self.history, at)
        if stop:
            raise KeyboardInterrupt(f"saved {checkpoints.model_path}")

    def _status(self) -> str:
        values, scores = self.curve()[1], self.history.scores
        status = f"{self.quantity} {values[-1]:.4g}" if values else "starting"
        return f"{status} | validation {self.history.metric} {scores[-1]:.4g}" if scores else status

    def _require_finite(self, what: str, value: float) -> None:
        if not math.isfinite(value):
            raise FloatingPointError(
                f"the {what} became {value} at step {self.history.steps + 1}: lower the learning "
                "rate, clip the gradients (max_grad), or look for NaN in the inputs"
            )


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
