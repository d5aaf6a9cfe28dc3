"""A LoRA run holds only its adapters. This is how it finds its base model again, and knows it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ch_transformer.support.model_folders import MODELS
from common.checkpoint import to_json
from common.core.tree import named_params
from common.language.codecs import TextCodec


@dataclass(frozen=True)
class Origin:
    """Where a model was loaded from: one of `MODELS`, or an absolute path. And its `digest_of`."""

    source: str
    digest: str

    def find(self, adapters: Path) -> str:
        """The source or, if that has gone, its namesake in the adapters' folder or beside it."""
        if self.source in MODELS:
            return self.source
        name, folder = self.source.replace("\\", "/").split("/")[-1], adapters.resolve().parent
        for place in Path(self.source), folder / name, folder.parent / name:
            if place.exists() and place not in (folder, adapters.resolve()):
                return str(place)
        raise ValueError(
            f"{adapters} holds only adapters, and their base model {self.source} is not there; "
            f"put it back, or at {folder / name}"
        )

    def check_kept(self, place: Path) -> None:
        """Refuse to write to this file or folder if the base model is there."""
        source = Path(self.source)
        places = source, source.parent if source.is_file() else source / "model.npz"
        if source.is_absolute() and place.resolve() in places:
            raise ValueError(
                f"{place} holds the base model, which the adapters need; choose another"
            )


def digest_of(model: Any, codec: TextCodec) -> str:
    """A hash of the vocabulary and the weights. It reads each weight's bits as whole numbers.

    Their sum changes with any one of them, and takes a tenth of the time of a hash of them all.
    """
    sums = {
        name: [W.shape, W.view(f"u{W.itemsize}").sum(dtype=np.uint64)]
        for name, W in named_params(model).items()
    }
    return hashlib.sha256(to_json([sums, codec.vocabulary.words]).encode()).hexdigest()
