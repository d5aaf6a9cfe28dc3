"""The key/value cache, which lets a decoder compute only its newest position.

Under a causal mask, the keys and values of earlier positions never change. So an attention layer
keeps them in `past`, a dict that is empty at first, and each call adds those of the new positions.
"""

import inspect
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.layers.scaled_attention import causal_mask

Past: TypeAlias = dict[str, Array]


def extend(past: Past, **new: Array) -> list[Array]:
    """Put each new array (..., T, width) after the one of its name in `past`. Returns the results."""
    for name, array in new.items():
        if name not in past:
            past[name] = np.ascontiguousarray(array)  # in order in memory, which is quicker to read
        elif array.size > 0:
            past[name] = np.concatenate((past[name], array), axis=-2)
    return [past[name] for name in new]


def past_length(past: Past) -> int:
    """How many positions `past` holds."""
    for array in past.values():
        return array.shape[-2]
    return 0


def forward_with_past(
    layer: Any, x: Array, *memory: Array, past: Past | None = None, **mask: Array | None
) -> Array:
    """`layer.forward(x, mask=mask, past=past)`, with the `memory` after x if there is one.

    It is here for an attention class of your own whose `forward` has no `past`. That one is given
    all of its input again at each step, which is slower and has the same result.
    """
    if past is None:
        return layer.forward(x, *memory, **mask)
    if takes_past(getattr(layer.forward, "__func__", layer.forward)):
        return layer.forward(x, *memory, past=past, **mask)
    if memory:
        (whole_memory,) = extend(past, memory=memory[0])
        return layer.forward(x, whole_memory, **mask)
    start = past_length(past)
    (xs,) = extend(past, x=x)
    ys = layer.forward(xs, mask=causal_mask(xs.shape[1]))
    return ys[:, start:]


def attend_to_past(layer: Any, x: Array, past: Past) -> Array:
    """Self-attention under a causal mask for the newest positions x (N, T, D), which join `past`."""
    N, T, D = x.shape
    return forward_with_past(layer, x, mask=causal_mask(T, past_length(past)), past=past)


@lru_cache
def takes_past(forward: Any) -> bool:
    """Whether this function has a parameter named `past`."""
    return "past" in inspect.signature(forward).parameters
