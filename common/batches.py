"""Sources of batches for the `Trainer`.

A source is a function from a random generator to one epoch of batches. A batch is the tuple
of arguments for `model.forward`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_examples, check_positive

Batch: TypeAlias = tuple[Any, ...]


class Epoch(Protocol):
    """Batches that can be counted and iterated. A list will do."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...


BatchSource: TypeAlias = "Callable[[np.random.Generator], Epoch]"


class LazyEpoch:
    """An epoch that builds each batch only when its turn comes: `make(plan)` for each plan."""

    def __init__(self, plans: Sequence[Any], make: Callable[[Any], Batch]) -> None:
        self.plans, self.make = plans, make

    def __len__(self) -> int:
        return len(self.plans)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.make, self.plans)


def length_buckets(
    lengths: Array | Sequence[int],
    batch_size: int,
    make: Callable[[Array], Batch],
    max_tokens: float = math.inf,
    keys: Array | None = None,
) -> BatchSource:
    """Batches of examples of similar length, so that little of each is padding.

    `make(indices)` builds the batch for those examples. `by_length` explains the options.
    """
    sizes = np.asarray(lengths if keys is None else keys)
    check_positive("batches", batch_size=batch_size, examples=len(sizes))

    def epoch(rng: np.random.Generator) -> Epoch:
        # The jitter mixes neighbouring lengths, so the batches differ from epoch to epoch.
        groups = by_length(lengths, batch_size, max_tokens, sizes + rng.uniform(-1, 1, len(sizes)))
        return LazyEpoch([groups[i] for i in rng.permutation(len(groups))], make)

    return epoch


def by_length(
    lengths: Array | Sequence[int],
    batch_size: int,
    max_tokens: float = math.inf,
    keys: Array | None = None,
) -> list[Array]:
    """The indices of the examples, shortest first, in groups of `batch_size`.

    max_tokens: a group with more tokens, padding included, is split, which bounds the memory
    keys:       what to sort by, if not the lengths themselves
    """
    lengths, groups = np.asarray(lengths), []
    for rows in _cut(np.argsort(lengths if keys is None else keys, kind="stable"), batch_size):
        parts = math.ceil(len(rows) * lengths[rows].max() / max_tokens)
        groups += np.array_split(rows, min(max(parts, 1), len(rows)))
    return groups


def stream_window(
    xs: Array, ts: Array, batch_size: int, time_size: int, start: int
) -> tuple[Array, Array]:
    """Steps `start` onward of `batch_size` evenly spaced, wrapping streams. Both are (N, T)."""
    offsets = np.arange(batch_size) * (len(xs) // batch_size)
    positions = (offsets[:, None] + np.arange(start, start + time_size)) % len(xs)
    return xs[positions], ts[positions]


def stream_batches(xs: Array, ts: Array, batch_size: int, time_size: int) -> BatchSource:
    """Batches for a language model: each row goes on where it stopped in the batch before.

    A stateful layer can then carry its state along. An epoch ends when the last stream reaches
    the end of the text, so every token is read and the last window may be short.
    """
    xs, ts = check_examples(xs, ts)
    check_positive("batches", batch_size=batch_size, time_size=time_size)
    if len(xs) < batch_size:
        raise ValueError(f"{len(xs)} tokens cannot fill {batch_size} streams; lower batch_size")
    steps = len(xs) // batch_size + len(xs) % batch_size  # the last stream reaches the end

    def window(start: int) -> Batch:
        return stream_window(xs, ts, batch_size, min(time_size, steps - start), start)

    return lambda rng: LazyEpoch(range(0, steps, time_size), window)


def window_batches(ids: Array, batch_size: int, time_size: int, steps: int) -> BatchSource:
    """Windows (xs, ts) of the text, both (N, T), `steps` batches an epoch.

    They suit a model such as GPT, which carries no state, so they can come in any order.
    Each epoch cuts the text at new places, wrapping round its end, and draws the windows without
    repeats. Half of them overlap the next by a token, or in a text with lines of one length they
    might all start at the same place in a line.
    """
    N, T = batch_size, time_size
    count = max(N * steps, math.ceil(len(ids) / T))

    def windows(starts: Array) -> Batch:
        rows = ids.take(starts[:, None] + np.arange(T + 1), mode="wrap")
        return rows[:, :-1], rows[:, 1:]

    def epoch(rng: np.random.Generator) -> Epoch:
        starts = rng.permutation(
            rng.integers(len(ids)) + np.cumsum(T - rng.integers(2, size=count))
        )
        return LazyEpoch(list(starts[: N * steps].reshape(steps, N)), windows)

    return epoch


def _cut(indices: Array, size: int) -> list[Array]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]
