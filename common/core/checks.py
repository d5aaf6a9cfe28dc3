"""Input checks as one-line calls, so that they never bury the maths.

Each takes the layer (or a name) first, and its error names the layer and the cause.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from numpy.typing import NDArray as Array


def name_of(owner: object) -> str:
    """The name under which an error reports a layer."""
    return owner if isinstance(owner, str) else type(owner).__name__


def check_input(owner: object, x: ArrayLike, W: Array, width: int | None = None) -> Array:
    """Return x as floats of W's precision whose last axis is `width` (default: W's rows).

    Integers, such as one-hot rows, are converted. Floats of another precision are refused:
    NumPy would silently promote them, at twice the time and memory.
    """
    array = np.asarray(x)
    width = W.shape[0] if width is None else width
    if array.ndim == 0 or array.shape[-1] != width:
        raise ValueError(
            f"{name_of(owner)}: an input of shape {array.shape} does not fit weights of shape "
            f"{W.shape}; its last axis must be {width}"
        )
    if array.dtype == W.dtype:
        return array
    if array.dtype.kind in "biu" or not isinstance(x, np.ndarray):
        return array.astype(W.dtype)
    raise TypeError(
        f"{name_of(owner)}: the input is {array.dtype} but the weights are {W.dtype}; "
        f"use x.astype(np.{W.dtype}), or make the layer with dtype=np.{array.dtype}"
    )


def check_dout(
    owner: object, dout: ArrayLike, like: Array, shape: Sequence[int] | None = None
) -> Array:
    """Return dout in the precision of `like`. Its shape must be `shape` (default: like's).

    NumPy would broadcast another shape, and the gradients would be silently wrong.
    """
    dy, shape = np.asarray(dout, like.dtype), like.shape if shape is None else tuple(shape)
    if dy.shape != shape:
        raise ValueError(f"{name_of(owner)}: dout has shape {dy.shape}, not {shape}")
    return dy


def check_shape(owner: object, name: str, x: Array, shape: Sequence[int]) -> None:
    """Require an exact shape."""
    if np.shape(x) != tuple(shape):
        raise ValueError(f"{name_of(owner)}: {name} has shape {np.shape(x)}, not {tuple(shape)}")


def check_rank(owner: object, name: str, x: Array, axes: str) -> None:
    """Require one axis for each letter of `axes`, such as "NTD"."""
    if np.ndim(x) != len(axes):
        raise ValueError(
            f"{name_of(owner)}: {name} has shape {np.shape(x)}, not ({', '.join(axes)})"
        )


def check_ids(owner: object, ids: ArrayLike, size: int) -> Array:
    """Return ids as an integer array within 0 .. size - 1. NumPy would wrap -1 around."""
    ids = np.asarray(ids)
    if ids.dtype.kind not in "iu":
        raise TypeError(f"{name_of(owner)}: ids must be integers, got {ids.dtype}")
    if ids.size and (ids.min() < 0 or ids.max() >= size):
        wrong = ids[(ids < 0) | (ids >= size)][0]
        raise ValueError(f"{name_of(owner)}: id {wrong} is outside 0 .. {size - 1}")
    return ids


def check_targets(
    owner: object, t: ArrayLike, shape: tuple[int, ...], ignore_label: int
) -> tuple[Array, Array]:
    """Check targets against scores of `shape` (..., V).

    Returns which positions count (...), and their K targets: ids (K,) or distributions (K, V).
    """
    t = np.asarray(t)
    if t.shape == shape[:-1]:
        counted = np.asarray(t != ignore_label)
        return counted, check_ids(owner, t[counted], shape[-1])
    if t.shape != shape:
        raise ValueError(
            f"{name_of(owner)}: scores of shape {shape} need ids of shape {shape[:-1]} or "
            f"one-hot rows of shape {shape}, got {t.shape}"
        )
    if t.min(initial=0) < 0 or np.max(abs(t.sum(axis=-1) - 1), initial=0) > 1e-3:
        raise ValueError(
            f"{name_of(owner)}: targets of shape {shape} must be one-hot rows, or "
            "probabilities that sum to 1"
        )
    return np.ones(shape[:-1], bool), t.reshape(-1, shape[-1])


def check_yes_or_no(owner: object, t: Array, shape: tuple[int, ...], ignore_label: int) -> Array:
    """Require targets of `shape` within [0, 1], and return which positions count."""
    check_shape(owner, "t", t, shape)
    counted = t != ignore_label
    wrong = t[counted & ((t < 0) | (t > 1))]
    if wrong.size:
        raise ValueError(f"{name_of(owner)}: target {wrong[0]:g} is not 0 or 1")
    return counted


def check_mask(owner: object, mask: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return a boolean attention mask that broadcasts to `shape`."""
    mask = np.asarray(mask)
    if mask.dtype != bool:
        raise TypeError(
            f"{name_of(owner)}: the mask must be boolean, True for 'may attend', got {mask.dtype}"
        )
    sizes = zip(mask.shape[::-1], shape[::-1])
    if mask.ndim > len(shape) or any(given not in (1, needed) for given, needed in sizes):
        raise ValueError(
            f"{name_of(owner)}: a mask of shape {mask.shape} does not broadcast to {shape}; "
            "see padding_mask and causal_mask"
        )
    return mask


def check_attention(owner: object, Q: Array, K: Array, V: Array) -> None:
    """Require queries, keys and values that fit each other, in one precision."""
    fits = min(Q.ndim, K.ndim) >= 2 and K.shape == (*Q.shape[:-2], K.shape[-2], Q.shape[-1])
    if not fits or K.shape[:-1] != V.shape[:-1]:
        raise ValueError(
            f"{name_of(owner)}: Q {Q.shape}, K {K.shape} and V {V.shape} are not "
            "(..., T, d_k), (..., S, d_k) and (..., S, d_v)"
        )
    if not Q.dtype == K.dtype == V.dtype:
        raise TypeError(f"{name_of(owner)}: Q, K and V are {Q.dtype}, {K.dtype} and {V.dtype}")


def check_lengths(owner: object, lengths: ArrayLike | None, N: int, T: int) -> Array:
    """Return (N,) sequence lengths within 0 .. T. None means that nothing is padded."""
    if lengths is None:
        return np.full(N, T)
    lengths = np.asarray(lengths)
    check_shape(owner, "lengths", lengths, (N,))
    if lengths.dtype.kind not in "iu" or lengths.min(initial=0) < 0 or lengths.max(initial=0) > T:
        raise ValueError(f"{name_of(owner)}: lengths must be integers in 0 .. {T}, got {lengths}")
    return lengths


def check_fraction(owner: object, name: str, value: float) -> float:
    """Return a value in [0, 1) as a Python float."""
    if not 0 <= value < 1:
        raise ValueError(f"{name_of(owner)}: {name} must be at least 0 and below 1, got {value}")
    return float(value)


def check_positive(owner: object, **values: float | None) -> None:
    """Require each value to be above 0, or None."""
    for name, value in values.items():
        if value is not None and not value > 0:
            raise ValueError(f"{name_of(owner)}: {name} must be above 0, got {value}")
