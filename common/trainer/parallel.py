"""Running the parts of a job side by side, one on each core.

NumPy uses several cores only for matrix products, through its BLAS library. But it lets other
threads run while it computes, so plain threads put all of the work on all of the cores, provided
that BLAS is held to one thread meanwhile. The optional package threadpoolctl does that.
"""

import copy
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from numbers import Integral
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from common.core.arrays import Array
from common.core.tree import reachable, walk

Part = TypeVar("Part")
Answer = TypeVar("Answer")

MOST_WORKERS = 64
MOST_CHOSEN = 8  # beyond this, the threads mostly wait for Python's interpreter lock
LEAST_WORK = 1e8  # multiplications in a part; a smaller one is mostly Python, which cannot overlap


def choose_workers(workers: int | None, work: float = np.inf) -> int:
    """How many parts to cut a job into: `workers` if given, or else a count that helps.

    work: about how many multiplications the job takes, such as weights x tokens

    Without threadpoolctl the answer is always 1.
    """
    whole = isinstance(workers, Integral) and not isinstance(workers, bool)
    if workers is not None and not (whole and 1 <= workers <= MOST_WORKERS):
        raise ValueError(f"workers must be a whole number in 1 .. {MOST_WORKERS}, got {workers!r}")
    if workers == 1 or (workers is None and work < 2 * LEAST_WORK) or blas() is None:
        return 1
    # BLAS's own count follows OMP_NUM_THREADS and the like, and is 1 inside a part.
    threads = max((library["num_threads"] for library in blas().info()), default=1)
    return int(workers or min(threads, usable_cores(), MOST_CHOSEN, work / LEAST_WORK))


def map_parts(
    function: Callable[[Part], Answer], parts: Iterable[Part], workers: int
) -> list[Answer]:
    """[function(part) for part in parts], on `workers` threads, the caller's among them.

    Each thread takes the next part when it is free. After Ctrl-C, or an error in one part, no
    further part starts, and the exception is raised once the running ones have ended.
    """
    parts = list(parts)
    if min(workers, len(parts)) <= 1:
        return [function(part) for part in parts]
    answers: list[Any] = [None] * len(parts)
    waiting, errors = enumerate(parts), []
    error_handling = np.geterr()  # a new thread would start with NumPy's defaults

    def work() -> None:
        try:
            with np.errstate(**error_handling):
                for i, part in waiting:
                    if errors:
                        return
                    answers[i] = function(part)
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=work) for _ in range(min(workers, len(parts)) - 1)]
    with one_blas_thread():
        for thread in threads:
            thread.start()
        work()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
    return answers


def map_with_model(
    function: Callable[[Any, Part], Answer], model: Any, parts: Iterable[Part], workers: int
) -> list[Answer]:
    """[function(model, part) for part in parts], with a copy of the model for each thread.

    It is for decoding and scoring: the copies have no gradients of their own.
    """
    parts, free = list(parts), SimpleQueue[Any]()
    free.put(model)
    for _ in range(min(workers, len(parts)) - 1):
        free.put(shared_copy(model, also=model.grads))

    def with_free_model(part: Part) -> Answer:
        taken = free.get()
        try:
            return function(taken, part)
        finally:
            free.put(taken)

    return map_parts(with_free_model, parts, workers)


def shared_copy(model: Any, also: Iterable[Any] = ()) -> Any:
    """A model on the same weights, with its own gradients, caches and carried states.

    also: further objects to share, not copy
    """
    weights = {id(_owner(W)) for W in model.params}
    views = [x for x in reachable(model) if isinstance(x, np.ndarray) and id(_owner(x)) in weights]
    # A cache is only ever replaced, never written into, so it need not be copied either.
    caches = [getattr(layer, "_cache", None) for _, layer in walk(model)]
    return copy.deepcopy(model, {id(item): item for item in [*views, *caches, *also]})


def one_blas_thread() -> AbstractContextManager[Any]:
    """Inside this `with` block, a matrix product runs on the thread that asks for it."""
    return nullcontext() if blas() is None else blas().limit(limits=1)


@cache
def blas() -> Any:
    """The BLAS libraries that threadpoolctl can control, or None if it is not installed."""
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:
        return None
    return ThreadpoolController().select(user_api="blas")


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _owner(array: Array) -> Any:
    return array if array.base is None else array.base
