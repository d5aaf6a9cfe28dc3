"""A week's homework as a notebook: writing it, filling it in, and marking what comes back."""

import csv
import json
from pathlib import Path

import pytest

from common.exercises import EXERCISES, mark_class, mark_file
from common.exercises.__main__ import main
from common.exercises.handouts import notebook, script
from tests.common.exercises.answers import PASSES, answer, defined, filled
from tests.common.files import write

WEEK = ["Affine", "LSTM", "MultiHeadAttention"]


def handed_in(path, names, solved=None, before=(), after=(), edit=("", "")):
    """A notebook with the `solved` exercises filled in, and a student's own cells."""
    content = json.loads(notebook([EXERCISES[name] for name in names]))
    for cell in content["cells"]:
        cell["source"] = "".join(cell["source"])
        for name in names if solved is None else solved:
            cell["source"] = filled(cell["source"], name).replace(*edit)
    before, after = ([{"cell_type": "code", "source": s} for s in own] for own in (before, after))
    content["cells"] = [*before, *content["cells"], *after]
    return write(json.dumps(content), path)


def scores(path, **options):
    return [(r.layer, r.passed, len(r.hints)) for r in mark_file(path, **options)]


def test_a_notebook_has_equations_a_class_and_a_marking_cell_for_each_exercise():
    main(["write", *WEEK, "affine", "--out", "week3.ipynb", "--install", "git+https://a.example/b"])
    cells = json.loads(Path("week3.ipynb").read_text("utf-8"))["cells"]
    _, install, _, *rest = ["".join(cell["source"]) for cell in cells]
    assert install == "%pip install -q git+https://a.example/b"
    assert "y = x W + b" in rest[0] and "c = f c_prev + g i" in rest[3]
    assert [code.count("NotImplementedError") for code in rest[1::3]] == [2, 2, 2]
    assert rest[2::3] == [f"mark_class({name})" for name in WEEK]
    assert scores("week3.ipynb") == [(WEEK[0], 0, 8), (WEEK[1], 0, 10), (WEEK[2], 0, 18)]


@pytest.mark.notebook
def test_a_notebook_is_valid_and_marks_itself_in_a_kernel():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    root = Path(__file__).parents[3]
    path = handed_in("week3.ipynb", WEEK, solved=WEEK[:2], edit=("dc_next + ", ""))
    content = nbformat.read(path, as_version=4)
    nbformat.validate(content)
    nbclient.NotebookClient(content, resources={"metadata": {"path": root}}).execute()
    shown = [out.data["text/plain"] for cell in content.cells for out in cell.get("outputs", [])]
    assert [text.split("\n")[-1].split()[1] for text in shown] == ["8", "4", "0"]
    assert "dc_next is zero" in shown[1]


def test_all_exercises_fit_in_one_file_in_either_order():
    for exercises in (list(EXERCISES.values()), list(EXERCISES.values())[::-1]):
        text = script(exercises, ("forward", "backward"))
        for name in ("Affine", "ReLU", "TimeBiLSTM", "FeedForward"):
            assert mark_class(defined(text, name)), name
    cells = json.loads(notebook(exercises, ["forward"]))["cells"]
    scope = {}
    for cell in cells[2:]:
        if cell["cell_type"] == "code" and not cell["source"][0].startswith("mark_class"):
            exec("".join(cell["source"]), scope)
    assert all(scope[name].__module__ == "builtins" for name in EXERCISES)


def test_an_import_does_not_shadow_an_earlier_answer():
    joined = answer("Affine") + "from common.layers import Affine\n" + answer("LSTM")
    assert scores(write(joined, "joined.py")) == [("Affine", 8, 8), ("LSTM", 10, 10)]


def test_magics_and_broken_scratch_cells_cost_nothing():
    scratch = [
        "!pip install nothing\n%matplotlib inline\nfiles = !ls\nnp.sum?",
        "%%bash\nwhile true; do echo; done",
        "from google.colab import drive\nif True:\n    %time x = 1\nONE = (1\n % 2)",
        "def broken(:",
        "1 / 0",
        "input()",
        "import sys; sys.exit()",
        "import os; os._exit(3)",
    ]
    after = ["while True: pass", "np = None"]
    path = handed_in("a.ipynb", ["Sigmoid"], None, scratch, after, edit=("(1 - ", "(ONE - "))
    assert scores(path, timeout=1) == [("Sigmoid", 5, 5)]


def test_a_helper_may_come_after_the_answer():
    late = ["%%time\ndef one():\n    return 1"]
    path = handed_in("a.ipynb", ["Sigmoid"], after=late, edit=("(1 - ", "(one() - "))
    assert scores(path) == [("Sigmoid", 5, 5)]


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ("(1 + ", "Derive dy/dx"),
        ("((1 - ", "Its cell does not run: SyntaxError"),
        ("(max(iter(int, 1)) - ", "never ends"),
    ],
)
def test_a_broken_answer_costs_only_its_own_marks(slip, words):
    path = handed_in("a.ipynb", ["Sigmoid", "ReLU"], edit=("(1 - ", slip))
    broken, other = mark_file(path, timeout=1)
    assert words in str(broken) and other.ok


def test_an_answer_reads_a_file_beside_it_and_spoils_none():
    write("1", "kim/one.txt")
    write("0", "kim/자료/zero.txt")
    reading = '(int(open("one.txt").read()) + int(open("자료/zero.txt").read()) - '
    writing = ['open("one.txt", "w"); open("new.txt", "w")']
    path = handed_in("kim/a.ipynb", ["Sigmoid"], after=writing, edit=("(1 - ", reading))
    assert scores(path) == [("Sigmoid", 5, 5)]
    assert Path("kim/one.txt").read_text() == "1" and not Path("kim/new.txt").exists()


def test_a_folder_gets_a_row_for_each_file_and_exercise(capsys):
    handed_in("class/김민지.ipynb", ["Affine", "LSTM"], solved=["LSTM"])
    handed_in("class/.ipynb_checkpoints/old.ipynb", ["Affine"])
    write(answer("Affine"), "class/lee.py.txt")
    write('{"cells": [', "class/cut.ipynb")
    write("PK", "class/park.zip")
    Path("class/wide.py").write_text(answer("Affine"), "utf-16")
    with pytest.raises(SystemExit, match="1"):
        main(["mark", "class"])
    _, *rows = csv.reader(Path("marks.csv").read_text("utf-8-sig").splitlines())
    assert [row[:4] for row in rows[-2:]] == [
        ["김민지.ipynb", "Affine", "0", "8"],
        ["김민지.ipynb", "LSTM", "10", "10"],
    ]
    causes = ["damaged", "neither a .py", "neither a .py", "not UTF-8"]
    for row, cause in zip(rows[:-2], causes, strict=True):
        assert row[1] == "Not marked" and cause in row[-1]
    assert "Not marked: cut.ipynb, lee.py.txt, park.zip, wide.py" in capsys.readouterr().out


def test_the_task_decides_what_was_set():
    main(["write", "ReLU", "Sigmoid", "--out", "task.ipynb"])
    path = write(f"import numpy as np\nclass ReLU:{PASSES['ReLU']}", "a.py")
    assert scores(path) == [("ReLU", 5, 5)]
    assert scores(path, task="task.ipynb") == [("ReLU", 5, 5), ("Sigmoid", 0, 5)]
