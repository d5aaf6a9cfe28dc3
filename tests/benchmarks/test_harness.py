"""The benchmark harness: it refuses unequal sides, and rewrites only its own table."""

import os
from pathlib import Path

import numpy as np
import pytest

from benchmarks.harness import Row, same
from benchmarks.report import Measurement, write_table
from benchmarks.run import run_topic

TOPIC = """
import os
from benchmarks.harness import Row

def rows(seed):
    return [
        Row("apart", lambda: os.getpid, lambda: os.getpid, "Twin", agree=int.__ne__, rounds=1),
        Row("unequal", lambda: lambda: 1.0, lambda: lambda: 1.1, "Twin"),
        Row("broken", lambda: 1 / 0),
    ]
"""


@pytest.mark.parametrize(
    "ours, theirs, equal",
    [
        ([np.array([1.0, 100]), "a"], [np.array([1.05, 100]), "a"], True),
        ({"x": 1.0}, {"x": 1.01}, False),
        ([1, 2], [1, 2, 3], False),
        (np.ones((2, 1)), np.ones(2), False),
        (10_000, 10_001, False),
        (np.nan, np.nan, False),
        (None, None, False),
    ],
)
def test_equality(ours, theirs, equal):
    assert same(ours, theirs, 1e-3) == equal


def test_a_line_holds_ratio_spread_memory_and_products():
    row = Row("job", print, print, "POT", flops=5e7, peer_share=0.5)
    line = Measurement(row, [[1e-3, 2e-3, 1e-3], [2e-3, 2e-3, 3e-3]], [3e6, None]).line(1e11)
    assert line == (
        "| job | 1.00 ms | POT 4.00 ms, scaled from 50% of the job | **4.00×** (2.00–6.00) "
        "| 3 / ? | 50% |"
    )
    assert "(one round)" in Measurement(row, [[1e-3], [2e-3]], [3e6, None]).line(1e11)


def test_only_the_measured_rows_of_one_topic_are_rewritten():
    page = Path("page.md")
    write_table(page, "a", ["x", "y"], {"x": "| x | 1 |", "y": "| y | 2 |"}, "A machine.")
    page.write_text(page.read_text("utf-8") + "\nProse.\n", "utf-8")
    write_table(page, "b", ["x"], {"x": "| x | 3 |"}, "A machine.")
    before = page.read_text("utf-8")
    write_table(page, "a", ["x", "y"], {"x": "| x | 4 |"}, "A machine.")
    assert page.read_text("utf-8") == before.replace("| x | 1 |", "| x | 4 |")


def test_sides_run_apart_and_a_failed_row_gets_no_ratio(monkeypatch, capsys):
    Path("toy_topic.py").write_text(TOPIC)
    monkeypatch.syspath_prepend(os.getcwd())
    assert run_topic("toy_topic", 0, "", False, Path("page.md")) == ["unequal", "broken"]
    page = Path("page.md").read_text("utf-8")
    assert "| apart |" in page and "unequal" not in page
    assert "the sides disagree" in capsys.readouterr().err
