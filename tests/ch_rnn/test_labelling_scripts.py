"""The tagger's and the classifier's lessons, training on a user's own files, and predict.py."""

import io
import json
import re
import shutil
import subprocess
import sys
import unicodedata
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest

from ch_rnn import learn_classifier, learn_tagger, predict, train_pos_tagger, train_sentiment
from ch_rnn.labeller import Labeller
from ch_rnn.support import sentences
from ch_rnn.support.label_data import LabelData
from common.checkpoint import ModelCard, read_model, save_model
from common.conllu import read_conllu
from common.scripts.runs import Run
from common.splits import split_by_key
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
}
each_cell = pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])
each_script = pytest.mark.parametrize("script", COMMANDS)


@pytest.fixture(autouse=True)
def own_files(in_empty_folder):
    blocks = []
    for (noun, verb), flip in zip(product(NOUNS, VERBS), cycle([1, -1, 1, -1, 1])):
        words = [(noun, "NOUN"), (verb, "VERB")][::flip]
        blocks += [f"{i}\t{w}\t_\t{tag}" + "\t_" * 6 for i, (w, tag) in enumerate(words, 1)] + [""]
    write("tags.conllu", blocks)
    write("reviews.csv", ["text,label", *map(",".join, REVIEWS)])


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """The names of the figures. tests/test_scripts.py draws them."""
    names = []
    monkeypatch.setattr(Run, "save_figure", lambda run, figure, name: names.append(name))
    return names


def write(name, lines, encoding="utf-8"):
    Path(name).write_text("\n".join(lines) + "\n", encoding)


def run(script, flags, out="run"):
    script.main([*flags.split(), "--out", out])
    return json.loads(Path(out, "metrics.json").read_text("utf-8"))


def train(script, flags="", out="run"):
    return run(script, f"{COMMANDS[script]} {flags}", out)


def printed(capsys, *arguments):
    capsys.readouterr()
    predict.main(list(arguments))
    return capsys.readouterr()


def same_weights(a, b):
    a, b = read_model(a).weights, read_model(b).weights
    return all(np.array_equal(a[name], b[name]) for name in a)


def test_the_lessons_never_train_on_what_they_are_asked():
    texts = {
        *map(" ".join, sentences.tagged_sentences(0, 3000)[0]),
        *sentences.mood_sentences(0)[0],
    }
    assert texts.isdisjoint(sentences.GOOGLE_SENTENCES + sentences.TRAFFIC_SENTENCES)


@pytest.mark.parametrize("seed", [1, 42])
@pytest.mark.thorough
def test_google_is_a_noun_and_then_a_verb(seed, figures, capsys):
    metrics = run(train_pos_tagger, f"--seed {seed}")
    assert metrics["baseline_accuracy"] < 0.9 and metrics["test_accuracy"] == 1
    tags = ["pronoun", "verb", "preposition", "noun"]
    assert Labeller.load("run").predict(sentences.GOOGLE_SENTENCES) == [tags, tags]
    assert '"google" is a noun in the first sentence, and a verb' in capsys.readouterr().out
    assert figures == ["tags", "learning", "confusion"]


@pytest.mark.parametrize("seed", [1, 42])
@pytest.mark.thorough
def test_fines_are_unhappy_and_fine_is_happy(seed, figures, capsys):
    assert run(train_sentiment, f"--seed {seed}")["test_accuracy"] == 1
    assert Labeller.load("run").predict(sentences.TRAFFIC_SENTENCES) == ["unhappy", "happy"]
    assert re.search(
        r"traffic  .*\ntraffic is  .*\ntraffic is fine  happy", capsys.readouterr().out
    )
    assert figures == ["verdict", "learning", "confusion"]


@each_cell
def test_the_tagger_tags_unseen_words_by_their_spelling(cell, capsys):
    metrics = train(train_pos_tagger, f"--cell {cell}")
    assert metrics["test_accuracy"] == 1 and metrics["train_seconds"] > 0
    assert cell in type(Labeller.load("run").model.reader.rnn.leftward).__name__.lower()
    out, err = printed(capsys, "run", "Goats kicked", "", "waited dogs")
    assert re.sub(r":[\d.]+", "", out) == "Goats/NOUN kicked/VERB\n\nwaited/VERB dogs/NOUN\n"
    assert err.startswith("line 1: the model knows none") and err.count("\n") == 1


@each_cell
@pytest.mark.sweep
def test_the_classifier_answers_each_line_of_standard_input(cell, capsys, monkeypatch):
    assert train(train_sentiment, f"--cell {cell}")["test_accuracy"] == 1
    typed = unicodedata.normalize("NFD", "cats 좋다\r\n\nOWLS 나쁘다")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    out = printed(capsys, "run/model.npz", "--top", "2").out
    good, empty, bad = (line.split("\t") for line in out.splitlines())
    assert (good[::2], empty, bad[::2]) == (["good", "bad"], [""], ["bad", "good"])
    assert float(good[1]) + float(good[3]) == pytest.approx(1, abs=0.002)


def test_an_open_pipe_is_answered_and_an_over_long_line_costs_only_itself():
    train(train_sentiment)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, predict.__file__, "run"], **pipes) as command:
        command.stdin.write("cats 싫다\n".encode())
        command.stdin.flush()
        assert command.stdout.readline().startswith(b"bad\t")
        out, err = command.communicate(b"cats\n" * 49 + b"a " * 5001 + b"\ncats" * 50)
    assert [i for i, line in enumerate(out.splitlines(), 2) if not line] == [51]
    assert len(out.splitlines()) == 100 and b"line 51: " in err and command.returncode == 1


