"""Loss layers: scores and targets in, one number out."""

import math

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows, init_weight, row_blocks
from common.core.checks import (
    check_fraction,
    check_ids,
    check_input,
    check_rank,
    check_shape,
    name_of,
)
from common.functions import as_floats, relu, sigmoid, softmax
from common.layers.base import Layer


def softmax_cross_entropy(
    z: Array, t: Array, smoothing: float = 0.0, bias: Array | None = None
) -> tuple[float, Array]:
    """The mean loss of the rows of z, and its gradient, in the memory of z itself.

        e = exp(z),  total = sum_i e_i,  y = e / total
        q = (1 - smoothing) t + smoothing / V
        loss = -sum_i q_i log y_i = log total - sum_i q_i z_i
        dz = y - q = (e - total q) / total

    z: (K, V) scores, t: (K,) ids or (K, V) distributions
    bias: (V,), added to z first. That costs less here, where each block is in the cache anyway

    Returns the loss and a factor (K,) for each row: the gradient is `z * factor[:, None]`.
    Leaving that product to the caller saves a pass over the largest array of a model.
    """
    K, V = z.shape
    ones = np.ones(V, z.dtype)
    total, q_dot_z = np.empty(K, z.dtype), np.zeros(K, z.dtype)
    for rows in row_blocks(z):
        block, target = z[rows], t[rows]
        if bias is not None:
            block += bias
        # An id picks its one entry of the row; a distribution weighs them all.
        at = (np.arange(len(block)), target)
        block -= block.max(axis=1, keepdims=True)  # y is unchanged, and exp cannot overflow
        t_dot_z = block[at] if t.ndim == 1 else _weighted_sums(block, target)
        q_dot_z[rows] = (1 - smoothing) * t_dot_z
        if smoothing:
            q_dot_z[rows] += smoothing / V * (block @ ones)

        np.exp(block, out=block)
        total[rows] = block @ ones

        if t.ndim == 1:
            block[at] -= (1 - smoothing) * total[rows]
        else:
            block -= (1 - smoothing) * total[rows, None] * target
        if smoothing:
            block -= smoothing / V * total[rows, None]
    loss = float((np.log(total) - q_dot_z).sum()) / max(K, 1)
    return loss, 1 / (total * K)


def counted_targets(
    owner: object, t: Array, shape: tuple[int, ...], ignore_label: int
) -> tuple[Array, Array]:
    """Check targets against scores of `shape`. Returns the rows that count, and their targets."""
    t = np.asarray(t)
    if t.shape == shape:
        t = as_rows(t)
        if t.min(initial=0) < 0 or abs(t.sum(axis=1) - 1).max(initial=0) > 1e-3:
            raise ValueError(
                f"{name_of(owner)}: targets of shape {shape} must be one-hot rows, or "
                "probabilities that sum to 1"
            )
        return np.arange(len(t)), t
    if t.shape != shape[:-1]:
        raise ValueError(
            f"{name_of(owner)}: scores of shape {shape} need ids of shape {shape[:-1]} or "
            f"one-hot rows of shape {shape}, got {t.shape}"
        )
    t = t.reshape(-1)
    (rows,) = (t != ignore_label).nonzero()
    return rows, check_ids(owner, t[rows], shape[-1])


class SoftmaxWithLoss(Layer):
    """Softmax, then cross-entropy, averaged over the targets.

        y = softmax(x)
        loss = -sum_i q_i log y_i,  q = (1 - smoothing) t + smoothing / V

    x: (..., V), t: (...) ids, or (..., V) one-hot rows or probabilities

    Positions whose id is `ignore_label` count for nothing. `y` and `t` stay readable.
    """

    def __init__(self, smoothing: float = 0.0, ignore_label: int = -1) -> None:
        super().__init__()
        self.smoothing = check_fraction(self, "smoothing", smoothing)
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array) -> float:
        self.x, self.t = as_floats(x), t
        rows, targets = counted_targets(self, t, self.x.shape, self.ignore_label)
        z = as_rows(self.x).take(rows, axis=0)  # a copy, which becomes the gradient
        loss, factor = softmax_cross_entropy(z, targets, self.smoothing)
        self.cache, self.count = (rows, z, factor), len(rows)
        return loss

    def backward(self, dout: float = 1) -> Array:
        rows, dz, factor = self.cache
        return _spread(dz * (float(dout) * factor[:, None]), rows, self.x.shape)

    @property
    def y(self) -> Array:
        """The probabilities of the last forward pass, (..., V)."""
        return softmax(self.x)


