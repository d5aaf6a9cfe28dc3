import math

import numpy as np
import pytest

from common.language.data import TextData, TextSettings, as_text
from common.language.grammar import agreement_text, grammatical_share


def corpus(text, valid=None, test=None, **settings):
    return TextData(text, valid, test, TextSettings(**settings))


def test_held_out_text_comes_from_all_over_and_is_not_trained_on():
    lines = [f"This is line {i}.\n" for i in range(10_000)]
    data = corpus(lines := "".join(lines), unit="characters")
    parts = [data.codec.decode(ids).splitlines() for ids in (data.train, data.valid, data.test)]
    assert [len(part) / 10_000 for part in parts] == pytest.approx([0.9, 0.05, 0.05], abs=0.01)
    assert sorted(sum(parts, [])) == sorted(lines.splitlines())
    assert len(parts[1][0]) < len(parts[1][-1]) and parts[1][-1] > "This is line 9"


def test_no_word_is_cut_and_one_sentence_is_trained_whole(capsys):
    words = [f"w{i}" for i in range(3000)]
    data = corpus(" ".join(words), unit="characters")
    parts = [data.codec.decode(ids).split() for ids in (data.train, data.valid, data.test)]
    assert all(parts) and sorted(sum(parts, [])) == sorted(words)
    data = corpus(sentence := "The old man walked slowly by the mill on his way back home.")
    assert len(data.test) == 0 and "none is held out" in capsys.readouterr().err
    assert data.codec.decode(data.train) == sentence + "\n"


def test_the_vocabulary_never_sees_the_held_out_text():
    lines = [f"the w{i} and w{i}" for i in range(100)]
    data = corpus(as_text(lines), unit="words")
    assert data.codec.vocabulary.decode(data.test[:4]) == ["▁the", "<unk>", "▁and", "<unk>"]


def test_a_given_part_is_used_as_it_is():
    data = corpus("Hi밥\n" * 20, test=["Hi", "", "밥"], unit="characters")
    assert data.codec.decode(data.test) == "Hi\n\n밥\n"
    assert (len(data.train), len(data.valid)) == (76, 4)


@pytest.mark.parametrize(
    "line, unit",
    [
        ("the cat sat on the mat", "words"),
        ("猫がマットの上に座った。", "characters"),
        ("แมวนั่งอยู่บนเสื่อ", "characters"),
        ("고양이가 매트 위에 앉았다", "characters"),
    ],
)
def test_the_unit_suits_the_text_and_is_named(line, unit):
    data = corpus(as_text([line] * 20))
    assert data.codec.unit == unit and f"Unit: {unit}" in str(data)


def test_bits_a_character_do_not_depend_on_the_unit():
    words, letters = (
        corpus("ab cd\n" * 99, test="ab cd\n", unit=u) for u in ("words", "characters")
    )
    # Both give the line a probability of 1/64: three tokens of 1/4, or six of 1/2.
    assert words.scores(4)["test_bits_per_character"] == pytest.approx(1)
    assert letters.scores(2)["test_bits_per_character"] == pytest.approx(1)
    assert words.scores(4)["test_loss"] == math.log(4)
    assert "test_bits_per_character" not in corpus("ab cd\n" * 99, test="ab xy\n").scores(4)


def test_lists_and_arrays_are_lines_and_anything_else_is_named():
    assert as_text(["a", "b\n"]) == as_text(np.array(["a", "b"])) == "a\nb\n"
    for bad in 3, ["a", math.nan], [["a"], ["b", "c"]], b"a":
        with pytest.raises(TypeError, match="valid must be a string or a list of lines"):
            as_text(bad, "valid")


def test_the_lesson_never_trains_on_what_it_is_asked():
    texts = agreement_text(0)
    held_out = (texts["valid"] + texts["test"]).splitlines()
    assert set(texts["train"].splitlines()).isdisjoint(held_out)
    assert (
        grammatical_share("the dogs near the car run .\nthe dogs near the car runs .\nthe") == 0.5
    )
