"""Check a layer's `backward` against its `forward`, and say what is wrong if they disagree."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from common.core.arrays import Array
from common.core.copies import reachable
from common.core.gradients import remove_duplicate
from common.core.tree import all_weights, named_params, walk
from common.gradcheck.derivatives import SINGLE, Derivatives
from common.gradcheck.diagnosis import Diagnosis, dout_names
from common.gradcheck.mistakes import TOLERANCE, usual_mistake
from common.gradcheck.sandbox import Sandbox, is_float_array, is_loss, sandbox
from common.output.printing import format_table

SAMPLES = 12  # entries measured one by one in an array; the rest are tested together
IN_FULL = 600  # entries of wrong arrays that are then measured too, to say where the error is
IN_FULL_SECONDS = 5  # a slow model gets fewer

TOO_SMALL = "Rounding hides every gradient; use larger weights or inputs."


class ArrayCheck(NamedTuple):
    """The verdict on the gradient of one weight or input."""

    name: str
    shape: tuple[int, ...]
    error: float  # relative, at the worst entry
    problem: str = ""  # where, by how much and, if the numbers show it, why
    kinks: int = 0  # entries left out because the derivative does not exist there
    too_small: bool = False  # it is not zero, but rounding would hide even a wrong sign

    @property
    def verdict(self) -> str:
        """One cell of the table."""
        return "WRONG" if self.problem else "too small to tell" if self.too_small else "ok"


@dataclass(repr=False)
class GradientReport:
    """The result of `check_gradients`. It prints as a table, and is true when `ok`."""

    layer: str
    arrays: list[ArrayCheck]
    faults: list[str]  # breaches of the layer contract
    notes: list[str]

    @property
    def ok(self) -> bool:
        """Whether every gradient is right and the layer keeps the contract."""
        return not self.problems

    @property
    def problems(self) -> list[str]:
        """One line for each wrong gradient and each breach of the contract."""
        return [f"{a.name}: {a.problem}" for a in self.arrays if a.problem] + self.faults

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = [(a.name, a.shape, f"{a.error:.1e}", a.verdict) for a in self.arrays]
        verdict = "right" if self.ok else "WRONG"
        if self.problems == [TOO_SMALL]:
            verdict = "too small to tell"
        if self.ok and any(a.too_small for a in self.arrays):
            verdict = "right where they can be measured; some are too small to tell"
        lines = [f"{self.layer}: the gradients are {verdict}"]
        lines.append(format_table(rows, ["array", "shape", "error", "verdict"]))
        return "\n".join(lines + self.problems + self.notes)


def check_gradients(layer: Any, *inputs: Any, **keywords: Any) -> GradientReport:
    """Compare `layer.backward` with finite differences of `layer.forward(*inputs, **keywords)`.

        df/dx_i = (f(x_i + h) - f(x_i - h)) / 2h,  f = sum(out * dout), or the loss

    Every weight is checked, and every float input for which `backward` returns a gradient.
    A weight that the layer holds but `params` lacks is a fault.
    The work is done on a float64 copy that repeats the same dropout masks and starts from the
    same state each time, so `layer` itself is left untouched. Its weights are moved a little.
    """
    rng = np.random.default_rng(0)
    with sandbox(layer, inputs, keywords, np.float64) as box, np.errstate(all="ignore"):
        arrays = {name: x for name, x in box.named_inputs().items() if is_float_array(x)}
        arrays |= _weights(box)
        _perturb(box, rng)
        derivatives = Derivatives(box, list(arrays.values()), rng)
        for grad in filter(is_float_array, box.grads):
            grad[...] = 0
        box.rewind()
        attributes = {
            id(value)
            for _, part in walk(box.layer)
            for value in getattr(part, "__dict__", {}).values()
        }
        box.forward()
        grads, faults = _claimed(box, derivatives.douts)
        faults += _left_out(box, attributes)
        box.forward()
        faults += _piling_up(grads, _claimed(box, derivatives.douts)[0])
        checks = [_check(derivatives, name, arrays[name], grad) for name, grad in grads.items()]
        checks = _with_hints(checks, derivatives, arrays, grads)
    if not checks and not faults:
        raise ValueError(f"{type(layer).__name__} has no weights and no float inputs to check")

    largest = max((float(abs(grad).max(initial=0)) for grad in grads.values()), default=0.0)
    if 0 < largest < derivatives.least:
        faults.append(TOO_SMALL)

    notes = []
    if not is_loss(derivatives.outputs) and (unchecked := [x for x in arrays if x not in grads]):
        notes.append(f"Not checked, since backward returns no gradient: {', '.join(unchecked)}.")
    if derivatives.precision is SINGLE:
        notes.append("The layer rounds to float32 inside, so errors under 1% cannot be seen.")
    if kinks := sum(check.kinks for check in checks):
        notes.append(f"Entries left out at a kink, where no derivative exists: {kinks}.")
    return GradientReport(type(layer).__name__, checks, faults, notes)


def _weights(box: Sandbox) -> dict[str, Array]:
    """The distinct weights, under names that no input has."""
    named, taken = named_params(box.layer) if box.params else {}, box.named_inputs()
    return {f"weight {name}" if name in taken else name: W for name, W in named.items()}


def _perturb(box: Sandbox, rng: "np.random.Generator") -> None:
    """Move the weights off special values: a gain of 1 hides a lost factor, and 0 sits on a kink.

    Every entry keeps its sign and about its size. A zero becomes about 0.1. If that takes a weight
    out of its range, as under a square root, the weights stay as they were.
    """
    weights = [(W, W.copy()) for W in _weights(box).values() if is_float_array(W)]
    for W, _ in weights:
        factor = rng.uniform(0.7, 1.3, W.shape)
        W[...] = factor * np.where(W == 0, rng.choice([-0.1, 0.1], W.shape), W)
    if not all(np.isfinite(output).all() for output in box.forward()):
        for W, given in weights:
            W[...] = given


def _claimed(box: Sandbox, douts: list[Array]) -> tuple[dict[str, Array], list[str]]:
    """One backward pass: the gradients by name, and any breaches of the contract."""
    lists = [(layer, list(getattr(layer, "grads", []))) for _, layer in walk(box.layer)]
    returned = list(box.backward(douts))
    faults = [
        f"{type(layer).__name__}.backward rebinds grads[{i}], so a model that holds the old array "
        f"never sees the gradient; overwrite it with grads[{i}][...] = ..."
        for layer, before in lists
        for i, (old, new) in enumerate(zip(before, getattr(layer, "grads", [])))
        if old is not new
    ]
    inputs = box.named_inputs()
    if not returned and not is_loss(douts) and is_float_array(next(iter(inputs.values()), None)):
        faults.append(f"backward returns nothing; it must return d{next(iter(inputs))}")

    grads = {}
    for name, x in inputs.items():  # in argument order; ids and masks may have no place in it
        if returned and is_float_array(x):
            grads[name] = returned.pop(0)
        elif returned and (returned[0] is None or np.shape(returned[0]) == getattr(x, "shape", 0)):
            returned.pop(0)
    grads.update(zip(_weights(box), remove_duplicate(box.params, box.grads)[1]))
    return {name: np.array(g, np.float64) for name, g in grads.items() if g is not None}, faults


def _left_out(box: Sandbox, attributes: set[int]) -> Iterator[str]:
    """Weights that `params` lacks: those of any layer inside, or a `self.W` beside a `self.dW`.

    attributes: the ids of those that were there before `forward`, and so are no cached values
    """
    paths = {id(layer): f"{path}." if path else "" for path, layer in walk(box.layer)}
    known = all_weights(box.layer) if box.params else []
    for layer in reversed([part for part in reachable(box.layer) if hasattr(part, "forward")]):
        own, names = getattr(layer, "__dict__", {}), getattr(layer, "names", ())
        weights = [(k, W) for k, W in own.items() if id(W) in attributes and f"d{k}" in own]
        for i, W in enumerate(getattr(layer, "params", [])):
            weights.append((names[i] if i < len(names) else f"params[{i}]", W))
        for name, W in weights:
            if is_float_array(W) and not any(np.may_share_memory(W, other) for other in known):
                known.append(W)
                yield (
                    f"{paths.get(id(layer), '')}{name} of {type(layer).__name__} is missing from "
                    f"{type(box.layer).__name__}.params, so it is never trained or saved; keep "
                    "its layer in an attribute, or put it in params and its gradient in grads"
                )


def _piling_up(first: dict[str, Array], second: dict[str, Array]) -> Iterator[str]:
    for name, grad in first.items():
        if np.linalg.norm(second[name] - grad) > 1e-6 * np.linalg.norm(grad):
            yield (
                f"{name}: the gradient piles up between calls, since a second pass gave another "
                "value; overwrite it with [...] =, or zero it before adding with +="
            )


def _check(derivatives: Derivatives, name: str, x: Array, grad: Array) -> ArrayCheck:
    if grad.shape != x.shape and (mistake := usual_mistake(grad, x)):
        return ArrayCheck(name, x.shape, np.inf, f"the gradient {mistake.fault}")
    entries = _sample(grad, derivatives.rng)
    if x.size > SAMPLES and (suspect := derivatives.suspect(x, grad)) is not None:
        entries.add(suspect)
    measured = {entry: derivatives.at(x, grad, entry) for entry in sorted(entries)}
    smooth = {entry: derivative for entry, derivative in measured.items() if not derivative.kink}
    kinks = len(measured) - len(smooth)
    wrong = {e: s for e, s in smooth.items() if s.error > derivatives.precision.tolerance}
    if not wrong:
        errors = (abs(s.claimed - s.measured) for s in smooth.values())
        scale = max(float(abs(grad).max(initial=0)), 1e-4)
        too_small = derivatives.hides(float(abs(grad).max(initial=0)))
        return ArrayCheck(name, x.shape, max(errors, default=0.0) / scale, "", kinks, too_small)

    entry, worst = max(wrong.items(), key=lambda item: abs(item[1].claimed - item[1].measured))
    index = [int(i) for i in np.unravel_index(entry, x.shape)]
    problem = (
        f"at {index} backward gives {worst.claimed:.6g}, but the derivative is {worst.measured:.6g}"
    )
    return ArrayCheck(name, x.shape, worst.error, problem, kinks)


def _sample(grad: Array, rng: "np.random.Generator") -> set[int]:
    """Entries at random, half of them where the gradient is not zero, and the largest."""
    if grad.size <= SAMPLES:
        return set(range(grad.size))
    anywhere = rng.choice(grad.size, SAMPLES // 2, replace=False)
    touched = rng.permutation(np.flatnonzero(grad))[: SAMPLES // 2 - 1]
    return {int(entry) for entry in (*anywhere, *touched, abs(grad).argmax())}


def _with_hints(
    checks: list[ArrayCheck],
    derivatives: Derivatives,
    arrays: dict[str, Array],
    grads: dict[str, Array],
) -> list[ArrayCheck]:
    """Add a hint to the first wrong array of each cause, and refer the others to it."""
    names = [c.name for c in checks if c.problem and c.shape == grads[c.name].shape]
    if not names:
        return checks
    start = time.perf_counter()
    derivatives.box.forward()
    an_entry = 4 * (time.perf_counter() - start) + 1e-9
    wrong, room = {}, min(IN_FULL, IN_FULL_SECONDS / an_entry)
    for name in sorted(names, key=lambda name: arrays[name].size):
        x, grad = arrays[name], grads[name]
        room -= x.size
        entries = range(x.size) if room >= 0 else _sample(grad, derivatives.rng)
        wrong[name] = grad, derivatives.measured(x, grad, entries)

    def retry() -> bool:
        box = derivatives.box
        derivatives.outputs = box.forward()
        redone = _claimed(box, derivatives.douts)[0]
        if all(abs(redone[name]).max() <= 1e-3 * abs(grads[name]).max() for name in names):
            return False  # the experiment has only switched those gradients off
        return all(derivatives.agrees(arrays[name], redone[name]) for name in names)

    diagnosis = Diagnosis(
        {name: wrong[name] for name in names},
        len(names) < len(checks),
        retry,
        sources={name: [x] for name, x in arrays.items()},
        douts={n: [d] for n, d in zip(dout_names(derivatives.box.layer), derivatives.douts)},
        tolerance=max(derivatives.precision.tolerance, TOLERANCE),
    )
    added: dict[str, str] = {}
    for hint in diagnosis.hints():
        first = hint.arrays[0]
        added |= dict.fromkeys(hint.arrays + hint.others, f". See {first}.")
        added[first] = f". It {hint.fault}. {hint.advice}".rstrip()
    return [c._replace(problem=c.problem + added.get(c.name, "")) for c in checks]
