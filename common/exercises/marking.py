"""Which marks an answer earns. A slip costs its own marks, and one cause gets one hint."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, takewhile
from types import FrameType

from common.exercises.cases import CORE, Case, Exercise
from common.exercises.catalog import EXERCISES, find_exercise
from common.exercises.trial import Trial, backward_task, gradient_names
from common.gradcheck import contract
from common.gradcheck.contract import LayerReport, attempt, describe_error, place_of
from common.gradcheck.sequences import decoding
from common.layers import Layer

DRAWS = 3  # of sizes and values, for each case
FORWARD_ONLY = (CORE, "large inputs", "decoding")  # no marks for these where forward is given
CONTRACT = {
    "precision": contract.precision,
    "untouched inputs": contract.untouched_inputs,
    "repeated backward": contract.repeated_backward,
}


def mark_class(
    cls: type, name: str | None = None, backward_only: bool = False, seed: int = 0
) -> LayerReport:
    """Mark `cls` as an answer to the exercise `name`, by default that of its own name."""
    exercise = find_exercise(name or cls.__name__)
    hints = Marker(exercise, cls, seed).hints(backward_only)
    return LayerReport(exercise.name, {m: hints[m] for m in marks_of(exercise, backward_only)})


def marks_of(exercise: Exercise, backward_only: bool = False) -> list[str]:
    """The names of an exercise's marks."""
    special = dict.fromkeys(case.check for case in exercise.cases if case.check != CORE)
    marks = [CORE, *chain(*gradient_names(exercise)), *CONTRACT, *special]
    return [mark for mark in marks if not (backward_only and mark in FORWARD_ONLY)]


class Marker:
    """Marks one class. A hint is "" where the mark is earned."""

    def __init__(self, exercise: Exercise, cls: type, seed: int = 0) -> None:
        self.exercise, self.cls, self.seed = exercise, cls, seed
        self.gradients = list(chain(*gradient_names(exercise)))

    def hints(self, backward_only: bool) -> dict[str, str]:
        """The hint for each mark."""
        core = [case for case in self.exercise.cases if case.check == CORE]
        forward = {case: self.forward(case) for case in core}
        slip = _first(forward.values())

        # Without a real forward pass, `return x` would earn half of the marks.
        obstacle = attempt(self.borrowing)
        if not obstacle and (plain := forward[core[0]]):
            is_stub = attempt(lambda: "" if self.trial(core[0]).is_attempt() else plain)
            obstacle = plain if is_stub or backward_only else ""
        if obstacle:
            return dict.fromkeys(marks_of(self.exercise), obstacle)

        no_backward = attempt(self.missing_backward, core[0])
        if no_backward:
            hints = dict.fromkeys([*self.gradients, *CONTRACT], no_backward)
        else:
            hints = self.backward(forward)
            for mark, check in CONTRACT.items():
                hints[mark] = attempt(check, self.trial(core[0]).mine) or ""

        # A gradient that has lost its own mark does not cost these too, unless all are wrong.
        right = [name for name in self.gradients if not hints[name]]
        for case in self.exercise.cases:
            if case not in core and not hints.get(case.check):
                hint = self.special(case, right, none_right=hints[self.gradients[0]])
                hints[case.check] = hint and (slip or hints.get(case.needs) or hint)
        return {CORE: slip, **hints}

    def trial(self, case: Case, draw: int = 0) -> Trial:
        """New layers, with the sizes and values of one draw."""
        return Trial(self.exercise, self.cls, case, (self.seed, draw))

    def trials(self, case: Case) -> Iterator[Trial]:
        """A trial for each draw."""
        return (self.trial(case, draw) for draw in range(DRAWS))

    def forward(self, case: Case) -> str:
        """The hint for the outputs."""
        return _guarded(case, lambda: _first(t.forward_hint() for t in self.trials(case)))

    def missing_backward(self, case: Case) -> str:
        """Whether backward does nothing. If it cannot run, this raises its error."""
        trial = self.trial(case)
        task = backward_task(trial.returned, trial.written)
        return "" if trial.has_gradients() else f"backward computes no gradient yet. {task}"

    def backward(self, forward: dict[Case, str]) -> dict[str, str]:
        """The hint for each gradient, given that of each case's outputs.

        Where forward is wrong, a gradient earns its mark if it fits that forward pass.
        """
        hints: dict[str, str] = {}
        for case, slip in forward.items():
            found = self.in_spite_of(slip, case) if slip else self.compared(case, self.gradients)
            earlier = _first(hints.values())  # a slip that shows in two cases gets its first hint
            hints |= {
                name: h and (earlier or h) for name, h in found.items() if not hints.get(name)
            }
        return {name: hints.get(name, _first(forward.values())) for name in self.gradients}

    def compared(self, case: Case, names: Collection[str]) -> dict[str, str]:
        """The hints for these gradients, from the first draw in which one is wrong."""
        hints: dict[str, str] = {}

        def compare() -> None:
            for trial in self.trials(case):
                hints.update(trial.backward_hints(names))
                if any(hints.values()):
                    return

        error = _guarded(case, compare)
        return dict.fromkeys(names, error) if error else hints

    def in_spite_of(self, slip: str, case: Case) -> dict[str, str]:
        """The hints for the gradients of a wrong forward pass. None if that cannot be measured."""
        hints: dict[str, str] = {}

        def compare() -> None:
            trial = self.trial(case)
            fitting = trial.fitting()
            for name, hint in trial.backward_hints(self.gradients).items():
                hints[name] = slip if hint and name not in fitting else ""

        attempt(compare)
        return hints

    def special(self, case: Case, right: list[str], none_right: str) -> str:
        """Padding, decoding and the like: one mark for the values and the `right` gradients."""
        if hint := self.forward(case):
            return hint
        if case.check == "decoding":
            return _guarded(case, lambda: decoding(self.trial(case).mine))
        if case.check in FORWARD_ONLY:
            return ""
        hint = _first(self.compared(case, right or self.gradients).values())
        return none_right if hint and not right else hint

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


def _first(hints: Iterable[str]) -> str:
    return next(filter(None, hints), "")


def _guarded(case: Case, check: Callable[[], str | None]) -> str:
    """Run a check. An error in the answer becomes a hint, which says what was special."""

    def describe(error: BaseException) -> str:
        # A ValueError is NumPy's word on shapes, which the place says more plainly.
        cause = (isinstance(error, ValueError) and place_of(error)) or describe_error(error)
        return f"With {case.about}, the layer fails. {case.advice} See {cause}."

    return attempt(check, describe=describe if case.advice else describe_error) or ""
