"""The three training lessons: what they claim, and the figures that they save."""

import json
from pathlib import Path

import pytest

from ch_attention import train_attention
from ch_rnn import train_seq2seq
from ch_transformer import train_transformer


@pytest.mark.parametrize(
    ("lesson", "seed", "claim", "figures"),
    [
        (train_seq2seq, 10, "word for word gets 0 right", []),
        (train_attention, 42, "난 on i, 널 on you, 사랑해 on love", ["alignment"]),
        (train_transformer, 3, "I love you -> 난 널 사랑해", ["alignment"]),
    ],
    ids=["seq2seq", "attention", "transformer"],
)
@pytest.mark.thorough
def test_the_lesson_holds(lesson, seed, claim, figures, capsys):
    lesson.main(["--seed", str(seed), "--out", "run"])
    out = capsys.readouterr().out
    assert out.startswith("Synthetic") and claim in out and "4 sentences, 4 come out right" in out
    assert json.loads(Path("run/metrics.json").read_text("utf-8"))["test_accuracy"] >= 0.9
    assert {path.stem for path in Path("run").glob("*.png")} == {"loss", "validation", *figures}
