"""What `learn_vectors` returns."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ch03_word2vec.block_models import MODELS, BlockModel
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.skip_gram import SkipGram
from common.checkpoint import ModelCard, read_model
from common.runs.history import History
from common.runs.result import Result
from common.vectors import WordVectors

FAMILIES = {"skip-gram": (MODELS["skip-gram"], SkipGram), "cbow": (MODELS["cbow"], CBOW)}


def family_of(model: Any) -> str:
    """The name of the family, skip-gram or cbow, for that name or for a class."""
    for name, kinds in FAMILIES.items():
        if model == name or (isinstance(model, type) and issubclass(model, kinds)):
            return name
    raise ValueError(
        f"unknown model {model!r}; choose skip-gram or cbow, or a subclass of SkipGram or CBOW"
    )


class LearntVectors(WordVectors, Result):
    """`WordVectors` that also have their `model`, `settings` and `history`, and can train on."""

    kinds = tuple(f"word2vec-{name}" for name in MODELS)
    text_size = 0  # the tokens of the text that was just trained on

    def __init__(self, words: list[str], model: Any, settings: dict[str, Any]) -> None:
        WordVectors.__init__(self, words, model.word_vecs)
        Result.__init__(self, model)
        self.settings = settings

    def save(  # type: ignore[override]
        self, path: str | Path, binary: bool | None = None, overwrite: bool = False
    ) -> None:
        """Write a vector file or, in a folder, vectors.bin and the model.npz that `init=` needs.

        A folder is a path that is one already, ends in a slash, or has no suffix such as .bin.
        A name that ends in .npz gets the model alone.
        """
        bare = not Path(path).suffix and binary is None
        is_folder = bare or Path(path).is_dir() or str(path).endswith(("/", os.sep))
        file = Path(path, "vectors.bin") if is_folder else Path(path)
        if file.is_file() and not overwrite:
            raise FileExistsError(f"{file} exists; choose another name, or pass overwrite=True")
        if is_folder or file.suffix == ".npz":
            Result.save(self, path, overwrite)
        if file.suffix != ".npz":
            WordVectors.save(self, file, binary)

    @classmethod
    def load(cls, path: str | Path, *options: Any, **named: Any) -> Any:  # type: ignore[override]
        """Open a run's folder or its model.npz. A vector file gives plain `WordVectors`.

        A run with a model class of your own needs that class: `load(folder, MyCBOW)`.
        """
        if _is_vector_file(path):
            return WordVectors.load(path, *options, **named)
        saved = read_model(path, cls.kinds)
        words = saved.card.vocabularies["words"]
        s = saved.with_classes(saved.card.settings, [*options, CBOW, SkipGram, *MODELS.values()])
        model_class: Any = MODELS.get(s["model"], s["model"])
        V, H = len(words), s["dimensions"]
        if issubclass(model_class, BlockModel):
            model = model_class(V, H, s["negatives"], 0)
        else:
            model = model_class(V, H, s["window"], np.arange(V), s["negatives"], 0)
        saved.load_into(model)
        vectors = cls(words, model, s)
        vectors.history = History.from_saved(saved)
        return vectors

    @classmethod
    def start_from(cls, init: Any, changes: Mapping[str, Any], *classes: type) -> Any:
        if isinstance(init, str | Path) and _is_vector_file(init):
            raise ValueError(f"init {init} holds only vectors; name the folder of their run")
        return super().start_from(init, changes, *classes)

    @staticmethod
    def card(words: list[str], settings: dict[str, Any]) -> ModelCard:
        """What a model file says beside the weights."""
        return ModelCard(f"word2vec-{family_of(settings['model'])}", settings, {"words": words})

    def to_card(self) -> ModelCard:
        return self.card(self.words, self.settings)


def _is_vector_file(path: str | Path) -> bool:
    return Path(path).is_file() and Path(path).suffix != ".npz"
