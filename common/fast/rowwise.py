"""The layers that a Transformer is made of, with fewer new arrays and fewer passes over them.

NumPy is slow at the sum or the maximum of many short rows. So a sum is a product with ones here.
"""

import math

import numpy as np

from common.core.arrays import Array, as_rows, matmul
from common.core.checks import check_attention, check_dout, check_input, check_mask
from common.core.rows import add_rows
from common.fast.blocks import column_sums, ones
from common.fast.copy import shortcut_for
from common.functions import as_floats
from common.layers import Affine, Dropout, Embedding, LayerNorm, MatMul, ScaledDotProductAttention

SAFE_SCORE = 60  # exp of anything within this is far from the limits of float32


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
        product, mean = dy * xhat, gamma / len(gamma)
        dbeta[...], dgamma[...] = column_sums(dy), column_sums(product)
        dx = dy * gamma
        dx -= (dy @ mean)[:, None]
        dx -= np.multiply(xhat, (product @ mean)[:, None], out=product)
        dx *= inverse
        return dx.reshape(shape)


@shortcut_for(ScaledDotProductAttention, Dropout)
class FastScaledDotProductAttention(ScaledDotProductAttention):
    """Scores that cannot overflow need no maximum taken off. Any others go the plain way."""

    def forward(self, Q: Array, K: Array, V: Array, mask: Array | None = None) -> Array:
        Q, K, V = as_floats(Q), as_floats(K), as_floats(V)
        check_attention(self, Q, K, V)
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
        Q, K, V, A, A_kept, Y = self.cache
        dY = check_dout(self, dout, Y)
        dscores = self.dropout.backward(dY @ V.swapaxes(-1, -2))
        dscores *= A
        dscores -= A * row_sums(dscores)
        dscores *= 1 / math.sqrt(Q.shape[-1])
        return dscores @ K, dscores.swapaxes(-1, -2) @ Q, A_kept.swapaxes(-1, -2) @ dY


def row_sums(x: Array) -> Array:
    """x.sum(axis=-1, keepdims=True)"""
    return (as_rows(x) @ ones(x.shape[-1], x.dtype)).reshape(*x.shape[:-1], 1)
