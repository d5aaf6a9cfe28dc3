"""What happens to gradients between `backward` and the optimizer: merging and clipping."""

import copy
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_positive
from common.core.rows import RowGradient, add_rows
from common.core.sharing import Group, shared_groups

Gradient: TypeAlias = Any  # an array or a RowGradient


def remove_duplicate(
    params: Sequence[Array], grads: Sequence[Gradient]
) -> tuple[list[Array], list[Gradient]]:
    """List each shared or tied weight once, with the sum of its gradients.

    Sharing is recognised by memory, never by value. The lists and arrays given stay as they are.
    """
    if len(params) != len(grads):
        raise ValueError(f"there are {len(params)} params but {len(grads)} grads")
    merged_params = []
    merged_grads = []
    for group in shared_groups(params):  # a group is all the places of one weight in `params`
        first, _ = group[0]
        grad = grads[first]
        if len(group) > 1:
            grad = add_up(gradients_of(group, grads))
        merged_params.append(params[first])
        merged_grads.append(grad)
    return merged_params, merged_grads


def clip_grads(grads: Sequence[Gradient], max_norm: float) -> float:
    """Scale all gradients in place so that their joint norm is at most `max_norm`.

        g <- g * min(1, max_norm / |g|)

    The direction is kept. Returns the norm before clipping.
    """
    check_positive("clip_grads", max_norm=max_norm)
    norm = math.sqrt(sum(sum_of_squares(grad) for grad in grads))
    if norm > max_norm:
        for grad in grads:
            scale(grad, float(max_norm / (norm + 1e-6)))
    return norm


def gradients_of(group: Group, grads: Sequence[Gradient]) -> list[Gradient]:
    """The gradients of one weight's uses, each turned the same way as the first."""
    found = {}  # by id: a layer that is listed twice brings one gradient twice, which counts once
    for i, transposed in group:
        found[id(grads[i])] = np.asarray(grads[i]).T if transposed else grads[i]
    return list(found.values())


def add_up(grads: Sequence[Gradient], in_place: bool = False) -> Gradient:
    """The sum of some gradients of one weight. `in_place` lets one of them receive it."""
    dense = [grad for grad in grads if not isinstance(grad, RowGradient)]
    sparse = [grad for grad in grads if isinstance(grad, RowGradient)]
    if not dense:
        joined = copy.copy(sparse[0])
        ids = np.concatenate([grad.ids for grad in sparse])
        rows = np.concatenate([grad.rows for grad in sparse])
        joined.set(ids, rows)
        return joined
    total = dense[0] if in_place else np.copy(dense[0])
    for grad in dense[1:]:
        total += grad
    for grad in sparse:
        add_rows(total, grad.ids, grad.rows)
    return total


def scale(grad: Gradient, factor: float) -> None:
    """Multiply a gradient in place."""
    if isinstance(grad, RowGradient):
        grad.rows = grad.rows * factor  # a new array, since the old one is a layer's `dout`
    else:
        grad *= factor


def sum_of_squares(grad: Gradient) -> float:
    """The sum of the squares of all its numbers."""
    if isinstance(grad, RowGradient):
        grad = grad.sum_repeats()
    flat = grad.ravel(order="K")  # in the order of its memory, which needs no copy
    total = float(np.vdot(flat, flat))
    if math.isinf(total):  # float32 holds 1e20, but not its square
        total = float(np.square(flat, dtype=np.float64).sum())
    return total
