"""The usual mistakes in a gradient, known by how it differs from the right one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from common.core.arrays import Array


class Mistake(NamedTuple):
    """`fault` goes on from the array's name, and `advice` is its most common cause."""

    fault: str
    advice: str


def usual_mistake(
    found: Array, right: Array, same: Callable[[Array, Array], bool]
) -> Mistake | None:
    """The mistake that explains how `found` differs from `right`, if there is one.

    same: whether two arrays are equal, as far as `right` is known
    """
    if found.shape != right.shape:
        turned = ", so it is transposed" if found.shape == right.shape[::-1] else ""
        return Mistake(
            f"has shape {found.shape}, not {right.shape}{turned}",
            "A gradient has the shape of its array: sum over the axes that were broadcast.",
        )
    if not np.isfinite(found).all():
        return Mistake("holds NaN or infinity", "Look for a division by zero or the log of zero.")
    if not found.any():
        return Mistake(
            "is zero everywhere", "Write into the array that is in self.grads, as in dW[...] = ..."
        )
    if same(-found, right):
        return Mistake("has the wrong sign", "Look for a minus, or a difference turned round.")
    factor = float(np.vdot(found, right)) / max(float(np.vdot(right, right)), 1e-300)
    if factor and np.count_nonzero(right) > 1 and same(found / factor, right):
        ratio = f"{factor:.4g}" if abs(factor) > 1 else f"1/{1 / factor:.4g}"
        return Mistake(
            f"is off by a constant factor of {ratio}",
            "Check means, sums and scales, and that dout is used.",
        )
    return None
