"""A model as a tree of layers. Works on any object that follows the layer contract."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any

from common.core.arrays import Array
from common.core.gradients import distinct, shared_groups


def held_layers(layer: Any) -> dict[str, Any]:
    """The layers in the attributes of `layer`, by place: "norm", or "blocks.0" in a list."""
    held = {}
    for name, value in getattr(layer, "__dict__", {}).items():
        if is_layer(value):
            held[name] = value
        elif isinstance(value, list | tuple) and value and is_layer(value[0]):
            held |= {f"{name}.{i}": item for i, item in enumerate(value) if is_layer(item)}
        elif isinstance(value, dict) and is_layer(next(iter(value.values()), None)):
            held |= {f"{name}.{key}": item for key, item in value.items() if is_layer(item)}
    return held


def children(layer: Any) -> dict[str, Any]:
    """The layers directly inside `layer`, by name.

    Those registered with `Layer.add` come first. Models in the textbook's style register
    nothing, so attributes that hold a layer, or a list or dict of layers, count too.
    """
    found = dict(getattr(layer, "sublayers", {}))
    for place, item in held_layers(layer).items():
        if not any(item is known for known in found.values()):
            found[place] = item
    return found


def walk(model: Any) -> Iterator[tuple[str, Any]]:
    """Yield (dotted name, layer) for the model, named "", and once for each layer below it."""
    seen = set()
    pending = [("", model)]
    while pending:
        path, layer = pending.pop()
        if id(layer) not in seen:
            seen.add(id(layer))
            yield path, layer
            below = [(_join(path, name), child) for name, child in children(layer).items()]
            pending.extend(reversed(below))


def reachable(root: Any) -> Iterator[Any]:
    """Every object inside `root`, once, through attributes, dictionaries, lists and tuples."""
    seen, pending = set(), [root]
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        yield item
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list | tuple):
            pending.extend(item)
        elif hasattr(item, "__dict__"):
            pending.append(vars(item))


def named_params(model: Any) -> dict[str, Array]:
    """Each distinct weight under a name such as "decoder.lstm.Wx", in the order of `params`."""
    names: dict[int, str] = {}
    for path, layer in walk(model):
        for name, param in zip(getattr(layer, "names", ()), getattr(layer, "params", ())):
            names.setdefault(id(param), _join(path, name))
    weights = distinct(model.params)
    return {names.get(id(param), f"params.{i}"): param for i, param in enumerate(weights)}


def tie_again(model: Any, params: list[Array], groups: list[list[tuple[int, bool]]]) -> None:
    """Make a copied model's `params` share memory as the original's `shared_groups` did."""
    if shared_groups(params) == groups:
        return
    tied = {
        id(params[i]): params[group[0][0]].T if transposed else params[group[0][0]]
        for group in groups
        for i, transposed in group
    }
    for part in list(reachable(model)):
        if isinstance(part, dict | list):
            for key, item in list(part.items() if isinstance(part, dict) else enumerate(part)):
                part[key] = tied.get(id(item), item)


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Turn dropout off inside a `with` block, then put every layer back in its former mode."""
    modes = [
        (layer, flag, getattr(layer, flag))
        for _, layer in walk(model)
        for flag in ("training", "train_flg")
        if hasattr(layer, flag)
    ]
    try:
        for layer, flag, _ in modes:
            setattr(layer, flag, False)
        yield
    finally:
        for layer, flag, mode in modes:
            setattr(layer, flag, mode)


def is_layer(value: Any) -> bool:
    """Whether this is an object, not a class, with both passes."""
    return hasattr(value, "forward") and hasattr(value, "backward") and not isinstance(value, type)


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
