"""Each lesson's claim, at a seed other than the default, on sentences it did not train on."""

import json
from pathlib import Path

import pytest

from ch_rnn import (
    show_gradient_flow,
    show_lstm_gates,
    show_tensors,
)
from common.scripts.runs import Run


@pytest.fixture
def lesson(monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)  # tests/test_scripts.py draws them

    def run(script, flags=""):
        script.main(["--seed", "1", "--out", "run", *flags.split()])
        return json.loads(Path("run/metrics.json").read_text("utf-8"))

    return run


def test_tensors_from_rank_0_to_5(lesson):
    shapes = list(map(tuple, lesson(show_tensors)["shapes"].values()))
    assert shapes == [(), (4,), (2, 4), (3, 2, 4), (3, 5, 5), (3, 5, 5, 3), (3, 5, 5, 5, 3)]


def test_gradients_vanish_explode_or_last(lesson):
    sizes = lesson(show_gradient_flow)["gradient_at_first_step"]
    assert sizes["RNN, gain 0.8"] < sizes["RNN, gain 1.2"] < 1e-9
    assert sizes["RNN, gain 4"] > 1e9
    assert sizes["LSTM, forget bias 0"] < 1e-9 and 0.01 < sizes["LSTM, forget bias 4"] < 100


def test_only_the_lstm_remembers_jane_from_far_away(lesson):
    accuracies = lesson(show_lstm_gates, "--distances 2 40")["accuracies"]
    assert min(accuracies["RNN"][0], *accuracies["LSTM"]) > 0.95 and accuracies["RNN"][1] < 0.6
