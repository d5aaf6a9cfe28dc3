"""The lesson on the fixed-vector bottleneck."""

import json
from pathlib import Path

import numpy as np
import pytest

from ch_attention import show_length_effect
from ch_attention.show_length_effect import LENGTHS, conclusion, copy_batch, train_and_test
from ch_rnn.seq2seq import Seq2seq


def test_the_lesson_trains_on_the_length_that_it_tests_and_on_no_other():
    class Recorder:
        model = Seq2seq(27, 2, 2, rng=0)

        def train(self, batches, *_, **__):
            self.batches = batches(None)

    assert min(LENGTHS) <= 3 and max(LENGTHS) == 100
    for length in LENGTHS:
        train_and_test(trainer := Recorder(), length, 3, np.random.default_rng(0))
        assert [xs.shape[1] for xs, _ in trainer.batches] == [length] * 3
    xs, ts = copy_batch(np.random.default_rng(0), 50, 9)
    np.testing.assert_array_equal(ts[:, 1:], xs)
    assert set(xs.flat) == set(range(1, 27)) and not ts[:, 0].any()


@pytest.mark.thorough
def test_attention_copies_strings_that_one_vector_has_learnt_but_cannot_hold(capsys):
    show_length_effect.main(
        ["--seed", "1", "--lengths", "3", "20", "--steps", "120", "--out", "run"]
    )
    scores = json.loads(Path("run/metrics.json").read_text("utf-8"))["accuracy"]
    (short, long), with_attention = scores["one fixed vector"], scores["with attention"]
    assert short > 0.9 and long < 0.3 and min(with_attention) > 0.6
    assert f"At 20 letters it scores {long:.2f}" in capsys.readouterr().out
    assert [path.name for path in Path("run").glob("*.png")] == ["length.png"]


def test_the_bottleneck_is_blamed_only_when_the_run_shows_it():
    assert "must hold" in conclusion([4, 100], [1, 0.9], [0.97, 0.1])
    assert "more --steps" in conclusion([4, 100], [1, 0.9], [0.51, 0.1])
    assert "no bottleneck" in conclusion([2, 4], [1, 1], [1, 0.97])
