"""Run an answer beside the library's layer, on the same random weights and inputs.

A hint says where the two differ, and what the numbers show. It never shows the right code.
"""

from collections.abc import Callable, Collection
from functools import cache

import numpy as np

from common.core.arrays import Array
from common.core.tree import named_params
from common.exercises.cases import CORE, Case, Exercise
from common.gradcheck.call import Call, close
from common.gradcheck.contract import shapes_of
from common.gradcheck.derivatives import Derivatives
from common.gradcheck.diagnosis import Diagnosis, dout_names
from common.gradcheck.mistakes import listed
from common.gradcheck.sandbox import is_loss, random_douts
from common.layers import Dropout

Pairs = dict[str, tuple[Array, Array]]  # by name: the answer's array, and the library's

SUMMED = "An input that plays several roles gets the sum of their gradients."


class Trial:
    """One draw of one case. Its hints are "" where all is right."""

    def __init__(self, exercise: Exercise, cls: type, case: Case, seed: tuple[int, int]) -> None:
        self.exercise, self.case = exercise, case
        self.mine = case.call(exercise.layer, cls, seed)
        self.right = case.call(exercise.layer, exercise.layer, seed)
        self.returned, self.written = _returned(self.right), gradient_names(exercise)[1]
        self.given = "With " + (listed([shapes_of(self.right.floats()), case.about]) or "ids")
        self.is_random = exercise.layer is Dropout and case.check == CORE
        outputs = self.right.outputs()
        self.douts = random_douts(outputs, np.random.default_rng(seed))
        if is_loss(outputs):
            self.douts = [np.array(0.37)]  # 1 would hide a lost dout

    def is_attempt(self) -> bool:
        """Whether forward gives arrays of the right shapes, and does more than pass inputs on."""
        found = self.mine.outputs()
        if [y.shape for y in found] != [y.shape for y in self.right.outputs()]:
            return False
        inputs = self.mine.floats().values()
        return any(y.any() and not any(_is_multiple(y, x) for x in inputs) for y in found)

    def forward_hint(self) -> str:
        """Compare the outputs."""
        question = self.exercise.hint
        if self.is_random:
            holds = _drops_as_it_should(self.mine, self.right.layer.dropout_ratio)
            return "" if holds else f"{self.given}, the result of forward is wrong. {question}"
        found, expected = len(self.mine.outputs()), len(self.right.outputs())
        if found != expected:
            return f"forward must return {expected} array{'s' * (expected > 1)}, not {found}."
        hints = self._hints(self._outputs(), self._outputs, question, douts=False)
        return next(iter(hints.values()), "")

    def backward_hints(self, names: Collection[str]) -> dict[str, str]:
        """Compare those of the gradients `names` that this case has."""
        names = [name for name in self.returned + self.written if name in names]

        def compare() -> Pairs:
            return {name: pair for name, pair in self._gradients().items() if name in names}

        pairs, hints = compare(), dict.fromkeys(names, "")
        if missing := [name for name in names if name not in pairs]:
            hint = f"{self.given}, {self._task(missing[0])}"
            hints |= dict.fromkeys(missing, hint)
        return hints | self._hints(pairs, compare, self.exercise.backward_hint, douts=True)

    def has_gradients(self) -> bool:
        """Whether backward gives anything but zeros, or dout itself where that is wrong."""

        def computes(call: Call) -> bool:
            result = call.run(douts=self.douts)
            grads = result.dinputs + result.grads
            return any(g.any() and not any(close(g, d) for d in self.douts) for g in grads)

        if computes(self.right):
            return computes(self.mine)
        return any(map(np.any, self.mine.run(douts=self.douts).dinputs))

    def fitting(self) -> list[str]:
        """The gradients that are the derivatives of the answer's own forward pass, and not zero."""
        with self.mine.sandbox() as box:
            inputs = dict(zip(self.mine.floats(), self.returned))
            arrays = {inputs[n]: x for n, x in box.named_inputs().items() if n in inputs}
            arrays |= zip(self.written, box.params)
            derivatives = Derivatives(box, list(arrays.values()), np.random.default_rng(0))
            derivatives.douts = self.douts
            return [
                name
                for name, (grad, right) in self._gradients().items()
                if grad.shape == right.shape and grad.any()
                if derivatives.agrees(arrays[name], grad)
            ]

    def _task(self, missing: str) -> str:
        if missing in self.written:
            return f"self.grads must hold {', '.join(self.written)}."
        task = f"backward must return {', '.join(self.returned)}"
        return f"{task} alone. {SUMMED}" if has_roles(self.exercise) else f"{task}."

    def _outputs(self) -> Pairs:
        pairs = list(zip(self.mine.outputs(), self.right.outputs()))
        if len(pairs) == 1:
            return {"the result of forward": pairs[0]}
        names = (name[1:].removesuffix("_next") for name in dout_names(self.right.layer))
        return {f"the result {name}": pair for name, pair in zip(names, pairs)}

    def _gradients(self) -> Pairs:
        found, expected = self.mine.run(douts=self.douts), self.right.run(douts=self.douts)
        if self.is_random:  # y = x * scale, whatever the mask
            expected.dinputs[0] = self.douts[0] * found.outputs[0] / self.mine.inputs[0]
        pairs = dict(zip(self.written, zip(found.grads, expected.grads)))
        if len(found.dinputs) != len(self.returned):
            return pairs
        return dict(zip(self.returned, zip(found.dinputs, expected.dinputs))) | pairs

    def _hints(
        self, pairs: Pairs, compare: Callable[[], Pairs], question: str, douts: bool
    ) -> dict[str, str]:
        """A hint for each of `pairs` that is wrong. `compare` makes them anew in an experiment."""
        wrong = {name: pair for name, pair in pairs.items() if not close(*pair)}
        if not wrong:
            return {}

        def retry() -> bool:
            again = [pair for name, pair in compare().items() if name in wrong]
            return all(close(*pair) for pair in again) and any(_varies(y) for _, y in again)

        diagnosis = Diagnosis(wrong, len(wrong) < len(pairs), retry, question=question)
        diagnosis.blocks = self.exercise.blocks
        if not self.case.advice:  # or else the slip is in what is special about the case
            diagnosis.sources = self._sources()
            if douts:
                diagnosis.douts = {n: [d] for n, d in zip(dout_names(self.right.layer), self.douts)}
        hints: dict[str, str] = {}
        for hint in diagnosis.hints():
            sentence = hint._replace(advice=self.case.advice or hint.advice).sentence()
            hints |= dict.fromkeys(hint.arrays + hint.others, f"{self.given}, {sentence}")
        return hints

    def _sources(self) -> dict[str, list[Array]]:
        """Each input and weight, as both layers hold it."""
        names = [name.removeprefix("d") for name in self.returned + self.written]
        arrays = [
            [
                *list(call.floats().values())[: len(self.returned)],
                *getattr(call.layer, "params", []),
            ]
            for call in (self.right, self.mine)
        ]
        return {name: both for name, *both in zip(names, *arrays)}


