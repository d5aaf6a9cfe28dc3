"""A model is a tree: a layer that holds layers, which hold layers.

These functions take any object that has `forward` and `backward`, with or without `Layer`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.sharing import distinct

# The attributes in which `Layer` keeps its own records. They hold no sublayer.
WEIGHT_LISTS = {"names", "own_params", "own_grads"}
RECORDS = {*WEIGHT_LISTS, "_params", "_grads", "_cache", "_added"}
NO_LAYERS = np.ndarray, int, float, type(None)  # most attributes; they need no closer look
MOST_LAYERS = 1000  # in one list. A longer one is data, such as a corpus, and is not searched

_MODES: dict[tuple[int, str], list[Any]] = {}  # for each layer, what `evaluating` will restore


def is_layer(value: Any) -> bool:
    """Whether this is an object, not a class, with both passes."""
    return hasattr(value, "backward") and hasattr(value, "forward") and not isinstance(value, type)


def held_layers(layer: Any) -> dict[str, Any]:
    """The layers in its attributes, by place: "norm" for self.norm, "cells.0" for self.cells[0]."""
    held = {}
    for name, value in vars(layer).items():
        if name not in RECORDS and not isinstance(value, NO_LAYERS):
            held.update(layers_in(value, name))
    return held


def layers_in(value: Any, place: str) -> dict[str, Any]:
    """The value if it is a layer, or else the layers in it if it is a list, a tuple or a dict."""
    if is_layer(value):
        return {place: value}
    found = {}
    if isinstance(value, (list, tuple, dict)) and len(value) <= MOST_LAYERS:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            found.update(layers_in(item, f"{place}.{key}"))
    return found


def children(layer: Any) -> dict[str, Any]:
    """The layers directly inside `layer`, by name."""
    if hasattr(type(layer), "sublayers"):  # a `Layer`, which may have given them other names
        return layer.sublayers
    return held_layers(layer) if hasattr(layer, "__dict__") else {}


def parts_with_weights(layer: Any) -> list[Any]:
    """The sublayers whose weights join those of a `Layer`.

    A layer with a weight W may do its work through a `MatMul(W)`. That brings no new weight, so it
    is left out, unless it was given to `add`.
    """
    own = {id(W) for W in layer.own_params}
    parts = []
    for name, part in layer.sublayers.items():
        theirs = getattr(part, "params", []) if own else []
        uses_own_weight = any(id(W) in own for W in theirs)
        if name in layer._added or not uses_own_weight:
            parts.append(part)
    return parts


def walk(model: Any) -> Iterator[tuple[str, Any]]:
    """Yield (name, layer) for the model and once for each layer below it.

    The model's name is "", and the others have names such as "decoder.lstm".
    """
    seen = set()
    waiting = [("", model)]
    while waiting:
        path, layer = waiting.pop()
        if id(layer) in seen:
            continue
        seen.add(id(layer))
        yield path, layer
        for name, child in reversed(children(layer).items()):
            waiting.append((_join(path, name), child))


def all_weights(model: Any) -> list[Array]:
    """`params`, and the weights that are left out of them on purpose, as with LoRA."""
    frozen = getattr(model, "frozen", None)
    return [*model.params, *(frozen if isinstance(frozen, list) else [])]


def named_params(model: Any) -> dict[str, Array]:
    """Each distinct weight under a name such as "decoder.lstm.Wx", in the order of `params`."""
    names: dict[int, str] = {}
    for path, layer in walk(model):
        for name, W in zip(getattr(layer, "names", ()), getattr(layer, "params", ())):
            names.setdefault(id(W), _join(path, name))
    named = {}
    for i, W in enumerate(distinct(model.params)):
        named[names.get(id(W), f"params.{i}")] = W
    return named


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Turn dropout off inside a `with` block, then put every layer back in its former mode."""
    # Two streams that are read in turn end in any order, and the last to end must undo the first.
    # So each layer has a stack of modes.
    changed = []
    try:
        for _, layer in walk(model):
            for flag in "training", "train_flg":  # our name for the mode, and the textbook's
                if hasattr(layer, flag):
                    _MODES.setdefault((id(layer), flag), []).append(getattr(layer, flag))
                    changed.append((layer, flag))
                    setattr(layer, flag, False)
        yield
    finally:
        for layer, flag in reversed(changed):
            modes = _MODES[id(layer), flag]
            setattr(layer, flag, modes.pop())
            if not modes:
                del _MODES[id(layer), flag]


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
