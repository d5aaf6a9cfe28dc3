"""What a training function returns: a model with its way from text to ids, and its history."""

import copy
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from common.checkpoint import (
    ModelCard,
    SavedModel,
    layer_classes,
    layer_options,
    read_model,
    save_model,
    trained_group,
)
from common.core.arrays import Array, Rng
from common.core.tree import walk
from common.resume import Checkpoints, generators, state_names
from common.runs.history import History
from common.runs.settings import BaseSettings

R = TypeVar("R", bound="Result")
Edit = Callable[[Any], object]


class Result:
    """Saving and loading, for every kind of trained model.

    A subclass names the `kinds` of file that it opens, and writes `to_card` and `from_saved`.
    """

    kinds: ClassVar[tuple[str, ...] | None] = None  # None leaves the check to `from_saved`

    def __init__(self, model: Any, design: dict[str, Any] | None = None) -> None:
        self.model = model
        self.design = design or {}  # the arguments of the model's constructor
        self.settings: dict[str, Any] = {}  # those of the training function
        self.history = History()
        self.trained_on: Array | None = None  # fingerprints of the texts, where they are known
        self.columns: dict[str, Any] = {}  # of the table that a script trained it on

    def to_card(self) -> ModelCard:
        """What `from_saved` needs."""
        raise NotImplementedError

    @classmethod
    def from_saved(cls: type[R], saved: SavedModel, *classes: type) -> R:
        """Build the result that `saved.card` describes. `load` then fills in the weights."""
        raise NotImplementedError

    def save(self, folder: str | Path, overwrite: bool = False) -> Path:
        """Write `model.npz` in `folder`, or the file itself if the name ends in .npz."""
        path = Path(folder) if Path(folder).suffix == ".npz" else Path(folder, "model.npz")
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists; choose another folder, or pass overwrite=True")
        path.parent.mkdir(parents=True, exist_ok=True)
        notes = {"settings": self.settings, "history": vars(self.history), "columns": self.columns}
        save_model(path, self.model, self.to_card(), notes, **trained_group(self.trained_on))
        if overwrite:  # or --resume would bring the old model back
            path.with_suffix(".resume.npz").unlink(missing_ok=True)
        return path

    @classmethod
    def load(cls: type[R], folder: str | Path, *classes: type, edit: Edit | None = None) -> R:
        """Open what `save` or a script wrote. `classes` are your own that the model is built of.

        edit: gets the new model before its weights, to assign the layers that you had assigned
        """
        saved = read_model(folder, cls.kinds)
        saved.card.settings = saved.with_classes(saved.card.settings, classes)
        result = cls.from_saved(saved, *classes)
        if edit:
            edit(result.model)
        saved.load_into(result.model)
        result.settings = saved.with_classes(saved.notes.get("settings", {}), classes)
        result.history = History.from_saved(saved)
        result.trained_on, result.columns = saved.trained_on, saved.notes.get("columns", {})
        return result

    @classmethod
    def start_from(cls: type[R], init: Any, changes: Mapping[str, Any], *classes: type) -> R | None:
        """What `init=` names: a copy of that result, or the one saved at that path, or None.

        changes: the caller's settings. Any classes among them go to `load`, after `classes`

        Both then train alike: dropout is on and starts from one seed, and no state is carried.
        """
        if init is None:
            return None
        if isinstance(init, str | os.PathLike):
            own: Any = filter(callable, changes.values())
            result = cls.load(os.fspath(init), *classes, *own)
        elif isinstance(init, cls):
            result = copy.deepcopy(init)
        else:
            raise TypeError(
                f"init must be a {cls.__name__} or the folder of one, got {type(init).__name__}"
            )
        for seed, rng in enumerate(generators(result.model)):
            rng.bit_generator.state = type(rng.bit_generator)(seed).state
        for _, layer in walk(result.model):
            vars(layer).update(dict.fromkeys(state_names(layer)), training=True)
        return result

    def model_for(self, s: BaseSettings, rng: Rng = None) -> tuple[Any, dict[str, Any]]:
        """A model with these weights and with the dropout and such of `s`; and its design.

        rng: seeds a new model's dropout. Without it, this very model goes on if nothing changes
        """
        return self.model_with(self.design_for(s), rng)

    def model_with(self, design: dict[str, Any], rng: Rng = None) -> tuple[Any, dict[str, Any]]:
        """`model_for`, given the design."""
        if design == self.design and rng is None:
            return self.model, design
        model = self.build(design, rng or 0)
        if all(f(model) == f(self.model) for f in (layer_classes, layer_options)):
            for W, learnt in zip(model.params, self.model.params, strict=True):
                W[...] = learnt
            return model, design
        if design != self.design:
            raise ValueError("init has a layer that you assigned, so dropout and such must stay")
        return self.model, design

    def design_for(self, s: BaseSettings) -> dict[str, Any]:
        """The design, with what further training may change."""
        return self.design | s.only_kept()

    def build(self, design: dict[str, Any], rng: Rng) -> Any:
        """A new model of this one's kind."""
        return type(self.model)(**design, rng=rng)

    def record(self, s: BaseSettings, checkpoints: Checkpoints | None, *data: Any) -> None:
        """Keep the settings, and tell the checkpoints what is about to be trained, and on what."""
        self.settings = dict(vars(s))
        if checkpoints:
            checkpoints.describe(self.to_card(), self.settings, *data)
            checkpoints.trained_on = self.trained_on
