"""Dot-product attention (Luong et al., 2015), in the textbook's two halves.

hs holds the encoder's state at each of S source positions, and h is a decoder's state. In a
mask (N, S), True means "may attend": `length_mask(lengths, S)` hides the padding.

Every layer here takes one query a sentence, (N, H), or T at once, (N, T, H). One is T = 1.
"""

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_dout, check_rank, check_shape, name_of
from common.functions import as_floats, softmax, softmax_backward
from common.layers.base import Layer


class AttentionWeight(Layer):
    """Where to look: the better a source state matches the query, the more weight it gets.

        e_s = hs_s . h
        a = softmax(e), over the positions that the mask allows

    hs: (N, S, H), h: (N, [T,] H), mask: (N, S) or None, a: (N, [T,] S)
    """

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        hs, h, queries = check_queries(self, hs, "h", h, axis=2)
        mask = check_mask(self, mask, hs)
        e = h @ hs.swapaxes(1, 2)  # (N, T, S)
        a = softmax(np.where(mask[:, None], e, -np.inf))
        self.cache = hs, h, a, queries
        return a.reshape(*queries, hs.shape[1])

    def backward(self, da: Array) -> tuple[Array, Array]:
        hs, h, a, queries = self.cache
        da = check_dout(self, da, a, (*queries, hs.shape[1])).reshape(a.shape)
        de = softmax_backward(a, da)  # 0 wherever a is masked
        dhs = de.swapaxes(1, 2) @ h  # a sum over the queries: each of them read hs_s
        dh = de @ hs
        return dhs, dh.reshape(*queries, hs.shape[2])


class WeightSum(Layer):
    """What is seen: a blend of the source states. Unlike picking one, it has a gradient.

        c = sum_s a_s hs_s

    hs: (N, S, H), a: (N, [T,] S), c: (N, [T,] H)
    """

    def forward(self, hs: Array, a: Array) -> Array:
        hs, a, queries = check_queries(self, hs, "a", a, axis=1)
        c = a @ hs  # (N, T, H)
        self.cache = hs, a, c, queries
        return c.reshape(*queries, hs.shape[2])

    def backward(self, dc: Array) -> tuple[Array, Array]:
        hs, a, c, queries = self.cache
        dc = check_dout(self, dc, c, (*queries, hs.shape[2])).reshape(c.shape)
        dhs = a.swapaxes(1, 2) @ dc
        da = dc @ hs.swapaxes(1, 2)
        return dhs, da.reshape(*queries, hs.shape[1])


class Attention(Layer):
    """`AttentionWeight`, then `WeightSum`: the context for a query. It has no weights to learn.

        a_s = softmax_s(hs_s . h)
        c = sum_s a_s hs_s

    hs: (N, S, H), h, c: (N, H), mask: (N, S) or None. `attention_weight` keeps a, (N, S).
    """

    def __init__(self) -> None:
        super().__init__()
        self.weigh = self.add("weigh", AttentionWeight())
        self.blend = self.add("blend", WeightSum())

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        a = self.weigh.forward(hs, h, mask)
        c = self.blend.forward(hs, a)
        self.attention_weight = a
        return c

    def backward(self, dout: Array) -> tuple[Array, Array]:
        dhs_as_values, da = self.blend.backward(dout)
        dhs_as_keys, dh = self.weigh.backward(da)
        return dhs_as_values + dhs_as_keys, dh


class TimeAttention(Attention):
    """`Attention` for every decoder step. No query waits for another, so there is no loop.

        c_t = sum_s softmax_s(hs_enc_s . hs_dec_t) hs_enc_s

    hs_enc: (N, S, H), hs_dec, c: (N, T, H), mask: (N, S) or None
    """

    def forward(self, hs_enc: Array, hs_dec: Array, mask: Array | None = None) -> Array:
        check_rank(self, "hs_dec", hs_dec, "NTH")
        return super().forward(hs_enc, hs_dec, mask)

    @property
    def attention_weights(self) -> list[Array]:
        """The weights of the last forward pass: T arrays (N, S)."""
        return list(self.attention_weight.swapaxes(0, 1))


def check_queries(
    owner: object, hs: Array, name: str, x: Array, axis: int
) -> tuple[Array, Array, tuple[int, ...]]:
    """Return hs (N, S, H), x as (N, T, that axis of hs), and x's own leading axes, (N, [T])."""
    check_rank(owner, "hs", hs, "NSH")
    hs, shape = as_floats(hs), np.shape(x)
    N, size = len(hs), hs.shape[axis]
    if len(shape) not in (2, 3) or (shape[0], shape[-1]) != (N, size):
        raise ValueError(
            f"{name_of(owner)}: for hs of shape {hs.shape}, {name} must be ({N}, {size}) or "
            f"({N}, T, {size}), got {shape}"
        )
    if isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.dtype != hs.dtype:
        raise TypeError(f"{name_of(owner)}: hs is {hs.dtype} but {name} is {x.dtype}")
    x = np.asarray(x, hs.dtype)
    return hs, x if x.ndim == 3 else x[:, None], shape[:-1]


def check_mask(owner: object, mask: Array | None, hs: Array) -> Array:
    """Return one boolean for each position of hs: (N, S). None allows them all."""
    mask = np.ones(hs.shape[:2], bool) if mask is None else np.asarray(mask)
    if mask.dtype != bool:
        raise TypeError(
            f"{name_of(owner)}: the mask must be boolean, True for 'may attend', got "
            f"{mask.dtype}; length_mask(lengths, S) makes one"
        )
    check_shape(owner, "the mask", mask, hs.shape[:2])
    return mask
