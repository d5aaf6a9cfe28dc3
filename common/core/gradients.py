"""What happens to gradients between `backward` and the optimizer: merging and clipping."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, scatter_add
from common.core.checks import check_positive


class RowGradient:
    """The gradient of a (V, D) table, held as the rows that a batch touched.

        dW[ids[i]] += rows[i], and every other row is zero

    Applying it costs nothing per vocabulary entry. `np.asarray(grad)` gives the dense dW.
    """

    def __init__(self, W: Array) -> None:
        self.shape, self.dtype = W.shape, W.dtype
        self.set(np.empty(0, np.intp), W[:0])

    def set(self, ids: Array, rows: Array) -> None:
        """Overwrite the gradient. ids: (...), rows: (..., D)"""
        self.ids = ids.reshape(-1)
        self.rows = rows.reshape(len(self.ids), self.shape[1])
        self.summed = False

    def sum_repeats(self) -> Array:
        """Give each id one row, in an array of this gradient's own, and return those rows."""
        if self.summed:
            return self.rows
        ids, slots = np.unique(self.ids, return_inverse=True)
        rows = np.zeros((len(ids), self.shape[1]), self.dtype)
        scatter_add(rows, slots, self.rows)
        self.set(ids, rows)
        self.summed = True
        return self.rows

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        dense = np.zeros(self.shape, dtype or self.dtype)
        scatter_add(dense, self.ids, self.rows)
        return dense

    def __repr__(self) -> str:
        return f"RowGradient({len(self.ids)} rows of {self.shape})"


Gradient: TypeAlias = Any  # an array or a RowGradient
Group: TypeAlias = list[tuple[int, bool]]
Map: TypeAlias = Callable[..., Any]  # `map`, or one that shares the items out over several cores


def shared_groups(params: Sequence[Array]) -> list[Group]:
    """Group the positions in `params` that are one weight in memory.

    Each member is (position, whether it is the transpose of the group's first member).
    """
    groups: list[Group] = []
    by_owner: dict[int, list[Group]] = {}
    for i, param in enumerate(params):
        # Only views of one allocation can coincide, so most arrays need no comparison.
        candidates = by_owner.setdefault(id(owner(param)), [])
        for group in candidates:
            first = params[group[0][0]]
            if first is param or _same_view(first, param):
                group.append((i, False))
                break
            if _same_view(first.T, param):
                group.append((i, True))
                break
            if np.shares_memory(first, param):
                raise ValueError(
                    f"params {group[0][0]} {first.shape} and {i} {param.shape} overlap in "
                    "memory; share a whole array or its transpose"
                )
        else:
            groups.append([(i, False)])
            candidates.append(groups[-1])
    return groups


def owner(array: Array) -> Array:
    """The array whose memory this one is a view of, or else itself."""
    return array.base if isinstance(array.base, np.ndarray) else array


def distinct(params: Sequence[Array]) -> list[Array]:
    """Each weight once, however often it is shared or tied."""
    return [params[group[0][0]] for group in shared_groups(params)]


def remove_duplicate(
    params: Sequence[Array], grads: Sequence[Gradient], in_place: bool = False
) -> tuple[list[Array], list[Gradient]]:
    """List each shared or tied weight once, with the sum of its gradients.

    Sharing is recognised by memory, never by value. The lists and arrays given stay as they are,
    unless `in_place` lets one of a weight's gradients receive the sum.
    """
    if len(params) != len(grads):
        raise ValueError(f"there are {len(params)} params but {len(grads)} grads")
    merged_params, merged_grads = [], []
    for group in shared_groups(params):
        param, grad = params[group[0][0]], grads[group[0][0]]
        if len(group) > 1:
            grad = add_up(gradients_of(group, grads), in_place)
        merged_params.append(param)
        merged_grads.append(grad)
    return merged_params, merged_grads


def gradients_of(group: Group, grads: Sequence[Gradient]) -> list[Gradient]:
    """The gradients of one weight's uses, each turned the same way as its first."""
    # A layer listed twice brings the same gradient twice, and that counts once.
    turned = {id(grads[i]): np.asarray(grads[i]).T if t else grads[i] for i, t in group}
    return list(turned.values())


def add_up(grads: Sequence[Gradient], in_place: bool = True) -> Gradient:
    """The sum of gradients of one weight. `in_place` lets the first dense one receive it."""
    total, *others = sorted(grads, key=lambda grad: isinstance(grad, RowGradient))
    if isinstance(total, RowGradient):  # then all of them are
        total = copy.copy(total)
        total.set(np.concatenate([g.ids for g in grads]), np.concatenate([g.rows for g in grads]))
        return total
    total = total if in_place else total.copy(order="K")
    for grad in others:
        if isinstance(grad, RowGradient):
            scatter_add(total, grad.ids, grad.rows)
        else:
            total += grad
    return total


def scaled(grad: Gradient, factor: float) -> Gradient:
    """Multiply a gradient in place, and return it."""
    if isinstance(grad, RowGradient):
        grad.rows = grad.rows * factor  # the old rows may be a layer's `dout`, which others hold
    else:
        grad *= factor
    return grad


def clip_grads(grads: Sequence[Gradient], max_norm: float, each: Map = map) -> float:
    """Scale all gradients in place so that their joint norm is at most `max_norm`.

        g <- g * min(1, max_norm / |g|)

    The direction is kept. Returns the norm before clipping.
    """
    check_positive("clip_grads", max_norm=max_norm)
    norm = math.sqrt(sum(each(_sum_of_squares, grads)))
    if norm > max_norm:
        list(each(lambda grad: scaled(grad, float(max_norm / (norm + 1e-6))), grads))
    return norm


def _same_view(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.strides == b.strides and a.ctypes.data == b.ctypes.data


def _sum_of_squares(grad: Gradient) -> float:
    flat = (grad.sum_repeats() if isinstance(grad, RowGradient) else grad).ravel(order="K")
    total = float(np.vdot(flat, flat))
    if math.isinf(total):  # float32 holds 1e20 but not its square
        total = float(np.square(flat, dtype=np.float64).sum())
    return total
