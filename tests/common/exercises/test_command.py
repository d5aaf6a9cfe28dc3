"""`python -m common.exercises`, as a student and as a teacher use it."""

import csv
from pathlib import Path

import pytest

from common.exercises import EXERCISES, mark_file
from common.exercises.__main__ import main
from tests.common.exercises.answers import blank
from tests.common.files import write

BLANK = 'raise NotImplementedError("backward is blank")'
SOLVED = blank("Tanh", "forward").replace(
    BLANK, "print('debugging'); return dout * (1 - self.out**2)"
)


def test_the_list_is_in_teaching_order(capsys):
    main([])
    listed = capsys.readouterr().out.split()
    assert set(EXERCISES) <= set(listed)
    assert listed.index("Affine") < listed.index("LSTM") < listed.index("MultiHeadAttention")


def test_write_never_replaces_a_file():
    main(["write", "lstm"])
    assert Path("my_lstm.py").read_text().count("NotImplementedError") == 2
    main(["write", "LSTM", "--backward-only", "--out", "과제/a.py"])
    assert Path("과제/a.py").read_text().count("NotImplementedError") == 1
    write("my work", "my_lstm.py")
    with pytest.raises(ValueError, match="my_lstm.py exists"):
        main(["write", "LSTM"])
    assert Path("my_lstm.py").read_text() == "my work"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["write", "LTSM"], "no exercise named 'LTSM'; choose from ReLU"),
        (["mark", "."], "not a folder with files"),
        (["write", "LSTM", "--out", "a.txt"], "must end in .py or .ipynb"),
        (["write", "LSTM", "--install", "x"], "for a notebook"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        main(arguments)
    assert not list(Path().iterdir())


def test_a_solved_file_gets_its_score(capsys):
    write("\ufeff" + SOLVED.replace("\n", "\r\n"), "answer.py")
    main(["mark", "answer.py"])
    assert capsys.readouterr().out.endswith("Tanh (forward is given): 4 of 4 checks hold\n")


def test_a_loop_is_stopped():
    (report,) = mark_file(write(SOLVED + "while True: print('again')\n", "loop.py"), timeout=0.5)
    assert report.passed == 0 and len(report.hints) == 4 and "never ends" in str(report)


def test_a_class_is_marked_into_one_csv_and_a_bad_file_costs_its_own_row():
    write(SOLVED, "class/김민지/answer.py")
    write(SOLVED.replace("1 - ", "1 + "), "class/=slip.py")
    write(SOLVED + "def (", "class/syntax.py")
    write(SOLVED + "import os; os._exit(0)", "class/ends.py")
    write(SOLVED.replace("print('debugging')", "raise SystemExit"), "class/exits.py")
    write("from common.layers import Tanh", "class/imports.py")
    write("no code", "class/notes.txt")
    write("last week's marks", "marks.csv")
    with pytest.raises(SystemExit, match="1"):
        main(["mark", "class"])
    assert Path("marks.csv").read_text() == "last week's marks"
    rows = list(csv.DictReader(Path("marks-2.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["file"], row["score"], row["out of"]) for row in rows] == [
        ("'=slip.py", "3", "4"),
        ("ends.py", "0", "4"),
        ("exits.py", "0", "4"),
        ("imports.py", "0", "1"),
        ("notes.txt", "0", "1"),
        ("syntax.py", "0", "4"),
        ("김민지/answer.py", "4", "4"),
    ]
    causes = [
        "dx has wrong",
        "ended Python",
        "SystemExit",
        "no class",
        "neither",
        "SyntaxError",
        "",
    ]
    assert all(cause in row["first hint"] for cause, row in zip(causes, rows))
    with pytest.raises(ValueError, match="marks.csv exists"):
        main(["mark", "class", "--out", "marks.csv"])


def test_an_answer_may_import_a_file_beside_it(capsys):
    Path("kim").mkdir()
    write("ONE = 1", "kim/my_helpers.py")
    write(SOLVED + "\nfrom my_helpers import ONE", "kim/answer.py")
    main(["mark", "kim/answer.py"])
    assert "FAILS" not in capsys.readouterr().out
