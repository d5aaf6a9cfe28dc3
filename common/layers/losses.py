"""Loss layers: scores and targets in, one number out."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import (
    Array,
    Rng,
    Workspace,
    as_rows,
    init_weight,
    product_like,
    row_blocks,
    spread_rows,
)
from common.core.checks import (
    check_fraction,
    check_input,
    check_rank,
    check_shape,
    check_targets,
    check_yes_or_no,
)
from common.functions import as_floats, relu, sigmoid, smoothed, softmax, softmax_cross_entropy
from common.layers.base import Layer


class SoftmaxWithLoss(Layer):
    """Softmax, then cross-entropy, averaged over the K targets.

        y = softmax(x)
        loss = -sum(t log y) / K

    x: (..., V), t: (...) ids, or (..., V) one-hot rows or probabilities

    An id stands for its one-hot row, and positions whose id is `ignore_label` count for nothing.
    With label smoothing, t becomes (1 - smoothing) t + smoothing / V. `count` keeps K, and `y`
    and `t` stay readable.
    """

    def __init__(self, smoothing: float = 0.0, ignore_label: int = -1) -> None:
        super().__init__()
        self.smoothing = check_fraction(self, "smoothing", smoothing)
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array) -> float:
        self.x, self.t = as_floats(x), t
        counted, t = check_targets(self, t, self.x.shape, self.ignore_label)
        x = self.x[counted]  # (K, V)
        t = smoothed(t, x, self.smoothing)  # (K, V)
        y, loss = softmax_cross_entropy(x, t)
        self.cache, self.count = (y, t, counted), len(x)
        return loss / max(self.count, 1)

    def backward(self, dout: float = 1) -> Array:
        y, t, counted = self.cache
        dx = (y - t) * (float(dout) / max(self.count, 1))
        return spread_rows(dx, counted)

    @property
    def y(self) -> Array:
        """The probabilities of the last forward pass, at ignored positions too. (..., V)"""
        return softmax(self.x)


class AffineSoftmaxLoss(Layer):
    """An output layer and its loss in one: `Affine`, then `SoftmaxWithLoss`.

        z = h W + b
        y = softmax(z)
        loss = -sum(t log y) / K

    h: (..., H), W: (H, V), b: (V,) or None, t: as in `SoftmaxWithLoss`. `count` keeps K.

    With a large vocabulary z is the largest array of a model. Here it is computed only for the
    K positions that count, and no second array of its size is made.
    """

    def __init__(
        self, W: Array, b: Array | None, smoothing: float = 0.0, ignore_label: int = -1
    ) -> None:
        super().__init__(**({"W": W} if b is None else {"W": W, "b": b}))
        check_rank(self, "W", W, "HV")
        if b is not None:
            check_shape(self, "b", b, W.shape[1:])
        self.smoothing = check_fraction(self, "smoothing", smoothing)
        self.ignore_label = ignore_label
        self.workspace = Workspace()

    @classmethod
    def create(
        cls, H: int, V: int, smoothing: float = 0.0, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AffineSoftmaxLoss":
        """An output layer from width H to V classes, with random weights and a zero bias."""
        return cls(init_weight(rng, H, V, dtype=dtype), np.zeros(V, dtype), smoothing)

    def scores(self, h: Array) -> Array:
        """z = h W + b without a loss, for prediction. (..., H) -> (..., V)"""
        W, *bias = self.params
        z = as_rows(check_input(self, h, W)) @ W
        if bias:
            z += bias[0]
        return z.reshape(*np.shape(h)[:-1], W.shape[1])

    def forward(self, h: Array, t: Array) -> float:
        W, *bias = self.params
        b = bias[0] if bias else 0
        h = check_input(self, h, W)
        counted, targets = check_targets(self, t, (*h.shape[:-1], W.shape[1]), self.ignore_label)
        h = h[counted]  # (K, H)
        hW = dz = self.workspace.product(h, W)  # (K, V). Each row's dz will take its place
        total = 0.0
        for rows in row_blocks(hW):  # a few rows at a time stay in the CPU's cache
            z = hW[rows] + b
            t = smoothed(targets[rows], z, self.smoothing)
            y, loss = softmax_cross_entropy(z, t)
            dz[rows] = y - t
            total += loss
        self.cache, self.count = (h, dz, counted), len(h)
        return total / max(self.count, 1)

    def backward(self, dout: float = 1) -> Array:
        (W, *_), (dW, *dbias), (h, dz, counted) = self.params, self.grads, self.cache
        scale = float(dout) / max(self.count, 1)  # applied to the small arrays, never to dz
        for db in dbias:
            db[...] = dz.sum(axis=0) * scale
        dW[...] = product_like(W, h.T * scale, dz)  # h^T dz
        dh = dz @ W.T * scale
        return spread_rows(dh, counted)


class SigmoidWithLoss(Layer):
    """Sigmoid, then the cross-entropy of a yes-or-no answer, averaged over the K targets.

        y = sigmoid(x)
        losses = -t log y - (1 - t) log(1 - y) = log(1 + exp(x)) - t x
        loss = sum(weight * losses),  weight = 1 / K

    x, t: the same shape, with t in [0, 1]

    Positions whose target is `ignore_label` get weight 0. A `weight` of x's shape can be given
    instead, and t may then broadcast. `y` and `t` stay readable.
    """

    def __init__(self, ignore_label: int = -1) -> None:
        super().__init__()
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array, weight: Array | None = None) -> float:
        x, self.t = as_floats(x), np.asarray(t)
        if weight is None:
            counted = check_yes_or_no(self, self.t, x.shape, self.ignore_label)
            weight = counted / max(np.count_nonzero(counted), 1)
        check_shape(self, "weight", weight, x.shape)
        t, weight = np.asarray(t, x.dtype), np.asarray(weight, x.dtype)
        y = self.y = sigmoid(x)
        # log(1 + exp(x)) = x - log y = -log(1 - y). Take the form whose log cannot meet a 0.
        losses = relu(x) - np.log(np.maximum(y, 1 - y)) - t * x
        self.cache = y, t, weight
        return float(np.vdot(weight, losses))

    def backward(self, dout: float = 1) -> Array:
        y, t, weight = self.cache
        return (y - t) * weight * float(dout)
