"""Decoding with an attention class of your own, whose `forward` need not take `past`."""

import inspect
from functools import lru_cache
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.layers.kv_cache import Past, extend
from common.layers.scaled_attention import causal_mask

_signature = lru_cache(inspect.signature)


def with_past(layer: Any) -> Any:
    """The layer itself if its `forward` takes `past`, or else a stand-in that does."""
    forward = getattr(layer.forward, "__func__", layer.forward)
    return layer if "past" in _signature(forward).parameters else _FromTheStart(layer)


def attend_to_past(layer: Any, x: Array, past: Past) -> Array:
    """Causal self-attention for the newest positions x (N, T, D), which join `past`."""
    N, T, D = x.shape
    start = next((array.shape[-2] for array in past.values()), 0)
    return with_past(layer).forward(x, mask=causal_mask(T, start), past=past)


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
