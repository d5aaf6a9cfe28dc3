"""The one file format for trained models: `model.npz`.

It is a NumPy archive without pickle. The entry "header" is JSON in UTF-8 bytes, with the
format version, the kind of model, its settings, its vocabularies and the class of each layer.
Each weight is an entry "weights/<name>", bit for bit. A file for resuming adds entries of its own.

A file never names code to run: a class is stored as a bare name, which is only ever compared
with the library's layers and the classes that the caller gives.
"""

import json
from collections.abc import Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

import common.layers
from common.core.arrays import Array
from common.core.tree import named_params, walk
from common.output.storage import atomic_write
from common.runs.upgrade import upgraded

FORMAT = "nlp-layers"
FORMAT_VERSION = 3
PACKAGES = ("common", "ch03_word2vec", "ch_rnn", "ch_attention", "ch_transformer")
STOCK = [kind for kind in vars(common.layers).values() if hasattr(kind, "backward")]
YOUR_OWN = " (your own)"
OPTIONS = ("eps", "num_heads", "norm_first", "reverse")  # they change an answer, but no shape
PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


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
    layers: dict[str, str]
    options: dict[str, float]

    def group(self, name: str) -> dict[str, Array]:
        """The entries "<name>/...", without that prefix."""
        prefix = f"{name}/"
        return {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}

    @property
    def weights(self) -> dict[str, Array]:
        """The weights by name."""
        return self.group("weights")

    @property
    def trained_on(self) -> Array | None:
        """The fingerprints of the training texts (`common.splits`), if the file has them."""
        return self.arrays.get("trained/fingerprints")

    def load_into(self, model: Any) -> None:
        """Copy the weights into `model`. If any does not fit, the model stays untouched."""
        advice = "; in Python, put the file's layer in its place, with load(folder, edit=...)"
        self._compare(model, "layer", *self._chosen_classes(model), True, advice)
        self._compare(model, "option", self.options, layer_options(model), False, advice)
        params, weights = named_params(model), self.weights
        self._compare(model, "weight", _shapes(weights), _shapes(params), True)
        for name, param in params.items():
            param[...] = weights[name]

    def _chosen_classes(self, model: Any) -> tuple[dict[str, str], dict[str, str]]:
        """The file's classes and the model's, at the places where a user may have chosen one.

        That is a class of one's own, or one of `common.layers` that has no weights to be known by,
        such as `GELU` for `ReLU`. The library's other classes may be renamed or rearranged.
        """
        layers, needed = dict(walk(model)), layer_classes(model)
        stock = {kind.__name__ for kind in STOCK}
        all_ours = all(_is_ours(type(layer)) for layer in layers.values())
        chosen = []
        for path, stored in self.layers.items():
            if path in needed:
                weightless = not getattr(layers[path], "params", None)
                if YOUR_OWN in stored + needed[path] or (weightless and stored in stock):
                    chosen.append(path)
            elif YOUR_OWN in stored and all_ours:  # a model of one's own may make it in `forward`
                chosen.append(path)
        return {k: self.layers[k] for k in chosen}, {k: needed[k] for k in chosen if k in needed}

    def _compare(
        self, model: Any, what: str, stored: dict, needed: dict, whole: bool, advice: str = ""
    ) -> None:
        """Refuse the first difference. Unless `whole`, a name that one side lacks is none."""
        for name in needed | stored:
            in_file, in_model = stored.get(name, "missing"), needed.get(name, "missing")
            if in_file != in_model and (whole or "missing" not in (in_file, in_model)):
                raise ValueError(
                    f"{self.path} does not fit this {type(model).__name__}: {what} {name} is "
                    f"{in_file} in the file and {in_model} in the model{advice}"
                )

    def with_classes(self, settings: Any, classes: Collection[type]) -> Any:
        """`settings`, with each stored name of a class replaced by the one in `classes`.

        A layer of the library, such as `LearntPositions`, need not be given.
        """
        if not isinstance(settings, dict):
            return settings
        if list(settings) != ["class"]:
            return {key: self.with_classes(value, classes) for key, value in settings.items()}
        name = settings["class"]
        stock = () if name + YOUR_OWN in self.layers.values() else STOCK
        for given in (*classes, *stock):
            if _name(given) == name:
                return given
        raise ValueError(
            f"{self.path} was built with {name}, and a model file holds no code; in Python, give "
            f"it to load: load(folder, {name})"
        )


