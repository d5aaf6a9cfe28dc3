"""The one test of every shortcut: run a few rows both ways, and compare.

It needs no list of what a model may do. An edited gate, statistics over the batch, a summed loss
or a second loss all show as other numbers.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import numpy as np

from common.batches import Batch
from common.core.arrays import Array
from common.core.checks import name_of
from common.core.copies import shared_copy
from common.core.gradients import remove_duplicate
from common.core.rows import RowGradient
from common.core.tree import walk
from common.fast.split import rows_of
from common.output.printing import notice
from common.resume import generators, state_names

TOLERANCE = 1e-3  # of each array's size. Rounding gives about 1e-6, and a real edit 1e-2 or more
NOISE = 1e-5  # of the largest array's size: a gradient that is zero in theory is not in float32

_told: WeakSet[Any] = WeakSet()


def attempt(way: Callable[..., Sequence[Any]], *arguments: Any) -> list[Array] | None:
    """The numbers that one way gives, or None if it fails or they are not finite."""
    before = np.random.get_state()
    try:
        with np.errstate(all="ignore"):
            numbers = [np.array(x, np.float64) for x in way(*arguments)]
    except Exception:  # if the fault is the model's own, the plain code will report it
        return None
    finally:
        np.random.set_state(before)
    return None if any(np.isnan(x).any() for x in numbers) else numbers


def agree(
    plain: list[Array] | None, fast: list[Array] | None, tolerance: float = TOLERANCE
) -> bool:
    """Whether two attempts gave the same numbers, apart from rounding."""
    if plain is None or fast is None or [x.shape for x in plain] != [x.shape for x in fast]:
        return False
    sizes = [np.linalg.norm(x[np.isfinite(x)]) for x in plain]  # a masked score is -inf
    with np.errstate(invalid="ignore"):
        gaps = [np.linalg.norm((a - b)[a != b]) for a, b in zip(plain, fast)]
    noise = NOISE * max(sizes[1:], default=0) + 1e-6  # the first is a loss, on another scale
    return all(gap <= tolerance * size + noise for gap, size in zip(gaps, sizes))


def same(a: list[Any], b: list[Any]) -> bool:
    """Whether two lists hold the very same objects."""
    return len(a) == len(b) and all(map(operator.is_, a, b))


def can_copy(layers: Iterable[Any]) -> bool:
    """False if one object was given a method of its own, which a copy would run on the original."""
    for layer in layers:
        for name, value in vars(layer).items():
            if callable(value) and callable(getattr(type(layer), name, None)):
                return False
    return True


def say_once(model: Any, runs: str, why: str = "a shortcut gave other numbers than") -> None:
    """Tell the user that a shortcut was refused. Training and each validation would all say so."""
    with suppress(TypeError):  # not every object can be kept in the set
        if model in _told:
            return
        _told.add(model)
    notice(f"Note: {why} {name_of(model)}'s code, so it runs {runs}.")


def loss_and_gradients(model: Any, batch: Batch, stand_in: Callable[[Any], Any]) -> list[Any]:
    """What `stand_in(model)` finds on a few rows of the batch. The model is left as it was.

    The mode stays that of training, since batch normalisation, say, acts otherwise outside it.
    """
    rows = few_rows(batch)
    swap = {id(rng): SameForEveryRow(np.random.SFC64(0)) for rng in generators(model)}
    trial = shared_copy(model, swap | {id(grad): grad for grad in model.grads})
    for _, layer in walk(trial):
        for name in state_names(layer):
            state = getattr(layer, name)
            if state is not None and len(state) == len(batch[0]):
                setattr(layer, name, state[rows])

    runner = stand_in(trial)
    loss = runner.forward(*rows_of(batch, rows))
    runner.backward()
    grads = remove_duplicate(runner.params, runner.grads)[1]
    return [loss, *map(sketch, grads)]


def few_rows(batch: Batch) -> Array:
    """Three rows that differ as much as any do in their last array: the lengths, or the targets."""
    N = len(batch[0])
    last = [x for x in batch if isinstance(x, np.ndarray) and x.shape[:1] == (N,)][-1:]
    order = np.argsort(last[0].reshape(N, -1).sum(axis=1)) if last else np.arange(N)
    return order[sorted({0, N // 2, N - 1})]


def sketch(grad: Any) -> Array:
    """A matrix times a fixed random vector. It shows any difference, and takes no memory."""
    if np.ndim(grad) < 2:
        return np.array(grad)
    direction = np.random.default_rng(0).standard_normal(grad.shape[-1]).astype(grad.dtype)
    if isinstance(grad, RowGradient):
        return np.bincount(grad.ids, grad.rows @ direction, grad.shape[0])
    return grad @ direction


class SameForEveryRow(np.random.Generator):
    """Gives each row the same dropout mask, so that a row's result is the same in any part."""

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        shape = () if size is None else tuple(np.atleast_1d(size))
        return np.broadcast_to(np.random.default_rng(0).random(shape[1:], dtype), shape).copy()

    def __deepcopy__(self, memo: Any) -> "SameForEveryRow":
        return SameForEveryRow(np.random.SFC64(0))
