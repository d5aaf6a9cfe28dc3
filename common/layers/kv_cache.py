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
    """Put each new array (..., T, width) after the one of its name in `past`, and return those."""
    for name, array in new.items():
        if name not in past:
            past[name] = np.ascontiguousarray(array)  # in order in memory, which is quicker to read
        elif array.size > 0:  # attention to the source has nothing new after the first step
            past[name] = np.concatenate((past[name], array), axis=-2)
    return [past[name] for name in new]


def past_length(past: Past) -> int:
    """How many positions `past` holds."""
    for array in past.values():
        return array.shape[-2]
    return 0


def forward_with_past(
    layer: Any, *inputs: Array, past: Past | None = None, **options: Any
) -> Array:
    """`layer.forward`, which is given `past` only in decoding."""
    if past is None:
        return layer.forward(*inputs, **options)
    if takes_past(layer):  # true of the library's attention
        return layer.forward(*inputs, past=past, **options)
    return forward_from_the_start(layer, inputs, past, options)


# The rest is for an attention class of your own. A first reading can stop here.


def forward_from_the_start(layer: Any, inputs: Any, past: Past, options: dict[str, Any]) -> Array:
    """A `forward` that has no `past` is given all its input again: slower, with the same result."""
    x, *memory = inputs
    if memory:
        (whole_memory,) = extend(past, memory=memory[0])
        return layer.forward(x, whole_memory, **options)
    start = past_length(past)
    (xs,) = extend(past, x=x)
    ys = layer.forward(xs, mask=causal_mask(xs.shape[1]))
    return ys[:, start:]


def attend_to_past(layer: Any, x: Array, past: Past) -> Array:
    """Causal self-attention for the newest positions x (N, T, D), which join `past`."""
    N, T, D = x.shape
    return forward_with_past(layer, x, mask=causal_mask(T, past_length(past)), past=past)


def takes_past(layer: Any) -> bool:
    """Whether the layer's `forward` has a parameter named `past`."""
    function = getattr(layer.forward, "__func__", layer.forward)
    return "past" in signature_of(function).parameters


signature_of = lru_cache(inspect.signature)
