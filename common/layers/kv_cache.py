"""The key/value cache, which lets a decoder compute only its newest position.

Under a causal mask, the keys and values of earlier positions never change. So an attention layer
keeps them in `past`, a dict that is empty at first, and each call adds those of the new positions.
"""

from typing import TypeAlias

import numpy as np

from common.core.arrays import Array

Past: TypeAlias = dict[str, Array]


def extend(past: Past, **new: Array) -> list[Array]:
    """Put each new array (..., T, width) after the one of its name in `past`, and return those."""
    for name, array in new.items():
        if name not in past:
            past[name] = np.ascontiguousarray(array)  # in order in memory, which is quicker to read
        elif array.size > 0:  # attention to the source has nothing new after the first step
            past[name] = np.concatenate((past[name], array), axis=-2)
    return [past[name] for name in new]
