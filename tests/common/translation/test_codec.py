"""Text to ids and back, with nothing lost."""

import copy
import pickle
import random
import unicodedata

import pytest

from common.translation.codec import SPECIALS, UNK_ID, Codec

TARGETS = [
    "Schreib an info@example.org.",
    "Es sind -5 °C.",
    "Nimm z.B. Tee.",
    "Er sagt „Hallo“.",
    "20%를 줬어.",
    "He said ‘bye’.",
    "はい、そうです。",
    'He said, "don\'t go" (twice)!',
]
PARTS = [*"aab한글s_1.,'’-<>/\\▁\n\t\r\xa0\u200b\ufeff\u0301\u2028👩\u200d", *" " * 5, *SPECIALS]


def morphemes(text):
    """Like a real analyser, it also gives forms that the text does not spell."""
    return text.replace("했", " 하 었 ").replace("를", " 를").replace("a", " a ").split()


KINDS = [{}, {"subwords": 30}, {"unit": "characters"}, {"unit": "spaces"}, {"unit": morphemes}]


def random_text(rng):
    return unicodedata.normalize("NFC", "".join(rng.choices(PARTS, k=rng.randint(0, 14))))


@pytest.mark.parametrize("options", [*KINDS, {"min_count": 3}, {"subwords": 9, "max_size": 8}])
@pytest.mark.parametrize("reverse", [False, True])
def test_any_text_comes_back_exactly_and_never_acts_as_a_marker(options, reverse):
    rng = random.Random(0)
    seen = [*TARGETS, *(random_text(rng) for _ in range(60))]
    codec, alphabet = Codec.learn(seen, reverse=reverse, **options), set("".join(seen))
    for text in [*seen, *(random_text(rng) for _ in range(200)), "unseen: Ω"]:
        assert codec.text(codec.pieces(text)) == text
        if set(text) <= alphabet:
            ids = codec.encode(text)
            assert codec.decode(ids) == text and (ids >= len(SPECIALS)).all()


def test_pieces_record_the_spaces_and_the_layout():
    codec = Codec.learn([*TARGETS, "Tee\n\n  Tee\tTee"])
    assert codec.pieces(TARGETS[0]) == ["▁Schreib", "▁an", "▁info", "@", "example", ".", "org", "."]
    assert codec.pieces("Tee\n\n  Tee\tTee") == ["▁Tee", "\n", "\n", "▁▁", "▁Tee", "\t", "Tee"]


@pytest.mark.parametrize("spacing", [False, True])
def test_only_an_unseen_character_is_unknown(spacing):
    codec = Codec.learn(["ham ham jam jam lo li"], subwords=20, spacing=spacing)
    assert codec.pieces("lam") == ["▁l", "a", "m"] and codec.unseen("lam") == []
    assert codec.encode("lax").tolist().count(UNK_ID) == 1 and codec.unseen("lax") == ["x"]
    assert Codec.learn(["ham jam"], spacing=spacing).unseen("ham maj") == ["maj"]


def test_without_spelling_an_unseen_word_is_one_unknown():
    codec = Codec.learn(["a b a</s>"], unit="words", spell=False)
    assert codec.vocabulary.decode(codec.encode("a ba b</s>")) == ["▁a", "<unk>", "▁b", "<unk>"]


def test_without_spacing_a_text_may_be_typed_in_any_way():
    codec = Codec.learn(["<s> im schnee . </s>"], lower=True, full_stop=True, spacing=False)
    assert codec.pieces(" Im  Schnee") == codec.pieces("im schnee.") == ["▁im", "▁schnee", "▁."]
    assert codec.decode(codec.encode("im schnee .")) == "im schnee."
    assert (codec.encode("<s> im</s>") >= len(SPECIALS)).all()


def test_an_analyser_chooses_the_cuts_and_the_spelling_stays():
    codec = Codec.learn(["영화를 공부했다"], unit=morphemes)
    assert codec.pieces("영화를 공부했다") == ["▁영화", "를", "▁공부", "했", "다"]


def test_an_endless_word_or_space_is_handled():
    codec = Codec.learn(["ab " + "b" * 100])
    assert codec.pieces("b" * 100) == ["▁" + "b" * 100]
    for text in ("ba" * 2000, " " * 4000):
        assert codec.decode(codec.encode(text)) == text


class OwnCodec(Codec):
    pass


def test_a_codec_can_be_copied_and_pickled():
    codec = OwnCodec.learn(TARGETS, subwords=9)
    assert type(copy.deepcopy(codec)) is OwnCodec
    assert pickle.loads(pickle.dumps(codec)).pieces(TARGETS[0]) == codec.pieces(TARGETS[0])


def test_refusals():
    with pytest.raises(TypeError, match="list of texts"):
        Codec.learn("one text")
    with pytest.raises(TypeError, match="one string, got list"):
        Codec.learn(["a"]).encode(["a"])
    with pytest.raises(ValueError, match="'letters'"):
        Codec(unit="letters")
