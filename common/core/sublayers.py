"""The bookkeeping behind `Layer.add`, which keeps `params` true to a model's attributes."""

from collections.abc import Iterator
from typing import Any

from common.core.checks import name_of
from common.core.tree import held_layers


class Sublayers:
    """The layers that one layer registered, and its lists `params` and `grads`.

    A name belongs to the place where its layer was first stored, such as the attribute "norm"
    or the list item "blocks.0". Whatever is stored there later takes the name over.
    """

    def __init__(self, params: list[Any], grads: list[Any]) -> None:
        self.layers: dict[str, Any] = {}
        self.places: dict[str, str] = {}
        self.params, self.grads = params, grads
        self.theirs = slice(len(params), len(params))  # the rest is the owner's own
        self.parts: list[Any] = []  # the layers and weights below, at the last join

    def add(self, owner: Any, name: str, layer: Any) -> None:
        """Register one more layer, or refuse it and stay unchanged."""
        self.follow(owner)
        if name in self.layers:
            raise ValueError(f"{name_of(owner)} already has a layer named {name!r}")
        check_used_once(owner, {**self.layers, name: layer})
        self.layers[name] = layer

    def notice(self, owner: Any, attribute: str, value: Any) -> None:
        """Hear that an attribute of the owner was set."""
        if attribute in ("params", "grads") and value is getattr(self, attribute):
            del vars(owner)[attribute]  # `self.params += ...` has changed our own list
        elif len(self.places) < len(self.layers):
            self.follow(owner)

    def follow(self, owner: Any) -> dict[str, Any]:
        """Catch up with the owner's attributes. Returns the layers that they hold, by place."""
        held = held_layers(owner)
        for name, layer in list(self.layers.items()):
            if name not in self.places:
                for place in held:
                    if held[place] is layer and place not in self.places.values():
                        self.places.setdefault(name, place)
            elif self.places[name] in held:
                self.layers[name] = held[self.places[name]]
            else:
                del self.layers[name], self.places[name]
        return held

    def join(self, owner: Any) -> None:
        """Bring `params` and `grads` up to date, in place, if a layer or weight below changed."""
        held = self.follow(owner)
        unregistered = [held[place] for place in held if place not in self.places.values()]
        params: list[Any] = []
        counted, parts = [], []
        for i, layer in enumerate([*self.layers.values(), *unregistered]):
            theirs, below = getattr(layer, "params", []), getattr(layer, "_sublayers", None)
            # A second attribute for a layer that is already counted adds nothing.
            if i < len(self.layers) or not set(map(id, theirs)) <= set(map(id, params)):
                params += theirs
                counted.append(layer)
                parts += [layer, *theirs, *(below.parts if below else ())]
        if list(map(id, parts)) != list(map(id, self.parts)):
            check_used_once(owner, self.layers)
            self.params[self.theirs] = params
            self.grads[self.theirs] = [g for layer in counted for g in getattr(layer, "grads", [])]
            self.theirs = slice(self.theirs.start, self.theirs.start + len(params))
            self.parts = parts


class Joined:
    """`params` or `grads` of a layer with sublayers: a plain list, updated when it is read."""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: Any, _: type) -> Any:
        if getattr(layer, "_sublayers", None) is None:
            raise AttributeError(f"{name_of(layer)} has no {self.name}: call super().__init__()")
        layer._sublayers.join(layer)
        return getattr(layer._sublayers, self.name)


def _registered(layers: dict[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, layer in layers.items():
        yield path + name, layer
        if getattr(layer, "_sublayers", None):
            yield from _registered(layer._sublayers.layers, f"{path}{name}.")


def check_used_once(owner: Any, layers: dict[str, Any]) -> None:
    """Refuse one layer object under two names, in `layers` or registered below them."""
    names: dict[int, str] = {}
    for name, layer in _registered(layers):
        if names.setdefault(id(layer), name) != name:
            raise ValueError(
                f"{name_of(owner)}: {names[id(layer)]!r} and {name!r} are one {name_of(layer)}, "
                "which remembers only its last forward pass; make a second layer, on the same "
                "arrays if they should share weights"
            )
