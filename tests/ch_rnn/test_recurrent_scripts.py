"""Training on a user's own files, and using what was trained."""

import io
import json
import re
import unicodedata
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest

from ch_rnn import generate_text, predict, train_language_model, train_pos_tagger, train_sentiment
from ch_rnn.labeller import Labeller
from common.checkpoint import read_model
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vectors import WordVectors

NOUNS = ["cats", "dogs", "birds", "cows", "rats", "owls", "hens", "pigs"]
VERBS = ["walked", "jumped", "barked", "looked", "played", "waited"]
MOODS = {"좋다": "good", "멋지다": "good", "싫다": "bad", "나쁘다": "bad"}
REVIEWS = [(f"{noun} {mood}", MOODS[mood]) for noun, mood in product(NOUNS + VERBS, MOODS)]
SMALL = "--wordvec-size 12 --hidden-size 12 --lr 0.05 --batch-size 8 --epochs 6"
COMMANDS = {
    train_pos_tagger: f"--train tags.conllu {SMALL}",
    train_sentiment: f"--train reviews.csv {SMALL} --dropout 0.1 --feature-dropout 0.1",
    train_language_model: f"--train rhyme.txt {SMALL} --time-size 6",
}
each_cell = pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])


@pytest.fixture(autouse=True)
def own_files(in_empty_folder, monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)  # tests/test_scripts.py draws them
    blocks = []
    for (noun, verb), flip in zip(product(NOUNS, VERBS), cycle([1, -1, 1, -1, 1])):
        words = [(noun, "NOUN"), (verb, "VERB")][::flip]
        blocks += [f"{i}\t{w}\t_\t{tag}" + "\t_" * 6 for i, (w, tag) in enumerate(words, 1)] + [""]
    write("tags.conllu", blocks)
    write("reviews.csv", ["text,label", *map(",".join, REVIEWS)])
    write("rhyme.txt", ["One, two, buckle my shoe.", "Three, four, shut the door."] * 25)


def write(name, lines, encoding="utf-8"):
    Path(name).write_text("\n".join(lines) + "\n", encoding)


def train(script, flags="", out="run"):
    script.main([*COMMANDS[script].split(), *flags.split(), "--out", out])
    return json.loads(Path(out, "metrics.json").read_text("utf-8"))


def printed(capsys, script, *arguments):
    capsys.readouterr()
    script.main(list(arguments))
    return capsys.readouterr()


def same_weights(a, b):
    a, b = read_model(a).weights, read_model(b).weights
    return all(np.array_equal(a[name], b[name]) for name in a)


@each_cell
def test_the_tagger_tags_unseen_words_by_their_spelling(cell, capsys):
    metrics = train(train_pos_tagger, f"--cell {cell}")
    assert metrics["test_accuracy"] == 1 and metrics["train_seconds"] > 0
    assert cell in type(Labeller.load("run").model.reader.rnn.leftward).__name__.lower()
    out, err = printed(capsys, predict, "run", "Goats kicked", "", "waited dogs")
    assert re.sub(r":[\d.]+", "", out) == "Goats/NOUN kicked/VERB\n\nwaited/VERB dogs/NOUN\n"
    assert err.startswith("line 1: the model knows none") and err.count("\n") == 1


@each_cell
def test_the_classifier_answers_each_line_of_standard_input(cell, capsys, monkeypatch):
    assert train(train_sentiment, f"--cell {cell}")["test_accuracy"] == 1
    typed = unicodedata.normalize("NFD", "cats 좋다\r\n\nOWLS 나쁘다")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    out = printed(capsys, predict, "run/model.npz", "--top", "2").out
    good, empty, bad = (line.split("\t") for line in out.splitlines())
    assert (good[::2], empty, bad[::2]) == (["good", "bad"], [""], ["bad", "good"])
    assert float(good[1]) + float(good[3]) == pytest.approx(1, abs=0.002)


@each_cell
def test_the_language_model_finishes_the_rhyme(cell, capsys):
    metrics = train(train_language_model, f"--cell {cell} --epochs 20")
    assert metrics["test_perplexity"] < metrics["baseline_perplexity"] / 3
    out = printed(capsys, generate_text, "run", "One, two", "--length", "6", "--top-k", "1").out
    assert out == "one, two, buckle my shoe.\n"


@pytest.mark.parametrize("optimizer", ["sgd --lr 5", "muon"])
def test_characters_keep_their_capitals_and_the_seed_picks_the_sample(optimizer, capsys):
    metrics = train(train_language_model, f"--unit characters --epochs 3 --optimizer {optimizer}")
    assert metrics["test_perplexity"] < metrics["baseline_perplexity"] / 2
    a, b, c = (printed(capsys, generate_text, "run", "Th", "--seed", s).out for s in "112")
    assert a == b != c and a.startswith("Th") and len(a) in (102, 103)


def test_words_seen_once_teach_the_language_model_about_new_ones(capsys):
    write("names.txt", [f"hello name{i} goodbye" for i in range(200)])
    assert train(train_language_model, "--train names.txt")["test_perplexity"] < 2
    assert "25.0% of the test tokens" in capsys.readouterr().out


