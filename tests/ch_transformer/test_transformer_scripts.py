import re
from pathlib import Path

import pytest

from ch_transformer import export_pytorch, train_transformer, translate
from common.scripts.runs import Run
from common.translation.phrasebook import EXAMPLES

PAGE = Path(__file__).parents[2] / "docs" / "using.md"


@pytest.fixture
def trained(tmp_path, monkeypatch, capsys):
    """A run on the user's own four pairs, in the folder "run"."""
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)
    (tmp_path / "pairs.tsv").write_text("\n".join(map("\t".join, EXAMPLES)), "utf-8")
    flags = "--pairs pairs.tsv --out run --d-model 16 --epochs 70 --warmup 5 --lr 0.02"
    train_transformer.main([*flags.split(), "--optimizer", "muon"])
    capsys.readouterr()


def test_what_was_trained_translates(trained, capsys):
    translate.main(["run", *(english for english, _ in EXAMPLES)])
    assert capsys.readouterr().out.splitlines() == [korean for _, korean in EXAMPLES]


@pytest.mark.peers
@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_the_manuals_pytorch_program_gives_the_same_translations(trained, capsys):
    pytest.importorskip("torch")
    texts = [*(english for english, _ in EXAMPLES), "you study kimchi", "school"]
    translate.main(["run", *texts, "--beam", "1"])
    ours = capsys.readouterr().out.splitlines()
    export_pytorch.main(["run", "--out", "exported"])
    program = {}
    exec(re.search(r"```py\n(import json.*?)```", PAGE.read_text("utf-8"), re.S)[1], program)
    assert [program["translate"](text) for text in texts] == ours
