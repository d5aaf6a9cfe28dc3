"""An exercise is a layer of the library and the kinds of input to try it on."""

import inspect
import re
from collections.abc import Collection
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.exercises.source import LEFT_OUT
from common.gradcheck.call import Call
from common.layers import Layer

AXES = "NTSVDHMA"
CORE = "forward values"  # the check whose cases also mark each gradient


class Case:
    """Shapes for random arguments, such as "Wx:D,4H b:4H x:N,D".

    about:    what is special here, and `advice` is how to deal with it; both are for the hint
    check:    the mark that this case counts for
    needs:    a mark that tests a part of this case. If it is lost, its hint serves for both
    size:     of the inputs' values
    options:  further arguments of the constructor or of `forward`, or else attributes.
              A function among them is called with the sizes
    """

    def __init__(
        self,
        shapes: str,
        about: str = "",
        check: str = CORE,
        advice: str = "",
        needs: str = "",
        size: float = 1,
        **options: Any,
    ) -> None:
        self.shapes = dict(item.split(":") for item in shapes.split())
        self.about, self.check, self.advice, self.needs = about, check, advice, needs
        self.size, self.options = size, options

    def call(self, reference: type, cls: type, seed: tuple[int, int]) -> Call:
        """A new layer of `cls` with its inputs. One seed gives every class the same values."""
        rng = np.random.default_rng(seed)
        # All sizes differ, so that an axis taken for another cannot go unnoticed.
        sizes = dict(zip(AXES, rng.permutation(len(AXES)) + 3))
        given = {k: v(sizes) if callable(v) else v for k, v in self.options.items()}
        forward = parameters(reference, "forward")
        for name, axes in self.shapes.items():
            shape = [int(a[:-1] or 1) * sizes[a[-1]] if a != "1" else 1 for a in axes.split(",")]
            given[name] = self._draw(name, shape, sizes, rng, self.size if name in forward else 0.5)
        inputs, keywords = _in_order(forward, given)
        weights, options = _in_order(parameters(reference, "__init__"), given)
        layer = cls(*weights, **options)
        vars(layer).update(given)
        return Call(layer, inputs, keywords)

    def _draw(self, name: str, shape: list[int], sizes: dict, rng: Any, scale: float) -> Array:
        if name == "lengths":  # one sequence is full, and one has a single step
            return rng.permutation([1, sizes["T"], *rng.integers(1, sizes["T"], shape[0] - 2)])
        if name == "mask":  # every query has something to attend to
            return (rng.random(shape) < 0.6) | (np.arange(shape[-1]) == 1)
        if name == "t" and self.shapes["t"].endswith("V"):
            return rng.dirichlet(np.ones(shape[-1]), shape[:-1])
        if name in ("t", "idx"):
            ids = rng.integers(
                sizes["V"] if "V" in "".join(self.shapes.values()) else 2, size=shape
            )
            ids.flat[-2:] = -1 if self.check == "padding" else ids.flat[0]  # a repeated id
            return ids
        return scale * rng.standard_normal(shape)


class Exercise:
    """Write `layer` again.

    hint, backward_hint:  a question for each pass, asked if the numbers do not show the slip
    note:                 goes into the task
    blocks:               the names of the weights' blocks of columns, such as "fgio"
    frozen:               the constructor's arrays that get no gradient
    """

    def __init__(
        self,
        layer: type,
        hint: str,
        *cases: Case,
        backward_hint: str = "",
        note: str = "",
        blocks: str = "",
        frozen: Collection[str] = (),
    ) -> None:
        self.layer, self.name, self.cases = layer, layer.__name__, cases
        self.hint, self.backward_hint, self.note, self.blocks = hint, backward_hint, note, blocks
        self.summary = re.split(r"\. \w+:|\n", str(layer.__doc__))[0]
        arrays = [name for name in parameters(layer, "__init__") if name in cases[0].shapes]
        self.weights = [name for name in arrays if name not in frozen]
        self.marked = {name for case in cases for name in (*case.shapes, *case.options)}
        # TimeLSTM and its like have a parent. With forward blank, they start from bare weights.
        self.inherits = layer.__bases__ != (Layer,)

    def example(self) -> Any:
        """The library's layer, on the first case's weights."""
        return self.cases[0].call(self.layer, self.layer, (0, 0)).layer


def parameters(cls: type, method: str) -> dict[str, inspect.Parameter]:
    """The named parameters of a method, after `self`."""
    _, *others = inspect.signature(getattr(cls, method)).parameters.values()
    return {p.name: p for p in others if p.kind is p.POSITIONAL_OR_KEYWORD and p.name != LEFT_OUT}


def _in_order(names: dict[str, Any], given: dict[str, Any]) -> tuple[tuple, dict[str, Any]]:
    """Take a method's arguments out of `given`: by position up to the first gap, then by name."""
    leading = next((i for i, name in enumerate(names) if name not in given), len(names))
    positional = tuple(given.pop(name) for name in list(names)[:leading])
    return positional, {name: given.pop(name) for name in names if name in given}
