"""The key/value cache: attention for decoding, where only the newest positions are computed.

Under a causal mask the keys and values of earlier positions never change, so they are kept. A
cache is a dict of arrays whose first axis is the batch, as `common.decoding` wants its states.

The layers know nothing of this. A `MultiHeadAttention` is run part by part. A class with a
`forward` of its own may do anything with positions, so it gets the whole sequence again, which
is slower and always right.
"""

from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.layers.multi_head import MultiHeadAttention
from common.layers.scaled_attention import causal_mask

Cache: TypeAlias = dict[str, Any]


def attend_to_past(layer: Any, x: Array, past: Cache) -> Array:
    """Causal self-attention for the newest positions x (N, T, D), which join `past`.

    `past` is an empty dict at first. To keep the old one valid too, pass a copy: `dict(past)`.
    """
    start, T = past.get("length", 0), x.shape[1]
    if not _is_stock(layer):
        (xs,) = _append(past, x=x)
        return layer.forward(xs, mask=causal_mask(start + T))[:, start:]
    K, V = _append(past, **_keys_and_values(layer, x))
    return _attend(layer, x, K, V, causal_mask(T, start) if T > 1 else None)


def source_cache(layer: Any, memory: Array, mask: Array | None) -> Cache:
    """What `attend_to_source` needs of the encoder's output (N, S, D). It never changes."""
    kept = _keys_and_values(layer, memory) if _is_stock(layer) else {"memory": memory}
    # Each head's rows side by side in memory make every later product a quarter faster.
    return {**{name: np.ascontiguousarray(array) for name, array in kept.items()}, "mask": mask}


def attend_to_source(layer: Any, x: Array, source: Cache) -> Array:
    """Attention from the newest positions x (N, T, D) to a `source_cache`."""
    if not _is_stock(layer):
        return layer.forward(x, source["memory"], mask=source["mask"])
    return _attend(layer, x, source["K"], source["V"], source["mask"])


def _is_stock(layer: Any) -> bool:
    return type(layer).forward is MultiHeadAttention.forward


def _keys_and_values(layer: MultiHeadAttention, x: Array) -> Cache:
    return {"K": layer.split(layer.key.forward(x)), "V": layer.split(layer.value.forward(x))}


def _attend(layer: MultiHeadAttention, x: Array, K: Array, V: Array, mask: Array | None) -> Array:
    Q = layer.split(layer.query.forward(x))
    heads = layer.attention.forward(Q, K, V, mask)
    return layer.output.forward(layer.join(heads))


def _append(past: Cache, **new: Array) -> list[Array]:
    """Write arrays (N, ..., T, width) after those in `past`, and return all positions of each.

    The arrays in `past` have room to spare, so most steps copy nothing old. "written" travels
    with them, and tells whether a copy of `past` has used that room already.
    """
    first = next(iter(new.values()))
    start = past.get("length", 0)
    end = start + first.shape[-2]
    if end > past.get("room", -1) or (past["written"] != start).any():
        past["room"], past["written"] = end + end // 4 + 3, np.zeros(len(first), int)
        for name, array in new.items():
            larger = np.zeros((*array.shape[:-2], past["room"], array.shape[-1]), array.dtype)
            larger[..., :start, :] = past.get(name, array)[..., :start, :]
            past[name] = larger
    for name, array in new.items():
        past[name][..., start:end, :] = array
    past["length"] = past["written"][:] = end
    return [past[name][..., :end, :] for name in new]
