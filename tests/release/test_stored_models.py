"""What release 0.1.0 stored opens, answers as it did, and can finish its training."""

import importlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from common.checkpoint import read_model

STORED = Path(__file__).parent / "v0_1_0"
RECORD = json.loads((STORED / "record.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def stored_files(in_empty_folder):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def run(script, *arguments):
    importlib.import_module(script).main(list(arguments))


@pytest.mark.parametrize("answer", RECORD["answers"], ids=lambda a: a["command"][1])
def test_a_stored_model_gives_its_recorded_answers(answer, capsys):
    run(*answer["command"])
    assert capsys.readouterr().out == answer["output"]


@pytest.mark.parametrize("name", RECORD["runs"])
def test_an_unfinished_run_goes_on_with_its_own_vocabulary(name):
    command = RECORD["runs"][name].split()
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
