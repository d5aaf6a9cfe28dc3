"""Dot-product attention (Luong et al., 2015), in the textbook's two halves.

hs holds the encoder's state at each of S source positions, and h is a decoder's state. In a
mask (N, S), True means "may attend": `length_mask(lengths, S)` hides the padding.

Every function and layer here takes one query a sentence, (N, H), or T at once, (N, T, H).
"""

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_input, check_rank, check_shape, name_of
from common.functions import as_floats, softmax, softmax_backward
from common.layers.base import Layer


def dot_scores(hs: Array, h: Array) -> Array:
    """e_s = hs_s . h. hs: (N, S, H), h: (N, [T,] H), e: (N, [T,] S)"""
    return weighted_sum(hs.swapaxes(1, 2), h)


def weighted_sum(hs: Array, a: Array) -> Array:
    """c = sum_s a_s hs_s. hs: (N, S, H), a: (N, [T,] S), c: (N, [T,] H)"""
    return (_with_steps(a) @ hs).reshape(*a.shape[:-1], hs.shape[2])


def outer_sum(a: Array, h: Array) -> Array:
    """y_s = sum_t a_ts h_t. a: (N, [T,] S), h: (N, [T,] H), y: (N, S, H)

    Every query reads hs_s, so its gradient is this sum over the queries.
    """
    return _with_steps(a).swapaxes(1, 2) @ _with_steps(h)


def masked_softmax(e: Array, mask: Array | None) -> Array:
    """Softmax over the positions that `mask` (N, S) allows; the rest get 0. e: (N, [T,] S)"""
    if mask is not None:
        e = np.where(mask if e.ndim == 2 else mask[:, None], e, -np.inf)
    return softmax(e)


def check_mask(owner: object, mask: Array | None, hs: Array) -> Array | None:
    """Return None, or one boolean for each position of hs: (N, S)."""
    if mask is None:
        return None
    mask = np.asarray(mask)
    if mask.dtype != bool:
        raise TypeError(
            f"{name_of(owner)}: the mask must be boolean, True for 'may attend', got "
            f"{mask.dtype}; length_mask(lengths, S) makes one"
        )
    check_shape(owner, "the mask", mask, hs.shape[:2])
    return mask


class AttentionWeight(Layer):
    """Where to look: the better a source state matches the query, the more weight it gets.

        a_s = softmax_s(hs_s . h)

    hs: (N, S, H), h: (N, [T,] H), mask: (N, S) or None, a: (N, [T,] S)
    """

    def forward(self, hs: Array, h: Array, mask: Array | None = None) -> Array:
        hs, h = _checked(self, hs, "h", h, axis=2)
        a = masked_softmax(dot_scores(hs, h), check_mask(self, mask, hs))
        self.cache = hs, h, a
        return a

    def backward(self, da: Array) -> tuple[Array, Array]:
        hs, h, a = self.cache
        check_shape(self, "da", da, a.shape)
        de = softmax_backward(a, check_input(self, da, a, a.shape[-1]))  # 0 wherever a is masked
        dhs = outer_sum(de, h)
        dh = weighted_sum(hs, de)
        return dhs, dh


class WeightSum(Layer):
    """What is seen: a blend of the source states. Unlike picking one, it has a gradient.

        c = sum_s a_s hs_s

    hs: (N, S, H), a: (N, [T,] S), c: (N, [T,] H)
    """

    def forward(self, hs: Array, a: Array) -> Array:
        self.cache = hs, a = _checked(self, hs, "a", a, axis=1)
        return weighted_sum(hs, a)

    def backward(self, dc: Array) -> tuple[Array, Array]:
        hs, a = self.cache
        check_shape(self, "dc", dc, (*a.shape[:-1], hs.shape[2]))
        dc = check_input(self, dc, hs, hs.shape[2])
        dhs = outer_sum(a, dc)
        da = dot_scores(hs, dc)
        return dhs, da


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
        self.attention_weight = self.weigh.forward(hs, h, mask)
        return self.blend.forward(hs, self.attention_weight)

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


def _with_steps(x: Array) -> Array:
    return x if x.ndim == 3 else x[:, None]


def _checked(owner: object, hs: Array, name: str, x: Array, axis: int) -> tuple[Array, Array]:
    """hs (N, S, H) and x (N, [T,] size) in one precision, where size is that axis of hs."""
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
    return hs, np.asarray(x, hs.dtype)