class AffineSoftmaxLoss(Layer):
    """An output layer and its loss in one: `Affine`, then `SoftmaxWithLoss`.

        z = h W + b
        loss = cross-entropy of softmax(z) against t

    h: (..., H), W: (H, V), b: (V,), t: (...) ids

    With a large vocabulary z is the largest array of a model. Here it is computed only for
    the positions that count, in memory kept from step to step, and is never copied.
    """

    def __init__(self, W: Array, b: Array, smoothing: float = 0.0, ignore_label: int = -1) -> None:
        super().__init__(W=W, b=b)
        check_rank(self, "W", W, "HV")
        check_shape(self, "b", b, W.shape[1:])
        self.smoothing = check_fraction(self, "smoothing", smoothing)
        self.ignore_label = ignore_label
        self._memory = np.empty((0, len(b)), W.dtype)

    @classmethod
    def create(
        cls, H: int, V: int, smoothing: float = 0.0, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AffineSoftmaxLoss":
        """An output layer from width H to V classes, with random weights and a zero bias."""
        return cls(init_weight(rng, H, V, dtype=dtype), np.zeros(V, dtype), smoothing)

    def scores(self, h: Array) -> Array:
        """z = h W + b without a loss, for prediction. (..., H) -> (..., V)"""
        W, b = self.params
        h = check_input(self, h, W)
        z = as_rows(h) @ W
        z += b
        return z.reshape(*h.shape[:-1], len(b))

    def forward(self, h: Array, t: Array) -> float:
        W, b = self.params
        h = check_input(self, h, W)
        rows, targets = counted_targets(self, t, (*h.shape[:-1], len(b)), self.ignore_label)
        if len(self._memory) < len(rows) or self._memory.dtype != W.dtype:
            self._memory = np.empty((len(rows), len(b)), W.dtype)
        counted = as_rows(h).take(rows, axis=0)  # (K, H)
        z = np.matmul(counted, W, out=self._memory[: len(rows)])  # (K, V)
        loss, factor = softmax_cross_entropy(z, targets, self.smoothing, bias=b)
        self.cache, self.count = (h.shape, rows, counted, z, factor), len(rows)
        return loss

    def backward(self, dout: float = 1) -> Array:
        shape, rows, h, dz, factor = self.cache
        W, (dW, db) = self.params[0], self.grads
        # The true gradient is dz * factor. The factor goes on the narrow side of each product.
        factor = float(dout) * factor
        np.matmul(factor, dz, out=db)
        np.matmul((h * factor[:, None]).T, dz, out=dW)
        dh = (dz @ W.T) * factor[:, None]
        return _spread(dh, rows, shape)


class SigmoidWithLoss(Layer):
    """Sigmoid, then the cross-entropy of a yes-or-no answer, averaged over the targets.

        y = sigmoid(x)
        loss = -t log y - (1 - t) log(1 - y) = log(1 + exp(x)) - t x

    x, t: the same shape, with t in [0, 1]

    Positions whose target is `ignore_label` count for nothing. `y` and `t` stay readable.
    """

    def __init__(self, ignore_label: int = -1) -> None:
        super().__init__()
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array) -> float:
        x, self.t = as_floats(x), np.asarray(t)
        check_shape(self, "t", self.t, x.shape)
        counted = self.t != self.ignore_label
        t = np.multiply(self.t, counted, dtype=x.dtype)
        if t.min(initial=0) < 0 or t.max(initial=0) > 1:
            raise ValueError(f"{name_of(self)}: target {t[(t < 0) | (t > 1)][0]:g} is not 0 or 1")
        weight = np.divide(counted, max(int(np.count_nonzero(counted)), 1), dtype=x.dtype)
        self.y = sigmoid(x)
        self.cache = t, weight
        # log(1 + exp(x)) = x - log y = -log(1 - y). Take the form whose log cannot meet a 0.
        softplus = relu(x) - np.log(np.maximum(self.y, 1 - self.y))
        return float(np.vdot(softplus - t * x, weight))

    def backward(self, dout: float = 1) -> Array:
        t, weight = self.cache
        return (self.y - t) * weight * float(dout)


def _weighted_sums(z: Array, t: Array) -> Array:
    """sum_i t_i z_i for each row. A masked score, -inf, adds nothing where its t is 0."""
    return (np.where(t > 0, z, 0) * t).sum(axis=1)


def _spread(values: Array, rows: Array, shape: tuple[int, ...]) -> Array:
    """Put the counted rows back in an array of `shape`, with zeros at ignored positions."""
    if values.size == math.prod(shape):
        return values.reshape(shape)
    out = np.zeros(shape, values.dtype)
    as_rows(out)[rows] = values
    return out
