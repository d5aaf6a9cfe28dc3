"""The optional base class. Any object with forward, backward, params and grads is a layer."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from common.core.arrays import Array, zeros_like
from common.core.checks import check_cache, check_floats, check_new_layer
from common.core.copies import tie_again, ties_of
from common.core.sharing import distinct
from common.core.tree import held_layers, is_layer, parts_with_weights, walk

L = TypeVar("L")


class Layer:
    """Keeps the lists `params` and `grads`, so that a layer need not.

    A layer with weights hands them over by name:

        super().__init__(W=W, b=b)        # now params is [W, b], and grads is [dW, db]

    A layer in an attribute, or in a list, is a sublayer. Its weights join those lists:

        self.lstm = TimeLSTM.create(D, H)

    `forward` keeps what `backward` needs in `self.cache`.
    """

    training = True  # dropout is on

    # What a layer has if it never calls `super().__init__`, as the textbook's do not.
    names: Sequence[str] = ()
    own_params: Sequence[Array] = ()
    own_grads: Sequence[Any] = ()

    _params = _grads = _cache = None  # until the layer sets params, grads or cache
    _added: Mapping[str, Any] = {}  # until it calls add

    def __init__(self, **weights: Array) -> None:
        check_floats(self, weights)
        self.names = list(weights)
        self.own_params = list(weights.values())
        self.own_grads = [zeros_like(W) for W in self.own_params]

    @property
    def params(self) -> Any:
        """The weights: this layer's own, and then those of each sublayer."""
        if self._params is not None:  # the layer has set the list itself, as in the textbook
            return self._params
        params = self.own_params
        for layer in parts_with_weights(self):  # those in its attributes, in the order of setting
            params = [*params, *getattr(layer, "params", [])]
        return params

    @params.setter
    def params(self, params: Any) -> None:
        self._params = params

    @property
    def grads(self) -> Any:
        """The gradient of each of `params`, in the same order."""
        if self._grads is not None:
            return self._grads
        grads = self.own_grads
        for layer in parts_with_weights(self):
            grads = [*grads, *getattr(layer, "grads", [])]
        return grads

    @grads.setter
    def grads(self, grads: Any) -> None:
        self._grads = grads

    @property
    def cache(self) -> Any:
        """What the last `forward` kept. Reading it before any `forward` is an error."""
        return check_cache(self, self._cache)

    @cache.setter
    def cache(self, cache: Any) -> None:
        self._cache = cache

    def train(self, mode: bool = True) -> None:
        """Turn dropout on (or off) in this layer and in all below it."""
        for _, layer in walk(self):
            layer.training = mode

    def eval(self) -> None:
        """Turn dropout off in this layer and in all below it."""
        self.train(False)

    # A first reading can stop here. The rest gives names to the sublayers, and copies and prints.

    @property
    def sublayers(self) -> dict[str, Any]:
        """The layers directly inside this one, each once, by name."""
        found = {}
        seen = {id(layer) for layer in self._added.values()}
        for place, layer in held_layers(self).items():
            if id(layer) not in seen:
                seen.add(id(layer))
                found[self.name_for(place)] = layer
        for name, layer in self._added.items():  # those that `add` has named come last
            found.setdefault(name, layer)
        return found

    def name_for(self, place: str) -> str:
        """The name that model files give to the sublayer at a place, such as "blocks.0"."""
        return place

    def add(self, name: str, layer: L) -> L:
        """Keep a sublayer under a name of your choice, in place of any that had it. Returns it."""
        check_new_layer(self, self._added, name, layer)
        old = vars(self).get(name)
        if is_layer(old) and old is not layer:  # an attribute of that name: it keeps its place
            setattr(self, name, layer)
            if name not in self._added:
                return layer
        self._added = {**self._added, name: layer}
        return layer

    def __getstate__(self) -> tuple[Any, Any]:  # for copy.deepcopy and pickle
        return self.__dict__, ties_of(self)

    def __setstate__(self, state: tuple[Any, Any]) -> None:
        attributes, ties = state
        self.__dict__.update(attributes)
        tie_again(self, ties)

    def __repr__(self) -> str:
        parts = [f"{name}={W.shape}" for name, W in zip(self.names, self.params)]
        if len(self.params) > len(parts):
            count = sum(W.size for W in distinct(self.params))
            parts += [*self.sublayers, f"{count:,} weights"]
        return f"{type(self).__name__}({', '.join(parts)})"
