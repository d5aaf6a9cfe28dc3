"""Mark a class: run it beside the library's layer, on the same random weights and inputs.

A hint says where the two differ, and what the numbers show. It never shows the right code.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, takewhile
from types import FrameType

import numpy as np

from common.core.arrays import Array
from common.core.tree import named_params
from common.exercises.cases import CORE, Case, Exercise
from common.exercises.catalog import EXERCISES, find_exercise
from common.gradcheck import contract
from common.gradcheck.call import Call, close
from common.gradcheck.contract import LayerReport, attempt
from common.gradcheck.diagnosis import Mistake, usual_mistake
from common.gradcheck.sandbox import is_loss, random_douts
from common.gradcheck.sequences import decoding
from common.layers import Dropout, Layer

DRAWS = 3  # of sizes and values, for each case
FORWARD_ONLY = (CORE, "large inputs", "decoding")  # no marks for these where forward is given


def mark_class(
    cls: type, name: str | None = None, backward_only: bool = False, seed: int = 0
) -> LayerReport:
    """Mark `cls` as an answer to the exercise `name`, by default that of its own name."""
    marker = Marker(find_exercise(name or cls.__name__), cls, seed)
    # Nothing earns a mark before forward is right: `return x` would pass half of the checks.
    obstacle = attempt(marker.borrowing) or attempt(marker.values, marker.exercise.cases[0])
    checks = marker.checks(backward_only)
    hints = {name: obstacle or attempt(check) or "" for name, check in checks.items()}
    return LayerReport(marker.exercise.name, hints)


class Marker:
    """The checks of one exercise. Each returns a hint, or "" if it holds."""

    def __init__(self, exercise: Exercise, cls: type, seed: int = 0) -> None:
        self.exercise, self.cls, self.seed = exercise, cls, seed

    def checks(self, backward_only: bool = False) -> dict[str, Callable[[], str | None]]:
        """One check for each mark, by name."""
        core = [case for case in self.exercise.cases if case.check == CORE]
        checks: dict[str, Callable] = {CORE: partial(_first, self.values, core)}
        for name in chain(*gradient_names(self.exercise)):
            checks[name] = partial(_first, partial(self.gradients, only=name), core)
        for check in (contract.precision, contract.untouched_inputs, contract.repeated_backward):
            checks[check.__name__.replace("_", " ")] = partial(self.alone, check, core[0])
        for name in dict.fromkeys(case.check for case in self.exercise.cases if case not in core):
            cases = [case for case in self.exercise.cases if case.check == name]
            checks[name] = partial(_first, self.special, cases)
        return {n: c for n, c in checks.items() if not (backward_only and n in FORWARD_ONLY)}

    def calls(self, case: Case) -> Iterator[tuple[Call, Call]]:
        """The answer's call and the library's, for each draw."""
        layer = self.exercise.layer
        for draw in range(DRAWS):
            seed = self.seed, draw
            yield case.call(layer, self.cls, seed), case.call(layer, layer, seed)

    def alone(self, check: Callable[[Call], str | None], case: Case) -> str | None:
        """A check that needs no right answer."""
        return check(next(self.calls(case))[0])

    def special(self, case: Case) -> str | None:
        """Padding, decoding and the like: one mark for the values and all the gradients."""
        if case.check == "decoding":
            return self.values(case) or self.alone(decoding, case)
        return self.values(case) or (case.check not in FORWARD_ONLY and self.gradients(case)) or ""

    def values(self, case: Case) -> str:
        """Compare the outputs."""
        for mine, right in self.calls(case):
            found, expected = mine.outputs(), right.outputs()
            if self._is_random(case):
                fault = "" if _drops_as_it_should(mine, right.layer.dropout_ratio) else "is wrong"
            elif len(found) != len(expected):
                fault = f"is {len(found)} arrays of floats, not {len(expected)}"
            else:
                fault = next((m.fault for m in map(_difference, found, expected) if m), "")
            if fault:
                hint = self.exercise.hint if case.check == CORE else ""
                return f"{_given(case, right)}, the result of forward {fault}. {hint}".strip()
        return ""

    def gradients(self, case: Case, only: str | None = None) -> str:
        """Compare the gradient called `only`, or all."""
        for mine, right in self.calls(case):
            outputs = right.outputs()
            douts = random_douts(outputs, np.random.default_rng(self.seed))
            douts = [np.array(0.5)] if is_loss(outputs) else douts  # 1 would hide a lost dout
            found, expected = mine.run(douts=douts), right.run(douts=douts)
            if self._is_random(case):  # y = x * scale, whatever the mask
                expected.dinputs[0] = douts[0] * found.outputs[0] / mine.inputs[0]
            names, weights = _returned(right), gradient_names(self.exercise)[1]
            if len(found.dinputs) != len(names) and (only in names or not only):
                return f"{_given(case, right)}, backward must return {', '.join(names) or 'None'}."
            pairs = dict(zip(names, zip(found.dinputs, expected.dinputs)))
            pairs |= zip(weights, zip(found.grads, expected.grads, strict=True))
            for name in pairs if only is None else {only} & set(pairs):
                if mistake := _difference(*pairs[name]):
                    return f"{_given(case, right)}, {name} {mistake.fault}. {mistake.advice}"
        return ""

    def borrowing(self) -> str:
        """Whether the answer runs a method of the library's layer, by whatever route.

        A base class that is an earlier exercise, as Attention is to TimeAttention, may be used.
        """
        layer, *bases = takewhile(lambda cls: cls is not Layer, self.exercise.layer.__mro__)
        classes = [layer, *(cls for cls in bases if cls.__name__ not in EXERCISES)]
        members = [member for cls in classes for member in vars(cls).values()]
        forbidden, entered = {id(getattr(m, "__code__", m)) for m in members}, set()

        def watch(frame: FrameType, *_: object) -> None:
            entered.add(id(frame.f_code))

        before = sys.getprofile()
        sys.setprofile(watch)
        try:
            for case in self.exercise.cases:
                attempt(lambda c: c.call(self.exercise.layer, self.cls, (0, 0)).run(), case)
        finally:
            sys.setprofile(before)
        hint = f"This runs the library's own {self.exercise.name}. Write the equations yourself."
        return hint if forbidden & entered else ""

    def _is_random(self, case: Case) -> bool:
        return self.exercise.layer is Dropout and case.check == CORE


@cache
def gradient_names(exercise: Exercise) -> tuple[list[str], list[str]]:
    """What `backward` returns, and what it writes into `grads`."""
    calls = [case.call(exercise.layer, exercise.layer, (0, 0)) for case in exercise.cases]
    weights = exercise.weights or named_params(calls[0].layer)
    return max(map(_returned, calls), key=len), [f"d{name}" for name in weights]


def _returned(call: Call) -> list[str]:
    return [f"d{name}" for name in call.floats() if name != "t"]  # a target has no gradient


def _first(check: Callable[..., str | None], *arguments: list) -> str:
    """The first hint that `check` gives."""
    return next(filter(None, map(check, *arguments)), "")


def _given(case: Case, call: Call) -> str:
    shapes = ", ".join(f"{name} {x.shape}" for name, x in call.floats().items())
    return f"With {case.about or shapes or 'ids'}"


def _difference(found: Array, expected: Array) -> Mistake | None:
    """How two arrays differ, as far as the numbers show it."""
    if close(found, expected):
        return None
    return usual_mistake(found, expected, close) or Mistake(
        "has other values",
        "Retrace forward step by step, with each derivative. A value used twice gets two terms.",
    )


def _drops_as_it_should(call: Call, p: float) -> bool:
    (x,) = call.inputs
    scale, again = (np.asarray(call.layer.forward(x.copy())) / x for _ in range(2))
    kept = scale != 0
    return (
        np.allclose(scale[kept], 1 / (1 - p))
        and abs(kept.mean() - 1 + p) < 0.04
        and not close(scale, again)
    )
