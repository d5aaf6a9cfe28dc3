"""The optional base class. Any object with forward, backward, params and grads is a layer."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from common.core.arrays import Array, zeros_like
from common.core.checks import check_cache, check_floats, check_new_layer
from common.core.copies import tie_again, ties_of
from common.core.sharing import distinct
from common.core.tree import held_layers, walk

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
    names: Sequence[str] = ()
    own_params: Sequence[Array] = ()
    own_grads: Sequence[Any] = ()
    _params = _grads = _cache = None  # until a layer sets params, grads or cache
    _added: Mapping[str, Any] = {}

    def __init__(self, **weights: Array) -> None:
        check_floats(self, weights)
        self.names = list(weights)
        self.own_params = list(weights.values())
        self.own_grads = [zeros_like(W) for W in self.own_params]

    @property
    def params(self) -> Any:
        """The weights: this layer's own, and then those of each sublayer."""
        if self._params is not None:
            return self._params
        params = self.own_params
        for layer in self._parts():  # its sublayers
            params = [*params, *getattr(layer, "params", [])]
        return params

    @params.setter
    def params(self, params: Any) -> None:  # the textbook's models make the list themselves
        self._params = params

    @property
    def grads(self) -> Any:
        """The gradient of each of `params`, in the same order."""
        if self._grads is not None:
            return self._grads
        grads = self.own_grads
        for layer in self._parts():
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

    # The rest finds the sublayers, names them and copies them. A first reading can stop here.

    @property
    def sublayers(self) -> dict[str, Any]:
        """The layers directly inside this one, each once, by name."""
        found = dict(self._added)  # those that `add` has named
        for place, layer in held_layers(self).items():
            if not any(layer is known for known in found.values()):
                found[self.name_for(place)] = layer
        return found

    def _parts(self) -> list[Any]:
        """The sublayers that bring weights of their own.

        A helper such as `MatMul(W)`, made from this layer's own W, does not: W is in `params`
        already, and this layer's `backward` must fill its gradient. No layer here has a helper.
        """
        parts = []
        for name, layer in self.sublayers.items():
            theirs = getattr(layer, "params", []) if self.own_params else []
            is_helper = any(W is other for W in self.own_params for other in theirs)
            if name in self._added or not is_helper:
                parts.append(layer)
        return parts

    def name_for(self, place: str) -> str:
        """The name that model files give to the sublayer at a place, such as "blocks.0"."""
        return place

    def add(self, name: str, layer: L) -> L:
        """Keep a sublayer under a name of your choice, in place of any that had it. Returns it."""
        check_new_layer(self, self._added, name, layer)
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
