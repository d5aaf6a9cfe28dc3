import math

import numpy as np
import pytest

from common.language.data import TextData, TextSettings, as_text
from common.language.grammar import agreement_text, grammatical_share


def corpus(text, valid=None, test=None, **settings):
    return TextData(text, valid, test, TextSettings(**settings))


def test_held_out_text_comes_from_all_over_and_is_not_trained_on():
    words = [f"w{i}" for i in range(39_999)]
    data = corpus(" ".join(words), min_count=1, max_words=50_000)
    parts = [data.codec.vocabulary.decode(ids) for ids in (data.train, data.valid, data.test)]
    assert list(map(len, parts)) == [36_000, 2000, 2000]
    assert sorted(sum(parts, [])) == sorted(["\n", *(f"▁{word}" for word in words)])
    assert (parts[1][0], parts[1][-1]) == ("▁w4500", "▁w34999")


def test_a_given_part_is_used_as_it_is():
    data = corpus("Hi밥" * 20, test=["Hi", "", "밥"], unit="characters")
    assert data.codec.decode(data.test) == "Hi\n\n밥\n"
    assert (len(data.train), len(data.valid)) == (58, 3)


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
