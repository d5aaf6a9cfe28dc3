"""What each lesson of the chapter concludes, and the figures that it draws."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

from ch_transformer import show_parallelism
from ch_transformer.show_positional_encoding import order_effect
from common.scripts.runs import Run


@pytest.fixture
def lesson(monkeypatch):
    """Run a lesson, require its figures by name, and return its metrics."""

    def run(name, figures, seed=42):
        drawn = []
        monkeypatch.setattr(Run, "save_figure", lambda _, figure, name: drawn.append(name))
        importlib.import_module(f"ch_transformer.{name}").main([f"--seed={seed}", "--out=run"])
        assert drawn == figures
        return json.loads(Path("run/metrics.json").read_text("utf-8"))

    return run


def test_only_positions_let_the_encoder_tell_word_order(lesson):
    assert order_effect(False, np.random.default_rng(0)) < 1e-12
    assert order_effect(True, np.random.default_rng(0)) > 0.1
    metrics = lesson("show_positional_encoding", ["positional-encoding"])
    assert metrics["change_without"] < 1e-12 and metrics["change_with"] > 0.1


def test_every_word_visibly_attends_and_scaling_prevents_saturation(lesson):
    metrics = lesson("show_self_attention", ["self-attention", "scaling"])
    assert min(metrics["top_weights"]) > 0.5
    assert metrics["scaled_top"] < 0.4 and metrics["raw_top"] > 0.9


def test_the_steps_are_the_multi_head_layer_and_the_heads_differ(lesson):
    metrics = lesson("show_multi_head", ["multi-head"])
    assert metrics["difference"] < 1e-6 and metrics["study_attends_to"] == ["I", "school"]


@pytest.mark.parametrize("seed", [3, 42])
@pytest.mark.thorough
def test_the_steps_are_the_whole_model_and_end_in_the_translation(lesson, seed):
    metrics = lesson("show_blocks", ["next-word"], seed)
    assert metrics["difference"] < 1e-5
    assert metrics["next_words"] == ["나는", "학교에서", "공부해", "</s>"]


@pytest.mark.thorough
def test_the_last_word_decides_whether_a_head_reads_its_noun(lesson):
    metrics = lesson("show_heads", ["heads"], seed=12)
    assert metrics["answers"] == ["animal", "street"] and metrics["test_accuracy"] > 0.95
    assert min(metrics["weights"]) < 0.2 and max(metrics["weights"]) > 0.8


@pytest.mark.thorough
def test_smoothing_raises_the_floor_and_limits_confidence(lesson):
    metrics = lesson("show_label_smoothing", ["smoothing"])
    assert metrics["floors"][0] == pytest.approx(np.log(2) / 2) and metrics["floors"][1] > 0.6
    assert metrics["confidence"] == pytest.approx([1, 0.92], abs=0.01)


def test_the_timing_lesson_reports_both_jobs_of_both_models(lesson, monkeypatch):
    monkeypatch.setattr(show_parallelism, "TOKENS", 4)
    monkeypatch.setattr(show_parallelism, "LENGTHS", [2, 4])
    growth = lesson("show_parallelism", ["parallelism"])["growth"]
    assert {name: len(g) for name, g in growth.items()} == {"Transformer": 2, "attention RNN": 2}
