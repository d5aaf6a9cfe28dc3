"""The usual mistakes in one array, known by how it differs from the right one."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from common.core.arrays import Array

TOLERANCE = 1e-4  # relative to the largest entry
SLIGHT = 0.01


class Mistake(NamedTuple):
    """`fault` goes on from the array's name, and `advice` is its most common cause."""

    fault: str
    advice: str = ""


def usual_mistake(found: Array, right: Array, tolerance: float = TOLERANCE) -> Mistake | None:
    """The mistake that explains all of `found`, if there is one. In `right`, NaN is unknown."""
    if found.shape != right.shape:
        return _wrong_shape(found.shape, right.shape)
    if not np.isfinite(found).all():
        return Mistake(
            "contains NaN or infinity", "Look for a division by zero or the log of zero."
        )
    if not found.any():
        advice = "Is it computed? For a weight, is it stored in place, as in dW[...] = ...?"
        return Mistake("is zero everywhere", advice)
    known = ~np.isnan(right)
    if not right[known].any():
        return None

    def is_right(x: Array) -> bool:
        return bool(abs(x - right)[known].max() <= tolerance * abs(right[known]).max())

    if is_right(-found):
        return Mistake("has the wrong sign", "Look for a minus, or a - b in place of b - a.")
    factor = float(found[known] @ right[known] / (right[known] @ right[known]))
    # One number is always some multiple of another. That means something only if it is a count.
    telling = factor and (np.count_nonzero(right[known]) > 1 or _is_count(max(factor, 1 / factor)))
    if telling and is_right(found / factor):
        advice = "Check each mean, sum and scale."
        return Mistake(f"is off by a constant factor of {_spelled(factor)}", advice)
    if found.ndim > 1 and is_square(found) and is_right(found.swapaxes(-1, -2)):
        return Mistake("is transposed", "Which factor of the product comes first?")
    ranks = right.argsort(axis=None).argsort().reshape(right.shape)
    if known.all() and is_right(np.sort(found, axis=None)[ranks]):
        advice = "Check the order of joined parts, of steps and of axes."
        return Mistake("has the right numbers in another order", advice)
    return None


def wrong_part(
    found: Array, right: Array, tolerance: float = TOLERANCE, blocks: Sequence[str] = ()
) -> Mistake | None:
    """Where `found` is wrong, if it is right elsewhere.

    blocks: the names of the equal blocks of columns, such as an LSTM's gates, if it has any
    """
    scale = abs(right).max()
    if not scale > 0:  # NaN too: without every entry, no part is known to be right
        return None
    error = abs(found - right) / scale
    if error.max() < SLIGHT:
        return Mistake(f"is only slightly off, by under {SLIGHT:.0%}", "Check the constants.")
    wrong = error > tolerance
    if not right[wrong].any():
        return Mistake("is right, except where it should be zero")
    for axis in reversed(range(right.ndim)):
        others = tuple(a for a in range(right.ndim) if a != axis)
        bad = wrong.any(axis=others)
        rest_counts = (abs(right).max(axis=others)[~bad] > SLIGHT * scale).any()  # it is not zeros
        by_chance = wrong.compress(bad, axis).mean() < 0.6  # the errors are just scattered
        if rest_counts and not by_chance:
            fault = f"is wrong only in {_place(bad, axis, right.ndim, blocks)}"
            inside = usual_mistake(found.compress(bad, axis), right.compress(bad, axis), tolerance)
            if inside is None:
                return Mistake(fault)
            return Mistake(f"{fault}, where it {inside.fault}", inside.advice)
    return None


def is_square(x: Array) -> bool:
    """Whether the last two axes have one length, so that a lost transpose raises no error."""
    return x.shape[-1] == x.shape[-2]


def listed(words: Sequence[str]) -> str:
    """The words as in a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _wrong_shape(found: tuple[int, ...], right: tuple[int, ...]) -> Mistake:
    fault = f"has shape {found}, not {right}"
    if found == right[::-1]:
        return Mistake(f"{fault}, so it is transposed")
    return Mistake(fault, "Check the axis of each sum, and that none is missing.")


def _is_count(x: float) -> bool:
    return 1.5 < x < 1000 and abs(x - round(x)) < TOLERANCE * x / 10


def _spelled(factor: float) -> str:
    size = max(abs(factor), 1 / abs(factor))
    if not _is_count(size) and not _is_count(size**2):
        return f"{factor:.4g}"
    spelled = f"{size:.0f}" if _is_count(size) else f"sqrt({size**2:.0f})"
    return "-" * (factor < 0) + "1/" * (abs(factor) < 1) + spelled


def _place(bad: Array, axis: int, ndim: int, blocks: Sequence[str]) -> str:
    """The indices of an axis at which `bad` is true, in words."""
    runs = [list(run) for is_bad, run in groupby(range(len(bad)), bad.__getitem__) if is_bad]
    spans = listed([f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs])
    indices = f"{spans} (of 0 to {len(bad) - 1})"
    plural = "s" * int(bad.sum() > 1)
    if axis < ndim - 1:
        return (
            f"row{plural} {indices}" if axis == 0 else f"position{plural} {indices} of axis {axis}"
        )
    if blocks and len(bad) % len(blocks) == 0:
        parts = dict(zip(blocks, np.split(bad, len(blocks))))
        if all(part.all() == part.any() for part in parts.values()):
            names = [name for name, part in parts.items() if part.any()]
            return f"the columns of {listed(names)}"
    return f"column{plural} {indices}"
