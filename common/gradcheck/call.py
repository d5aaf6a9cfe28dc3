"""A layer with its arguments, to be run again and again from the same start."""

import inspect
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array
from common.core.tree import evaluating
from common.gradcheck.sandbox import Sandbox, is_float_array, random_douts, sandbox

TOLERANCE = 2e-5  # it lets the textbook's log(y + 1e-7) pass


class Pass(NamedTuple):
    """What a forward and a backward pass gave."""

    outputs: list[Array]
    douts: list[Array]
    dinputs: list[Any]  # without the Nones that stand for ids
    grads: list[Array]


class Call(NamedTuple):
    """`layer.forward(*inputs, **keywords)`, not yet made."""

    layer: Any
    inputs: tuple
    keywords: dict[str, Any]

    def sandbox(self, dtype: DTypeLike = np.float64) -> AbstractContextManager[Sandbox]:
        """A copy of the layer and its arguments."""
        return sandbox(self.layer, self.inputs, self.keywords, dtype)

    def without_dropout(self) -> "Call":
        """The same call on a float64 copy of the layer, in which dropout is off."""
        with evaluating(self.layer):
            box = Sandbox(self.layer, self.inputs, self.keywords, np.float64)
        return Call(box.layer, tuple(box.args), box.keywords)

    def outputs(self) -> list[Array]:
        """The forward pass alone, on a copy."""
        with self.sandbox() as box:
            return box.forward()

    def run(self, dtype: DTypeLike = np.float64, douts: list[Array] | None = None) -> Pass:
        """Both passes, on a copy."""
        with self.sandbox(dtype) as box:
            outputs = box.forward()
            douts = douts or random_douts(outputs, np.random.default_rng(0))
            dinputs = [np.array(d) for d in box.backward(douts) if d is not None]
            return Pass(outputs, douts, dinputs, [np.array(grad) for grad in box.grads])

    def arguments(self) -> dict[str, Any]:
        """Each parameter of `forward` by name, with its value or its default."""
        return dict(self._bound().arguments)

    def floats(self) -> dict[str, Array]:
        """The arguments that have a gradient."""
        return {name: x for name, x in self.arguments().items() if is_float_array(x)}

    def replacing(self, **arguments: Any) -> "Call":
        """The same call with other values for some arguments."""
        bound = self._bound()
        bound.arguments.update(arguments)
        return Call(self.layer, bound.args, bound.kwargs)

    def _bound(self) -> inspect.BoundArguments:
        bound = inspect.signature(self.layer.forward).bind(*self.inputs, **self.keywords)
        bound.apply_defaults()
        return bound


def close(a: Array, b: Array) -> bool:
    """Whether two arrays have one shape and, to rounding, the same finite values."""
    return np.shape(a) == np.shape(b) and bool(np.allclose(a, b, TOLERANCE, TOLERANCE))
