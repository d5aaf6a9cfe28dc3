"""Input checks as one-line calls, so that they never bury the maths.

Each takes the layer (or a name) first, and its error names the layer and the cause.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from numpy.typing import NDArray as Array


def name_of(owner: object) -> str:
    """The name under which an error reports a layer."""
    return owner if isinstance(owner, str) else type(owner).__name__


def check_floats(owner: object, weights: Mapping[str, Any]) -> None:
    """Require each weight to be an array of floats."""
    for name, W in weights.items():
        if not isinstance(W, np.ndarray) or W.dtype.kind != "f":
            raise TypeError(
                f"{name_of(owner)}: {name} must be an array of floats, got "
                f"{getattr(W, 'dtype', type(W).__name__)}; to make a layer from sizes, use "
                f"{name_of(owner)}.create(...)"
            )


def check_cache(owner: object, cache: Any) -> Any:
    """Return what `forward` kept, if it has run."""
    if cache is None:
        raise ValueError(f"{name_of(owner)}: backward was called before forward")
    return cache


def check_new_layer(owner: object, layers: Mapping[str, Any], name: str, layer: Any) -> None:
    """Refuse a layer that is among `layers` under another name."""
    for other, known in layers.items():
        if known is layer and other != name:
            raise ValueError(
                f"{name_of(owner)}: {other!r} and {name!r} are one {name_of(layer)}, which "
                "remembers only its last forward pass; make a second layer, on the same arrays "
                "if they should share weights"
            )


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
    owner: object,
    dout: ArrayLike,
    like: Array,
    shape: tuple[int, ...] | None = None,
    width: int | None = None,
) -> Array:
    """Return dout in the precision of `like`. NumPy would silently broadcast a wrong shape.

    Its shape must be `shape`, or else that of `like`, with `width` as the last axis if given.
    """
    dy = np.asarray(dout, like.dtype)
    if shape is None:
        shape = like.shape if width is None else (*like.shape[:-1], width)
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


def check_targets(owner: object, t: ArrayLike, shape: tuple[int, ...], ignore_label: int) -> Array:
    """Return targets for scores of `shape` (..., V): ids (...), or distributions (..., V)."""
    t = np.asarray(t)
    if t.shape == shape[:-1]:
        check_ids(owner, t[t != ignore_label], shape[-1])
        return t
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
    return t


def check_yes_or_no(owner: object, t: Array, shape: tuple[int, ...], ignore_label: int) -> None:
    """Require targets of `shape` within [0, 1], apart from `ignore_label`."""
    check_shape(owner, "t", t, shape)
    wrong = t[(t != ignore_label) & ((t < 0) | (t > 1))]
    if wrong.size:
        raise ValueError(f"{name_of(owner)}: target {wrong[0]:g} is not 0 or 1")


def check_source(owner: object, hs: ArrayLike, name: str, x: ArrayLike, axis: int) -> list[Array]:
    """Return hs (N, S, H) and x (N, that axis of hs), as floats of one precision."""
    states = np.asarray(hs)
    check_rank(owner, "hs", states, "NSH")
    if states.dtype.kind != "f":
        states = states.astype(np.float32)
    if isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.dtype != states.dtype:
        raise TypeError(f"{name_of(owner)}: hs is {states.dtype} but {name} is {x.dtype}")
    other = np.asarray(x, states.dtype)
    check_shape(owner, name, other, (len(states), states.shape[axis]))
    return [states, other]


def check_source_mask(owner: object, mask: ArrayLike | None, hs: Array) -> Array:
    """Return one boolean for each position of hs: (N, S). None allows them all."""
    mask = np.ones(hs.shape[:2], bool) if mask is None else _booleans(owner, mask)
    check_shape(owner, "the mask", mask, hs.shape[:2])
    return mask


def check_mask(owner: object, mask: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return a boolean attention mask that broadcasts to `shape`."""
    mask = _booleans(owner, mask)
    sizes = zip(mask.shape[::-1], shape[::-1])
    if mask.ndim > len(shape) or any(given not in (1, needed) for given, needed in sizes):
        raise ValueError(
            f"{name_of(owner)}: a mask of shape {mask.shape} does not broadcast to {shape}; "
            "see padding_mask and causal_mask"
        )
    return mask


