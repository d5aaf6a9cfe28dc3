"""The notebook is stored with its outputs, and runs in a real kernel."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOUR = ROOT / "docs" / "tour.ipynb"

CLAIMS = """
assert classifier.predict(new) == ["negative", "positive", "advertisement"]
assert classifier.report.accuracy > 0.9 and classifier.report.classes["advertisement"].recall > 0.9
accuracy = {name: np.mean([run.report.accuracy for run in three]) for name, three in runs.items()}
assert check.ok and accuracy["OpenLSTM"] > accuracy["RNN"] + 0.1
assert adapted.report.accuracy > loaded.evaluate(*test).accuracy
assert translation.text == "난 널 사랑해"
"""
# Two more ways to draw in a notebook, and how many figures each must show.
DRAWING = {
    "from common.trainer import Trainer\n"
    "trainer = Trainer(None, None)\ntrainer.history = classifier.history\ntrainer.plot()": 1,
    "from ch_rnn import train_sentiment\ntrain_sentiment.main(['--show'])": 3,
}


def test_the_notebook_is_stored_with_the_outputs_of_one_whole_run():
    cells = [c for c in json.loads(TOUR.read_text("utf-8"))["cells"] if c["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert all(cell["outputs"] for cell in cells)
    assert "error" not in [output["output_type"] for cell in cells for output in cell["outputs"]]


@pytest.mark.notebook
def test_the_notebook_runs_and_shows_each_figure_once(monkeypatch):
    nbclient, _ = pytest.importorskip("nbclient"), pytest.importorskip("ipykernel")
    import nbformat

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("MPLBACKEND")  # the kernel chooses its own
    notebook = nbformat.read(TOUR, 4)
    expected = [cell.metadata.get("tags", []).count("figure") for cell in notebook.cells]
    notebook.cells += map(nbformat.v4.new_code_cell, [CLAIMS, *DRAWING])
    nbclient.NotebookClient(notebook).execute()

    outputs = [cell.get("outputs", []) for cell in notebook.cells]
    shown = [sum("image/png" in output.get("data", {}) for output in cell) for cell in outputs]
    assert shown == [*expected, 0, *DRAWING.values()] and sum(expected) == 3
