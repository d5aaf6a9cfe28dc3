"""How a benchmark is written. A topic is a file in this folder with a function `rows`:

    def rows(seed: int) -> list[Row]:
        def ours():                          # the set-up is not timed
            layer, x = ...                   # drawn from `seed`, so both sides get the same
            return lambda: layer.forward(x)  # this is timed, and its first result is compared

        def peer():
            import torch                     # inside, so that our process never loads it
            ...

        return [Row("Affine, 700 x 650 x 650", ours, peer, "PyTorch", flops=2 * 700 * 650 * 650)]

Each side has its own process and its own empty working folder for a whole topic, so
`functools.cache` can keep a corpus from row to row. `rows` itself must be quick.
"""

import os
import random
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Job:
    """What a set-up returns when the value to compare is not simply the result of `run`."""

    run: Callable[[], Any]  # timed, and called many times
    result: Callable[[Any], Any]  # not timed: from the first result of `run` to plain values


Setup = Callable[[], Job | Callable[[], Any]]


@dataclass
class Row:
    """One job, done by us and by a peer. The ratio is the peer's time over ours."""

    name: str
    ours: Setup
    peer: Setup | None = None  # None: there is no peer, and only our time is reported
    peer_name: str = ""  # "PyTorch", "gensim", "POT" or "transformers", then any remark
    flops: float = 0  # of the matrix products in one call: 2 m k n each
    tolerance: float = 1e-3  # between the results, as a share of an array's largest value
    agree: Callable[[Any, Any], bool] | None = None  # (ours, peer's), in place of equality
    peer_share: float = 1.0  # a slow peer may do this share of the work; its time is scaled up
    rounds: int = 5  # turns of each side; slow rows stop sooner


def command(*arguments: Any, stdin: str = "") -> str:
    """Run `python arguments...`, start-up included, and return its standard output."""
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, "PYTHONPATH": paths, "PYTHONIOENCODING": "utf-8"},
    )
    if done.returncode:
        raise RuntimeError(f"{arguments} failed: {done.stderr[-2000:]}")
    return done.stdout


def near(size: int, seed: int) -> int:
    """A size within 10% of `size`, drawn from the seed, so that nothing is tuned to one shape."""
    return max(1, round(size * random.Random(f"{seed} {size}").uniform(0.9, 1.1)))


def plain(value: Any) -> Any:
    """Tensors as arrays, at any depth, so that a result can leave its process."""
    if hasattr(value, "detach"):
        return value.detach().to_dense().numpy()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def same(ours: Any, theirs: Any, tolerance: float) -> bool:
    """Whether two plain results are equal: floats within the tolerance, all else exactly."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(
            same(ours[key], theirs[key], tolerance) for key in ours
        )
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(same(a, b, tolerance) for a, b in zip(ours, theirs))
    if ours is None or theirs is None:
        return False  # a job that returns nothing has shown nothing
    a, b = np.asarray(ours), np.asarray(theirs)
    if a.shape != b.shape or "f" not in (a.dtype.kind, b.dtype.kind):
        return np.array_equal(a, b)
    largest = abs(b[np.isfinite(b)]).max(initial=0)
    return np.allclose(a, b, rtol=0, atol=tolerance * largest)
