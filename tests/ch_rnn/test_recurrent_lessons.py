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
    train_pos_tagger,
    train_sentiment,
)
from ch_rnn.labeller import Example, Labeller
from ch_rnn.sentences import (
    AGREEMENT_SENTENCES,
    GOOGLE_SENTENCES,
    TRAFFIC_SENTENCES,
    agreement_text,
    mood_sentences,
    tagged_sentences,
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
    texts = {" ".join(e.tokens) for e in tagged_sentences(rng, 3000) + mood_sentences(rng)}
    assert texts.isdisjoint(GOOGLE_SENTENCES + TRAFFIC_SENTENCES)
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


def test_google_is_a_noun_and_then_a_verb(lesson):
    metrics = lesson(train_pos_tagger)
    assert metrics["baseline_accuracy"] < 0.9 and metrics["test_accuracy"] == 1
    tags = ["pronoun", "verb", "preposition", "noun"]
    assert Labeller.load("run").accuracy([Example(s.split(), tags) for s in GOOGLE_SENTENCES]) == 1


def test_fines_are_unhappy_and_fine_is_happy(lesson):
    assert lesson(train_sentiment)["test_accuracy"] == 1
    examples = map(Example, map(str.split, TRAFFIC_SENTENCES), [["unhappy"], ["happy"]])
    assert Labeller.load("run").accuracy(list(examples)) == 1


def test_the_language_model_nears_the_grammars_perplexity_and_its_verbs_agree(lesson):
    floor = len(AGREEMENT_SENTENCES) ** (1 / 8)
    assert floor < lesson(train_language_model)["test_perplexity"] < 1.07 * floor
    lines = TextModel.load("run").write(length=400, rng=0).splitlines()
    assert np.mean([line.replace(".", " .") in AGREEMENT_SENTENCES for line in lines]) > 0.8
