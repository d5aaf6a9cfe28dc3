"""What happens to gradients between `backward` and the optimizer: merging and clipping."""

import math
from collections.abc import Sequence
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


def shared_groups(params: Sequence[Array]) -> list[list[tuple[int, bool]]]:
    """Group the positions in `params` that are one weight in memory.

    Each member is (position, whether it is the transpose of the group's first member).
    """
    groups: list[list[tuple[int, bool]]] = []
    by_owner: dict[int, list[list[tuple[int, bool]]]] = {}
    for i, param in enumerate(params):
        # Only views of one allocation can coincide, so most arrays need no comparison.
        candidates = by_owner.setdefault(id(param if param.base is None else param.base), [])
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


def distinct(params: Sequence[Array]) -> list[Array]:
    """Each weight once, however often it is shared or tied."""
    return [params[group[0][0]] for group in shared_groups(params)]


def remove_duplicate(
    params: Sequence[Array], grads: Sequence[Gradient]
) -> tuple[list[Array], list[Gradient]]:
    """List each shared or tied weight once, with the sum of its gradients.

    Sharing is recognised by memory, never by value. The lists and arrays given stay as they are.
    """
    if len(params) != len(grads):
        raise ValueError(f"there are {len(params)} params but {len(grads)} grads")
    merged_params, merged_grads = [], []
    for group in shared_groups(params):
        param, grad = params[group[0][0]], grads[group[0][0]]
        if len(group) > 1:
            # A layer listed twice brings the same gradient twice, and that counts once.
            parts = {id(grads[i]): np.asarray(grads[i]).T if t else grads[i] for i, t in group}
            grad = _total(param, list(parts.values()))
        merged_params.append(param)
        merged_grads.append(grad)
    return merged_params, merged_grads


def clip_grads(grads: Sequence[Gradient], max_norm: float) -> float:
    """Scale all gradients in place so that their joint norm is at most `max_norm`.

        g <- g * min(1, max_norm / |g|)

    The direction is kept. Returns the norm before clipping.
    """
    check_positive("clip_grads", max_norm=max_norm)
    arrays = [grad.sum_repeats() if isinstance(grad, RowGradient) else grad for grad in grads]
    norm = math.sqrt(sum(_sum_of_squares(array) for array in arrays))
    if norm > max_norm:
        for array in arrays:
            array *= float(max_norm / (norm + 1e-6))
    return norm


def _same_view(a: Array, b: Array) -> bool:
    return a.shape == b.shape and a.strides == b.strides and a.ctypes.data == b.ctypes.data


def _total(param: Array, parts: list[Gradient]) -> Gradient:
    if all(isinstance(part, RowGradient) for part in parts):
        total = RowGradient(param)
        total.set(np.concatenate([p.ids for p in parts]), np.concatenate([p.rows for p in parts]))
        return total
    dense, *others = sorted(parts, key=lambda part: isinstance(part, RowGradient))
    dense = dense.copy(order="K")
    for part in others:
        if isinstance(part, RowGradient):
            scatter_add(dense, part.ids, part.rows)
        else:
            dense += part
    return dense


def _sum_of_squares(array: Array) -> float:
    flat = array.ravel(order="K")
    total = float(np.vdot(flat, flat))
    if math.isinf(total):  # float32 holds 1e20 but not its square
        total = float(np.square(flat, dtype=np.float64).sum())
    return total
