"""One side of a comparison, in a process of its own."""

import ctypes
import gc
import importlib.util
import multiprocessing
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Job, plain

PEER_MODULES = {
    "pytorch": "torch",
    "gensim": "gensim.models",
    "pot": "ot",
    "transformers": "transformers",
    "peft": "peft",
}
TURN_SECONDS = 0.08  # a short job is repeated for this long


class Side:
    """The handle on a `Worker` process: `side.ask("turn")` calls its method `turn`."""

    def __init__(self, topic: str, side: str, seed: int, cpu_time: bool, folder: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        settings = topic, side, seed, cpu_time
        self.process = context.Process(target=_serve, args=(far_end, folder / side, *settings))
        self.process.start()
        far_end.close()

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the worker, and raise here whatever it raised there."""
        self.pipe.send((method, arguments))
        error, value = self.pipe.recv()
        if error:
            raise error(value)
        return value

    def close(self) -> None:
        """End the process."""
        self.process.terminate()
        self.process.join()


class Worker:
    """Sets up one row at a time, and times it when its turn comes."""

    def __init__(self, topic: str, side: str, seed: int, cpu_time: bool) -> None:
        self.rows, self.side = importlib.import_module(topic).rows(seed), side
        self.clock = _cpu_seconds if cpu_time else time.perf_counter
        self.run: Callable[[], Any] = lambda: None

    def start(self, index: int) -> tuple[Any, float | None]:
        """Set a row up and run it once. Returns the result, and the peak memory in bytes."""
        row = self.rows[index]
        library = re.split(r"\W", row.peer_name.lower())[0]
        if self.side == "peer" and library in PEER_MODULES:
            importlib.import_module(PEER_MODULES[library])  # not part of the job's memory
        self.run = lambda: None  # lets go of the last row's arrays
        with PeakMemory() as memory:
            job = getattr(row, self.side)()
            self.run = job.run if isinstance(job, Job) else job
            result = self.run()
        return plain(job.result(result) if isinstance(job, Job) else result), memory.peak

    def turn(self) -> float:
        """The seconds that one call takes."""
        return self._time(self.run)

    def product_rate(self) -> tuple[str, float] | None:
        """The library that multiplies matrices on this side, and its float32 FLOP/s."""
        x: Any = np.ones((1024, 1024), np.float32)
        library = "NumPy"
        if self.side == "peer":
            wanted = any(row.peer_name.startswith(("PyTorch", "peft")) for row in self.rows)
            if not (wanted and importlib.util.find_spec("torch")):
                return None
            x, library = importlib.import_module("torch").from_numpy(x), "PyTorch"
        y = x + 1
        return library, 2 * 1024**3 / min(self._time(lambda: x @ y) for _ in range(4))

    def _time(self, run: Callable[[], Any]) -> float:
        """The median over bursts of calls, which double in length until the clock is no burden."""
        calls, times, end = 1, [], self.clock() + TURN_SECONDS
        deadline = time.perf_counter() + 5 * TURN_SECONDS  # waiting for a disk takes no CPU time
        while not times or (self.clock() < end and time.perf_counter() < deadline):
            start = self.clock()
            for _ in range(calls):
                run()
            seconds = self.clock() - start
            times.append(seconds / calls)
            calls *= 2 if seconds < 1e-3 else 1
        return float(np.median(times))


class PeakMemory:
    """The most memory that a `with` block adds or, if it runs a script, that one's. Linux only."""

    peak: float | None = None

    def __enter__(self) -> "PeakMemory":
        self.done, self.children, self.before = threading.Event(), 0, None
        self.watcher = threading.Thread(target=self._watch_children)
        gc.collect()
        with suppress(OSError, AttributeError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)  # or memory freed by earlier rows would count as free
            Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
            self.before = _high_water("self")
        self.watcher.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.done.set()
        self.watcher.join()
        if self.before is not None:
            self.peak = self.children or max(_high_water("self") - self.before, 0)

    def _watch_children(self) -> None:
        while not self.done.wait(0.01):
            with suppress(OSError):
                children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
                # Until a child starts its own program, it reports this process's memory.
                own = Path("/proc/self/cmdline").read_bytes()
                started = [c for c in children if Path(f"/proc/{c}/cmdline").read_bytes() != own]
                self.children = max(self.children, sum(map(_high_water, started)))


def _high_water(process: str) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _wait_until_idle() -> None:
    """BLAS threads spin for a while after their work, and would slow the other side down."""
    for _ in range(60):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return


def _serve(pipe: Any, folder: Path, *settings: Any) -> None:
    sys.path[:] = map(os.path.abspath, sys.path)
    folder.mkdir()
    os.chdir(folder)
    worker = Worker(*settings)
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        while True:
            method, arguments = pipe.recv()
            try:
                answer: tuple[Any, Any] = None, getattr(worker, method)(*arguments)
            except ModuleNotFoundError as error:
                answer = ModuleNotFoundError, str(error)
            except (Exception, SystemExit):
                answer = RuntimeError, traceback.format_exc()
            _wait_until_idle()
            pipe.send(answer)
