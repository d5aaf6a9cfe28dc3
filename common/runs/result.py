"""What a training function returns: a model with its way from text to ids, and its history."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from common.checkpoint import ModelCard, SavedModel, read_model, save_model
from common.core.tree import walk
from common.resume import History, generators, state_names

R = TypeVar("R", bound="Result")
Edit = Callable[[Any], object]


class Result:
    """Saving and loading, for every kind of trained model.

    A subclass names the `kinds` of file that it opens, and writes `to_card` and `from_saved`.
    """

    kinds: ClassVar[tuple[str, ...] | None] = None  # None leaves the check to `from_saved`

    def __init__(self, model: Any, settings: dict[str, Any] | None = None) -> None:
        self.model = model
        self.settings = settings or {}  # those of the training function
        self.history = History()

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
        notes = {"settings": self.settings, "history": vars(self.history)}
        save_model(path, self.model, self.to_card(), notes)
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
        return result

    @classmethod
    def start_from(cls: type[R], init: "R | str | Path", *classes: type) -> R:
        """A result to train further: a copy of `init`, or the one saved at that path.

        Both then train alike: dropout is on and starts from one seed, and no state is carried.
        """
        if isinstance(init, str | os.PathLike):
            result = cls.load(init, *classes)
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
