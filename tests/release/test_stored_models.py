"""What earlier releases stored opens, answers as it did, and can finish its training."""

import importlib
import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ch_attention
import ch_rnn
import ch_transformer
from ch03_word2vec import learn_vectors
from common.checkpoint import read_model
from common.conllu import read_conllu
from common.core.sharing import distinct
from common.resume import Checkpoints
from common.runs.upgrade import upgraded
from common.tables import read_labelled, read_pairs
from tests.release.models import ANSWERS, MODELS, loss_and_gradients

RELEASES = [Path(__file__).with_name(name) for name in ("v0_1_0", "v0_2_0")]
RECORDS = {path: json.loads((path / "record.json").read_text("utf-8")) for path in RELEASES}
FIRST, SECOND = RELEASES


def each(key, name):
    return [
        pytest.param(path, item, id=f"{path.name}-{name(item)}")
        for path in RELEASES
        for item in RECORDS[path][key]
    ]


def run(script, *arguments):
    importlib.import_module(script).main(list(arguments))


@pytest.mark.parametrize("release, answer", each("answers", lambda answer: answer["command"][1]))
def test_a_stored_model_gives_its_recorded_answers(release, answer, capsys):
    stored = release / answer["command"][1]
    (shutil.copytree if stored.is_dir() else shutil.copy)(stored, stored.name)
    run(*answer["command"])
    assert capsys.readouterr().out == answer["output"]


@pytest.mark.parametrize("release, name", each("runs", str))
@pytest.mark.sweep
def test_an_unfinished_run_goes_on_with_its_own_vocabulary(release, name):
    shutil.copytree(release / name, name)
    for file in "tags.conllu", "moods.csv", "text.txt", "pairs.tsv":
        shutil.copy(FIRST / file, file)
    command = RECORDS[release]["runs"][name].split()
    before = read_model(f"{name}/model.resume.npz")
    run(*command, "--out", name, "--resume")
    after = read_model(f"{name}/model.resume.npz")

    epochs = int(command[command.index("--epochs") + 1])
    assert before.notes["history"]["epochs"] < after.notes["history"]["epochs"] == epochs
    losses = before.notes["history"]["losses"]
    assert after.notes["history"]["losses"][: len(losses)] == losses
    for kind, words in before.card.vocabularies.items():
        assert after.card.vocabularies[kind] == words
    assert after.weights.keys() == before.weights.keys()
    assert any(not np.array_equal(W, after.weights[key]) for key, W in before.weights.items())


PAIRS, TEXT = read_pairs(FIRST / "pairs.tsv")[:20], (FIRST / "text.txt").read_text("utf-8")[:900]
TAGGED = list(zip(*read_conllu(FIRST / "tags.conllu")))
FURTHER = {
    "classifier": partial(ch_rnn.learn_classifier, *read_labelled(FIRST / "moods.csv")),
    "tagger": partial(ch_rnn.learn_tagger, *TAGGED),
    "language-tied": partial(ch_rnn.learn_language_model, TEXT),
    "seq2seq": partial(ch_rnn.learn_translator, PAIRS),
    "no-attention": partial(ch_attention.learn_translator, PAIRS),
    "transformer-norm-after": partial(ch_transformer.learn_translator, PAIRS),
    "cbow": partial(learn_vectors, TEXT.split("\n")),
}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("name", FURTHER)
def test_a_stored_model_trains_further_under_its_own_settings(release, name):
    saved = read_model(release / name)
    changes = saved.notes["settings"] | {"epochs": 1, "lr": 1e-9}
    result = FURTHER[name](init=release / name, rng=0, verbose=False, **changes)
    for W, stored in zip(distinct(result.model.params), saved.weights.values(), strict=True):
        np.testing.assert_allclose(W, stored, atol=1e-6)
    assert result.settings.get("norm_first", False) is False
    assert result.settings.get("attention", "none") in ("none", None)


@pytest.mark.parametrize(
    "unit, words", [("words", ["tea", ","]), ("spaces", ["tea,", "now"]), ("characters", "ab")]
)
def test_word2vec_of_version_1_shows_its_unit_by_its_words(unit, words):
    header = {"version": 1, "kind": "word2vec-cbow", "settings": {"model": "cbow"}}
    header = upgraded(header | {"vocabularies": {"words": list(words)}}, dict)
    assert header["settings"]["unit"] == unit


def test_a_flag_that_an_old_run_lacked_cannot_change_it():
    shutil.copytree(SECOND / "classifier", "run")
    with pytest.raises(ValueError, match="trained with optimizer adam, not muon"):
        run("ch_rnn.train_sentiment", "--out", "run", "--resume", "--optimizer", "muon")


def test_a_translators_run_of_version_1_is_split_as_it_was():
    first, second = (Checkpoints(release / "peeky", resume=True) for release in RELEASES)
    pairs = [(f"Run {i}{end}", "") for i in range(60) for end in (".", "!")]
    tests = [run.former_split()(pairs, ["valid", "test"], None)["test"] for run in (first, second)]
    assert [[source for source, _ in test[:3]] for test in tests] == [
        ["Run 14!", "Run 16!", "Run 20!"],
        ["Run 15.", "Run 15!", "Run 29."],
    ]


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_with_classes_of_ones_own_gives_its_recorded_answers(name):
    assert ANSWERS[name](SECOND / name) == RECORDS[SECOND]["own"][name]


@pytest.mark.parametrize("name", ["Rnnlm", "SimpleRnnlm", "BetterRnnlm", "SimpleSkipGram"])
def test_bare_weights_load(name):
    model, path = MODELS[name][0](), SECOND / f"{name}.npz"
    model.load_params(path)
    stored = read_model(path).weights.values()
    assert all(np.array_equal(a, b) for a, b in zip(distinct(model.params), stored, strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_its_recorded_names_loss_and_gradients(name):
    with np.load(SECOND / "gradients.npz") as file:
        recorded = {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}
    found = loss_and_gradients(name, recorded)
    assert list(found) == list(recorded)
    for key, expected in recorded.items():
        np.testing.assert_allclose(found[key], expected, rtol=1e-9, atol=1e-12, err_msg=key)
