"""train_seq2seq.py and translate.py on a user's files, and the word-for-word baseline."""

import json
from pathlib import Path

import pytest

from ch_rnn import train_seq2seq, translate
from ch_rnn.word_for_word import WordForWord
from common.checkpoint import read_model
from common.scripts.runs import Run
from common.translation.phrasebook import EXAMPLES, synthetic_pairs


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)


def write_pairs(pairs):
    Path("pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs), encoding="utf-8")
    return ["--pairs", "pairs.tsv", "--out", "run"]


def test_word_for_word_keeps_the_order_and_copies_unseen_words():
    look_up = WordForWord(synthetic_pairs())
    assert look_up("I love music") == "난 사랑해 음악을"
    assert look_up("I love kimchi") == "난 사랑해 kimchi"


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])
@pytest.mark.sweep
def test_a_few_pairs_are_learnt_and_translated(cell, capsys):
    train_seq2seq.main([*write_pairs(EXAMPLES), "--cell", cell, "--epochs", "60"])
    capsys.readouterr()
    translate.main(["run", "i LOVE you", "", "How are you?", "I love kimchi"])
    out, err = capsys.readouterr()
    assert out.splitlines()[:3] == ["난 널 사랑해", "", "잘 지내?"]
    assert len(out.splitlines()) == 4 and "kimchi" in err


def test_several_models_each_keep_a_file_and_a_score():
    flags = ["--model", "plain", "reversed", "peeky", "--epochs", "1", "--hidden-size", "8"]
    train_seq2seq.main([*write_pairs(synthetic_pairs()), *flags])
    cards = [read_model(f"run/{name}.npz").card for name in ("plain", "reversed", "model")]
    assert [card.kind for card in cards] == ["Seq2seq", "Seq2seq", "PeekySeq2seq"]
    assert [card.settings["source"]["reverse"] for card in cards] == [False, True, True]
    metrics = json.loads(Path("run/metrics.json").read_text(encoding="utf-8"))
    assert list(metrics["models"]) == ["plain", "reversed", "peeky"]
    assert metrics["test_chrf"] == metrics["models"]["peeky"]["test_chrf"]


def test_asking_a_model_without_attention_for_its_alignment_loses_no_line(capsys):
    train_seq2seq.main(["--epochs", "8", "--out", "m"])
    capsys.readouterr()
    translate.main(["m", "I love you", "thank you", "--alignment", "a.png"])
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 2 and "no attention" in err
