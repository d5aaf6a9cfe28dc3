"""Byte-pair subwords, against the algorithm written out the slow way."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from common.translation.subwords import LONGEST_PIECE, Subwords


def learn_slowly(tokens, merges):
    """Count every pair afresh for each merge. Returns the merges and the tokens' pieces."""
    words = [" " + "  ".join("▁" + token) + " " for token in tokens]
    learned = []
    for _ in range(merges):
        counts = Counter(pair for word in words for pair in pairwise(word.split()))
        left, right = min(counts, key=lambda pair: (-counts[pair], pair), default=("", ""))
        if counts[left, right] < 2:
            break
        learned.append(f"{left} {right}")
        words = [word.replace(f" {left}  {right} ", f" {left}{right} ") for word in words]
    return learned, "".join(words).split()


def random_tokens(seed, alphabet, count=60):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.randint(0, 7))) for _ in range(count)]


def test_a_small_example():
    subwords = Subwords.learn([["low"] * 5 + ["newest"] * 6 + ["widest"] * 3], 5)
    assert subwords.merges == ["e s", "es t", "e w", "ew est", "n ewest"]
    assert subwords.split(["best"]) == ["▁", "b", "est"]


@pytest.mark.parametrize("alphabet", ["a", "ab", "abc한글"])
@pytest.mark.parametrize("seed", range(8))
def test_equal_to_the_slow_way(seed, alphabet):
    tokens = random_tokens(seed, alphabet)
    subwords = Subwords.learn([tokens], 50)
    assert (subwords.merges, subwords.split(tokens)) == learn_slowly(tokens, 50)


@pytest.mark.parametrize("seed", range(5))
def test_any_tokens_come_back_exactly(seed):
    alphabet = "as_▁ \\@\n한"
    subwords = Subwords(Subwords.learn([random_tokens(seed, alphabet)], 30).merges)
    tokens = random_tokens(seed + 100, alphabet + "z")
    assert subwords.join(subwords.split(tokens)) == tokens


def test_a_model_may_write_pieces_in_any_order():
    assert Subwords([]).join(["ing", "▁go", "\\"]) == ["ing", "go\\"]
    assert Subwords([]).join([]) == []


def test_an_endless_word_is_cut_into_runs():
    tokens = ["ab" * 2000]
    subwords = Subwords.learn([tokens], 100)
    assert max(map(len, subwords.split(tokens))) == LONGEST_PIECE
    assert subwords.join(subwords.split(tokens)) == tokens


def test_refusals():
    with pytest.raises(ValueError, match="got -1"):
        Subwords.learn([["a"]], -1)
    with pytest.raises(ValueError, match="'ab' is not two pieces"):
        Subwords(["ab"])
    with pytest.raises(TypeError, match="tokenize it"):
        Subwords.learn(["a sentence"], 5)
    with pytest.raises(TypeError, match="tokenize it"):
        Subwords([]).split("a sentence")
