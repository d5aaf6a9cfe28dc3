"""Llama's layers and LoRA's, with fewer calls and fewer new arrays.

In writing, each token reads all the weights once, which empties the CPU's caches. Every further
call of NumPy is then slow, however small its arrays.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, as_rows
from common.core.checks import check_dout, check_even_width, check_input, check_targets
from common.fast.blocks import column_sums
from common.fast.copy import shortcut_for
from common.fast.losses import spread
from common.layers import (
    AffineSoftmaxLoss,
    Dropout,
    GroupedQueryAttention,
    LoRA,
    MatMul,
    RMSNorm,
    RotaryPositions,
    ScaledDotProductAttention,
    SoftmaxWithLoss,
)
from common.layers.kv_cache import Past
from common.layers.lora import Frozen


@shortcut_for(RMSNorm)
class FastRMSNorm(RMSNorm):
    """Each mean is a product."""

    def forward(self, x: Array) -> Array:
        (gamma,) = self.params
        x = check_input(self, x, gamma)
        squares = x[..., None, :] @ x[..., None]
        inverse = (squares[..., 0] / len(gamma) + self.eps) ** -0.5  # 1 / rms
        xhat = x * inverse
        self.cache = xhat, inverse
        return xhat * gamma

    def backward(self, dout: Array) -> Array:
        (gamma,), (dgamma,), (xhat, inverse) = self.params, self.grads, self.cache
        dy = check_dout(self, dout, xhat)
        product = dy * xhat
        dgamma[...] = column_sums(as_rows(product))
        dx = dy * gamma
        dx -= np.multiply(xhat, (product @ (gamma / len(gamma)))[..., None], out=product)
        dx *= inverse
        return dx


@shortcut_for(RotaryPositions)
class FastRotaryPositions(RotaryPositions):
    """y = x [cos, cos] + [b, a] [-sin, sin], with tables that all the blocks share."""

    def forward(self, x: Array, start: int = 0) -> Array:
        check_even_width(self, x)
        self.cache = cos, sin, swap = rotary_tables(self.base, start, *x.shape[-2:], x.dtype)
        y = x.take(swap, axis=-1)
        y *= sin
        y += x * cos
        return y

    def backward(self, dout: Array) -> Array:
        cos, sin, swap = self.cache
        dx = dout * cos
        dx -= dout.take(swap, axis=-1) * sin
        return dx


@lru_cache(8)
def rotary_tables(base: float, start: int, T: int, d: int, dtype: DTypeLike) -> tuple[Array, ...]:
    """[cos, cos] and [-sin, sin], both (T, d), and the columns of [b, a]."""
    ones_and_zeros = np.tile(np.arange(d) < d // 2, (T, 1)).astype(dtype)
    cos, sin = np.split(RotaryPositions(base).forward(ones_and_zeros, start), 2, axis=-1)
    return np.hstack((cos, cos)), np.hstack((-sin, sin)), np.roll(np.arange(d), d // 2)


_MIDDLE = RotaryPositions, RotaryPositions, ScaledDotProductAttention, Dropout


@shortcut_for(GroupedQueryAttention, MatMul, MatMul, MatMul, *_MIDDLE, MatMul)
@shortcut_for(GroupedQueryAttention, LoRA, Frozen, LoRA, *_MIDDLE, Frozen)
@shortcut_for(GroupedQueryAttention, LoRA, LoRA, LoRA, *_MIDDLE, LoRA)
class FastGroupedQueryAttention(GroupedQueryAttention):
    """One new token needs no mask, and its key joins the cache without a copy of the others."""

    def forward(self, x: Array, mask: Array | None = None, past: Past | None = None) -> Array:
        if not past or x.shape[1] > 1 or not (mask is None or mask.all()):
            return super().forward(x, mask, past)
        (N, kv_heads, S, d_k), row = past["K"].shape, x[:, 0]
        assert self.rotate_query and self.rotate_key
        Q = self.rotate_query.forward(self.query.forward(row).reshape(N, kv_heads, -1, 1, d_k), S)
        K = self.rotate_key.forward(self.key.forward(row).reshape(N, kv_heads, 1, d_k), S)
        V = self.value.forward(row).reshape(N, kv_heads, 1, d_k)
        room = past.get("room")
        if room is None or room.K is not past["K"] or room.is_full():
            room = past["room"] = Room(past["K"], past["V"])
        past["K"], past["V"] = K, V = room.add(K, V)

        e = Q @ K[:, :, None].swapaxes(-1, -2)  # (N, kv_heads, g, 1, S + 1)
        e -= e.max(axis=-1, keepdims=True)
        e *= d_k**-0.5
        np.exp(e, out=e)
        Y = e @ V[:, :, None] / e.sum(axis=-1, keepdims=True)
        return self.output.forward(Y.reshape(N, -1))[:, None]


class Room:
    """Keys and values with spare positions behind them. `K` is the latest view of the keys.

    Only the state that holds that view may add to it, so every other state stays as it was.
    """

    SPARE = 256

    def __init__(self, K: Array, V: Array) -> None:
        spare = [(0, 0), (0, 0), (0, self.SPARE), (0, 0)]
        self.K, self.keys, self.values = K, np.pad(K, spare), np.pad(V, spare)

    def is_full(self) -> bool:
        """Whether no position is left."""
        return self.K.shape == self.keys.shape

    def add(self, K: Array, V: Array) -> tuple[Array, Array]:
        """Put in one more position, and return all."""
        S = self.K.shape[2] + 1
        self.keys[:, :, S - 1 : S], self.values[:, :, S - 1 : S] = K, V
        self.K = self.keys[:, :, :S]
        return self.K, self.values[:, :, :S]


@shortcut_for(AffineSoftmaxLoss, Frozen, SoftmaxWithLoss)
class FastFrozenLoss(AffineSoftmaxLoss):
    """Scores only the positions that have a target: in fine-tuning, the answer's."""

    def forward(self, h: Array, t: Array) -> float:
        V = self.affine.W.shape[1]  # type: ignore[union-attr]
        t = check_targets(self.loss, t, (*h.shape[:-1], V), self.loss.ignore_label)
        (rows,) = (t.ravel() != self.loss.ignore_label).nonzero()
        self.cache = rows, h.shape
        return super().forward(as_rows(h)[rows], t.ravel()[rows])

    def backward(self, dout: float = 1) -> Array:
        return spread(super().backward(dout), *self.cache)
