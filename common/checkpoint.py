"""The one file format for trained models: `model.npz`.

It is a NumPy archive without pickle. The entry "header" is JSON in UTF-8 bytes, with the
format version, the kind of model, its settings and its vocabularies. Each weight is an entry
"weights/<name>", bit for bit. A file for resuming adds entries of its own.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.tree import named_params
from common.output.storage import atomic_write

FORMAT = "nlp-layers"
FORMAT_VERSION = 1


@dataclass
class ModelCard:
    """What it takes, beside the weights, to rebuild and use a model."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    vocabularies: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class SavedModel:
    """A model file, read whole and checked."""

    path: Path
    card: ModelCard
    arrays: dict[str, Array]
    notes: dict[str, Any]

    def group(self, name: str) -> dict[str, Array]:
        """The entries "<name>/...", without that prefix."""
        prefix = f"{name}/"
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}

    @property
    def weights(self) -> dict[str, Array]:
        """The weights by name."""
        return self.group("weights")

    def load_into(self, model: Any) -> None:
        """Copy the weights into `model`. If any does not fit, the model stays untouched."""
        params, weights = named_params(model), self.weights
        for name in {**params, **weights}:
            stored, needed = (_describe(side.get(name)) for side in (weights, params))
            if stored != needed:
                raise ValueError(
                    f"{self.path} does not fit this {type(model).__name__}: weight {name} is "
                    f"{stored} in the file and {needed} in the model"
                )
        for name, param in params.items():
            param[...] = weights[name]


def save_model(path: str | Path, model: Any, card: ModelCard | None = None) -> None:
    """Write the weights of `model`. An older file stays whole until the new one is complete."""
    card = card or ModelCard(type(model).__name__)
    write_archive(path, card, {"weights": named_params(model)})


def write_archive(
    path: str | Path,
    card: ModelCard,
    groups: Mapping[str, Mapping[str, Array]],
    notes: Mapping[str, Any] | None = None,
) -> None:
    """Write groups of named arrays, the card, and any further JSON `notes`."""
    header = {"format": FORMAT, "version": FORMAT_VERSION, **vars(card), "notes": notes or {}}
    entries: dict[str, Any] = {"header": np.frombuffer(to_json(header).encode(), np.uint8)}
    for group, arrays in groups.items():
        entries.update({f"{group}/{name}": array for name, array in arrays.items()})
    with atomic_write(path) as file:
        np.savez(file, **entries)


def read_model(path: str | Path, kinds: str | Collection[str] | None = None) -> SavedModel:
    """Read `model.npz`, or the run folder that holds it. `kinds` names the models accepted."""
    path = Path(path)
    if path.is_dir():
        path /= "model.npz"
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
        except Exception:  # zipfile, zlib and NumPy have a dozen ways to say so
            raise ValueError(f"{path} is cut short, damaged or not a model file") from None
    try:
        header = json.loads(arrays.pop("header").tobytes())
        if header["format"] != FORMAT:
            raise KeyError("format")
        if header["version"] > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {header['version']}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade nlp-layers"
            )
        card = ModelCard(header["kind"], header["settings"], header["vocabularies"])
    except (KeyError, TypeError, AttributeError, UnicodeDecodeError, json.JSONDecodeError):
        raise ValueError(f"{path} is not a model saved by nlp-layers") from None
    accepted = [kinds] if isinstance(kinds, str) else kinds
    if accepted is not None and card.kind not in accepted:
        raise ValueError(
            f"{path} holds a model of kind {card.kind}, but this needs {' or '.join(accepted)}; "
            "use a script from the folder of the one that trained it"
        )
    return SavedModel(path, card, arrays, header.get("notes", {}))


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON that keeps Hangul readable and also takes paths and NumPy values."""

    def plain(item: Any) -> Any:
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)

    return json.dumps(value, ensure_ascii=False, indent=indent, default=plain)


def _describe(weight: Array | None) -> str:
    if weight is None:
        return "missing"
    return str(weight.shape) if np.asarray(weight).dtype.kind == "f" else "not floats"
