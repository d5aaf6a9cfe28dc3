"""The tokenizer, the vocabulary and splits."""

import random
import unicodedata

import numpy as np
import pytest

from common.splits import split_by_key
from common.tokenizer import characters, detokenize, get_tokenizer, tokenize
from common.vocabulary import PAD, UNK, Vocabulary

SENTENCES = [["b", "a", "c"], ["a", "d", "a", "b"]]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("\ufeffTea, please.  Tea now!\r\n", "tea , please . tea now !"),
        ("3.14, 1,000 at 10:30.", "3.14 , 1,000 at 10:30 ."),
        ("didn't didn’t 'quoted' dogs'", "didn't didn't ' quoted ' dogs '"),
        ("well-known--and - so", "well-known - - and - so"),
        (unicodedata.normalize("NFD", "밥은? Café"), "밥은 ? café"),
        ("a\tb\xa0c\u3000d\u200be", "a b c d e"),
        ("हिन्दी, مرحبا! Привет", "हिन्दी , مرحبا ! привет"),
        ("the <unk>, <b>", "the <unk> , < b >"),
        ("ok👍🏽👩\u200d💻❤️", "ok 👍🏽 👩\u200d💻 ❤️"),
        (" \n", ""),
    ],
)
def test_tokenize(text, tokens):
    assert tokenize(text) == tokens.split()


def test_tokenize_loses_nothing_but_space_and_is_stable():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices("aB한1 .,:-'\"<>_?\t", k=12))
        tokens = tokenize(text, lower=False)
        assert "".join(tokens) == "".join(text.split())
        assert tokenize(" ".join(tokens), lower=False) == tokens


def test_kinds_of_tokenizer():
    assert characters(unicodedata.normalize("NFD", "A\xa0밥\n")) == ["A", " ", "밥", "\n"]
    assert get_tokenizer("characters")("Ab") == ["a", "b"]
    assert get_tokenizer("words", lower=False)("Hi!") == ["Hi", "!"]
    assert get_tokenizer("spaces")("Hi!  u.s.") == ["hi!", "u.s."]
    assert get_tokenizer(lambda text: text.split("/"))("A/b c") == ["a", "b c"]
    with pytest.raises(ValueError, match="'letters'; choose words"):
        get_tokenizer("letters")
    with pytest.raises(TypeError, match="one string, got list"):
        tokenize(["a"])


@pytest.mark.parametrize(
    "text",
    [
        'He said, "Go (now)!" and left...',
        "It's $5, or 10% off; isn't it?",
        "The dogs' bowls are 'empty' again.",
        "Say 'yes', and/or nod.",
        "“밥은 먹었니?” 응.",
        "",
    ],
)
def test_detokenize_restores_ordinary_text(text):
    assert detokenize(tokenize(text, lower=False)) == text


def test_vocabulary_is_ordered_by_count_then_first_appearance():
    vocab = Vocabulary.build(iter(SENTENCES))
    assert vocab.words == list(vocab) == ["a", "b", "c", "d"]
    assert vocab.counts.tolist() == [3, 2, 1, 1]
    assert (vocab["b"], "b" in vocab, "z" in vocab, len(vocab)) == (1, True, False, 4)
    assert repr(vocab) == "Vocabulary(4 words: a b c d)"


@pytest.mark.parametrize("limit", [{"min_count": 2}, {"max_size": 4}])
def test_words_left_out_count_as_unknown(limit):
    vocab = Vocabulary.build([*SENTENCES, [UNK]], specials=[PAD], unknown=UNK, **limit)
    assert vocab.words == [PAD, UNK, "a", "b"]
    assert vocab.counts.tolist() == [0, 3, 3, 2]
    assert vocab.decode(vocab.encode(["b", "d"])) == ["b", UNK]
    assert vocab["d"] == 1


def test_unseen_words_are_dropped_without_an_unknown():
    vocab = Vocabulary(["a", "b"])
    assert vocab.encode(["b", "z", "a"]).tolist() == [1, 0]
    assert vocab.encode([]).dtype == np.int64
    assert vocab.decode([]) == []
    with pytest.raises(KeyError):
        vocab["z"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Vocabulary.build([[]]), "empty"),
        (lambda: Vocabulary.build(SENTENCES, min_count=5), "count of 5 .* highest count is 3"),
        (lambda: Vocabulary.build(SENTENCES, min_count=0), "min_count"),
        (lambda: Vocabulary.build(SENTENCES, max_size=1, unknown=UNK), "no room"),
        (lambda: Vocabulary.build(["a sentence"]), "tokenize it"),
        (lambda: Vocabulary(["a"]).encode("a"), "tokenize it"),
        (lambda: Vocabulary(["a", "a"]), "'a' is listed more than once"),
        (lambda: Vocabulary(["a"], unknown=UNK), "one of the words"),
        (lambda: Vocabulary(["a"]).decode([-1]), "id -1"),
        (lambda: Vocabulary(["a"]).decode([[0]]), "shape"),
    ],
)
def test_vocabulary_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("seed", range(5))
def test_splits_cover_every_row_and_share_no_key(seed):
    keys = np.random.default_rng(seed).integers(0, 400, 1000).tolist()
    splits = split_by_key(keys, (0.8, 0.1, 0.1), seed)
    assert sorted(np.concatenate(splits)) == list(range(1000))
    assert sum(len({keys[i] for i in rows}) for rows in splits) == len(set(keys))
    np.testing.assert_allclose([len(rows) for rows in splits], [800, 100, 100], atol=10)
    assert np.array_equal(splits[2], split_by_key(keys, (0.8, 0.1, 0.1), seed)[2])
    assert not np.array_equal(splits[2], split_by_key(keys, (0.8, 0.1, 0.1), seed + 1)[2])


@pytest.mark.parametrize("fractions", [(0.98, 0.01, 0.01), (0.01, 0.01, 0.98)])
def test_no_split_is_empty(fractions):
    for seed in range(10):
        assert sorted(map(len, split_by_key("a" * 50 + "bc", fractions, seed))) == [1, 1, 50]


def test_split_refusals():
    with pytest.raises(ValueError, match="3 different examples, got 2"):
        split_by_key("aab", (0.8, 0.1, 0.1))
    for fractions in ((0.8, 0.1), (1, 0), ()):
        with pytest.raises(ValueError, match="add up to 1"):
            split_by_key("abc", fractions)
