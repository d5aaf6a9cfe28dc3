"""Running the parts of a job side by side, one on each core.

NumPy uses several cores only for matrix products, through its BLAS library. But it lets other
threads run while it computes, so plain threads put all of the work on all of the cores, provided
that BLAS is held to one thread meanwhile. The optional package threadpoolctl does that.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from common.core.copies import shared_copy
from common.core.tree import all_weights, walk

Part = TypeVar("Part")
Answer = TypeVar("Answer")

CGROUP = Path("/sys/fs/cgroup")
MOST_WORKERS = 64
MOST_CHOSEN = 8  # beyond this, the threads mostly wait for Python's interpreter lock
LEAST_WORK = 1e8  # multiplications in a part; a smaller one is mostly Python, which cannot overlap
SPARE_BYTES = 1 << 28  # for the gradients of all the copies, unless the user names a count
LEAST_STEP_WORK = 3e7  # the same for a training step, counted as in `workers_for_step`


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


def workers_for_step(model: Any, batches: Sequence[Sequence[Any]]) -> int:
    """How many parts of a training step on such batches would each have enough work."""
    N, T = np.mean([(*np.shape(batch[0]), 1)[:2] for batch in batches] or [(0, 0)], axis=0)
    weights = sum(W.size for W, g in zip(model.params, model.grads) if isinstance(g, np.ndarray))
    used = weights + sum(W.size for W in all_weights(model)[len(model.params) :])
    in_a_loop = any(hasattr(layer, "cell") for _, layer in walk(model))
    work = used * N * (5 if in_a_loop else T)  # a loop's calls stay small, however long it is
    room = 1 + SPARE_BYTES // max(4 * weights, 1)
    return int(max(1, min(work / LEAST_STEP_WORK, room)))


def advice() -> str:
    """What to tell the user of a long job that more cores would help, if that needs a package."""
    library = np.show_config(mode="dicts").get("Build Dependencies", {}).get("blas", {})
    accelerate = "accelerate" in library.get("name", "").lower()  # threadpoolctl cannot limit it
    if blas() is not None or usable_cores() == 1 or accelerate:
        return ""
    return (
        f"With threadpoolctl this run could use all {usable_cores()} cores: about 1.3 times as "
        "fast on two, and more beyond. To get it: pip install threadpoolctl"
    )


def map_parts(
    function: Callable[[Part], Answer], parts: Iterable[Part], workers: int
) -> list[Answer]:
    """[function(part) for part in parts], on `workers` threads.

    After Ctrl-C, or an error in one part, the parts that still wait are dropped, and the exception
    is raised once the running ones have ended.
    """
    with closing(Threads()) as threads:
        return threads.map(function, parts, workers)


class Threads:
    """`map_parts` for many short jobs in a row: the threads wait for the next, until `close`."""

    def __init__(self) -> None:
        self.pools: dict[int, ThreadPoolExecutor] = {}  # by their number of threads
        self.own = threading.local()

    def map(
        self, function: Callable[[Part], Answer], parts: Iterable[Part], workers: int
    ) -> list[Answer]:
        """See `map_parts`."""
        parts = list(parts)
        if min(workers, len(parts)) <= 1:
            return [function(part) for part in parts]
        if workers not in self.pools:
            self.pools[workers] = ThreadPoolExecutor(workers)
        error_handling = np.geterr()  # another thread would have NumPy's defaults

        def work(part: Part) -> Answer:
            if not hasattr(self.own, "limit"):  # MKL and OpenMP keep a limit for each thread
                self.own.limit = one_blas_thread()  # it holds from now on, without `with`
            with np.errstate(**error_handling):
                return function(part)

        with one_blas_thread():
            try:
                return list(self.pools[workers].map(work, parts))
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Wait for the running parts, and end the threads."""
        while self.pools:
            self.pools.popitem()[1].shutdown(cancel_futures=True)


def map_with_model(
    function: Callable[[Any, Part], Answer], model: Any, parts: Iterable[Part], workers: int
) -> list[Answer]:
    """[function(model, part) for part in parts], with a copy of the model for each thread.

    It is for decoding and scoring: the copies have no gradients of their own.
    """
    parts, free = list(parts), SimpleQueue[Any]()
    free.put(model)
    for _ in range(min(workers, len(parts)) - 1):
        free.put(shared_copy(model, {id(grad): grad for grad in model.grads}))

    def with_free_model(part: Part) -> Answer:
        taken = free.get()
        try:
            return function(taken, part)
        finally:
            free.put(taken)

    return map_parts(with_free_model, parts, workers)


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
    """The cores that this process may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            quota, period = " ".join((CGROUP / name).read_text() for name in files).split()
            if int(quota) > 0:
                return min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1
