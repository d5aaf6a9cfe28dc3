"""How many cores there are, and who holds BLAS to one thread."""

import os
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from common.fast import cores
from common.fast.cores import usable_cores  # the real one, which conftest.py replaces
from tests.common.files import write


@pytest.mark.parametrize(
    "files, count",
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "100000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "250000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
    ],
)
def test_a_containers_quota_limits_the_cores(files, count, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cores, "CGROUP", Path())
    for name, text in files.items():
        write(text, name)
    assert usable_cores() == count


@pytest.mark.parametrize("library, advised", [("scipy-openblas", True), ("Accelerate", False)])
def test_threadpoolctl_is_advised_only_where_it_helps(library, advised, monkeypatch):
    monkeypatch.setattr(cores, "blas", lambda: None)
    config = {"Build Dependencies": {"blas": {"name": library}}}
    monkeypatch.setattr(np, "show_config", lambda mode: config)
    assert ("threadpoolctl" in cores.advice()) == advised


def test_every_worker_sets_the_limit_for_its_own_thread(monkeypatch):
    limited, together = set(), threading.Barrier(3)

    def limit():
        limited.add(threading.get_ident())
        return np.errstate()

    def is_limited(_):
        together.wait(10)
        return threading.get_ident() in limited

    monkeypatch.setattr(cores, "one_blas_thread", limit)
    with closing(cores.Threads()) as threads:
        assert threads.map(is_limited, range(3), 3) == [True] * 3
