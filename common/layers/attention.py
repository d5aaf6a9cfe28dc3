"""Dot-product attention (Luong et al., 2015), in the textbook's two halves.

hs holds the encoder's state at each of S source positions, and h is the decoder's state: the query.
In a mask (N, S), True means "may attend". `length_mask(lengths, S)` hides the padding.
"""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_dout, check_rank, check_source, check_source_mask
from common.core.copies import copy_layer
from common.functions import as_floats, softmax, softmax_backward
from common.layers.base import Layer


class AttentionWeight(Layer):
    """Where to look: the better a source state matches the query, the more weight it gets.

        e_s = hs_s . h
        a = softmax(e), over the positions that the mask allows

    hs: (N, S, H), h: (N, H), mask: (N, S) or None, a: (N, S)
    """

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        hs, h = check_source(self, hs, "h", h, axis=2)
        mask = check_source_mask(self, mask, hs)
        e = np.sum(hs * h[:, None, :], axis=2)  # (N, S)
        e = np.where(mask, e, -np.inf)  # exp(-inf) = 0
        a = softmax(e)
        self.cache = hs, h, a
        return a

    def backward(self, da: Array) -> tuple[Array, Array]:
        hs, h, a = self.cache
        da = check_dout(self, da, a)
        de = softmax_backward(a, da)  # 0 wherever a is masked
        dhs = de[:, :, None] * h[:, None, :]
        dh = np.sum(de[:, :, None] * hs, axis=1)  # h met every position
        return dhs, dh


class WeightSum(Layer):
    """What is seen: a blend of the source states. Unlike picking one, it has a gradient.

        c = sum_s a_s hs_s

    hs: (N, S, H), a: (N, S), c: (N, H)
    """

    def forward(self, hs: Array, a: Array) -> Array:
        hs, a = check_source(self, hs, "a", a, axis=1)
        c = np.sum(a[:, :, None] * hs, axis=1)
        self.cache = hs, a, c
        return c

    def backward(self, dc: Array) -> tuple[Array, Array]:
        hs, a, c = self.cache
        dc = check_dout(self, dc, c)
        dhs = a[:, :, None] * dc[:, None, :]
        da = np.sum(hs * dc[:, None, :], axis=2)
        return dhs, da


class Attention(Layer):
    """`AttentionWeight`, then `WeightSum`: the context for a query. It has no weights to learn.

        a_s = softmax_s(hs_s . h)
        c = sum_s a_s hs_s

    hs: (N, S, H), h, c: (N, H), mask: (N, S) or None. `attention_weight` keeps a, (N, S).
    """

    def __init__(self) -> None:
        super().__init__()
        self.weigh = AttentionWeight()
        self.blend = WeightSum()

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        a = self.weigh.forward(hs, h, mask)
        c = self.blend.forward(hs, a)
        self.attention_weight = a
        return c

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dhs_as_values, da = self.blend.backward(dout)
        dhs_as_keys, dh = self.weigh.backward(da)
        return dhs_as_values + dhs_as_keys, dh


class TimeAttention(Layer):
    """`Attention`, or the `layer` that is given in its place, for every step of the decoder.

        c_t = sum_s softmax_s(hs_enc_s . hs_dec_t) hs_enc_s

    hs_enc: (N, S, H), hs_dec, cs: (N, T, H), mask: (N, S) or None

    `attention_weights` lists each step's weights, (N, S).
    """

    def __init__(self, layer: Any = None) -> None:
        super().__init__()
        self.layer = Attention() if layer is None else layer

    def forward(self, hs_enc: Array, hs_dec: Array, mask: Array | None = None) -> Array:
        check_rank(self, "hs_dec", hs_dec, "NTH")
        hs_enc, hs_dec = as_floats(hs_enc), as_floats(hs_dec)
        N, T, H = hs_dec.shape
        cs = np.empty_like(hs_dec)
        layers = []
        for t in range(T):
            layer = copy_layer(self.layer)  # one for each step, with a cache of its own
            cs[:, t] = layer.forward(hs_enc, hs_dec[:, t], mask)
            layers.append(layer)
        self.attention_weights: Any = [getattr(layer, "attention_weight", None) for layer in layers]
        self.cache = layers, hs_enc, cs
        return cs

    def backward(self, dout: Array) -> tuple[Array, Array]:
        layers, hs_enc, cs = self.cache
        dcs = check_dout(self, dout, cs)
        dhs_enc = np.zeros_like(hs_enc)
        dhs_dec = np.empty_like(cs)
        totals = [np.zeros_like(W) for W in self.layer.params]  # as in `TimeRNN`, if it has any
        for t, layer in enumerate(layers):
            dhs, dhs_dec[:, t] = layer.backward(dcs[:, t])
            dhs_enc += dhs  # every step read the same hs_enc
            for total, grad in zip(totals, layer.grads):
                total += grad
        for grad, total in zip(self.layer.grads, totals):
            grad[...] = total
        return dhs_enc, dhs_dec

    @property
    def attention_weight(self) -> Array:
        """`attention_weights` as one array, (N, T, S)."""
        return np.stack(self.attention_weights, axis=1)
