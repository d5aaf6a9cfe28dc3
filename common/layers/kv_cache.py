"""The key/value cache, which lets a decoder compute only its newest position.

Under a causal mask, the keys and values of earlier positions never change. So an attention layer
keeps them in `past`, a dict that is empty at first, and each call adds those of the new positions.

Attention to the source is given the same memory at every step. After the first, the model sets
past["complete"], so that its keys and values are computed only once.
"""

from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import Array

Past: TypeAlias = dict[str, Any]


def not_cached(past: Past, x: Array) -> Array:
    """The positions of x (N, T, D) that are new to `past`: all, or none if it is complete."""
    return x[:, :0] if past.get("complete") else x


def extend(past: Past, **new: Array) -> list[Array]:
    """Put each new array (..., T, width) after the one of its name in `past`, and return those."""
    for name, array in new.items():
        if name not in past:
            past[name] = np.ascontiguousarray(array)  # in order in memory, which is quicker to read
        elif array.size > 0:
            past[name] = np.concatenate((past[name], array), axis=-2)
    return [past[name] for name in new]
