"""Commands that answer line by line."""

import io
import os
import sys
import unicodedata

import numpy as np
import pytest

from common.scripts import lines
from common.scripts.lines import answer_lines, input_batches


@pytest.fixture
def read(monkeypatch):
    def read(data, encoding="utf-8-sig"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return list(input_batches([], encoding))

    return read


def test_standard_input_is_read_like_a_file(read):
    assert read(unicodedata.normalize("NFD", "난\r\n\r\nb").encode("utf-8-sig")) == [
        ["난", ""],
        ["b"],
    ]
    assert read(b"a\rb\r") == [["a", "b"]]
    with pytest.raises(ValueError, match="--encoding"):
        read("난\n".encode("cp949"))
    assert read("난\n".encode("cp949"), "cp949") == [["난"]]
    with pytest.raises(ValueError, match="--encoding klingon is unknown"):
        read(b"a", "klingon")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_lines_do_not_depend_on_how_the_bytes_arrive(read, encoding, monkeypatch):
    rng = np.random.default_rng(0)
    for _ in range(100):
        text = "".join(rng.choice(list("난a\r\n"), 12))
        monkeypatch.setattr(lines, "CHUNK_BYTES", rng.integers(1, 6))
        expected = [line.rstrip("\n") for line in io.StringIO(text, newline=None)]
        assert sum(read(text.encode(encoding), encoding), []) == expected


def test_an_open_pipe_is_answered_at_once(monkeypatch):
    ours, theirs = os.pipe()
    with open(ours) as stdin, open(theirs, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        answers = answer_lines([], "utf-8-sig", lambda texts: [text.upper() for text in texts])
        writer.write(b"a\r")
        assert next(answers) == (1, "A")
        writer.write(b"\nb\n")
        assert next(answers) == (2, "B")


def test_a_refused_line_is_empty_and_named_and_the_others_are_answered(capsys):
    def answer(texts):
        if "50" in texts:
            raise ValueError("too long")
        return texts

    with pytest.raises(ValueError, match="1 of 101 lines got no answer"):
        for _, result in answer_lines(list(map(str, range(101))), "utf-8", answer):
            print(result)
    out, err = capsys.readouterr()
    assert out.splitlines() == ["" if i == 50 else str(i) for i in range(101)]
    assert err == "line 51: too long\n"