@each_script
def test_the_script_and_the_function_give_the_same_weights(script):
    train(script, "--epochs 2 --dropout 0.2 --feature-dropout 0.3 --seed 5")
    sizes = {"wordvec_size": 12, "hidden_size": 12, "lr": 0.05, "batch_size": 8, "epochs": 2}
    tagging = script is train_pos_tagger
    learn = learn_tagger if tagging else learn_classifier
    columns = zip(*(read_conllu("tags.conllu") if tagging else REVIEWS))
    learn(*columns, **sizes, dropout=0.2, feature_dropout=0.3, rng=5).save("call")
    assert same_weights("run", "call")


@each_script
def test_a_saved_model_is_scored_and_trained_further(script, capsys):
    train(script)
    file = COMMANDS[script].split()[1]
    assert "Accuracy: 1.000 (" in printed(capsys, "run", "--test", file).out
    metrics = run(script, f"--train {file} --init run --epochs 1 --lr 1e-4", "further")
    assert metrics["test_accuracy"] == 1 and metrics["settings"]["hidden_size"] == 12
    assert not same_weights("run", "further")


def test_a_named_set_answers_in_words_and_still_reads_its_numbers(monkeypatch, capsys):
    write("sst", [f"{int(label == 'good')} {text}" for text, label in REVIEWS])
    monkeypatch.setattr("common.scripts.data_flags.fetch", lambda name: {"train": Path("sst")})
    run(train_sentiment, f"--data sst2 {SMALL}")
    assert printed(capsys, "run", "cats 좋다", "cats 싫다").out.split()[::2] == [
        "positive",
        "negative",
    ]
    assert "Accuracy: 1.000 (56 of 56" in printed(capsys, "run", "--test", "sst").out


@each_script
def test_vectors_start_the_embedding_and_set_its_width(script):
    matrix = np.random.default_rng(0).standard_normal((3, 5))
    WordVectors(["cats", "Dogs", "zebras"], matrix).save("vectors.bin")
    flags = f"--train {COMMANDS[script].split()[1]} --vectors vectors.bin --lr 1e-30 --epochs"
    run(script, f"{flags} 1")
    run(script, f"{flags} 2 --resume")
    labeller = Labeller.load("run")
    ratio = labeller.model.params[0][labeller.features.vocab.encode(["cats", "dogs"])] / matrix[:2]
    assert ratio == pytest.approx(ratio[0, 0], rel=1e-5)
    with pytest.raises(ValueError, match="width 5; leave out --wordvec-size"):
        train(script, "--vectors vectors.bin", "other")


@each_script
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


def test_resuming_after_a_label_changed_is_refused():
    train(train_sentiment, "--epochs 1")
    write("reviews.csv", ["text,label", f"{REVIEWS[0][0]},bad", *map(",".join, REVIEWS[1:])])
    with pytest.raises(ValueError, match="trained on other data"):
        train(train_sentiment, "--epochs 2 --resume")


def test_a_run_of_release_0_1_0_keeps_its_test_data(monkeypatch):
    stored, tested = Path(__file__).parents[1] / "release" / "v0_1_0", []
    shutil.copytree(stored / "classifier", "run")
    shutil.copy(stored / "moods.csv", ".")
    score = LabelData.score
    monkeypatch.setattr(LabelData, "score", lambda t, *a: tested.append(t.test) or score(t, *a))
    for epochs in 17, 18:  # the second time, the file has the new format
        run(train_sentiment, f"--train moods.csv --epochs {epochs} --resume")
    texts = [line.split(",")[0] for line in Path("moods.csv").read_text().splitlines()[1:]]
    then = [texts[i] for i in split_by_key(texts, (0.8, 0.1, 0.1), rng=0)[2]]
    assert [[example.text for example in test] for test in tested] == [then, then]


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


def test_a_file_that_is_no_labeller_is_refused():
    train(train_sentiment, "--epochs 1")
    save_model("writer.npz", Labeller.load("run").model, ModelCard("language-model"))
    with pytest.raises(ValueError, match="kind language-model, but this needs tagger or class"):
        predict.main(["writer.npz", "hi"])
    with pytest.raises(ValueError, match="not a model file"):
        predict.main(["reviews.csv", "hi"])


@pytest.mark.parametrize(
    "script, flags, lines, cause",
    [
        (train_sentiment, "--data sst2", [], "--data or --train, not both"),
        (train_sentiment, "--train x", ["text,label", "a b,ok", "c d,ok", "e f,ok"], "is 'ok'"),
        (train_sentiment, "--test x", ["text,label", "a b,0", "c d,1"], r"lacks \(0, 1\)"),
        (train_sentiment, "--test x", ["text,label", "a " * 5001 + ",bad"], "limit of 5,000"),
        (train_pos_tagger, "--train x", ["1\tHi\t_\tX", "2\tHo\t_\tY"], "at least 3 different"),
        (train_pos_tagger, "--train reviews.csv", [], "CoNLL-U"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_folder(script, flags, lines, cause):
    write("x", lines)
    with pytest.raises(ValueError, match=cause):
        train(script, flags)
    assert not Path("run").exists()


def test_a_test_label_that_training_lacks_is_reported(capsys):
    write("x", ["text,label", "cats 좋다,good", "so so,neutral"])
    assert train(train_sentiment, "--test x")["test_accuracy"] == 0.5
    assert "lacks (neutral)" in capsys.readouterr().err
