"""Derivatives measured with the forward pass alone: the second opinion in `check_gradients`.

    f = sum(out * dout),   df/dx_i = (f(x_i + h) - f(x_i - h)) / 2h

f is the one number whose gradient `backward(dout)` claims to return.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from common.core.arrays import Array
from common.gradcheck.sandbox import Sandbox, random_douts


class Precision(NamedTuple):
    """How to measure a layer that computes with this many digits."""

    steps: tuple[float, ...]  # h; a later one is tried only when the earlier ones disagree
    tolerance: float  # relative
    rounding: float  # the error in f, relative to the size of its terms


DOUBLE = Precision(steps=(1e-5, 1e-7), tolerance=1e-5, rounding=2e-15)
SINGLE = Precision(steps=(1e-2, 1e-3, 1e-4), tolerance=1e-2, rounding=3e-7)


class Derivative(NamedTuple):
    """A measured derivative beside the one that `backward` claims."""

    claimed: float
    measured: float
    error: float  # their relative difference, beyond what rounding explains
    kink: bool = False  # f has a corner here, as ReLU has at 0, and so no derivative


class Derivatives:
    """Measures f around the present values of `arrays`, the sandbox's weights and inputs."""

    def __init__(self, box: Sandbox, arrays: list[Array], rng: "np.random.Generator") -> None:
        self.box, self.rng = box, rng
        self.outputs = box.forward()
        name = f"{type(box.layer).__name__}.forward"
        if not self.outputs:
            raise ValueError(f"{name} returned no floats, so there is nothing to differentiate")
        if not all(np.isfinite(output).all() for output in self.outputs):
            raise ValueError(f"{name} returned NaN or infinity; check the inputs and the weights")
        if not all(map(np.array_equal, self.outputs, box.forward())):
            raise ValueError(
                f"{name} gives another result each time; keep its random generator in an "
                "attribute, and leave the weights unchanged"
            )
        self.douts = random_douts(self.outputs, rng)
        self.precision = SINGLE if self._rounds_to_float32(arrays) else DOUBLE
        terms = sum(float(np.linalg.norm(o * d)) for o, d in zip(self.outputs, self.douts))
        self.noise = self.precision.rounding * max(terms, 1.0)
        self.least = 10 * self.noise / self.precision.steps[0]  # that can be measured

    def along(self, x: Array, grad: Array, entries: Array, direction: Array) -> Derivative:
        """Move `x.flat[entries]` in `direction`, and compare the derivative of f with `grad`."""
        claimed = float(grad.flat[entries] @ direction)
        tries, bends = [], []
        for h in self.precision.steps:
            up, down = (self._change(x, entries, step * direction) for step in (h, -h))
            measured = (up - down) / (2 * h)
            gap = max(abs(claimed - measured) - self.noise / h, 0)
            error = gap / max(abs(claimed), abs(measured), 1e-300) if np.isfinite(gap) else np.inf
            if error <= self.precision.tolerance:
                return Derivative(claimed, measured, error)
            tries.append(Derivative(claimed, measured, error))
            bends.append(abs(up + down) / h - 4 * self.noise / h)  # the right side's - the left's
        # The two sides' derivatives close in as h shrinks, except at a corner.
        # A corner just beside x shows as a bend that is larger than the disagreement.
        kink = np.isfinite(claimed) and bends[-1] > min(max(0.3 * bends[-2], 0), gap)
        return tries[0]._replace(kink=bool(kink))

    def hides(self, size: float) -> bool:
        """Whether a derivative of this size is lost in rounding, yet too large to be a zero."""
        return self.noise < size < self.least

    def at(self, x: Array, grad: Array, entry: int) -> Derivative:
        """Compare one entry of `grad` with df/dx."""
        return self.along(x, grad, np.array([entry]), np.ones(1))

    def measured(self, x: Array, grad: Array, entries: Iterable[int]) -> Array:
        """df/dx at these entries, and NaN at the others. Where `grad` may be right, it stands."""
        right = np.full(x.shape, np.nan)
        for entry in entries:
            derivative = self.at(x, grad, entry)
            holds = derivative.kink or derivative.error <= self.precision.tolerance
            right.flat[entry] = derivative.claimed if holds else derivative.measured
        return np.where(abs(right) < self.least / 10, 0, right)

    def agrees(self, x: Array, grad: Array) -> bool:
        """Test all entries at once, along a random direction."""
        derivative = self.along(x, grad, np.arange(x.size), self._direction(x.size))
        return derivative.error <= self.precision.tolerance

    def suspect(self, x: Array, grad: Array) -> int | None:
        """Test all entries at once, as `agrees` does. Halve the set to find a wrong one."""
        entries, direction = np.arange(x.size), self._direction(x.size)

        def gap(part: Array) -> float:
            derivative = self.along(x, grad, part, direction[part])
            return abs(derivative.claimed - derivative.measured) * (
                derivative.error > self.precision.tolerance
            )

        if not gap(entries):
            return None
        while len(entries) > 1:
            entries = max(np.array_split(entries, 2), key=gap)
        return int(entries[0])

    def _direction(self, size: int) -> Array:
        return self.rng.choice([-1.0, 1.0], size) * self.rng.uniform(0.5, 1, size)

    def _change(self, x: Array, entries: Array, shift: Array) -> float:
        """f(x + shift) - f(x). Subtracting before summing keeps more digits."""
        before = x.flat[entries]
        x.flat[entries] = before + shift
        moved = self.box.forward()
        x.flat[entries] = before
        return sum(float(np.vdot(m - o, d)) for m, o, d in zip(moved, self.outputs, self.douts))

    def _rounds_to_float32(self, arrays: list[Array]) -> bool:
        """Whether the layer drops digits inside, as with `np.empty(shape, "f")`.

        Such a layer fails to pass on a step of 1e-9 in proportion to one of 1e-6.
        """
        if any(output.dtype != np.float64 for output in self.outputs):
            return True
        starts = [x.copy() for x in arrays]
        directions = [self.rng.standard_normal(x.shape) for x in arrays]
        derivatives = []
        for h in (1e-9, 1e-6):
            for x, start, direction in zip(arrays, starts, directions):
                x[...] = start + h * direction
            changes = [(m - o).ravel() for m, o in zip(self.box.forward(), self.outputs)]
            derivatives.append(np.concatenate(changes) / h)
        for x, start in zip(arrays, starts):
            x[...] = start
        return bool(
            np.linalg.norm(derivatives[0] - derivatives[1]) > 0.05 * np.linalg.norm(derivatives[1])
        )
