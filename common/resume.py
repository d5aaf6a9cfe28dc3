"""Stopping a training run and going on with it, to the same result as an unbroken one."""

import copy
import hashlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from common.checkpoint import ModelCard, read_model, save_model, to_json, trained_group
from common.core.arrays import Array
from common.core.checks import name_of
from common.core.copies import reachable
from common.core.sharing import distinct
from common.core.tree import named_params, walk
from common.optimizer import Optimizer
from common.output.printing import notice
from common.output.storage import atomic_write
from common.runs.history import History
from common.runs.upgrade import FORMER_SPLITS

SAVE_SECONDS = 30.0  # the most work that a crash can cost
SLOW_SAVE_SECONDS = 1.5  # a model that takes longer to save is saved less often in proportion
CARRIED = ("h", "c")  # what a stateful layer takes from one batch to the next


@dataclass
class Position:
    """Where one call of `Trainer.train` stands."""

    seed: int  # with the epoch's number, it fixes that epoch's batches
    first_lr: float | None = None  # the optimizer's rate when the call began
    lr: float | None = None  # and at the last save: `validate` may have lowered it
    epoch: int = 0
    batch: int = 0
    step: int = 0
    loss_sum: float = 0.0  # since the last entry in the history
    loss_count: int = 0
    best_score: float | None = None
    best_weights: dict[str, Array] = field(default_factory=dict)


