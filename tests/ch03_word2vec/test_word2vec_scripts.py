"""The scripts, on their lessons and on a user's files."""

import io
import json
import math
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ch03_word2vec import (
    evaluate_vectors,
    learn_vectors,
    query_vectors,
    show_analogy,
    show_cbow_and_skip_gram,
    synthetic,
    train_cbow,
    train_skip_gram,
)
from ch03_word2vec.simple_cbow import SimpleCBOW
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.support import texts
from ch03_word2vec.support.block_trainer import BlockTrainer
from ch03_word2vec.support.corpus import as_tokens
from common.scripts.runs import Run
from common.tokenizer import tokenize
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
@pytest.mark.thorough
def test_the_lesson_is_short_and_ends_near_its_floor(script, floor, most, capsys, figures):
    script.main(["--out", "out"])
    assert len(capsys.readouterr().out.splitlines()) < 60
    assert metrics()["loss_floor"] == pytest.approx(floor, abs=1e-4)
    assert floor < metrics()["loss"] < most
    assert figures.keys() == {"loss", "word_map"}
    assert min(min(line.get_ydata()) for line in figures["loss"].axes[0].lines) >= floor - 1e-4


@pytest.mark.parametrize("seed", ["0", "42"])
def test_the_steps_of_both_models_have_their_shapes(seed, capsys, figures):
    show_cbow_and_skip_gram.main(["--out", "out", "--seed", seed])
    out = " ".join(capsys.readouterr().out.split())
    assert "contexts W_in (2, 3)" in out and "h = target W_in (3,)" in out
    assert list(metrics()["likely"].values()) == [["say"], ["you", "goodbye", "i", "hello"]]
    assert figures.keys() == {"predictions"}


def test_the_printed_steps_end_in_the_models_own_loss():
    x, t = np.eye(7, dtype="f")[[[0, 2]]], np.eye(7, dtype="f")[[1]]
    for model, steps in [
        (SimpleCBOW(7, 3, rng=0), show_cbow_and_skip_gram.cbow_steps),
        (SimpleSkipGram(7, 3, rng=0), show_cbow_and_skip_gram.skip_gram_steps),
    ]:
        for W in model.params[0], model.params[-1]:
            W *= 100
        assert steps(model, x[0], t[0]).popitem()[1] == pytest.approx(model.forward(x, t), 1e-5)


@pytest.mark.parametrize("seed", ["0", "3", "42"])
@pytest.mark.sweep
def test_only_the_richer_corpus_passes_the_control(seed, figures):
    show_analogy.main(["--out", "out", "--seed", seed])
    assert figures.keys() == {"two_sentences", "analogy"}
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
        ([], {"tea", ",", "밥", "은", "?"}),
        (["--unit", "words"], {"tea", ",", "밥은", "?"}),
        (["--tokenizer", "spaces", "--keep-case"], {"Tea,", "밥은?"}),
        (["--tokenizer", "characters"], set("tea,밥은?")),
    ],
)
def test_tokenizers_and_cp949(flags, words):
    write("Tea, 밥은?\r\n" * 9, encoding="cp949")
    with pytest.raises(ValueError, match="--encoding"):
        train_cbow.main(TRAIN)
    assert not list(Path().glob("runs/*"))
    train_cbow.main([*TRAIN, *flags, "--encoding", "cp949", "--out", "out"])
    assert set(WordVectors.load("out/vectors.bin")) == words


def test_the_script_and_the_function_give_the_same_vectors():
    write(TEXT)
    train_cbow.main([*TRAIN, "--out", "out", "--seed", "3"])
    vectors = learn_vectors(map(tokenize, TEXT.splitlines()), "cbow", 3, epochs=2, dimensions=8)
    assert np.array_equal(vectors.matrix, WordVectors.load("out").matrix)


@pytest.mark.parametrize("text", ["id,review,label\n" + "7,good film,yes\n" * 9, "good film\n" * 9])
def test_a_csv_file_gives_only_its_prose(text):
    write(text, "reviews.csv")
    train_cbow.main([*TRAIN, "--text", "reviews.csv", "--out", "out"])
    assert WordVectors.load("out").words == ["good", "film"]


def test_the_labels_of_a_table_are_no_neighbours_of_its_text():
    write("id,review,label\n" + '7,"good, fine",yes\n' * 9)
    train_cbow.main([*TRAIN, "--text-column", "review", "--out", "out"])
    assert WordVectors.load("out").words == ["good", ",", "fine"]
    sentences, *_ = as_tokens(["7\tgood film\tyes"], None, lower=True)
    assert list(sentences) == [["7"], ["good", "film"], ["yes"]]


def test_init_goes_on_with_the_unit_and_the_case_of_its_run():
    write("Tea, 밥은?\n" * 9)
    train_cbow.main([*TRAIN, "--unit", "spaces", "--keep-case", "--out", "first"])
    train_cbow.main([*TRAIN, "--init", "first", "--out", "out"])
    before, after = WordVectors.load("first"), WordVectors.load("out")
    assert before.words == after.words and (before.matrix != after.matrix).any(axis=1).all()


@pytest.mark.parametrize("workers", ["1", "3"])
def test_ctrl_c_and_resume_give_the_vectors_of_an_unbroken_run(workers, monkeypatch):
    write(TEXT)
    train_skip_gram.main([*TRAIN, "--out", "whole", "--workers", workers])
    step = BlockTrainer.step

    def interrupted(trainer, *arguments):
        if trainer.history.epochs == 1 and trainer.history.steps % 5 == 3:
            signal.raise_signal(signal.SIGINT)
        return step(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="saved"):
        patch.setattr(BlockTrainer, "step", interrupted)
        train_skip_gram.main([*TRAIN, "--out", "out", "--workers", workers])
    with pytest.raises(ValueError, match="window 5, not 2"):
        train_skip_gram.main([*TRAIN, "--out", "out", "--resume", "--window", "2"])
    train_skip_gram.main([*TRAIN, "--out", "out", "--resume"])
    assert Path("out/vectors.bin").read_bytes() == Path("whole/vectors.bin").read_bytes()


def test_brown_loses_its_tags_and_its_other_files(monkeypatch):
    with zipfile.ZipFile("brown.zip", "w") as archive:
        archive.writestr("brown/README", "not/x text/x")
        archive.writestr("brown/ca01", "\n\tThe/at 1/2/cd cup/nn\n\nDone/vbn\n")
    monkeypatch.setattr(texts, "fetch", lambda name: {"data": "brown.zip"})
    assert list(map(str.split, texts.public_lines("brown"))) == [["The", "1/2", "cup"], ["Done"]]


def test_a_flag_that_would_do_nothing_is_refused(capsys):
    for flags in (["--min-count", "1"], ["--keep-case"], ["--init", "run"]):
        with pytest.raises(SystemExit):
            train_cbow.main(flags)
        assert "--text" in capsys.readouterr().err


def test_every_way_to_write_an_analogy(royals, capsys):
    queries = ["king - man + woman", "King + woman - man", "man king woman"]
    query_vectors.main(["run", *queries, "--top", "1"])
    assert capsys.readouterr().out.splitlines() == [f"{query}: queen 0.959" for query in queries]


def test_a_bad_query_keeps_its_line_and_the_rest_are_answered(royals, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("yak\n\nking - man\nman\n"))
    with pytest.raises(ValueError, match="2 of 4 lines"):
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
