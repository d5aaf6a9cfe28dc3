"""A copy of a model in which the layers that have a shortcut are replaced by it."""

import sys
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, TypeVar

from common.core.tree import is_layer, layers_in, walk

Class = TypeVar("Class", bound=type)

# The class of a layer -> the classes of the layers inside it -> the shortcut.
SHORTCUTS: dict[type, dict[tuple[type, ...], Any]] = {}
PRIVATE = ("_params", "_grads", "_cache", "workspace")  # what a shortcut keeps to itself


def shortcut_for(kind: type, *inside: type) -> Callable[[Class], Class]:
    """List a subclass as the shortcut for a layer of exactly these classes, in `walk`'s order.

    A layer of your own class, or with one inside it, has no shortcut and always runs as written.
    """

    def listed(shortcut: Class) -> Class:
        SHORTCUTS.setdefault(kind, {})[inside] = shortcut
        return shortcut

    return listed


class FastCopy:
    """`self.model` is the copy. It is the model itself if no layer has a shortcut.

    Only the layers with a shortcut and those that hold them are new objects. All the others, and
    every array, are the model's own. `leave` names classes to keep plain.
    """

    def __init__(self, model: Any, leave: tuple[type, ...] = ()) -> None:
        self.leave = leave
        self.twins: dict[int, Any] = {}
        self.originals: list[Any] = []  # every layer of the model
        self.pairs: list[tuple[Any, Any, set[str]]] = []  # a layer, its twin, and where they differ
        self.model = self._copied(model)

    def hand_back(self) -> None:
        """Give the model what a pass left in the copy, such as a state or a running mean."""
        for layer, twin, different in self.pairs:
            left = vars(twin).copy()
            for name in different:
                left.pop(name, None)
            vars(layer).update(left)

    def _copied(self, value: Any) -> Any:
        if type(value) in (list, tuple, dict):
            if not layers_in(value, ""):
                return value
            items = value.values() if type(value) is dict else value
            copies = [self._copied(item) for item in items]
            if all(a is b for a, b in zip(copies, items)):
                return value
            return dict(zip(value, copies)) if type(value) is dict else type(value)(copies)
        if not (is_layer(value) and hasattr(value, "__dict__")):
            return value
        if id(value) not in self.twins:
            self.twins[id(value)] = value  # in case a layer inside it points back at it
            self.twins[id(value)] = self._twin(value)
        return self.twins[id(value)]

    def _twin(self, layer: Any) -> Any:
        self.originals.append(layer)
        replaced = {}
        for name, value in vars(layer).items():
            if name not in PRIVATE and (new := self._copied(value)) is not value:
                replaced[name] = new
        shortcut = None
        if type(layer) in SHORTCUTS and not isinstance(layer, self.leave):
            _, *inside = (type(part) for _, part in walk(layer))
            shortcut = SHORTCUTS[type(layer)].get(tuple(inside))
        if not (shortcut or replaced):
            return layer
        twin = object.__new__(shortcut or type(layer))
        vars(twin).update(vars(layer), **replaced)
        if shortcut:  # it need not look for its sublayers at every pass
            twin.params, twin.grads = layer.params, layer.grads
        self.pairs.append((layer, twin, {*replaced, *(PRIVATE if shortcut else ())}))
        return twin


def definitions(layers: Iterable[Any]) -> list[Iterable[Any]]:
    """Live views of what defines these layers: an edit in a notebook changes one of them."""
    classes = dict.fromkeys(
        base for kind in dict.fromkeys(map(type, layers)) for base in kind.__mro__
    )
    del classes[object]
    modules = dict.fromkeys(kind.__module__ for kind in classes)
    ours = [sys.modules[name] for name in modules if name.startswith("common.")]
    return [vars(holder).values() for holder in (*classes, *ours)]


def functions_in(views: Iterable[Iterable[Any]]) -> list[Any]:
    """The functions and classes that the views of `definitions` hold now."""
    return list(filter(callable, chain(*views)))
