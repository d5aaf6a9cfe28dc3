"""All that surrounds the training loop: resuming, saving, the history and the progress line."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from common.batches import Batch, BatchSource, Epoch
from common.core.checks import check_finite, check_new_layer
from common.core.sharing import owner
from common.core.tree import all_weights, held_layers, named_params, walk
from common.layers import Layer
from common.output.printing import notice
from common.resume import Checkpoints, Position, deferred_interrupt
from common.runs.progress import Progress
from common.schedules import Schedule

if TYPE_CHECKING:
    from common.trainer import Trainer


class Records:
    """The records of one call of `Trainer.train`. `position` says where that call stands."""

    def __init__(
        self,
        trainer: "Trainer",
        batches: BatchSource,
        max_epoch: int,
        eval_interval: int | None,
        checkpoints: Checkpoints | None,
        schedule: Schedule | None,
    ) -> None:
        self.trainer, self.model, self.optimizer = trainer, trainer.model, trainer.optimizer
        self.eval_interval, self.schedule, self.checkpoints = eval_interval, schedule, checkpoints
        self.max_epoch = max_epoch
        self.first_lr: Any = getattr(self.optimizer, "lr", None)
        self.position = Position(int(trainer.rng.integers(2**63)), first_lr=self.first_lr)
        shortcuts = trainer.shortcuts
        if checkpoints and (restored := checkpoints.restore(self.model, self.optimizer)):
            trainer.history, self.position = restored
            if shortcuts.workers not in (None, trainer.history.workers):
                notice(f"This run goes on with workers={trainer.history.workers}, as it began.")
            shortcuts.workers = trainer.history.workers  # another count would give another result
            if (
                self.position.first_lr == self.first_lr and not schedule
            ):  # the caller's new rate stands
                self.optimizer.lr = self.position.lr
        if shortcuts.workers is None:
            shortcuts.choose_workers(self.model, batches(np.random.default_rng(0)))
        self.history, self.first_step, self.epoch_size = trainer.history, self.position.step, 1
        self.progress = Progress(max_epoch, trainer.verbose and eval_interval is not None)
        self.progress.advice, shortcuts.advice = shortcuts.advice, ""
        self.clock = time.perf_counter(), time.process_time()
        _check_layers(self.model)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Surround the loop. Ctrl-C waits for the step to end, and a good end is saved too."""
        try:
            with (
                deferred_interrupt(self.checkpoints is not None) as self.interrupted,
                np.errstate(over="ignore", invalid="ignore"),  # reported once, with advice, instead
            ):
                yield
                self._save()
        finally:
            self.progress.close()
            self.trainer.shortcuts.close()
            if self.schedule:
                self.optimizer.lr = self.first_lr

    def remaining_epochs(self) -> range:
        """The numbers of the epochs that are still to run."""
        return range(self.position.epoch, self.max_epoch)

    def new_rng(self, epoch: int) -> np.random.Generator:
        """An epoch's own generator, which a resumed run can make again."""
        return np.random.default_rng([self.position.seed, epoch])

    def remaining(self, batches: Epoch) -> Iterator[tuple[int, Batch]]:
        """`enumerate(batches)`, without those that the run had learnt from when it stopped."""
        self.epoch_size = len(batches)
        return islice(enumerate(batches), self.position.batch, None)

    @property
    def steps(self) -> int:
        """The steps of this call so far."""
        return self.position.step

    @property
    def best_score(self) -> float | None:
        """The score of the weights that are kept."""
        return self.position.best_score

    def keep_as_best(self, score: float) -> None:
        """Keep a copy of the weights, and their score."""
        self.position.best_score = score
        self.position.best_weights = {k: W.copy() for k, W in named_params(self.model).items()}

    def forget_best(self) -> None:
        """Let the latest weights stand."""
        self.position.best_score, self.position.best_weights = None, {}

    def go_back_to_best(self) -> None:
        """Give the model the weights that were kept, if any were."""
        if self.position.best_weights:
            for name, W in named_params(self.model).items():
                W[...] = self.position.best_weights[name]

    def add_step(self, loss: float) -> None:
        """Count a step and record its loss. Show the progress and save, if it is time to."""
        position, history = self.position, self.history
        position.loss_sum += loss
        position.loss_count += 1
        history.steps += 1
        if self.eval_interval is not None and position.batch % self.eval_interval == 0:
            history.losses.append(position.loss_sum / position.loss_count)
            history.loss_steps.append(history.steps)
            position.loss_sum, position.loss_count = 0.0, 0
        position.batch += 1
        position.step += 1
        is_last = (position.epoch + 1, position.batch) == (self.max_epoch, self.epoch_size)
        if self.progress.due() and not is_last:  # `show_epoch` has the last word
            self._show()
        if self.checkpoints and (self.interrupted.is_set() or self.checkpoints.due()):
            self._save()

    def add_epoch(self) -> None:
        """Count an epoch."""
        self.position.epoch, self.position.batch = self.position.epoch + 1, 0
        self.history.epochs += 1

    def add_score(self, score: float) -> None:
        """Record a validation score."""
        check_finite("validation score", score, self.history.steps)
        self.history.scores.append(score)

    def show_epoch(self) -> None:
        """Show the progress after an epoch, if it is time to."""
        if self.progress.due(self.position.epoch):
            self._show()

    def _show(self) -> None:
        values, scores = self.trainer.curve()[1], self.history.scores
        status = f"{self.trainer.quantity} {values[-1]:.4g}" if values else "starting"
        if scores:
            status += f" | validation {self.history.metric} {scores[-1]:.4g}"
        steps = self.position.step - self.first_step
        done = self.position.epoch + self.position.batch / self.epoch_size
        self.progress.show(done, steps, self.epoch_size, status)

    def _save(self) -> None:
        before, self.clock = self.clock, (time.perf_counter(), time.process_time())
        self.history.seconds += self.clock[0] - before[0]
        self.history.cpu_seconds += self.clock[1] - before[1]
        self.history.workers = self.trainer.shortcuts.workers or 1
        for W in self.model.params:  # never return a diverged model, or save it over a good one
            check_finite("largest weight", float(abs(W).max(initial=0)), self.history.steps)
        if self.checkpoints:
            self.position.lr = getattr(self.optimizer, "lr", None)
            self.checkpoints.save(self.model, self.optimizer, self.history, self.position)
            if self.interrupted.is_set():
                raise KeyboardInterrupt(f"saved {self.checkpoints.model_path}")


def _check_layers(model: Any) -> None:
    """Refuse one layer in two places, and mention weights that `params` lacks."""
    trained, untrained = {id(owner(W)) for W in all_weights(model)}, []
    holders: dict[int, str] = {}
    for path, layer in walk(model):
        held = held_layers(layer) if hasattr(layer, "__dict__") else {}
        lists: dict[str, dict[str, Any]] = {}  # a second attribute is only another way to reach it
        for place, child in held.items():
            same_list = lists.setdefault(place.partition(".")[0], {})
            check_new_layer(layer, same_list, place, child)
            same_list[place] = child
            first = holders.setdefault(id(child), path)
            if isinstance(layer, Layer) and first and not f"{path}.".startswith(f"{first}."):
                check_new_layer(model, {f"a part of {first}": child}, f"{path}.{place}", child)
        if any(id(owner(W)) not in trained for W in getattr(layer, "params", ())):
            untrained.append(path)
    for path in untrained[:1]:
        notice(f"Note: {path} has weights that are not in the model's params, so never train.")
