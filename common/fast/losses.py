"""The softmax losses with few passes over the scores, which are a model's largest array.

For the scores z of one row, with the target t and the smoothing s:

    e = exp(z - shift),  total = sum(e)
    loss = log(total) + shift - (1 - s) z_t - s mean(z)
    dz = e / total - (1 - s) onehot(t) - s / V

No one-hot row is made, and nothing large is divided. Targets that are not ids go the plain way.
"""

import math
from typing import Any

import numpy as np

from common.core.arrays import Array, as_rows
from common.core.checks import check_input, check_targets
from common.fast.blocks import CACHE_BLOCK, ones
from common.fast.copy import shortcut_for
from common.layers import Affine, AffineSoftmaxLoss, MatMul, SoftmaxWithLoss
from common.time_layers import TimeSoftmaxWithLoss

LARGEST_TOTAL = 1e25  # beyond it, a wrong class leads by so much that float32 loses digits
MILD = 20  # targets' scores within this need no shift


@shortcut_for(SoftmaxWithLoss)
@shortcut_for(TimeSoftmaxWithLoss)
class FastSoftmaxWithLoss(SoftmaxWithLoss):
    """The shift is each row's largest score."""

    def forward(self, x: Array, t: Array) -> float:
        if np.ndim(t) == np.ndim(x):
            return super().forward(x, t)
        t = check_targets(self, t, x.shape, self.ignore_label)
        self.x, self.t, s = x, t, self.smoothing
        (rows,) = (t.ravel() != self.ignore_label).nonzero()
        targets, K = t.ravel()[rows], len(rows)
        e = as_rows(x).take(rows, axis=0)
        e -= e.max(axis=1, keepdims=True)
        aimed = (1 - s) * e[np.arange(K), targets].sum() + (s * e.sum() / x.shape[-1] if s else 0)
        np.exp(e, out=e)
        total = e.sum(axis=1)
        e[np.arange(K), targets] -= (1 - s) * total
        self.count = K
        self.cache = e, total, rows
        return float(np.log(total).sum() - aimed) / max(K, 1)

    def backward(self, dout: float = 1) -> Array:
        if self.t.ndim == self.x.ndim:
            return super().backward(dout)
        e, total, rows = self.cache
        weight = float(dout) / max(len(rows), 1)
        dz = e * (weight / total)[:, None]
        if self.smoothing:
            dz -= weight * self.smoothing / e.shape[1]
        return spread(dz, rows, self.x.shape)


@shortcut_for(AffineSoftmaxLoss, Affine, SoftmaxWithLoss)
@shortcut_for(AffineSoftmaxLoss, MatMul, SoftmaxWithLoss)
class FastAffineSoftmaxLoss(AffineSoftmaxLoss):
    """The shift, z_t or 0, is known in advance. So e is made a few words at a time, in the cache.

    e is (V, K), and is kept only in training. The backward pass applies 1 / total and the smoothing
    to the small arrays, h and dh.
    """

    workspace = np.empty(0)  # e's memory, kept from step to step: new pages cost a tenth of a step

    def forward(self, h: Array, t: Array) -> float:
        W, *bias = self.affine.params
        V, s = W.shape[1], self.loss.smoothing
        h = check_input(self.affine, h, W)
        t = check_targets(self.loss, t, (*h.shape[:-1], V), self.loss.ignore_label)
        self.cache = h, t, None
        if t.ndim == h.ndim:
            return super().forward(h, t)
        (rows,) = (t.ravel() != self.loss.ignore_label).nonzero()
        x, targets, K = as_rows(h).take(rows, axis=0), t.ravel()[rows], len(rows)
        b = bias[0] if bias else np.zeros(V, W.dtype)
        z_t = np.einsum("kh,kh->k", x, W.T[targets]) + b.take(targets)
        mild = max(abs(z_t).max(initial=0), abs(b).max()) < MILD
        bias_in_sum = mild and not self.training  # sum exp(z + b) = sum exp(b) exp(z)
        weights = np.exp(b) if bias_in_sum else ones(V, W.dtype)

        size = min(V, max(256, CACHE_BLOCK // max(K, 1)))
        e, total = self._memory(V if self.training else size, K, W.dtype), np.zeros(K, W.dtype)
        with np.errstate(over="ignore"):
            for start in range(0, V, size):
                words = slice(start, min(start + size, V))
                block = e[words] if self.training else e[: words.stop - start]
                np.matmul(W.T[words], x.T, out=block)
                if not mild:
                    block -= z_t
                if bias and not bias_in_sum:
                    block += b[words, None]
                np.exp(block, out=block)
                total += weights[words] @ block
        if not total.max(initial=0) < LARGEST_TOTAL:
            return super().forward(h, t)

        loss, mean_W = (np.log(total) - mild * z_t).sum(), 0
        if s:
            mean_W = W @ np.full(V, 1 / V, W.dtype)
            loss += s * (z_t - x @ mean_W - b.mean()).sum()
        if self.training:
            e[targets, np.arange(K)] -= (1 - s) * total
            self.cache = h, t, (x, rows, e, total, mean_W)
        self.loss.count = K
        return float(loss) / max(K, 1)

    def backward(self, dout: float = 1) -> Array:
        h, t, kept = self.cache
        if kept is None:
            super().forward(h, t)
            return super().backward(dout)
        (W, *_), (dW, *dbias) = self.affine.params, self.affine.grads
        x, rows, e, total, mean_W = kept
        s, V, weight = self.loss.smoothing, W.shape[1], float(dout) / max(len(rows), 1)
        factor = weight / total
        np.matmul(x.T * factor, e.T, out=dW)
        dx = e.T @ W.T
        dx *= factor[:, None]
        if s:
            dW -= (weight * s / V * x.sum(axis=0))[:, None]
            dx -= weight * s * mean_W
        for db in dbias:
            db[...] = e @ factor - weight * len(rows) * s / V
        return spread(dx, rows, h.shape)

    def _memory(self, rows: int, columns: int, dtype: Any) -> Array:
        if self.workspace.size < rows * columns or self.workspace.dtype != dtype:
            self.workspace = np.empty(rows * columns, dtype)
        return self.workspace[: rows * columns].reshape(rows, columns)


def spread(values: Array, rows: Array, shape: tuple[int, ...]) -> Array:
    """An array of this shape with `values` in these rows, and zeros in the others."""
    if values.size == math.prod(shape):
        return values.reshape(shape)
    x = np.zeros(shape, values.dtype)
    as_rows(x)[rows] = values
    return x
