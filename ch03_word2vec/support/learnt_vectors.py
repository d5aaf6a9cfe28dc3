"""What `learn_vectors` returns."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ch03_word2vec.block_models import MODELS, BlockModel
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.skip_gram import SkipGram
from common.checkpoint import ModelCard, read_model
from common.core.arrays import Array, Rng
from common.resume import History
from common.runs.result import Result
from common.tokenizer import tokenize
from common.vectors import WordVectors

FAMILIES = {"skip-gram": (MODELS["skip-gram"], SkipGram), "cbow": (MODELS["cbow"], CBOW)}


def on_blocks(settings: dict[str, Any]) -> bool:
    """Whether these settings are those of a model on blocks."""
    return issubclass(settings.get("model_class", BlockModel), BlockModel)


def new_model(s: dict[str, Any], V: int, corpus: Array, rng: Rng) -> Any:
    """The model that the settings describe. A plain one draws its negatives from `corpus`."""
    kind, H = s.get("model_class", MODELS[s["model"]]), s["dimensions"]
    if on_blocks(s):
        return kind(V, H, s["negatives"], rng)
    return kind(V, H, s["window"], corpus, s["negatives"], rng)


class LearntVectors(WordVectors, Result):
    """`WordVectors` that also have their `model`, `settings` and `history`, and can train on."""

    kinds = tuple(f"word2vec-{name}" for name in MODELS)
    text_size = 0  # the tokens of the text that was just trained on

    def __init__(self, words: list[str], model: Any, settings: dict[str, Any]) -> None:
        WordVectors.__init__(self, words, model.word_vecs)
        Result.__init__(self, model, settings)

    def save(  # type: ignore[override]
        self, path: str | Path, binary: bool | None = None, overwrite: bool = False
    ) -> None:
        """Write a vector file or, in a folder, vectors.bin and the model.npz that `init=` needs.

        A folder is a path that is one already, ends in a slash, or has no suffix such as .bin.
        """
        bare = not Path(path).suffix and binary is None
        if bare or Path(path).is_dir() or str(path).endswith(("/", os.sep)):
            if Path(path, "vectors.bin").exists() and not overwrite:
                raise FileExistsError(f"{path} holds vectors.bin; to replace it, overwrite=True")
            path = Result.save(self, path, overwrite).with_name("vectors.bin")
        WordVectors.save(self, path, binary)

    @classmethod
    def load(cls, path: str | Path, *options: Any, **named: Any) -> Any:  # type: ignore[override]
        """Open a run's folder or its model.npz. A vector file gives plain `WordVectors`.

        A run with a model class of your own needs that class: `load(folder, MyCBOW)`.
        """
        if _is_vector_file(path):
            return WordVectors.load(path, *options, **named)
        saved = read_model(path, cls.kinds)
        words = saved.card.vocabularies["words"]
        s = saved.with_classes(saved.card.settings, [*options, CBOW, SkipGram])
        s["unit"] = s.get("unit") or _unit_of(words)
        model = new_model(s, len(words), np.arange(len(words)), rng=0)
        saved.load_into(model)
        vectors = cls(words, model, s)
        vectors.history = History.from_saved(saved)
        return vectors

    @classmethod
    def start_from(cls, init: Any, *classes: Any) -> "LearntVectors":
        if isinstance(init, str | Path) and _is_vector_file(init):
            raise ValueError(f"init {init} holds only vectors; name the folder of their run")
        return super().start_from(init, *classes)

    @staticmethod
    def card(words: list[str], settings: dict[str, Any]) -> ModelCard:
        """What a model file says beside the weights."""
        return ModelCard(f"word2vec-{settings['model']}", settings, {"words": words})

    def to_card(self) -> ModelCard:
        return self.card(self.words, self.settings)


def _unit_of(words: list[str]) -> str:
    """A file of format 1 does not record its unit, but its words show it."""
    if all(len(word) == 1 for word in words):
        return "characters"
    return "words" if all(len(tokenize(word)) == 1 for word in words) else "spaces"


def _is_vector_file(path: str | Path) -> bool:
    return Path(path).is_file() and Path(path).suffix != ".npz"
