"""Functions without state. The layers add the backward passes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.checks import check_ids, check_shape


def as_floats(x: ArrayLike) -> Array:
    """Floats keep their precision; integers become float32."""
    x = np.asarray(x)
    return x if x.dtype.kind == "f" else x.astype(np.float32)


def sigmoid(x: ArrayLike) -> Array:
    """y = 1 / (1 + exp(-x))"""
    with np.errstate(over="ignore"):  # exp(1000) = inf gives y = 0, which is right
        return 1 / (1 + np.exp(-as_floats(x)))


def relu(x: ArrayLike) -> Array:
    """y = max(x, 0)"""
    return np.maximum(x, 0)


def softmax(x: ArrayLike, axis: int = -1) -> Array:
    """y_i = exp(x_i) / sum_j exp(x_j), along one axis. A row of nothing but -inf gives zeros."""
    e = np.exp(_less_max(as_floats(x), axis))
    total = e.sum(axis=axis, keepdims=True)
    return e / np.maximum(total, 1)  # the largest e is 1, so only a wholly masked row has less


def softmax_backward(y: Array, dy: Array, axis: int = -1) -> Array:
    """dx_i = y_i (dy_i - sum_j y_j dy_j), where y = softmax(x).

    dy_i/dx_j = y_i (delta_ij - y_j), so the V x V Jacobian is never built.
    """
    expected = (dy * y).sum(axis=axis, keepdims=True)
    return y * (dy - expected)


def log_softmax(x: ArrayLike) -> Array:
    """y_i = x_i - log sum_j exp(x_j), along the last axis."""
    x = _less_max(as_floats(x), -1)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


def smoothed(t: Array, z: Array, smoothing: float = 0.0) -> Array:
    """(1 - smoothing) t + smoothing / V, in the shape and precision of the scores z (K, V).

    t: (K, V) distributions, or (K,) ids, which stand for their one-hot rows
    """
    K, V = z.shape
    q = np.full((K, V), smoothing / V, z.dtype)
    if t.ndim == 1:
        q[np.arange(K), t] += 1 - smoothing
    else:
        q += (1 - smoothing) * t
    return q


def softmax_cross_entropy(z: Array, t: Array) -> tuple[Array, float]:
    """y = softmax(z), and the loss summed over the rows. Its gradient is dz = y - t.

        loss = -sum_i t_i log y_i = log total - sum_i t_i z_i,  total = sum_i exp(z_i)

    z, y: (K, V), t: (K, V) distributions
    """
    z = z - z.max(axis=1, keepdims=True)  # y is unchanged, and exp cannot overflow
    y = np.exp(z)
    total = y.sum(axis=1, keepdims=True)
    y /= total
    t_dot_z = np.vdot(t, z)
    if np.isnan(t_dot_z):  # a masked score is -inf, and must add nothing where its t is 0
        t_dot_z = np.vdot(t[t > 0], z[t > 0])
    return y, float(np.log(total).sum() - t_dot_z)


def cross_entropy_error(y: ArrayLike, t: ArrayLike) -> float:
    """The mean of -sum_i t_i log(y_i + 1e-7) over the rows.

    y: (..., V) probabilities, t: (...) ids or (..., V) distributions

    The 1e-7 caps the loss near 16. `SoftmaxWithLoss` starts from scores and has no such cap.
    """
    log_y, t = np.log(as_floats(y) + 1e-7), np.asarray(t)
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


def _less_max(x: Array, axis: int) -> Array:
    """x - max(x): softmax is unchanged by it, and exp can no longer overflow."""
    return x - x.max(axis=axis, keepdims=True, initial=np.finfo(x.dtype).min)
