"""The chapter's scripts: own files, resuming, and the claims of the lessons."""

from pathlib import Path

import numpy as np
import pytest

from ch_attention import train_attention, translate
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn import translate as translate_plain
from common.checkpoint import read_model
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.phrasebook import EXAMPLES
from common.translation.translator import Translator


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)


@pytest.fixture
def own_files():
    for name, lines in zip(("en.txt", "ko.txt"), zip(*EXAMPLES)):
        Path(name).write_text("\n".join(lines), encoding="utf-8")
    return ["--source", "en.txt", "--target", "ko.txt"]


@pytest.mark.parametrize("attention", ["additive", "dot", "none"])
@pytest.mark.sweep
def test_own_files_are_learnt_and_translated(attention, own_files, capsys):
    train_attention.main([*own_files, "--attention", attention, "--epochs", "60", "--out", "run"])
    capsys.readouterr()
    translate.main(["run", *(english for english, _ in EXAMPLES)])
    assert capsys.readouterr().out.splitlines() == [korean for _, korean in EXAMPLES]
    with pytest.raises(ValueError, match="holds a model of kind"):
        translate_plain.main(["run", "thank you"])


@pytest.mark.parametrize("attention", ["additive", "dot"])
def test_a_stopped_run_resumes_to_the_same_weights(attention, own_files, monkeypatch):
    command = [*own_files, "--attention", attention, "--epochs", "4", "--batch-size", "3", "--out"]
    train_attention.main([*command, "whole"])

    def step_then_crash(trainer, *args):
        if trainer.history.steps == 3:
            raise KeyboardInterrupt
        return step(trainer, *args)

    step = Trainer.step
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("common.resume.SAVE_SECONDS", 0)
        patch.setattr(Trainer, "step", step_then_crash)
        train_attention.main([*command, "stopped"])
    train_attention.main([*command, "stopped", "--resume"])
    resumed = read_model("stopped").weights
    for name, weight in read_model("whole").weights.items():
        np.testing.assert_array_equal(resumed[name], weight)


@pytest.mark.thorough
def test_the_alignment_shows_the_change_of_word_order():
    train_attention.main(["--epochs", "15", "--seed", "1", "--out", "run"])
    result = Translator.load("run", BahdanauSeq2seq)("I love you")
    assert result.text == "난 널 사랑해"
    assert [result.source[s] for s in result.alignment.argmax(axis=1)] == ["i", "you", "love"]
