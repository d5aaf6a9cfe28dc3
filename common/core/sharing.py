"""Finding the weights that layers share: the same array, or an array and its transpose."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from common.core.arrays import Array

Group: TypeAlias = list[tuple[int, bool]]


def shared_groups(params: Sequence[Array]) -> list[Group]:
    """Group the places in `params` that are one weight in memory.

        [E, W, E.T]  ->  [[(0, False), (2, True)], [(1, False)]]

    Each member is (its place, whether it is the transpose of the group's first member).
    """
    groups: list[Group] = []
    by_owner: dict[int, list[Group]] = {}  # only views of one array need to be compared
    for i, W in enumerate(params):
        candidates = by_owner.setdefault(id(owner(W)), [])
        for group in candidates:
            place, _ = group[0]
            first = params[place]
            if _same_view(first, W):
                group.append((i, False))
                break
            if _same_view(first.T, W):
                group.append((i, True))
                break
            if np.shares_memory(first, W):
                raise ValueError(
                    f"params {place} {first.shape} and {i} {W.shape} overlap in memory; share a "
                    "whole array or its transpose"
                )
        else:  # no group took it
            groups.append([(i, False)])
            candidates.append(groups[-1])
    return groups


def distinct(params: Sequence[Array]) -> list[Array]:
    """Each weight once, however often it is shared or tied."""
    firsts = [group[0] for group in shared_groups(params)]
    return [params[place] for place, _ in firsts]


def owner(array: Array) -> Array:
    """The array whose memory this one is a view of, or else itself."""
    return array.base if isinstance(array.base, np.ndarray) else array


def _same_view(a: Array, b: Array) -> bool:
    if a is b:
        return True
    return a.shape == b.shape and a.strides == b.strides and a.ctypes.data == b.ctypes.data
