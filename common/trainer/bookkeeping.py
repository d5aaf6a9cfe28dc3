"""All that surrounds the training loop: resuming, saving, the history and the progress line."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from common.batches import Batch, BatchSource
from common.core.gradients import owner
from common.core.sublayers import check_used_once
from common.core.tree import evaluating, is_layer, named_params, walk
from common.output.notices import notice
from common.resume import Checkpoints, Position, deferred_interrupt
from common.schedules import Schedule
from common.trainer.progress import Progress

if TYPE_CHECKING:
    from common.trainer.loop import Trainer

SAMPLE_BATCHES = 16  # that tell the size of a step


class Bookkeeper:
    """The records of one call of `Trainer.train`. `at` says where that call stands."""

    def __init__(
        self,
        trainer: "Trainer",
        batches: BatchSource,
        max_epoch: int,
        eval_interval: int | None,
        schedule: Schedule | None,
        checkpoints: Checkpoints | None,
    ) -> None:
        self.trainer, self.model, self.optimizer = trainer, trainer.model, trainer.optimizer
        self.batches, self.max_epoch, self.eval_interval = batches, max_epoch, eval_interval
        self.schedule, self.checkpoints = schedule, checkpoints
        self.first_lr: Any = getattr(self.optimizer, "lr", None)
        self.at = Position(int(trainer.rng.integers(2**63)), first_lr=self.first_lr)
        split = trainer.split
        split.close()  # its copies may be older than the model
        if checkpoints and (restored := checkpoints.restore(self.model, self.optimizer)):
            trainer.history, self.at = restored
            if split.workers not in (None, trainer.history.workers):
                notice(f"This run goes on with workers={trainer.history.workers}, as it began.")
            split.workers = trainer.history.workers  # another count would give another result
            if self.at.first_lr == self.first_lr and not schedule:  # the caller's new rate stands
                self.optimizer.lr = self.at.lr
        if split.workers is None:
            split.choose_for(list(islice(batches(np.random.default_rng(0)), SAMPLE_BATCHES)))
        self.history, self.first_step = trainer.history, self.at.step
        self.history.workers = split.workers
        self.progress = Progress(max_epoch, trainer.verbose and eval_interval is not None)
        self.progress.advice, split.advice = split.advice, ""
        self.clock = time.perf_counter(), time.process_time()
        _check_layers(self.model)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Surround the loop. If it ends well, save, and give the model its best weights."""
        try:
            with (
                deferred_interrupt(self.checkpoints is not None) as self.interrupted,
                np.errstate(over="ignore", invalid="ignore"),  # reported once, with advice, instead
            ):
                yield
                self._save()
        finally:
            self.progress.close()
            self.trainer.split.close()
            if self.schedule:
                self.optimizer.lr = self.first_lr
        for name, W in named_params(self.model).items() if self.at.best_weights else ():
            W[...] = self.at.best_weights[name]

    def rest_of(self, epoch: int) -> Iterator[Batch]:
        """The epoch's batches that are still to come. The schedule sets the rate before each."""
        batches = self.batches(np.random.default_rng([self.at.seed, epoch]))
        self.epoch_size = len(batches)
        for batch in islice(batches, self.at.batch, None):
            if self.schedule:
                factor = self.schedule(self.at.step, self.epochs_done / self.max_epoch)
                self.optimizer.lr = self.first_lr * factor
            yield batch

    @property
    def epochs_done(self) -> float:
        """The epochs so far, with the fraction of the present one."""
        return self.at.epoch + self.at.batch / self.epoch_size

    def end_step(self, loss: float) -> None:
        """Record the loss. Show the progress and save, if it is time to."""
        at, history = self.at, self.history
        at.loss_sum += loss
        at.loss_count += 1
        history.steps += 1
        if self.eval_interval is not None and at.batch % self.eval_interval == 0:
            history.losses.append(at.loss_sum / at.loss_count)
            history.loss_steps.append(history.steps)
            at.loss_sum, at.loss_count = 0.0, 0
        at.batch += 1
        at.step += 1
        if self.progress.due():
            self._show()
        if self.checkpoints and (self.interrupted.is_set() or self.checkpoints.due()):
            self._save()

    def end_epoch(self, validate: Callable[[], float] | None) -> None:
        """Score the model, and keep its weights if they are the best so far."""
        at, history = self.at, self.history
        at.epoch, at.batch = at.epoch + 1, 0
        history.epochs += 1
        if validate is not None:
            with evaluating(self.model):
                score = require_finite("validation score", float(validate()), history.steps)
            history.scores.append(score)
            self.trainer.split.close()  # `validate` may have changed the model, but not its copies
            sign = 1 if history.higher_is_better else -1
            # On a tie the later weights win: they have seen more training.
            if at.best_score is None or sign * score >= sign * at.best_score:
                at.best_score = score
                at.best_weights = {name: W.copy() for name, W in named_params(self.model).items()}
        if self.progress.due(at.epoch):
            self._show()

    def _show(self) -> None:
        values, scores = self.trainer.curve()[1], self.history.scores
        status = f"{self.trainer.quantity} {values[-1]:.4g}" if values else "starting"
        if scores:
            status += f" | validation {self.history.metric} {scores[-1]:.4g}"
        steps = self.at.step - self.first_step
        self.progress.show(self.epochs_done, steps, self.epoch_size, status)

    def _save(self) -> None:
        before, self.clock = self.clock, (time.perf_counter(), time.process_time())
        self.history.seconds += self.clock[0] - before[0]
        self.history.cpu_seconds += self.clock[1] - before[1]
        for W in self.model.params:  # never return a diverged model, or save it over a good one
            require_finite("largest weight", float(abs(W).max(initial=0)), self.history.steps)
        if self.checkpoints:
            self.at.lr = getattr(self.optimizer, "lr", None)
            self.checkpoints.save(self.model, self.optimizer, self.history, self.at)
            if self.interrupted.is_set():
                raise KeyboardInterrupt(f"saved {self.checkpoints.model_path}")


def _check_layers(model: Any) -> None:
    """Find the two mistakes that `Layer.add` prevents, in layers that it did not register."""
    trained, untrained = {id(owner(W)) for W in model.params}, []
    for path, layer in walk(model):
        for name, held in getattr(layer, "__dict__", {}).items():
            if isinstance(held, list | tuple) and held and is_layer(held[0]):
                check_used_once(
                    layer, {f"{name}.{i}": x for i, x in enumerate(held) if is_layer(x)}
                )
        if any(id(owner(W)) not in trained for W in getattr(layer, "params", ())):
            untrained.append(path)
    for path in untrained[:1]:
        notice(f"Note: {path} has weights that are not in the model's params, so never train.")


def require_finite(what: str, value: float, step: int) -> float:
    """Return the value, or stop a training that has diverged, with advice."""
    if not math.isfinite(value):
        raise FloatingPointError(
            f"the {what} became {value} at step {step}: lower the learning rate, clip the "
            "gradients (max_grad), or look for NaN in the inputs"
        )
    return value
