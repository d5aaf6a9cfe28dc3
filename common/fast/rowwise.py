"""The layers that a Transformer is made of, with fewer new arrays and fewer passes over them.

NumPy is slow at the sum or the maximum of many short rows. So a sum is a product with ones here.
"""

import math
from itertools import product
from typing import Any

import numpy as np

from common.core.arrays import Array, as_rows, matmul
from common.core.checks import check_attention, check_dout, check_input, check_mask
from common.core.rows import add_rows
from common.fast.blocks import column_sums, ones
from common.fast.copy import shortcut_for
from common.functions import as_floats
from common.layers import Affine, Dropout, Embedding, LayerNorm, MatMul, ScaledDotProductAttention

SAFE_SCORE = 60  # exp of anything within this is far from the limits of float32
LONG, BLOCK = 200, 128  # so many queries and keys are read in blocks of queries, outside training


@shortcut_for(Affine)
class FastAffine(Affine):
    """Writes each result where it will stay."""

    def forward(self, x: Array) -> Array:
        W, b = self.params
        self.cache = x = check_input(self, x, W)
        y = as_rows(x) @ W
        y += b
        return y.reshape(*x.shape[:-1], len(b))

    def backward(self, dout: Array) -> Array:
        (W, b), (dW, db), x = self.params, self.grads, self.cache
        dy = as_rows(check_dout(self, dout, x, width=len(b)))
        db[...] = column_sums(dy)
        np.matmul(as_rows(x).T, dy, out=dW)
        return (dy @ W.T).reshape(x.shape)


@shortcut_for(MatMul)
class FastMatMul(MatMul):
    """`FastAffine` without the bias."""

    def forward(self, x: Array) -> Array:
        (W,) = self.params
        self.cache = x = check_input(self, x, W)
        return x.dot(W) if x.ndim == 2 else matmul(x, W)

    def backward(self, dout: Array) -> Array:
        (W,), (dW,), x = self.params, self.grads, self.cache
        dy = as_rows(check_dout(self, dout, x, width=W.shape[1]))
        np.matmul(as_rows(x).T, dy, out=dW)
        return dy.dot(W.T).reshape(x.shape)


@shortcut_for(Embedding)
class FastEmbedding(Embedding):
    """Adds its gradient number by number, which NumPy does faster than row by row."""

    def backward(self, dout: Array) -> None:
        (W,), (dW,), idx = self.params, self.grads, self.cache
        if not isinstance(dW, np.ndarray):
            return super().backward(dout)
        dy = check_dout(self, dout, W, shape=(*idx.shape, W.shape[1]))
        dW[...] = 0
        add_rows(dW, idx.reshape(-1), as_rows(dy))


@shortcut_for(LayerNorm)
class FastLayerNorm(LayerNorm):
    """Each mean is a product."""

    def forward(self, x: Array) -> Array:
        gamma, beta = self.params
        x, D = check_input(self, x, gamma), len(gamma)
        rows = as_rows(x)
        xhat = rows - (rows @ ones(D, x.dtype) / D)[:, None]
        y = xhat * xhat
        inverse = 1 / np.sqrt(y @ ones(D, x.dtype) / D + self.eps)[:, None]  # 1 / sigma
        xhat *= inverse
        np.multiply(xhat, gamma, out=y)
        y += beta
        self.cache = xhat, inverse, x.shape
        return y.reshape(x.shape)

    def backward(self, dout: Array) -> Array:
        (gamma, _), (dgamma, dbeta), (xhat, inverse, shape) = self.params, self.grads, self.cache
        dy = as_rows(check_dout(self, dout, xhat, shape))
        both, mean = dy * xhat, gamma / len(gamma)
        dbeta[...], dgamma[...] = column_sums(dy), column_sums(both)
        dx = dy * gamma
        dx -= (dy @ mean)[:, None]
        dx -= np.multiply(xhat, (both @ mean)[:, None], out=both)
        dx *= inverse
        return dx.reshape(shape)


@shortcut_for(ScaledDotProductAttention, Dropout)
class FastScaledDotProductAttention(ScaledDotProductAttention):
    """Scores that cannot overflow need no maximum taken off. Any others go the plain way."""

    def forward(self, Q: Array, K: Array, V: Array, mask: Array | None = None) -> Array:
        Q, K, V = as_floats(Q), as_floats(K), as_floats(V)
        check_attention(self, Q, K, V)
        if not self.training and min(Q.shape[-2], K.shape[-2]) >= LONG:
            self.attention_weight = self.cache = None  # type: ignore[assignment]
            self.given = Q, K, V, mask
            if (Y := attend_in_blocks(self, Q, K, V, mask)) is not None:
                return Y
        A = Q @ K.swapaxes(-1, -2)
        A *= 1 / math.sqrt(Q.shape[-1])
        if not (A.size and A.min() > -SAFE_SCORE and A.max() < SAFE_SCORE):
            return super().forward(Q, K, V, mask)
        np.exp(A, out=A)
        if mask is not None:
            A *= check_mask(self, mask, A.shape).astype(A.dtype)
        A /= np.maximum(row_sums(A), np.finfo(A.dtype).tiny)
        A_kept = self.dropout.forward(A)
        Y = A_kept @ V
        self.attention_weight = A
        self.cache = Q, K, V, A, A_kept, Y
        return Y

    def backward(self, dout: Array) -> tuple[Array, Array, Array]:
        if self._cache is None:  # `attend_in_blocks` keeps nothing
            super().forward(*self.given)
        Q, K, V, A, A_kept, Y = self.cache
        dY = check_dout(self, dout, Y)
        dscores = self.dropout.backward(dY @ V.swapaxes(-1, -2))
        dscores *= A
        dscores -= A * row_sums(dscores)
        dscores *= 1 / math.sqrt(Q.shape[-1])
        return dscores @ K, dscores.swapaxes(-1, -2) @ Q, A_kept.swapaxes(-1, -2) @ dY


def attend_in_blocks(owner: object, Q: Array, K: Array, V: Array, mask: Any) -> Array | None:
    """Attention whose scores stay in the CPU's cache. None if exp overflows or underflows.

    A block leaves out the last keys, if the mask hides them from all its queries.
    """
    shape = (*Q.shape[:-1], K.shape[-2])
    mask = np.broadcast_to(True if mask is None else check_mask(owner, mask, shape), shape)
    Q = Q * (1 / math.sqrt(Q.shape[-1]))
    Y = np.empty((*Q.shape[:-1], V.shape[-1]), Q.dtype)
    for head, start in product(np.ndindex(Q.shape[:-2]), range(0, Q.shape[-2], BLOCK)):
        rows = (*head, slice(start, start + BLOCK))
        allowed = mask[rows]
        S = shape[-1] - int(allowed.any(axis=0)[::-1].argmax())
        hidden_from = int(allowed.all(axis=0).argmin())
        with np.errstate(all="ignore"):
            e = Q[rows] @ K[head][:S].T
            np.exp(e, out=e)
            e[:, hidden_from:] *= allowed[:, hidden_from:S]
            total = row_sums(e)
        if not math.exp(-SAFE_SCORE) < total.min() <= total.max() < math.exp(SAFE_SCORE):
            return None
        Y[rows] = e @ V[head][:S] / total
    return Y


def row_sums(x: Array) -> Array:
    """x.sum(axis=-1, keepdims=True)"""
    return (as_rows(x) @ ones(x.shape[-1], x.dtype)).reshape(*x.shape[:-1], 1)
