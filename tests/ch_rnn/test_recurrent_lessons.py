"""Each lesson's claim, at a seed other than the default, on sentences it did not train on."""

import json
from pathlib import Path

import numpy as np
import pytest

from ch_rnn import (
    show_gradient_flow,
    show_lstm_gates,
    show_tensors,
    train_language_model,
)
from ch_rnn.sentences import (
    AGREEMENT_SENTENCES,
    agreement_text,
)
from ch_rnn.text_model import TextModel
from common.scripts.runs import Run


@pytest.fixture
def lesson(monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)  # tests/test_scripts.py draws them

    def run(script, flags=""):
        script.main(["--seed", "1", "--out", "run", *flags.split()])
        return json.loads(Path("run/metrics.json").read_text("utf-8"))

    return run


def test_the_lessons_never_train_on_what_they_are_asked():
    rng = np.random.default_rng(0)
    lines = agreement_text(rng)
    assert set(lines["train"]).isdisjoint(lines["valid"] + lines["test"])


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


def test_the_language_model_nears_the_grammars_perplexity_and_its_verbs_agree(lesson):
    floor = len(AGREEMENT_SENTENCES) ** (1 / 8)
    assert floor < lesson(train_language_model)["test_perplexity"] < 1.07 * floor
    lines = TextModel.load("run").write(length=400, rng=0).splitlines()
    assert np.mean([line.replace(".", " .") in AGREEMENT_SENTENCES for line in lines]) > 0.8
