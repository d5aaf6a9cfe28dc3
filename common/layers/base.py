"""The optional base class. Any object with forward, backward, params and grads is a layer."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from common.core.arrays import Array
from common.core.gradients import Gradient, distinct
from common.core.tree import walk

L = TypeVar("L")


class Layer:
    """Keeps the lists `params` and `grads`, the weights' names and the training mode.

    A layer with weights calls `super().__init__(W=W, b=b)`. A layer made of other layers
    registers each: `self.lstm = self.add("lstm", LSTM.create(D, H))`.
    """

    # Defaults for subclasses that never call __init__.
    names: Sequence[str] = ()
    sublayers: Mapping[str, Any] = MappingProxyType({})
    training = True
    _cache: Any = None

    def __init__(self, **weights: Array) -> None:
        for name, weight in weights.items():
            if not isinstance(weight, np.ndarray) or weight.dtype.kind != "f":
                kind = type(self).__name__
                raise TypeError(
                    f"{kind}: {name} must be an array of floats, got "
                    f"{getattr(weight, 'dtype', type(weight).__name__)}; to make a layer from "
                    f"sizes, use {kind}.create(...)"
                )
        self.names = list(weights)
        self.params: list[Array] = list(weights.values())
        self.grads: list[Gradient] = [np.zeros_like(weight) for weight in self.params]

    def add(self, name: str, layer: L) -> L:
        """Register a child layer, append its params and grads to ours, and return it."""
        if name in self.sublayers:
            raise ValueError(f"{type(self).__name__} already has a layer named {name!r}")
        self.sublayers = {**self.sublayers, name: layer}
        self.params = getattr(self, "params", []) + getattr(layer, "params", [])
        self.grads = getattr(self, "grads", []) + getattr(layer, "grads", [])
        return layer

    @property
    def cache(self) -> Any:
        """What `forward` kept for `backward`."""
        if self._cache is None:
            raise ValueError(f"{type(self).__name__}: backward was called before forward")
        return self._cache

    @cache.setter
    def cache(self, value: Any) -> None:
        self._cache = value

    def train(self, mode: bool = True) -> None:
        """Turn dropout on (or off) in this layer and in all below it."""
        for _, layer in walk(self):
            layer.training = mode

    def eval(self) -> None:
        """Turn dropout off in this layer and in all below it."""
        self.train(False)

    def __repr__(self) -> str:
        params = getattr(self, "params", [])
        parts = [f"{name}={param.shape}" for name, param in zip(self.names, params)]
        if len(params) > len(parts):
            parts += [*self.sublayers, f"{sum(p.size for p in distinct(params)):,} weights"]
        return f"{type(self).__name__}({', '.join(parts)})"
