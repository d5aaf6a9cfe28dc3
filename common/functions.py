"""Functions without state. The layers add the backward passes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from common.core.arrays import Array
from common.core.checks import check_ids, check_shape


def as_floats(x: ArrayLike) -> Array:
    """Floats keep their precision; integers become float32."""
    x = np.asarray(x)
    return x if x.dtype.kind == "f" else x.astype(np.float32)


def sigmoid(x: ArrayLike) -> Array:
    """y = 1 / (1 + exp(-x))"""
    x = as_floats(x)
    with np.errstate(over="ignore"):  # no warning: exp(1000) = inf gives y = 0, which is right
        return 1 / (1 + np.exp(-x))


def relu(x: ArrayLike) -> Array:
    """y = max(x, 0)"""
    return np.maximum(x, 0)


def softmax(x: ArrayLike, axis: int = -1) -> Array:
    """y_i = exp(x_i) / sum_j exp(x_j), along one axis. A row of nothing but -inf gives zeros."""
    x = minus_max(as_floats(x), axis)
    e = np.exp(x)
    total = e.sum(axis=axis, keepdims=True)
    total[total == 0] = 1  # a row that is masked everywhere would give 0 / 0
    return e / total


def softmax_backward(y: Array, dy: Array) -> Array:
    """dx_i = y_i (dy_i - sum_j y_j dy_j), where y = softmax(x).

    The derivative of y_i by x_j is y_i (1 - y_i) if i = j, and otherwise -y_i y_j.
    """
    expected = (dy * y).sum(axis=-1, keepdims=True)
    return y * (dy - expected)


def log_softmax(x: ArrayLike) -> Array:
    """log y_i = x_i - log sum_j exp(x_j), along the last axis. It holds even if y_i rounds to 0."""
    x = minus_max(as_floats(x), axis=-1)
    total = np.exp(x).sum(axis=-1, keepdims=True)
    return x - np.log(total)


def minus_max(x: Array, axis: int) -> Array:
    """x - max(x). It leaves the softmax as it was, and exp can no longer overflow."""
    # `initial` keeps the maximum finite, so that a row of all -inf avoids -inf - (-inf) = NaN.
    lowest = np.finfo(x.dtype).min
    return x - x.max(axis=axis, keepdims=True, initial=lowest)


def one_hot(ids: Array, V: int, dtype: DTypeLike) -> Array:
    """(K,) ids -> (K, V) rows, each with a 1 at its id and 0 elsewhere."""
    K = len(ids)
    rows = np.zeros((K, V), dtype)
    rows[np.arange(K), ids] = 1
    return rows


def smooth(t: Array, smoothing: float) -> Array:
    """Label smoothing: spread the share `smoothing` of each row of t (K, V) over all V classes."""
    K, V = t.shape
    return (1 - smoothing) * t + smoothing / V


def cross_entropy_error(y: ArrayLike, t: ArrayLike) -> float:
    """The mean of -sum_i t_i log(y_i + 1e-7) over the rows.

    y: (..., V) probabilities, t: (...) ids or (..., V) distributions

    The 1e-7 caps the loss near 16. `SoftmaxWithLoss` starts from scores and has no such cap.
    """
    log_y = np.log(as_floats(y) + 1e-7)
    t = np.asarray(t)
    if t.shape == log_y.shape:
        return -float((t * log_y).sum(axis=-1).mean())
    if log_y.ndim == 1 and t.size == 1:
        t = t.reshape(())
    check_shape("cross_entropy_error", "t", t, log_y.shape[:-1])
    ids = check_ids("cross_entropy_error", t, log_y.shape[-1])
    return -float(np.take_along_axis(log_y, ids[..., None], axis=-1).mean())


def loss_floor(inputs: Sequence[Hashable], targets: ArrayLike) -> float:
    """The least mean cross-entropy that any model can reach on these examples.

        floor = mean of -sum_i p_i log p_i,  p = the mean target of the examples with that input

    targets: (N,) ids or (N, V) distributions

    It is above 0 whenever one input comes with different targets, or they are smoothed.
    """
    targets, rows, total = np.asarray(targets), defaultdict(list), 0.0
    for row, x in enumerate(inputs):
        rows[x].append(row)
    for same in rows.values():
        t = targets[same]
        p = np.bincount(t) / len(t) if t.ndim == 1 else t.mean(axis=0)
        total -= len(t) * float(p[p > 0] @ np.log(p[p > 0]))
    return total / len(targets)
