"""Loss layers: scores and targets in, one number out."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rows
from common.core.checks import check_fraction, check_shape, check_targets, check_yes_or_no
from common.functions import as_floats, log_softmax, one_hot, relu, sigmoid, smooth, softmax
from common.layers.base import Layer
from common.layers.linear import Affine, MatMul


class SoftmaxWithLoss(Layer):
    """Softmax, then cross-entropy, averaged over the K targets.

        y = softmax(x)
        loss = -sum(t log y) / K

    x: (..., V), t: (...) ids, or (..., V) one-hot rows or probabilities

    An id stands for its one-hot row. A position whose id is `ignore_label` is padding, and is left
    out. With label smoothing, t becomes (1 - smoothing) t + smoothing / V.
    After a forward pass, `count` is K, and `y` and `t` can be read.
    """

    def __init__(self, smoothing: float = 0.0, ignore_label: int = -1) -> None:
        super().__init__()
        self.smoothing = check_fraction(self, "smoothing", smoothing)
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array) -> float:
        x = as_floats(x)
        t = check_targets(self, t, x.shape, self.ignore_label)
        self.x, self.t = x, t
        counted, t_rows = self.target_rows(x, t)  # True at real targets; their one-hot rows
        self.count = len(t_rows)
        K = max(self.count, 1)  # without any target, the loss is 0 and not 0 / 0

        log_y = log_softmax(x[counted])  # (K, V)
        wanted = t_rows > 0  # elsewhere, t log y is 0, even if log y is -inf
        loss = -np.sum(t_rows[wanted] * log_y[wanted]) / K
        self.cache = log_y, t_rows, counted, K
        return float(loss)

    def backward(self, dout: float = 1) -> Array:
        log_y, t_rows, counted, K = self.cache
        y = np.exp(log_y)
        dx = np.zeros_like(self.x)  # padding gets no gradient
        dx[counted] = (y - t_rows) * float(dout) / K
        return dx

    def target_rows(self, x: Array, t: Array) -> tuple[Array, Array]:
        """Which positions count, as booleans, and a row of probabilities for each of those."""
        V = x.shape[-1]
        if t.shape == x.shape:  # rows already: every position counts
            counted = np.ones(x.shape[:-1], bool)
            rows = as_rows(t).astype(x.dtype)
        else:
            counted = t != self.ignore_label
            rows = one_hot(t[counted], V, x.dtype)
        return counted, smooth(rows, self.smoothing)

    @property
    def y(self) -> Array:
        """The probabilities of the last forward pass, at the padding too. (..., V)"""
        return softmax(self.x)


class AffineSoftmaxLoss(Layer):
    """An output layer and its loss in one: `Affine`, then `SoftmaxWithLoss`.

        y = softmax(h W + b)
        loss = -sum(t log y) / K

    h: (..., H), W: (H, V), b: (V,) or None, t: as in `SoftmaxWithLoss`

    With a large vocabulary, the scores are the largest array of a model. As one layer, the two
    steps can be given a shortcut that needs less time and memory for them.
    """

    def __init__(
        self, W: Array, b: Array | None, smoothing: float = 0.0, ignore_label: int = -1
    ) -> None:
        super().__init__()
        self.affine = MatMul(W) if b is None else Affine(W, b)
        self.loss = SoftmaxWithLoss(smoothing, ignore_label)
        self.names = self.affine.names  # model files say output.W, not output.affine.W

    @classmethod
    def create(
        cls, H: int, V: int, smoothing: float = 0.0, rng: Rng = None, dtype: DTypeLike = np.float32
    ) -> "AffineSoftmaxLoss":
        """An output layer from width H to V classes, with random weights and a zero bias."""
        W, b = Affine.create(H, V, rng, dtype).params
        return cls(W, b, smoothing)

    def scores(self, h: Array) -> Array:
        """h W + b without a loss, for prediction. (..., H) -> (..., V)"""
        return self.affine.forward(h)

    def forward(self, h: Array, t: Array) -> float:
        scores = self.scores(h)
        return self.loss.forward(scores, t)

    def backward(self, dout: float = 1) -> Array:
        dscores = self.loss.backward(dout)
        return self.affine.backward(dscores)

    @property
    def count(self) -> int:
        """K, the number of targets in the last forward pass."""
        return self.loss.count

    @property
    def ignore_label(self) -> int:
        """The target that marks padding."""
        return self.loss.ignore_label


class SigmoidWithLoss(Layer):
    """Sigmoid, then the cross-entropy of a yes-or-no answer, averaged over the K targets.

        y = sigmoid(x)
        losses = -t log y - (1 - t) log(1 - y) = log(1 + exp(x)) - t x
        loss = sum(weight * losses),  weight = 1 / K

    x, t: the same shape, with t in [0, 1]

    Positions whose target is `ignore_label` get weight 0. A `weight` of x's shape can be given
    instead, and t may then broadcast. After a forward pass, `y` and `t` can be read.
    """

    def __init__(self, ignore_label: int = -1) -> None:
        super().__init__()
        self.ignore_label = ignore_label

    def forward(self, x: Array, t: Array, weight: Array | None = None) -> float:
        x = as_floats(x)
        t = np.asarray(t)
        if weight is None:
            check_yes_or_no(self, t, x.shape, self.ignore_label)
            counted = t != self.ignore_label
            self.count = np.count_nonzero(counted)
            weight = counted / max(self.count, 1)
        check_shape(self, "weight", weight, x.shape)
        weight = np.asarray(weight, x.dtype)
        y = sigmoid(x)
        self.y, self.t = y, t

        t = np.asarray(t, x.dtype)
        # log(1 + exp(x)) has two forms, and the next line takes the one that never meets log 0:
        #     x - log y      where x > 0
        #     -log(1 - y)    elsewhere
        log_1_plus_exp = relu(x) - np.log(np.maximum(y, 1 - y))
        losses = log_1_plus_exp - t * x
        self.cache = y, t, weight
        return float(np.vdot(weight, losses))  # sum(weight * losses)

    def backward(self, dout: float = 1) -> Array:
        y, t, weight = self.cache
        return (y - t) * weight * float(dout)
