"""Training on a user's own files, and using what was trained."""

import json
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest

from ch_rnn import generate_text, predict, train_language_model, train_sentiment
from common.checkpoint import read_model
from common.scripts.runs import Run
from common.trainer import Trainer

NOUNS = ["cats", "dogs", "birds", "cows", "rats", "owls", "hens", "pigs"]
VERBS = ["walked", "jumped", "barked", "looked", "played", "waited"]
MOODS = {"좋다": "good", "멋지다": "good", "싫다": "bad", "나쁘다": "bad"}
REVIEWS = [(f"{noun} {mood}", MOODS[mood]) for noun, mood in product(NOUNS + VERBS, MOODS)]
SMALL = "--wordvec-size 12 --hidden-size 12 --lr 0.05 --batch-size 8 --epochs 6"
COMMANDS = {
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


@pytest.mark.parametrize("script", [train_language_model])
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
        (train_language_model, "--train x", ["too short"], "3 tokens, and needs 40"),
        (train_language_model, "--valid x", [""], "valid text has 0 tokens"),
    ],
)
def test_bad_input_names_its_cause_before_any_folder_is_made(script, flags, lines, cause):
    write("x", lines)
    with pytest.raises(ValueError, match=cause):
        train(script, flags)
    assert not Path("run").exists()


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