def layer_classes(model: Any) -> dict[str, str]:
    """The name of the class of each layer inside `model`. A namesake of ours is told apart."""
    kinds = {name: type(layer) for name, layer in walk(model) if name}
    return {k: c.__name__ + ("" if _is_ours(c) else YOUR_OWN) for k, c in kinds.items()}


def layer_options(model: Any) -> dict[str, float]:
    """The `OPTIONS` of `model` and of each layer inside it, under names such as "norm.eps"."""
    return {
        f"{path}.{name}".lstrip("."): value
        for path, layer in walk(model)
        for name in OPTIONS
        if isinstance(value := getattr(layer, name, None), int | float)
    }


def save_model(
    path: str | Path | BinaryIO,
    model: Any,
    card: ModelCard | None = None,
    notes: Mapping[str, Any] | None = None,
    **groups: Mapping[str, Array],
) -> None:
    """Write the weights of `model`. An older file stays whole until the new one is complete.

    notes:   anything further that JSON can hold
    groups:  further named arrays, or other `weights` than the model has now
    """
    version = FORMAT_VERSION if card or notes else 1  # bare weights need nothing of a later one
    card = card or ModelCard(type(model).__name__)
    groups = {"weights": named_params(model), **groups}
    header = {"format": FORMAT, "version": version, **vars(card)}
    header.update(layers=layer_classes(model), options=layer_options(model), notes=notes or {})
    entries: dict[str, Any] = {"header": np.frombuffer(to_json(header).encode(), np.uint8)}
    for group, arrays in groups.items():
        entries.update({f"{group}/{name}": array for name, array in arrays.items()})
    with atomic_write(path) if isinstance(path, str | PathLike) else nullcontext(path) as file:
        np.savez(file, **entries)
        file.flush()  # a full disk shows here at the latest


def trained_group(fingerprints: Array | None) -> dict[str, Any]:
    """The group for `save_model` that becomes a file's `trained_on`."""
    return {} if fingerprints is None else {"trained": {"fingerprints": fingerprints}}


def read_model(
    path: str | Path, kinds: str | Collection[str] | None = None, header_only: bool = False
) -> SavedModel:
    """Read `model.npz`, or the run folder that holds it. `kinds` names the models accepted."""
    path = Path(path)
    if path.is_dir():
        path /= "model.npz"

    def state_notes() -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return read_model(path.with_suffix(".resume.npz"), header_only=True).notes
        return {}

    with open(path, "rb") as file:
        if file.peek(2).startswith(PICKLE_STARTS):
            raise ValueError(
                f"{path} is a Python pickle, as the textbook's .pkl weights are. Opening one can "
                "run code, so this library never does; docs/textbook.md shows how to load one "
                "that you trust"
            )
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = {k: archive[k] for k in archive if k == "header" or not header_only}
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
        header = upgraded(header, state_notes)
        card = ModelCard(header["kind"], header["settings"], header["vocabularies"])
    except (KeyError, TypeError, AttributeError, UnicodeDecodeError, json.JSONDecodeError):
        raise ValueError(f"{path} is not a model saved by nlp-layers") from None
    accepted = [kinds] if isinstance(kinds, str) else kinds
    if accepted is not None and card.kind not in accepted:
        raise ValueError(
            f"{path} holds a model of kind {card.kind}, but this needs {' or '.join(accepted)}; "
            "use a script from the folder of the one that trained it"
        )
    return SavedModel(path, card, arrays, header["notes"], header["layers"], header["options"])


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON that keeps Hangul readable and also takes paths, NumPy values and classes."""

    def plain(item: Any) -> Any:
        if callable(item):
            return {"class": _name(item)}
        return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)

    return json.dumps(value, ensure_ascii=False, indent=indent, default=plain)


def _name(code: Any) -> str:
    """The name of a class or a function, or else of the class of an object that can be called."""
    return getattr(code, "__name__", type(code).__name__)


def _is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in PACKAGES


def _shapes(weights: Mapping[str, Array]) -> dict[str, Any]:
    return {
        k: W.shape if np.asarray(W).dtype.kind == "f" else "not floats" for k, W in weights.items()
    }