class Checkpoints:
    """The two files of a run in `folder`.

    `<name>.npz` is the model to use: the best so far, or else the latest. `<name>.resume.npz`
    adds all that training needs to go on: the optimizer's memory, the position in the data,
    the random generators and the carried states.

    A model that is there already is refused, unless it is resumed or `overwrite` is set.
    """

    def __init__(
        self,
        folder: str | Path,
        card: ModelCard | None = None,
        resume: bool = False,
        name: str = "model",
        overwrite: bool = False,
    ) -> None:
        self.folder, self.name = Path(folder), name
        self.card, self.resume, self.overwrite = card, resume, overwrite
        self._check_free()
        self.trained_on: Array | None = None
        self.settings: dict[str, Any] = {}
        self.notes: dict[str, Any] = {}
        self.due_at = time.monotonic() + SAVE_SECONDS
        self.folder.mkdir(parents=True, exist_ok=True)

    @property
    def model_path(self) -> Path:
        """The model to use."""
        return self.folder / f"{self.name}.npz"

    @property
    def resume_path(self) -> Path:
        """The state of the training."""
        return self.folder / f"{self.name}.resume.npz"

    @property
    def goes_on(self) -> bool:
        """Whether resuming is asked for, and there is a state to resume."""
        return self.resume and self.resume_path.exists()

    def named(self, name: str) -> "Checkpoints":
        """The checkpoints of a further model in the same folder."""
        other = copy.copy(self)
        other.name = name
        other._check_free()
        return other

    def describe(self, card: ModelCard, settings: dict[str, Any], *data: Any) -> None:
        """Say what is about to be trained, and on what: arrays, texts, or lists of them.

        A hash of `data` is stored, and resuming on other data is refused.
        """
        self.card = card
        self.settings.update(settings)
        self.notes = {**self.notes, "data": _digest(data)}

    def former_split(self) -> Callable[..., dict[str, Any]] | None:
        """How the run that is resumed held out its data, if that was not today's way."""
        if not self.goes_on:
            return None
        name = read_model(self.resume_path, header_only=True).notes.get("split")
        self.notes = {**self.notes, "split": name}
        return FORMER_SPLITS.get(name or "")

    def due(self) -> bool:
        """Whether the last save is old enough for another."""
        return time.monotonic() >= self.due_at

    def save(self, model: Any, optimizer: Any, history: History, position: Position) -> None:
        """Write both files."""
        start = time.monotonic()
        groups = {
            "best": position.best_weights,
            "optimizer": _optimizer_memory(optimizer),
            "carried": {
                f"{path}:{name}": getattr(layer, name)
                for path, layer in walk(model)
                for name in state_names(layer)
                if getattr(layer, name) is not None
            },
        }
        notes = {**self.notes, "settings": self.settings, "history": vars(history)}
        state = {
            "position": {**vars(position), "best_weights": {}},
            "optimizer": name_of(optimizer),
            "optimizer_steps": getattr(optimizer, "steps", 0),
            "generators": [rng.bit_generator.state for rng in generators(model)],
            "np.random": np.random.get_state(),  # models in the textbook's style draw from it
        }
        best = position.best_weights or named_params(model)
        trained = trained_group(self.trained_on)
        # Neither file replaces an older one until both are whole.
        with atomic_write(self.resume_path) as second, atomic_write(self.model_path) as first:
            save_model(first, model, self.card, notes, weights=best, **trained)
            save_model(second, model, self.card, notes | state, **groups, **trained)
        end = time.monotonic()
        self.due_at = end + SAVE_SECONDS * max(1, (end - start) / SLOW_SAVE_SECONDS)

    def restore(self, model: Any, optimizer: Any) -> tuple[History, Position] | None:
        """When resuming, put the model and the optimizer back as they were saved."""
        if not self.goes_on:
            return None
        card = self.card or ModelCard(type(model).__name__)
        saved = read_model(self.resume_path, card.kind)
        if any(card.vocabularies.get(k) != words for k, words in saved.card.vocabularies.items()):
            raise ValueError(f"{self.resume_path} was trained on other data: its words differ")
        if "data" in saved.notes and saved.notes["data"] != self.notes.get("data"):
            raise ValueError(
                f"{self.resume_path} was trained on other data, so it cannot be resumed; put the "
                "data back as it was, or start a new run from this model with --init"
            )
        if isinstance(optimizer, Optimizer):
            optimizer.prepare(distinct(model.params))
            stored, name = saved.notes.get("optimizer"), name_of(optimizer)
            fits = _optimizer_memory(optimizer).keys() == saved.group("optimizer").keys()
            if stored not in (None, name) or not fits:
                raise ValueError(
                    f"{self.resume_path} was trained with {stored or 'another optimizer'}, so "
                    f"{name} cannot go on with it; load its weights and start a new run"
                )
        saved.load_into(model)
        if isinstance(optimizer, Optimizer):
            optimizer.steps = saved.notes["optimizer_steps"]
            for name, array in _optimizer_memory(optimizer).items():
                array[...] = saved.arrays[f"optimizer/{name}"]
        else:
            notice(
                f"{name_of(optimizer)} is no subclass of Optimizer, so its memory starts afresh."
            )
        for rng, state in zip(generators(model), saved.notes["generators"]):
            with suppress(ValueError):  # a generator of another kind keeps its own state
                rng.bit_generator.state = state
        np.random.set_state(tuple(saved.notes["np.random"]))
        layers = dict(walk(model))
        for key, state in saved.group("carried").items():
            path, name = key.split(":")
            setattr(layers[path], name, state)
        position = Position(**{**saved.notes["position"], "best_weights": saved.group("best")})
        return History.from_saved(saved), position

    def _check_free(self) -> None:
        if self.model_path.exists() and not (self.goes_on or self.overwrite):
            raise FileExistsError(
                f"{self.model_path} exists; choose another folder, or pass overwrite=True"
                + (", or resume=True to go on with it" if self.resume_path.exists() else "")
            )


@contextmanager
def deferred_interrupt(enabled: bool) -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a flag, so that a step is never left half applied.

    A second one interrupts at once.
    """
    pressed = threading.Event()
    if not enabled or threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def on_interrupt(number: int, frame: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    previous = {n: signal.signal(n, on_interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield pressed
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _digest(data: tuple[Any, ...]) -> str:
    digest = hashlib.sha256()
    for item in data:
        if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            digest.update(np.ascontiguousarray(item).data)
        else:
            digest.update(to_json(item).encode(errors="backslashreplace"))
    return digest.hexdigest()


def _optimizer_memory(optimizer: Any) -> dict[str, Array]:
    memory = optimizer.memory if isinstance(optimizer, Optimizer) else []
    return {f"{i}.{j}": array for i, slots in enumerate(memory) for j, array in enumerate(slots)}


def state_names(layer: Any) -> list[str]:
    """The attributes that a layer carries from one batch to the next. Each has a row for each."""
    names = getattr(layer, "state_names", CARRIED) if getattr(layer, "stateful", False) else ()
    return [name for name in names if hasattr(layer, name)]


def generators(model: Any) -> list["np.random.Generator"]:
    """Every random generator inside a model."""
    return [part for part in reachable(model) if isinstance(part, np.random.Generator)]
