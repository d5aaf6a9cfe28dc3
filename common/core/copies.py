"""Copies of a layer or a model that share its weights, or keep its tied weights tied."""

import copy
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from common.core.sharing import owner, shared_groups
from common.core.tree import WEIGHT_LISTS, all_weights, is_layer, walk


def copy_layer(layer: Any) -> Any:
    """A new layer on the same weights, with a cache of its own. A loop makes one for each step.

    For an LSTM it is like `LSTM(*layer.params)`, but it also serves a layer of any other class.
    No array is copied, so all the copies fill the same `grads`: read those after each `backward`.
    """
    return _copied(layer, {})


def _copied(value: Any, twins: dict[int, Any]) -> Any:
    if type(value) is dict:
        return {key: _copied(item, twins) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, twins) for item in value)
    if not is_layer(value):
        return value
    if id(value) not in twins:  # a layer that is in two attributes is copied once
        twin = object.__new__(type(value))  # of the same class, but still empty
        twins[id(value)] = twin
        for name, attribute in vars(value).items():
            if name in WEIGHT_LISTS:
                setattr(twin, name, attribute)
            elif name != "_cache":
                setattr(twin, name, _copied(attribute, twins))
    return twins[id(value)]


def shared_copy(model: Any, swap: Mapping[int, Any] | None = None) -> Any:
    """A model on the same weights, with its own gradients, caches and carried states.

    swap: {id(object): what the copy has in its place}
    """
    weights = {id(owner(W)) for W in all_weights(model)}
    views = [x for x in reachable(model) if isinstance(x, np.ndarray) and id(owner(x)) in weights]
    # What the last forward pass kept for backward is large, and the copy has no use for it.
    caches = [getattr(layer, "_cache", None) for _, layer in walk(model)]
    kept = [cache for cache in caches if isinstance(cache, tuple)]
    return copy.deepcopy(model, {id(item): item for item in [*views, *kept]} | dict(swap or {}))


def ties_of(model: Any) -> tuple[list[Any], list[Any]]:
    """What `tie_again` needs. NumPy copies and pickles a tied W.T as an array of its own."""
    params = all_weights(model)
    return params, shared_groups(params)


def tie_again(model: Any, ties: tuple[list[Any], list[Any]]) -> None:
    """Make a copied model's weights share memory as the original's did."""
    params, groups = ties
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


def reachable(root: Any) -> Iterator[Any]:
    """Every object inside `root`, once, through attributes, dictionaries, lists and tuples.

    What a `Layer` has cached for its backward pass is left out.
    """
    seen, pending = set(), [root]
    while pending:
        item = pending.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen.add(id(item))
        yield item
        if isinstance(item, dict):
            pending.extend(x for key, x in item.items() if key != "_cache" or type(x) is not tuple)
        elif isinstance(item, list | tuple):
            pending.extend(item)
        elif hasattr(item, "__dict__"):
            pending.append(vars(item))
