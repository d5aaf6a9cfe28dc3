"""Decoding with an attention class of your own, whose `forward` need not take `past`."""

import inspect
from functools import lru_cache
from typing import Any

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
    return with_past(layer).forward(x, mask=causal_mask(T, _length(past)), past=past)


class _FromTheStart:
    """Keeps the inputs in `past`, and gives the layer all of them again: slower, but the same."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer

    def forward(self, x: Array, *memory: Array, past: Past | None = None, **options: Any) -> Array:
        if past is None:
            return self.layer.forward(x, *memory, **options)
        if memory:
            (whole_memory,) = extend(past, memory=memory[0])
            return self.layer.forward(x, whole_memory, **options)
        start = _length(past)
        (xs,) = extend(past, x=x)
        ys = self.layer.forward(xs, mask=causal_mask(xs.shape[1]))
        return ys[:, start:]


def _length(past: Past) -> int:
    return next((array.shape[-2] for array in past.values()), 0)