@cache
def gradient_names(exercise: Exercise) -> tuple[list[str], list[str]]:
    """What `backward` returns, and what it writes into `grads`."""
    calls = _calls(exercise)
    weights = exercise.weights or named_params(calls[0].layer)
    return max(map(_returned, calls), key=len), [f"d{name}" for name in weights]


def has_roles(exercise: Exercise) -> bool:
    """Whether an input that is left out is replaced by another, as a key is by the query."""
    return len({len(_returned(call)) for call in _calls(exercise)}) > 1


def backward_task(returned: list[str], written: list[str]) -> str:
    """What `backward` must do, in words."""
    task = f"Return {', '.join(returned) or 'None'}."
    return task + f" Fill self.grads in place: {', '.join(written)}." * bool(written)


def _calls(exercise: Exercise) -> list[Call]:
    return [case.call(exercise.layer, exercise.layer, (0, 0)) for case in exercise.cases]


def _returned(call: Call) -> list[str]:
    return [f"d{name}" for name in call.floats() if name != "t"]  # a target has no gradient


def _varies(y: Array) -> bool:
    """Whether its rows differ. If not, an experiment has cut the result off from the input."""
    return y.ndim > 0 and not close(y, np.broadcast_to(y[0], y.shape))


def _is_multiple(y: Array, x: Array) -> bool:
    return y.shape == x.shape and close(y, x * np.vdot(y, x) / np.vdot(x, x))


def _drops_as_it_should(call: Call, p: float) -> bool:
    (x,) = call.inputs
    scale, again = (np.asarray(call.layer.forward(x.copy())) / x for _ in range(2))
    kept = scale != 0
    return (
        np.allclose(scale[kept], 1 / (1 - p))
        and abs(kept.mean() - 1 + p) < 0.04
        and not close(scale, again)
    )
