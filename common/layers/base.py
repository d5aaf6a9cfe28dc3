"""The optional base class. Any object with forward, backward, params and grads is a layer."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from common.core.arrays import Array, blank_like
from common.core.gradients import distinct, shared_groups
from common.core.sublayers import Joined, Sublayers
from common.core.tree import tie_again, walk

L = TypeVar("L")


class _NoCache:
    """What `self.cache` finds until `forward` has set it."""

    def __get__(self, layer: Any, kind: type) -> Any:
        if layer is None:
            return self
        raise ValueError(f"{kind.__name__}: backward was called before forward")


class Layer:
    """Keeps the lists `params` and `grads`, the weights' names and the training mode.

    A layer with weights calls `super().__init__(W=W, b=b)`. A layer made of other layers
    registers each: `self.lstm = self.add("lstm", LSTM.create(D, H))`. After that, assigning
    another layer to `lstm` replaces its weights too, here and in every layer above.

    `forward` keeps what `backward` needs in `self.cache`.
    """

    # Defaults for subclasses that never call __init__.
    names: Sequence[str] = ()
    params: Any = Joined()
    grads: Any = Joined()
    cache: Any = _NoCache()
    training = True
    _sublayers: Sublayers | None = None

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
        self.params = list(weights.values())
        self.grads = [blank_like(weight) for weight in self.params]

    def add(self, name: str, layer: L) -> L:
        """Register a sublayer, so that its params and grads follow ours, and return it."""
        if self._sublayers is None:
            self._sublayers = Sublayers(vars(self).pop("params", []), vars(self).pop("grads", []))
        self._sublayers.add(self, name, layer)
        if "params" in vars(self):  # lists that were set by hand are no longer joined for us
            self.params = self.params + getattr(layer, "params", [])
            self.grads = self.grads + getattr(layer, "grads", [])
        return layer

    @property
    def sublayers(self) -> Mapping[str, Any]:
        """The registered layers by name."""
        if self._sublayers is None:
            return {}
        self._sublayers.follow(self)
        return dict(self._sublayers.layers)

    def train(self, mode: bool = True) -> None:
        """Turn dropout on (or off) in this layer and in all below it."""
        for _, layer in walk(self):
            layer.training = mode

    def eval(self) -> None:
        """Turn dropout off in this layer and in all below it."""
        self.train(False)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if self._sublayers:
            self._sublayers.notice(self, name, value)

    # NumPy copies and pickles a tied W.T as an array of its own, so the ties travel beside it.
    def __getstate__(self) -> tuple[Any, ...]:
        params = getattr(self, "params", [])
        return vars(self), params, shared_groups(params)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        attributes, params, groups = state
        vars(self).update(attributes)
        tie_again(self, params, groups)

    def __repr__(self) -> str:
        params = getattr(self, "params", [])
        parts = [f"{name}={param.shape}" for name, param in zip(self.names, params)]
        if len(params) > len(parts):
            parts += [*self.sublayers, f"{sum(p.size for p in distinct(params)):,} weights"]
        return f"{type(self).__name__}({', '.join(parts)})"