def _booleans(owner: object, mask: ArrayLike) -> Array:
    mask = np.asarray(mask)
    if mask.dtype != bool:
        raise TypeError(
            f"{name_of(owner)}: the mask must be boolean, True for 'may attend', got "
            f"{mask.dtype}; length_mask(lengths, S) makes one"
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


def check_heads(owner: object, num_heads: int, *widths: int) -> None:
    """Require each width to split into heads of equal size."""
    for width in widths:
        if num_heads < 1 or width % num_heads:
            raise ValueError(
                f"{name_of(owner)}: width {width} does not split into {num_heads} heads"
            )


def check_groups(owner: object, width: int, num_heads: int, kv_width: int) -> None:
    """Require heads of equal width, and keys for a whole number of equal groups of them."""
    check_heads(owner, num_heads, width)
    kv_heads = kv_width * num_heads / width
    if kv_heads % 1 or num_heads % kv_heads:
        raise ValueError(
            f"{name_of(owner)}: {num_heads} heads do not split evenly among {kv_heads:g} kv_heads"
        )


def check_even_width(owner: object, x: Array) -> None:
    """Require positions, and columns that make pairs."""
    if x.ndim < 2 or x.shape[-1] % 2:
        raise ValueError(f"{name_of(owner)}: x has shape {x.shape}, not (..., T, d) with an even d")


def check_lengths(owner: object, lengths: ArrayLike | None, N: int, T: int) -> Array:
    """Return (N,) sequence lengths within 0 .. T. None means that nothing is padded."""
    if lengths is None:
        return np.full(N, T)
    lengths = np.asarray(lengths)
    check_shape(owner, "lengths", lengths, (N,))
    if lengths.dtype.kind not in "iu" or lengths.min(initial=0) < 0 or lengths.max(initial=0) > T:
        raise ValueError(f"{name_of(owner)}: lengths must be integers in 0 .. {T}, got {lengths}")
    return lengths.astype(np.intp, copy=False)


def check_pairs(owner: object, xs: Array, ts: Array, t_lengths: Array | None) -> list[Array]:
    """Return the targets (N, T) of a translator's sources xs, and their lengths (N,)."""
    check_rank(owner, "ts", ts, "NT")
    N, T = np.shape(ts)
    if len(xs) != N:
        raise ValueError(f"{name_of(owner)}: there are {len(xs)} sources but {N} targets")
    if T < 2:
        raise ValueError(f"{name_of(owner)}: a target needs a start token and at least one more")
    return [np.asarray(ts), check_lengths(owner, t_lengths, N, T)]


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


def check_not_negative(owner: object, name: str, value: float) -> None:
    """Require a finite number of 0 or more."""
    if not 0 <= value < np.inf:
        raise ValueError(f"{name_of(owner)}: {name} must be 0 or more, got {value}")


def check_step_shapes(
    owner: object, params: Sequence[Array], grads: Sequence[Any], memory: Sequence[Sequence[Array]]
) -> None:
    """Require an optimizer's gradients and memory to have the shapes of the weights."""
    remembered = [arrays[0].shape for arrays in memory if arrays]
    if remembered and remembered != [W.shape for W in params]:
        raise ValueError(f"{name_of(owner)} remembers other weights; make one for each model")
    for W, grad in zip(params, grads):
        check_shape(owner, "a gradient", grad, W.shape)


def check_finite(what: str, value: float, step: int) -> None:
    """Stop a training that has diverged, with advice."""
    if not math.isfinite(value):
        raise FloatingPointError(
            f"the {what} became {value} at step {step}: lower the learning rate, clip the "
            "gradients (max_grad), or look for NaN in the inputs"
        )


def check_examples(x: ArrayLike, t: ArrayLike) -> tuple[Array, Array]:
    """Return inputs and targets as arrays with the same number of rows, 1 or more."""
    x, t = np.asarray(x), np.asarray(t)
    if len(x) != len(t):
        raise ValueError(f"there are {len(x)} inputs but {len(t)} targets")
    if len(x) == 0:
        raise ValueError("there are 0 inputs to train on")
    return x, t


def check_one_input(owner: object, xs: Array) -> None:
    """Refuse a batch in a `generate` method."""
    if len(xs) != 1:
        raise ValueError(
            f"{name_of(owner)}.generate takes one input, got {len(xs)}; "
            "common.decoding.generate takes a batch"
        )
