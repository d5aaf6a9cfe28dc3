"""Two checks for layers over sequences. The parameters of `forward` say which of them apply."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.gradcheck.call import Call, close
from common.layers.kv_cache import attend_to_past
from common.layers.scaled_attention import causal_mask

_OFFSET = "New positions follow those in the cache: does the layer count them from 0?"


def padding(call: Call) -> str | None:
    """Marking the last position as padding gives what cutting it off gives."""
    pairs = list(_cut_and_padded(call.without_dropout()))
    for cut, padded in pairs:
        with suppress(ValueError, IndexError):  # the layer takes its mask in another shape
            if _same_where_real(cut, padded):
                return ""
    hint = "Padding changes an output or a gradient. It must have no share in a sum or a state."
    return hint if pairs else None


def _cut_and_padded(call: Call) -> Iterator[tuple[Call, Call]]:
    """The two calls to compare, for each shape that the layer's mask may have."""
    given, floats = call.arguments(), list(call.floats())
    if not floats or (x := given[floats[0]]).ndim < 2:
        return
    if _takes_mask(call):
        cut = floats[:1] if _source_is_first(call) else floats
        N, S = len(x), given[cut[-1]].shape[-2]
        shorter = {name: given[name][..., :-1, :] for name in cut if given[name].shape[-2] > 1}
        for leading in [(N,), (N, 1), (N, 1, 1), ()] * (S > 1):
            mask = np.tile(np.arange(S) < S - 1, (*leading, 1))
            yield call.replacing(**shorter, mask=mask[..., :-1]), call.replacing(mask=mask)
    elif "lengths" in given and x.ndim == 3 and x.shape[1] > 1:
        padded = call.replacing(lengths=np.full(len(x), x.shape[1] - 1))
        yield padded.replacing(**{floats[0]: x[:, :-1]}), padded
    elif hasattr(call.layer, "ignore_label") and np.ndim(t := given.get("t", 0)) and len(x) > 1:
        ignored = np.concatenate([t[:-1], np.full_like(t[-1:], call.layer.ignore_label)])
        if ignored.dtype.kind == "i" and ignored.ndim < x.ndim:
            yield call.replacing(**{floats[0]: x[:-1]}, t=t[:-1]), call.replacing(t=ignored)


def _same_where_real(cut: Call, padded: Call) -> bool:
    short = cut.run()
    douts = [_widened(d, out) for d, out in zip(short.douts, padded.outputs())]
    long = padded.run(douts=douts)
    real = [out[tuple(map(slice, d.shape))] for d, out in zip(short.douts, long.outputs)]
    dinputs = list(map(_widened, short.dinputs, long.dinputs))
    expected, found = short.outputs + dinputs + short.grads, real + long.dinputs + long.grads
    return all(map(close, found, expected))


def _widened(x: Array, like: Array) -> Array:
    """x with zeros after it, in the shape of `like`."""
    wide = np.zeros_like(like)
    wide[tuple(map(slice, x.shape))] = x
    return wide


def decoding(call: Call) -> str | None:
    """One position at a time gives what the full pass gives."""
    call = call.without_dropout()
    floats = list(call.floats().values())
    if not floats or floats[0].ndim < 2 or not (both := _full_and_stepped(call, *floats)):
        return None
    full, steps, hint = both
    same = close(np.concatenate(steps, axis=-2), full)
    return "" if same else f"Step by step differs from the full pass. {hint}"


def _full_and_stepped(call: Call, x: Array, *others: Array) -> tuple[Array, list, str] | None:
    """The full pass, its positions one by one as a decoder computes them, and a hint."""
    layer, given, T = call.layer, call.arguments(), x.shape[-2]
    first, *_ = given
    xs = np.split(x, T, axis=-2)
    if _takes_mask(call) and first.lower() == "q" and len(others) == 2:  # forward(Q, K, V, mask)
        K, V = (np.resize(a, (*a.shape[:-2], T, a.shape[-1])) for a in others)
        steps = [layer.forward(q, K[..., :t, :], V[..., :t, :]) for t, q in enumerate(xs, 1)]
        return layer.forward(x, K, V, mask=causal_mask(T)), steps, _OFFSET
    if _takes_mask(call) and not _source_is_first(call) and _attends_to_itself(call, x):
        past: dict = {}
        steps = [attend_to_past(layer, x_t, past) for x_t in xs]
        return layer.forward(x, mask=causal_mask(T)), steps, f"{_OFFSET} Does it obey the mask?"
    if others or x.ndim < 3 or T < 2:
        return None
    for name in {"start", "offset"} & set(given):
        steps = [layer.forward(x_t, **{name: t}) for t, x_t in enumerate(xs)]
        return layer.forward(x, **{name: 0}), steps, _OFFSET
    if getattr(layer, "stateful", False) and not getattr(layer, "reverse", False):
        full = Call(layer, (x,), {}).outputs()[0]
        return full, [layer.forward(x_t) for x_t in xs], "Is the whole state kept between calls?"
    if len(call.inputs) + len(call.keywords) == 1 and _encodes_positions(layer, x):
        steps = [layer.forward(x_t) for x_t in xs]
        return layer.forward(x), steps, f"{_OFFSET} Give forward a parameter `start`."
    return None


def _takes_mask(call: Call) -> bool:
    """Whether a sequence comes with one mask. Of two, as in a decoder block, either could pad."""
    masks = [name for name in call.arguments() if "mask" in name]
    x, *others = call.floats().values()
    return masks == ["mask"] and (x.ndim > 2 or len(others) == 2)


def _source_is_first(call: Call) -> bool:
    """In Attention(hs, h) the mask is for the first input alone; in (Q, K, V) it is not."""
    (name, x), *others = call.floats().items()
    return name.startswith("hs") or any(other.ndim < x.ndim for _, other in others)


def _attends_to_itself(call: Call, x: Array) -> bool:
    """Whether there is an output for each position, and no sign of a mask that only pads."""
    only_pads = np.shape(call.arguments()["mask"]) == x.shape[:2] != (x.shape[1],) * 2
    return x.ndim == 3 and call.outputs()[0].shape[:-1] == x.shape[:-1] and not only_pads


def _encodes_positions(layer: Any, x: Array) -> bool:
    """Whether each output depends on its own input and its position, and on no other input."""
    swapped = np.concatenate([x[..., 1:2, :], x[..., 1:, :]], axis=-2)  # position 1 is at 0 too
    y, z = (Call(layer, (a,), {}).outputs()[0] for a in (x, swapped))
    alone = y.shape[:-1] == x.shape[:-1] and close(y[..., 1:, :], z[..., 1:, :])
    return alone and not close(z[..., :1, :], z[..., 1:2, :])
