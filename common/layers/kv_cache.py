"""The key/value cache, which lets a decoder compute only its newest position.

Under a causal mask, the keys and values of earlier positions never change. So an attention layer
keeps them in `past`, a dict that is empty at first, and each call adds those of the new positions.

Attention to the source is given the same memory at every step. After the first, the model sets
past["complete"], so that its keys and values are computed only once.
"""

from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.core.building import forward_takes
from common.layers.scaled_attention import causal_mask

Past: TypeAlias = dict[str, Any]


def not_cached(past: Past, x: Array) -> Array:
    """The positions of x (N, T, D) that are new to `past`."""
    if past.get("complete"):
        return x[:, :0]  # none: (N, 0, D). So no key or value is computed, and none is added
    return x


def cached_length(past: Past) -> int:
    """How many positions `past` holds."""
    return next((array.shape[-2] for array in past.values()), 0)


def extend(past: Past, **new: Array) -> list[Array]:
    """Put each new array (..., T, width) after the one of its name in `past`, and return those."""
    for name, array in new.items():
        if name not in past:
            past[name] = np.ascontiguousarray(array)  # in order in memory, which is quicker to read
        elif array.size > 0:
            past[name] = np.concatenate((past[name], array), axis=-2)
    return [past[name] for name in new]


def attend_to_past(layer: Any, x: Array, past: Past) -> Array:
    """Causal self-attention for the newest positions x (N, T, D), which join `past`."""
    N, T, D = x.shape
    start = cached_length(past)
    return with_past(layer).forward(x, mask=causal_mask(T, start), past=past)


# A first reading can stop here. The rest is for a class of your own that takes no `past`.


def with_past(layer: Any) -> Any:
    """The layer itself if its `forward` takes `past`, or else a stand-in that does."""
    return layer if forward_takes(layer, "past") else _FromTheStart(layer)


class _FromTheStart:
    """Keeps the inputs in `past`, and gives the layer all of them again: slower, but the same."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer

    def forward(self, x: Array, *memory: Array, past: Past | None = None, **options: Any) -> Array:
        if past is None:
            return self.layer.forward(x, *memory, **options)
        (xs,) = extend(past, x=x)
        if not memory:
            options["mask"] = _whole_mask(past, options["mask"], *x.shape[:2])
        ys = self.layer.forward(xs, *memory, **options)
        return ys[:, -x.shape[1] :]


def _whole_mask(past: Past, mask: Array, N: int, T: int) -> Array:
    """The rows of all steps so far. An earlier row hides the positions that came after it."""
    rows = mask & np.ones((N, 1, T, 1), bool)
    if "mask" in past:
        past["mask"] = np.pad(past["mask"], [(0, 0), (0, 0), (0, 0), (0, T)])
    (whole,) = extend(past, mask=rows)
    return whole if np.ndim(mask) == 4 else whole[0, 0]  # in the shape that training gives
