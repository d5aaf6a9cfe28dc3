"""The scripts, on their lessons and on a user's files."""

import io
import json
import math
import signal
import zipfile
from pathlib import Path

import pytest

from ch03_word2vec import (
    corpus,
    evaluate_vectors,
    query_vectors,
    show_analogy,
    synthetic,
    train_cbow,
    train_skip_gram,
)
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vectors import WordVectors
from tests.common.files import write

TEXT = "".join(" ".join(words).capitalize() + ".\n" for words in synthetic.sentences(150, 0))
TRAIN = ["--text", "data.txt", "--epochs", "2", "--dimensions", "8"]


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """Rendering is most of a run's time, and tests/test_scripts.py covers it."""
    drawn = {}
    monkeypatch.setattr(Run, "save_figure", lambda _, figure, name: drawn.update({name: figure}))
    return drawn


@pytest.fixture
def royals():
    words = ["man", "woman", "king", "queen", "apple"]
    matrix = [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 1], [-1, -2, 0]]
    Path("run").mkdir()
    WordVectors(words, matrix).save("run/vectors.bin")


def metrics(folder="out"):
    return json.loads(Path(folder, "metrics.json").read_text("utf-8"))


@pytest.mark.parametrize(
    "script, floor, most", [(train_cbow, math.log(2) / 3, 0.8), (train_skip_gram, 1.8484, 2)]
)
def test_the_lesson_is_short_and_ends_near_its_floor(script, floor, most, capsys, figures):
    script.main(["--out", "out"])
    assert len(capsys.readouterr().out.splitlines()) < 60
    assert metrics()["loss_floor"] == pytest.approx(floor, abs=1e-4)
    assert floor < metrics()["loss"] < most
    assert figures.keys() == {"loss", "word_map"}


def test_only_the_richer_corpus_passes_the_control():
    show_analogy.main(["--out", "out"])
    few, many = metrics()["two_sentences"], metrics()["synthetic"]
    assert few["king - man + woman"] == few["woman alone"] == "queen"
    assert [query for query, word in many.items() if word == "queen"] == ["king - man + woman"]


@pytest.mark.parametrize("script", [train_cbow, train_skip_gram])
def test_a_short_text_ends_in_vectors_and_advice(script, capsys, figures):
    write(TEXT)
    script.main([*TRAIN, "--out", "out"])
    vectors, printed = WordVectors.load("out/vectors.bin"), capsys.readouterr()
    assert vectors.matrix.shape[1] == 8 and {"she", "."} <= set(vectors) and "She" not in vectors
    assert metrics()["words"] == 1500 and figures.keys() == {"loss", "word_map"}
    assert "nearest" in printed.out and "--min-count 2" in printed.err
    with pytest.raises(ValueError, match="--overwrite"):
        script.main([*TRAIN, "--out", "out"])


@pytest.mark.parametrize(
    "flags, words",
    [
        ([], {"tea", ",", "밥은", "?"}),
        (["--tokenizer", "spaces", "--keep-case"], {"Tea,", "밥은?"}),
        (["--tokenizer", "characters"], set("tea,밥은?")),
    ],
)
def test_tokenizers_and_cp949(flags, words):
    write("Tea, 밥은?\r\n" * 9, encoding="cp949")
    with pytest.raises(ValueError, match="--encoding"):
        train_cbow.main(TRAIN)
    assert not Path("runs").exists()
    train_cbow.main([*TRAIN, *flags, "--encoding", "cp949", "--out", "out"])
    assert set(WordVectors.load("out/vectors.bin")) == words


def test_ctrl_c_and_resume_give_the_vectors_of_an_unbroken_run(monkeypatch):
    write(TEXT)
    train_skip_gram.main([*TRAIN, "--out", "whole"])
    step = Trainer.step

    def interrupted(trainer, *arguments):
        if trainer.history.epochs == 1 and trainer.history.steps % 10 == 5:
            signal.raise_signal(signal.SIGINT)
        return step(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="saved"):
        patch.setattr(Trainer, "step", interrupted)
        train_skip_gram.main([*TRAIN, "--out", "out"])
    with pytest.raises(ValueError, match="window 5, not 2"):
        train_skip_gram.main([*TRAIN, "--out", "out", "--resume", "--window", "2"])
    train_skip_gram.main([*TRAIN, "--out", "out", "--resume"])
    assert Path("out/vectors.bin").read_bytes() == Path("whole/vectors.bin").read_bytes()


def test_brown_loses_its_tags_and_its_other_files(monkeypatch):
    with zipfile.ZipFile("brown.zip", "w") as archive:
        archive.writestr("brown/README", "not/x text/x")
        archive.writestr("brown/ca01", "\n\tThe/at 1/2/cd cup/nn\n\nDone/vbn\n")
    monkeypatch.setattr(corpus, "fetch", lambda name: {"data": "brown.zip"})
    assert list(corpus.public_sentences("brown")) == [["the", "1/2", "cup"], ["done"]]


def test_a_flag_that_would_do_nothing_is_refused(capsys):
    for flags in (["--min-count", "1"], ["--data", "ptb", "--keep-case"]):
        with pytest.raises(SystemExit):
            train_cbow.main(flags)
        assert "--text" in capsys.readouterr().err


def test_every_way_to_write_an_analogy(royals, capsys):
    queries = ["king - man + woman", "King + woman - man", "man king woman"]
    query_vectors.main(["run", *queries, "--top", "1"])
    assert capsys.readouterr().out.splitlines() == [f"{query}: queen 0.959" for query in queries]


def test_a_bad_query_keeps_its_line_and_the_rest_are_answered(royals, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("yak\n\nking - man\nman\n"))
    with pytest.raises(SystemExit):
        query_vectors.main(["run/vectors.bin", "--top", "1"])
    printed = capsys.readouterr()
    assert printed.out == "\n\n\nman: king 0.707\n"
    assert "'yak' has no vector" in printed.err and "'king - man' is not" in printed.err


def test_own_tests_are_scored_with_their_coverage(royals, capsys):
    write("man,king,9\nman,woman,5\nman,apple,1\nman,yak,2\n", "pairs.csv")
    write(": people\nman king woman queen\n: animals\nyak yaks ox oxen\n", "questions.txt")
    evaluate_vectors.main(
        ["run", "--pairs", "pairs.csv", "--questions", "questions.txt", "--sections"]
    )
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[4:8] == [
        "pairs.csv Spearman 1.000 3 4 75%",
        "analogies accuracy 1.000 1 2 50%",
        "people accuracy 1.000 1 1 100%",
        "animals accuracy 0 1 0%",
    ]
