"""The scripts on a user's own files."""

import io
import json
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from common.scripts.runs import Run
from common.vectors import WordVectors
from wmd import classify_documents, compare_documents, search_documents, show_cost

WORDS = {
    "cat": (1, 0, 0),
    "kitten": (0.96, 0.28, 0),
    "고양이": (0.8, 0.6, 0),
    "car": (0, 0, 1),
    "Truck": (0, 0.28, 0.96),
    "the": (0, -1, 0),
    "unused": (1, 1, 1),
}
OWN = ["--vectors", "낱말 vectors.bin.gz"]


@pytest.fixture(autouse=True)
def own_vectors(in_empty_folder, monkeypatch):
    WordVectors(WORDS, list(WORDS.values())).save(OWN[1])
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)  # the lessons' tests draw them


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))


def metrics(folder="out"):
    return json.loads(Path(folder, "metrics.json").read_text("utf-8"))


def test_compare_keeps_only_the_needed_words(capsys, monkeypatch):
    loaded, load = [], WordVectors.load
    monkeypatch.setattr(WordVectors, "load", lambda *a: loaded.append(load(*a)) or loaded[0])
    compare_documents.main(["The CAT naps", *OWN, "Truck", "--out", "out"])
    assert loaded[0].words == ["cat", "Truck", "the"]
    assert metrics()["distance"] == pytest.approx(2**0.5)
    assert "no vector: naps" in capsys.readouterr().out


def test_stop_words_from_a_file_or_none(capsys):
    write("stop.txt", "\ufeffCat, 고양이 \r\n\r\n")
    for stop_words, distance in (("stop.txt", 0), ("none", 0.5 * 2**0.5)):
        compare_documents.main(
            ["the cat", "the", *OWN, "--stop-words", stop_words, "--out=out", "--overwrite"]
        )
        assert metrics()["distance"] == pytest.approx(distance)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949", "utf-16"])
def test_search_the_lines_of_a_file(encoding, capsys):
    write("docs.txt", "the car\r\n\r\n고양이 Truck\r\nkitten\r\nzebra\r\n", encoding)
    search_documents.main(["docs.txt", "cat", *OWN, "--encoding", encoding])
    out, err = capsys.readouterr()
    assert [line.strip() for line in out.splitlines()[1:9]] == [
        "1. 0.2828  line 4: kitten",
        "cat -> kitten 0.28",
        "2. 1.0233  line 3: 고양이 Truck",
        "cat -> 고양이 0.63",
        "3. 1.4142  line 1: the car",
        "cat -> car 1.41",
        "4. inf  line 5: zebra",
        "no word to compare",
    ]
    assert "(line 5)" in err


@pytest.mark.parametrize("method", ["wmd", "rwmd"])
def test_search_a_folder_goes_on_after_a_bad_query(method, capsys, monkeypatch):
    write("내 글/pets/a b.txt", unicodedata.normalize("NFD", "The\n고양이."))
    write("내 글/road.txt", "car")
    write("내 글/.DS_Store", "\0")
    monkeypatch.setattr("sys.stdin", io.StringIO("zebra\n\nkitten\nTruck\n"))
    with pytest.raises(ValueError, match="1 of 4 lines"):
        search_documents.main(["내 글", *OWN, "--top", "1", "--method", method])
    out, err = capsys.readouterr()
    assert "pets/a b.txt: The 고양이." in out and "kitten -> 고양이" in out and "road.txt" in out
    assert err.count("\n") == 1 and "no vector for zebra" in err


def test_search_answers_a_pipe_that_stays_open():
    write("docs.txt", "the car\nkitten\n")
    command = [sys.executable, search_documents.__file__, "docs.txt", *OWN]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as search:
        search.stdin.write(b"cat\n")
        search.stdin.flush()
        with ThreadPoolExecutor() as reader:
            try:
                assert reader.submit(search.stdout.readline).result(60).strip() == b"Query: cat"
            finally:
                search.stdin.close()