def test_a_small_file_gets_more_epochs():
    train_language_model.main(
        ["--train", "rhyme.txt", "--hidden-size", "4", "--time-size", "2", "--out", "run"]
    )
    settings = json.loads(Path("run/metrics.json").read_text("utf-8"))["settings"]
    assert settings["epochs"] == 37  # of 11 steps each, to make 400


@pytest.mark.parametrize("script", [train_pos_tagger, train_sentiment])
def test_vectors_start_the_embedding_and_set_its_width(script):
    matrix = np.random.default_rng(0).standard_normal((3, 5))
    WordVectors(["cats", "Dogs", "zebras"], matrix).save("vectors.bin")
    script.main(
        [*COMMANDS[script].split()[:2], *["--vectors", "vectors.bin", "--lr", "0"]]
        + ["--epochs", "1", "--out", "run"]
    )
    labeller = Labeller.load("run")
    ratio = labeller.model.params[0][labeller.features.vocab.encode(["cats", "dogs"])] / matrix[:2]
    assert ratio == pytest.approx(ratio[0, 0], rel=1e-5)
    with pytest.raises(ValueError, match="width 5; leave out --wordvec-size"):
        train(script, "--vectors vectors.bin", "other")


@pytest.mark.parametrize("script", COMMANDS)
def test_a_run_stopped_mid_epoch_resumes_to_the_same_weights(script, monkeypatch):
    train(script, "--epochs 2", "whole")
    step = Trainer.step

    def cut_off(trainer, *arguments):
        if trainer.history.steps == 8:
            raise InterruptedError
        return step(trainer, *arguments)

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr("common.resume.Checkpoints.due", lambda _: True)
        patch.setattr(Trainer, "step", cut_off)
        train(script, "--epochs 2")
    train(script, "--epochs 2 --resume")
    assert same_weights("run", "whole")


def test_a_table_from_korean_excel_gives_the_clean_files_model():
    rows = [f'{i};"{text}";{label.upper()}\r' for i, (text, label) in enumerate(REVIEWS)]
    Path("리뷰.csv").write_bytes(
        "\n".join(["영화 리뷰;;\r", "ID;Text;Label\r", *rows]).encode("cp949")
    )
    with pytest.raises(ValueError, match="--encoding"):
        train(train_sentiment, "--train 리뷰.csv")
    train(train_sentiment, "--epochs 1 --train 리뷰.csv --encoding cp949")
    train(train_sentiment, "--epochs 1", "clean")
    assert same_weights("run", "clean")


def test_a_model_given_to_the_wrong_script_is_refused():
    train(train_sentiment, "--epochs 1", "classifier")
    train(train_language_model, "--epochs 1", "writer")
    with pytest.raises(ValueError, match="kind language-model, but this needs tagger or class"):
        predict.main(["writer", "hi"])
    with pytest.raises(ValueError, match="kind classifier, but this needs language-model"):
        generate_text.main(["classifier"])
    with pytest.raises(ValueError, match="not a model file"):
        predict.main(["reviews.csv", "hi"])


@pytest.mark.parametrize(
    "script, flags, lines, cause",
    [
        (train_sentiment, "--data sst2", [], "--data or --train, not both"),
        (train_sentiment, "--dropout 1.5", [], "below 1, got 1.5"),
        (train_sentiment, "--train x", ["text,label", "a b,ok", "c d,ok", "e f,ok"], "is 'ok'"),
        (train_sentiment, "--test x", ["text,label", "a b,0", "c d,1"], r"lacks \(0, 1\)"),
        (train_sentiment, "--test x", ["text,label", "a " * 5001 + ",bad"], "limit is 5,000"),
        (train_pos_tagger, "--train x", ["1\tHi\t_\tX"], "at least 3 different"),
        (train_pos_tagger, "--train rhyme.txt", [], "CoNLL-U"),
        (train_language_model, "--train x", ["too short"], "3 tokens, and needs 40"),
        (train_language_model, "--valid x", [""], "valid text has 0 tokens"),
    ],
)
def test_bad_input_names_its_cause_before_any_folder_is_made(script, flags, lines, cause):
    write("x", lines)
    with pytest.raises(ValueError, match=cause):
        train(script, flags)
    assert not Path("run").exists()


def test_a_test_label_that_training_lacks_is_reported(capsys):
    write("x", ["text,label", "cats 좋다,good", "so so,neutral"])
    assert train(train_sentiment, "--test x")["test_accuracy"] == 0.5
    assert "lacks (neutral)" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags, remedy",
    [("--wordvec-size 5", "--no-tied"), ("--optimizer sgd --weight-decay 1", "--optimizer adam")],
)
def test_flags_that_clash_name_the_remedy(flags, remedy, capsys):
    with pytest.raises(SystemExit):
        train(train_language_model, flags)
    assert remedy in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags, lr",
    [("", 20), ("--cell rnn", 5), ("--cell rnn --lr 1", 1), ("--preset small --optimizer sgd", 20)],
)
def test_the_learning_rate_suits_the_optimizer_and_the_cell(flags, lr):
    assert train_language_model.parse_args(["--data", "ptb", *flags.split()]).lr == lr
