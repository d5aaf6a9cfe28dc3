"""Building the class that a model was given as `attention=`.

Such a class has `forward(hs, h, mask) -> c` and `backward(dc) -> dhs, dh`, as `Attention` does.
If it has weights, `create(M, H, rng=, dtype=)` makes it for states of width M and queries of H.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows
from common.core.building import build
from common.layers import Layer, TimeAttention


def time_attention(attention: Any, H: int, rng: Rng, dtype: DTypeLike) -> Any:
    """A layer of this class, for states and queries of width H, and T queries a sentence."""
    layer = build("attention", attention, H, H, rng=rng, dtype=dtype)
    return layer if isinstance(layer, TimeAttention) else EachQuery(layer)


class EachQuery(Layer):
    """Attention for one query a sentence, used for T: every query gets a copy of its source.

        c_t = layer(hs_enc, hs_dec_t)

    hs_enc: (N, S, H), hs_dec, c: (N, T, H), mask: (N, S)
    """

    attention_weights = TimeAttention.attention_weights

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = self.add("layer", layer)

    def forward(self, hs_enc: Array, hs_dec: Array, mask: Array) -> Array:
        self.cache = N, T, _ = hs_dec.shape
        c = self.layer.forward(hs_enc.repeat(T, axis=0), as_rows(hs_dec), mask.repeat(T, axis=0))
        a = getattr(self.layer, "attention_weight", None)
        self.attention_weight = None if a is None else a.reshape(N, T, -1)
        return c.reshape(N, T, -1)

    def backward(self, dout: Array) -> tuple[Array, Array]:
        N, T, H = self.cache
        dcopies, dqueries = self.layer.backward(as_rows(dout))
        return np.reshape(dcopies, (N, T, -1, H)).sum(axis=1), dqueries.reshape(N, T, H)
