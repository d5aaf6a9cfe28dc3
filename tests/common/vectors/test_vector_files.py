"""Vector files: every format, as other programs write them, and as they get damaged."""

import gzip
import pickle
import struct
import tracemalloc
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest

from common.vectors import WordVectors
from tests.common.files import write

WORDS, ROWS = ["cat", "밥", "7"], [[0.5, -1, 2], [3, 0.25, -4], [0, 0, 0.125]]
GLOVE = "cat 0.5 -1 2\n밥 3 0.25 -4\n7 0 0 1.25e-1\n"
TEXT = "3 3\n" + GLOVE
NAMES = ["v.bin", "v.txt", "v.bin.gz", "내 벡터.vec.gz"]


def binary(words=WORDS, rows=ROWS, end=b"\n"):
    spelled = [word if isinstance(word, bytes) else word.encode() for word in words]
    entries = [word + b" " + struct.pack("<3f", *row) + end for word, row in zip(spelled, rows)]
    return b"%d 3\n" % len(entries) + b"".join(entries)


def load(content, name="vectors", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return WordVectors.load(name, **options)


def random_vectors(V, D):
    matrix = np.random.default_rng(D).standard_normal((V, D), np.float32)
    return WordVectors([f"말{i}" for i in range(V)], matrix)


FORMS = {
    "word2vec text": TEXT,
    "no header": GLOVE,
    "trailing spaces": TEXT.replace("\n", " \n"),
    "BOM and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "tabs": TEXT.replace(" ", "\t"),
    "blank lines and padding": "\n" + TEXT.replace("\n", "\n \n").replace(" ", "  "),
    "no last newline": TEXT.strip(),
    "decomposed Hangul": unicodedata.normalize("NFD", TEXT),
    "word2vec.c binary": binary(),
    "gensim binary": binary(end=b""),
    "decomposed binary": binary([unicodedata.normalize("NFD", word) for word in WORDS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_vectors_whatever_its_name(form, capsys):
    content = FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form]
    for vectors in load(content, "v.bin"), load(gzip.compress(content), "v.txt.gz"):
        assert vectors.words == WORDS and vectors.matrix.tolist() == ROWS
        assert vectors.matrix.dtype == np.float32
    assert load(content, limit=2).matrix.tolist() == ROWS[:2]
    assert load(content, words=["7", "yak", "밥"]).matrix.tolist() == ROWS[1:]
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_another_encoding_is_asked_for_and_then_works(encoding):
    with pytest.raises(ValueError, match="--encoding"):
        load(TEXT.encode(encoding))
    assert load(TEXT.encode(encoding), encoding=encoding).words == WORDS


@pytest.mark.parametrize("word", ["a\xa0b", "\xa0", "a\u2028b", "#", '"', ". . .", "at a@b.c"])
def test_odd_words_of_public_files(word):
    text = GLOVE.replace("밥", word)
    assert load(text)[word].tolist() == load(text, words=[word])[word].tolist() == ROWS[1]


@pytest.mark.parametrize("content", [TEXT.replace("7 0", "cat 0"), binary(["cat", "밥", "cat"])])
def test_the_first_of_a_repeated_word_wins_with_a_notice(content, capsys):
    assert load(content).matrix.tolist() == ROWS[:2]
    assert "1 of 3 entries repeat a word, such as 'cat'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content, message",
    [
        (TEXT.replace(" -4", ""), "has 2 numbers, not 3"),
        (TEXT.replace(" -4", " -4 5"), "has 4 numbers, not 3"),
        (TEXT.replace("0.25", "0,25"), "holds '0,25'"),
        (TEXT.replace("0.25", "nan"), "NaN"),
        (TEXT.replace("0.25", "1e99"), "infinite"),
        (TEXT.encode().replace("밥".encode(), "밥".encode()[:2]), "cut inside a character"),
        (binary(rows=[ROWS[0], [1, np.nan, 1], ROWS[2]]), "NaN"),
        (binary(["cat", "밥".encode()[:2], "7"]), "cut inside a character"),
    ],
)
def test_a_damaged_entry_is_named_and_can_be_passed_over(content, message, capsys):
    with pytest.raises(ValueError, match=f"entry 2 .*{message}.*--skip-bad"):
        load(content)
    assert load(content, skip_bad=True).matrix.tolist() == ROWS[::2]
    assert "passed over 1 of 3 entries" in capsys.readouterr().err
    assert load(content, words=["7"]).words == ["7"]


@pytest.mark.parametrize(
    "content, name, message",
    [
        ("", "v", "is empty"),
        ("0 3\n", "v", "holds no vectors"),
        ("4 3\n" + GLOVE, "v", "ends after entry 3 of the 4"),
        ("2 3\n" + GLOVE, "v", "goes on to entry 3"),
        (binary()[:-5], "v", r"cut short or damaged at entry 3 \('7'\)"),
        (gzip.compress(binary())[:-12], "v.gz", "not a whole gzip file"),
        (gzip.compress(binary()), "v.bin", "add .gz"),
        ("1000000000000 3\n" + GLOVE, "v", "over the limit.*limit="),
        ("3 1000000000\n" + GLOVE, "v", "outside 1 .. 100,000"),
        ("Once upon a time\n", "v", "not a vector file"),
        (GLOVE.replace(" ", ","), "v", "not commas"),
        (pickle.dumps({"cat": 1}, 4), "v.model", "save_word2vec_format"),
        (struct.pack("<2i", 793712314, 12), "cc.ko.300.bin", "fastText model"),
        (pickle.dumps({"cat": 1}, 2), "gensim3.model", "pickle.*save_word2vec_format"),
        (struct.pack("<9i", 10, 5, 5, 5, 5, 1, 2, 2, 2_000_000), "old.bin", "fastText model"),
        (np.random.default_rng(0).normal(size=40).tobytes(), "vectors.bin", "GloVe's binary"),
        (b"\x93NUMPY\1\0", "v.model.vectors.npy", "NumPy array"),
        (b"PK", "model.npz", "vectors.bin"),
    ],
    ids=lambda value: "content" if isinstance(value, bytes) else None,
)
def test_other_files_get_one_clear_line(content, name, message):
    with pytest.raises(ValueError, match=message):
        load(content, name)


def test_a_runs_folder_stands_for_its_vectors():
    write(TEXT, "run/vectors.bin")
    assert WordVectors.load("run").matrix.tolist() == ROWS


def test_a_zip_as_downloaded_is_called_an_archive():
    with zipfile.ZipFile("glove.6B.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.50d.txt", GLOVE)
    with pytest.raises(ValueError, match="zip archive; unpack it"):
        WordVectors.load("glove.6B.zip")


@pytest.mark.parametrize("name", NAMES)
def test_saving_keeps_every_bit_across_blocks(name, monkeypatch):
    monkeypatch.setattr("common.vectors.entries.CACHE_BLOCK", 25)
    monkeypatch.setattr("common.fast.blocks.CACHE_BLOCK", 25)
    matrix = random_vectors(50, 7).matrix * np.float32([1, 70000, 1e-8, 1e30, 1e-40, 0, -1])
    vectors = WordVectors([f"a\xa0{i}" for i in range(50)], matrix)
    vectors.save(name)
    loaded = WordVectors.load(name)
    assert loaded.words == vectors.words and loaded.matrix.tobytes() == matrix.tobytes()
    assert WordVectors.load(name, limit=33).words == vectors.words[:33]


def test_a_binary_file_whose_first_vector_looks_like_text():
    matrix = np.vstack([np.frombuffer(b"abc?", "<f4"), [[0.5]]], dtype=np.float32)
    WordVectors("ab", matrix).save("v.bin")
    assert np.array_equal(WordVectors.load("v.bin").matrix, matrix)


@pytest.mark.parametrize(
    "word, number", [("new york", 1), ("", 1), ("a\nb", 1), ("a\tb", 1), ("fine", np.nan)]
)
@pytest.mark.parametrize("name", NAMES[:2])
def test_what_would_not_load_back_is_refused_and_the_old_file_stays(word, number, name):
    write("old", name)
    with pytest.raises(ValueError, match="cannot save"):
        WordVectors(["cat", word], [[1, 2], [3, number]]).save(name)
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_load_needs_little_more_memory_than_what_it_keeps():
    vectors = random_vectors(5000, 1000)
    vectors.save("v.bin")
    for options, kept in ({}, 20e6), ({"limit": 10}, 0), ({"words": ["말4999"]}, 0):
        tracemalloc.start()
        WordVectors.load("v.bin", **options).most_similar(np.ones(1000))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < kept + 6e6


@pytest.mark.peers
@pytest.mark.parametrize("name", NAMES)
def test_vectors_go_to_gensim_and_back(name):
    models = pytest.importorskip("gensim.models")
    vectors, is_binary = random_vectors(40, 9), ".bin" in name
    vectors.save(name)
    keyed = models.KeyedVectors.load_word2vec_format(name, binary=is_binary)
    keyed.save_word2vec_format(name, binary=is_binary)
    back = WordVectors.load(name)
    assert keyed.index_to_key == back.words == vectors.words
    assert np.array_equal(keyed.vectors, vectors.matrix)
    assert np.array_equal(back.matrix, vectors.matrix)
    theirs = keyed.most_similar(positive=["말2", "말3"], negative=["말1"], topn=5)
    assert back.analogy("말1", "말2", "말3") == [(w, pytest.approx(c, abs=1e-5)) for w, c in theirs]
