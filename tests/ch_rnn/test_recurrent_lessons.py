"""Each lesson's claim and figures, at seeds other than the default."""

import json
from pathlib import Path

import pytest

from ch_rnn import show_gradient_flow, show_lstm_gates, show_teacher_forcing, show_tensors
from common.scripts.runs import Run


@pytest.fixture
def lesson(monkeypatch):
    figures = []  # by name only: tests/test_scripts.py draws them
    monkeypatch.setattr(Run, "save_figure", lambda run, figure, name: figures.append(name))

    def run(script, flags="--seed 1"):
        script.main(["--out", "run", *flags.split()])
        return json.loads(Path("run/metrics.json").read_text("utf-8")), figures

    return run


def test_tensors_from_rank_0_to_5(lesson):
    metrics, figures = lesson(show_tensors)
    shapes = list(map(tuple, metrics["shapes"].values()))
    assert shapes == [(), (4,), (2, 4), (3, 2, 4), (3, 5, 5), (3, 5, 5, 3), (3, 5, 5, 5, 3)]
    assert figures == ["tensors"]


@pytest.mark.parametrize("seed", [1, 42])
def test_gradients_vanish_explode_or_last(lesson, seed, capsys):
    metrics, figures = lesson(show_gradient_flow, f"--seed {seed}")
    sizes, out = metrics["gradient_at_first_step"], capsys.readouterr().out
    assert sizes["RNN, gain 0.8"] < sizes["RNN, gain 1.2"] < 1e-9
    assert sizes["RNN, gain 4"] > 1e9
    assert sizes["LSTM, forget bias 0"] < 1e-9 and 0.01 < sizes["LSTM, forget bias 4"] < 100
    assert "RNN's gradient vanishes" in out and "LSTM's lasts" in out
    assert figures == ["shares_and_clipping", "gradient_flow"]


@pytest.mark.parametrize("seed", [1, 42])
@pytest.mark.thorough
def test_only_the_lstm_remembers_jane_from_far_away(lesson, seed, capsys):
    metrics, figures = lesson(show_lstm_gates, f"--seed {seed} --distances 2 40")
    accuracies = metrics["accuracies"]
    assert min(accuracies["RNN"][0], *accuracies["LSTM"]) > 0.95 and accuracies["RNN"][1] < 0.6
    assert "The LSTM remembers the name over 40 words" in capsys.readouterr().out
    assert figures == ["accuracy", "gates"]


def test_the_gates_of_a_failed_model_are_not_explained(lesson, capsys):
    _, figures = lesson(show_lstm_gates, "--distances 30 --steps 2 --forget-bias 0")
    out = capsys.readouterr().out
    assert "The LSTM never learns" in out and "Jane" not in out and figures == ["accuracy"]


@pytest.mark.thorough
def test_teacher_forcing_is_judged_by_held_out_outputs(lesson):
    metrics, figures = lesson(show_teacher_forcing, "--epochs 1")
    assert list(metrics["accuracy"]) == ["always", "half of the time", "never"]
    assert figures == ["teacher-forcing"]
    assert "learns sooner" in show_teacher_forcing.conclusion({"always": [0.5], "never": [0.1]})
    assert "gained nothing" in show_teacher_forcing.conclusion({"always": [0.1], "never": [0.1]})