def test_only_the_needed_words_are_kept_with_their_parts():
    compare_documents.main(["the cat's 고양이를", "kitten-car", *OWN, "--out", "out"])
    assert metrics()["distance"] == pytest.approx((0.08**0.5 + 2**0.5) / 2)


def test_classify_reads_a_table_and_a_folder_alike(capsys):
    rows = [(f"car Truck n{i}", "cars") for i in range(12)]
    rows += [(f"{'cat' if i % 2 else 'kitten'} 고양이 n{i}", "pets") for i in range(12)]
    write("table.csv", "Text;Label\n" + "".join(f"{text};{label}\n" for text, label in rows))
    for number, (text, label) in enumerate(rows):
        write(f"folder/{label}/{number:02}.txt", text)
    for source in ("table.csv", "folder"):
        classify_documents.main([source, *OWN, "--splits=2", "--skip=rwmd", f"--out=of {source}"])
    accuracy = metrics("of folder")["accuracy"]
    assert accuracy == metrics("of table.csv")["accuracy"]
    assert accuracy["WMD"] == accuracy["bag of words"] == 1 and "RWMD" not in accuracy
    out = " ".join(capsys.readouterr().out.split())
    assert "TF-IDF, all words" in out and "Classes: cars 12, pets 12" in out
    assert "WMD 0.0 +/- 0.0 0 of 7 0.0 to 35.4" in out


def test_copies_cannot_lift_the_score():
    # Each text comes six times, and only a copy could give away its label.
    write("copies.tsv", "".join(f"cat n{i}\t{'ab'[i % 2]}\n" for i in range(30)) * 6)
    classify_documents.main(["copies.tsv", *OWN, "--skip=wmd", "--skip=rwmd", "--out=out"])
    assert metrics()["accuracy"]["TF-IDF, all words"] < 0.7


def test_classify_names_the_way_past_the_size_limit(monkeypatch):
    monkeypatch.setattr("wmd.solver.simplex.MAX_NODES", 3)
    write("long.tsv", "".join(f"cat car n{i}\t{'ab'[i % 2]}\n" for i in range(9)))
    with pytest.raises(ValueError, match="2 against 2.*--skip wmd"):
        classify_documents.main(["long.tsv", *OWN])
    classify_documents.main(["long.tsv", *OWN, "--skip", "wmd", "--splits", "1"])


def test_the_exact_distance_costs_more_than_the_relaxed_one():
    show_cost.main(["--most", "40", "--out", "out"])
    times = metrics()["milliseconds"]
    assert metrics()["sizes"] == [10, 20, 40]
    assert times["exact (WMD)"][-1] > times["relaxed (RWMD)"][-1]


@pytest.mark.parametrize(
    ("script", "arguments", "message"),
    [
        (compare_documents, ["cat", "zebra", *OWN], "no vector for zebra"),
        (compare_documents, ["gnu", "zebra", *OWN], "no vector for gnu"),
        (compare_documents, ["cat", "car", "--vectors=wide.txt"], "--vectors-encoding"),
        (search_documents, ["one.tsv", "cat"], "need --vectors"),
        (search_documents, ["blank.txt", "cat", *OWN], "holds no documents"),
        (search_documents, ["wide.txt", "cat", *OWN], "with --encoding"),
        (classify_documents, ["one.tsv"], "need --vectors"),
        (classify_documents, ["one.tsv", *OWN], "every text has the label 'a'"),
        (classify_documents, ["foreign.tsv", *OWN], "no word of foreign.tsv has a vector"),
        (show_cost, ["--most", "2001"], "limit of 4,000"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_run_folder(script, arguments, message):
    write("wide.txt", "cat 1 0\ncar 0 1\n", "utf-16")
    write("blank.txt", "\n \n")
    write("one.tsv", "text\tlabel\nthe cat\ta\nthe car\ta\n")
    write("foreign.tsv", "text\tlabel\nle chat\ta\nla voiture\tb\n")
    with pytest.raises(ValueError, match=message):
        script.main(arguments)
    assert not list(Path().glob("runs/*"))
