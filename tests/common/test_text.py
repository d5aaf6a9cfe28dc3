"""The text reader and the CoNLL-U reader."""

import gzip
import unicodedata
import zipfile
from pathlib import Path

import pytest

from common.conllu import read_conllu
from common.text import BLOCK, read_lines, read_text
from tests.common.files import write

LINES = ["Tea, please.", "", "  밥은 먹었니? "]
TEXT = "\n".join(LINES) + "\n"

CONLLU = """\
# text = "Don't
1\t"\t"\tPUNCT\t_\t_\t0\t_\t_\t_
2-3\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
2\tDo\tdo\tAUX\t_\t_\t0\t_\t_\t_
3\tn't\tnot\tPART\t_\t_\t0\t_\t_\t_
3.1\tgo\tgo\tVERB\t_\t_\t_\t_\t_\t_

1\t#\t#\tSYM\t_\t_\t0\t_\t_\t_
2\t밥 은\t밥\tNOUN\t_\t_\t0\t_\t_\t_
"""
SENTENCES = [(['"', "Do", "n't"], ["PUNCT", "AUX", "PART"]), (["#", "밥 은"], ["SYM", "NOUN"])]

SAVINGS = [
    lambda text: text,
    lambda text: text.removesuffix("\n"),
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace("\n", "\n\ufeff", 1),
    lambda text: unicodedata.normalize("NFD", text),
]


@pytest.mark.parametrize("change", SAVINGS)
def test_ways_of_saving(change):
    path = write(change(TEXT), "내 자료/my text.txt")
    assert list(read_lines(path)) == list(read_lines(path, "utf-8")) == LINES
    assert read_text(str(path)) == "\n".join(LINES)
    assert read_conllu(write(change(CONLLU))) == SENTENCES


def test_only_line_ends_end_a_line():
    assert list(read_lines(write("a\x85b\u2028c\x0cd\n"))) == ["a\x85b\u2028c\x0cd"]
    assert list(read_lines(write(""))) == []


@pytest.mark.parametrize("length", range(BLOCK - 3, BLOCK + 2))
def test_nothing_breaks_at_the_edge_of_a_block(length):
    lines = ["x" * length + "한", "", "y" * length, "글"]
    assert list(read_lines(write(unicodedata.normalize("NFD", "\r\n".join(lines))))) == lines


def test_lines_are_streamed():
    Path("long.txt").write_bytes(b"fine\n" * BLOCK + b"\xff")
    assert next(read_lines("long.txt")) == "fine"


@pytest.mark.parametrize("encoding", ["cp949", "utf-16", "utf-16-le"])
def test_other_encodings_name_the_flag_and_work_with_it(encoding):
    path = write(TEXT, encoding=encoding)
    with pytest.raises(ValueError, match="data.txt .*--encoding"):
        read_text(path)
    assert list(read_lines(path, encoding)) == LINES
    assert read_conllu(write(CONLLU, encoding=encoding), encoding) == SENTENCES


def test_utf_16_that_is_also_valid_utf_8():
    with pytest.raises(ValueError, match="NUL .*--encoding"):
        read_text(write("plain", encoding="utf-16-le"))


def test_gzip():
    packed = gzip.compress(TEXT.encode())
    Path("a.txt.GZ").write_bytes(packed)
    assert list(read_lines("a.txt.GZ")) == LINES
    for damaged in (packed[:-12], b"plain text"):
        Path("b.gz").write_bytes(damaged)
        with pytest.raises(ValueError, match="b.gz is not a whole gzip file"):
            read_text("b.gz")


@pytest.mark.parametrize(
    ("name", "message"), [("a.zip", "unpack"), ("a.xlsx", "CSV UTF-8"), ("a.docx", "plain text")]
)
def test_files_that_are_not_text(name, message):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("inside.txt", TEXT)
    with pytest.raises(ValueError, match=message):
        read_text(name)


def test_a_folder_and_an_unknown_encoding():
    with pytest.raises(ValueError, match="is a folder"):
        read_text(".")
    with pytest.raises(ValueError, match="--encoding korean-ish is unknown"):
        read_text(write(TEXT), "korean-ish")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", "\n \n"),
        lambda text: text.replace("\n\n", "\n" + "\t" * 9 + "\n"),
        lambda text: text.replace("NOUN", "noun "),
        lambda text: text.replace("\t_\t_\t0\t_\t_\t_", ""),
    ],
)
def test_conllu_as_edited_by_hand(change):
    assert read_conllu(write(change(CONLLU))) == SENTENCES


def test_conllu_counts_a_title_and_header(capsys):
    assert read_conllu(write("My treebank\nID\tFORM\tLEMMA\tUPOS\n" + CONLLU)) == SENTENCES
    assert "2 rows above" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# only a comment\n", "no sentences"),
        ("Plain text.\n" * 30, "line 11: .* not CoNLL-U"),
        (CONLLU.replace("\t", " "), "line 2: .* separated by tabs"),
        (CONLLU + "3\tcut", "line 10: .* not CoNLL-U"),
        (CONLLU.replace("2\tDo", "5\tDo"), "line 4: word 5 follows word 1"),
        (CONLLU.replace("AUX", "_"), "line 4: .* missing"),
    ],
)
def test_conllu_refusals(text, message):
    with pytest.raises(ValueError, match=message):
        read_conllu(write(text))
