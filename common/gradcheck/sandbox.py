"""A private copy of a layer, on which one forward pass can be repeated exactly.

The checkers and `trace` experiment on it, so the user's layer stays as they found it.
"""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array
from common.core.copies import reachable


class Sandbox:
    """A copy of `layer` with its arguments, in `dtype` if one is given. Tied weights stay tied."""

    def __init__(
        self, layer: Any, inputs: tuple, keywords: dict[str, Any], dtype: DTypeLike | None
    ) -> None:
        self.layer = _copy(layer, dtype)
        try:
            self.call = inspect.signature(layer.forward).bind(*inputs, **keywords)
        except TypeError as error:
            raise TypeError(f"{type(layer).__name__}.forward: {error}") from None
        self.args = [_copy(value, dtype) for value in self.call.args]
        self.keywords = {name: _copy(value, dtype) for name, value in self.call.kwargs.items()}
        self.mark()

    def mark(self) -> None:
        """Remember all that a pass may change: attributes, carried states, random generators."""
        parts = list(reachable([self.layer, self.args, self.keywords]))
        self._containers: list[Any] = [(p, p.copy()) for p in parts if isinstance(p, dict | list)]
        sources = [p.bit_generator for p in parts if isinstance(p, np.random.Generator)]
        self._sources = [(source, source.state) for source in sources]
        legacy: list[Any] = [np.random, *(p for p in parts if isinstance(p, np.random.RandomState))]
        self._legacy = [(source, source.get_state()) for source in legacy]
        own = {id(_owner(a)) for a in self.params + self.grads if isinstance(a, np.ndarray)}
        self._arrays = [
            (p, p.copy())
            for p in reachable(self.layer)
            if is_float_array(p) and id(_owner(p)) not in own and p.flags.writeable
        ]

    @property
    def params(self) -> list[Array]:
        """The copy's weights."""
        return list(getattr(self.layer, "params", []))

    @property
    def grads(self) -> list[Any]:
        """The copy's gradients."""
        return list(getattr(self.layer, "grads", []))

    def named_inputs(self) -> dict[str, Any]:
        """The copy's arguments, under the names that `forward` gives them."""
        kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
        names = [p.name for p in self.call.signature.parameters.values() if p.kind in kinds]
        names += [f"input {i}" for i in range(len(names), len(self.args))]
        return {**dict(zip(names, self.args)), **self.keywords}

    def rewind(self) -> None:
        """Undo all that forward and backward did, except to the values of params and grads."""
        for container, content in self._containers:
            container.clear()
            refill = container.update if isinstance(container, dict) else container.extend
            refill(content)
        for source, state in self._sources:
            source.state = state
        for source, state in self._legacy:
            source.set_state(state)
        for array, values in self._arrays:
            array[...] = values

    def forward(self) -> list[Array]:
        """Run the forward pass from the starting state. Returns copies of its float outputs."""
        self.rewind()
        args = [value.copy() if is_float_array(value) else value for value in self.args]
        outputs = map(np.array, as_tuple(self.layer.forward(*args, **self.keywords)))
        # Arrays that only `backward` changes are left to pile up, as they would in training.
        self._arrays = [(a, old) for a, old in self._arrays if not np.array_equal(a, old)]
        return [output for output in outputs if is_float_array(output)]

    def backward(self, douts: list[Array], copies: bool = True) -> tuple:
        """Run the backward pass on `douts`, or on copies of them. Returns the input gradients."""
        if is_loss(douts):
            takes_dout = inspect.signature(self.layer.backward).parameters
            return as_tuple(self.layer.backward(*map(float, douts if takes_dout else ())))
        return as_tuple(self.layer.backward(*(dout.copy() if copies else dout for dout in douts)))


@contextmanager
def sandbox(
    layer: Any, inputs: tuple, keywords: dict, dtype: DTypeLike | None
) -> Iterator[Sandbox]:
    """A `Sandbox` for a `with` block. Afterwards `np.random` is where it was before."""
    box = Sandbox(layer, inputs, keywords, dtype)
    try:
        yield box
    finally:
        box.rewind()


def random_douts(outputs: list[Array], rng: "np.random.Generator") -> list[Array]:
    """A gradient for each output: 1 for a loss, or else random, since ones hide many mistakes."""
    if is_loss(outputs):
        return [np.ones(())]
    return [np.array(rng.standard_normal(out.shape), out.dtype) for out in outputs]


def is_loss(outputs: list[Array]) -> bool:
    """Whether the outputs are one number."""
    return len(outputs) == 1 and outputs[0].ndim == 0


def is_float_array(value: Any) -> bool:
    """Whether `value` is an array that can have a gradient."""
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def as_tuple(result: Any) -> tuple:
    """What a method returned, as a tuple of none, one or several values."""
    if result is None:
        return ()
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _copy(value: Any, dtype: DTypeLike | None) -> Any:
    """A deep copy in which views, such as a tied W.T, still look into one block of memory."""
    memo: dict[int, Any] = {}
    for old in (np.float32, np.float64) if dtype else ():  # a layer may keep its dtype
        memo |= {id(old): np.dtype(dtype).type, id(np.dtype(old)): np.dtype(dtype)}
    for array in filter(is_float_array, reachable(value)):
        owner = _owner(array)
        if id(owner) not in memo:
            memo[id(owner)] = np.array(owner, dtype, order="K")
        if array is not owner:
            twin = memo[id(owner)]
            start = array.ctypes.data - owner.ctypes.data
            offset, *strides = (
                n * twin.itemsize // owner.itemsize for n in (start, *array.strides)
            )
            memory = twin.ravel(order="K")
            memo[id(array)] = np.ndarray(array.shape, twin.dtype, memory, offset, strides)
    return copy.deepcopy(value, memo)


def _owner(array: Array) -> Array:
    """The contiguous array whose memory `array` looks into, or else `array` itself."""
    base = array.base
    if (
        isinstance(base, np.ndarray)
        and base.dtype == array.dtype
        and base.flags.forc
        and array.size
    ):
        return _owner(base)
    return array
