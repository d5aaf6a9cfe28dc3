"""The questions that one can ask of word vectors."""

import unicodedata

import numpy as np
import pytest

from common.vectors import WordVectors

WORDS = [f"w{i}" for i in range(30)]
MATRIX = np.random.default_rng(0).standard_normal((30, 6)) * np.geomspace(0.01, 100, 30)[:, None]
UNIT = MATRIX / np.linalg.norm(MATRIX, axis=1, keepdims=True)


def by_sorting(query, leave_out, top):
    cosines = UNIT @ query / np.linalg.norm(query)
    order = [i for i in np.argsort(-cosines) if i not in leave_out]
    return [(WORDS[i], pytest.approx(cosines[i])) for i in order[:top]]


@pytest.mark.parametrize("top", [1, 5, 27, 100])
def test_rankings_are_by_cosine_without_the_inputs(top):
    matrix = MATRIX.copy()
    vectors = WordVectors(WORDS, matrix)
    assert vectors.most_similar("w3", top) == by_sorting(UNIT[3], [3], top)
    assert vectors.most_similar(MATRIX[3], top) == by_sorting(UNIT[3], [], top)
    query = UNIT[20] - UNIT[1] + UNIT[9]
    assert vectors.analogy("w1", "w20", "w9", top) == by_sorting(query, [1, 20, 9], top)
    assert vectors.similarity("w1", "w20") == pytest.approx(UNIT[1] @ UNIT[20])
    assert np.array_equal(matrix, MATRIX)


def test_answers_stay_true_when_the_callers_array_trains_on():
    matrix = MATRIX.copy()
    vectors = WordVectors(WORDS, matrix)
    before = vectors.most_similar("w0")
    matrix *= np.arange(30)[:, None]
    assert vectors.most_similar("w0") == before
    with pytest.raises(ValueError, match="read-only"):
        vectors["w0"][0] = 1


def test_it_behaves_like_a_mapping_and_finds_decomposed_hangul():
    vectors, loose = (
        WordVectors(["밥", "Rice"], [[1, 2], [3, 4]]),
        unicodedata.normalize("NFD", "밥"),
    )
    assert loose in vectors and vectors[loose].tolist() == [1, 2] and 0 not in vectors
    assert list(vectors) == ["밥", "Rice"] and repr(vectors) == "WordVectors(2 words, 2 dimensions)"
    with pytest.raises(KeyError, match="'rice' has no vector .* 'Rice' has one"):
        vectors["rice"]


def test_a_zero_vector_is_near_nothing():
    vectors = WordVectors("abc", [[1, 0], [0, 0], [-1, 0]])
    assert vectors.most_similar("a") == [("b", 0), ("c", -1)]
    with pytest.raises(ValueError, match="length 0"):
        vectors.most_similar("b")


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: WordVectors("ab", np.ones((3, 2))), r"2 words .* got \(3, 2\)"),
        (lambda: WordVectors("aba", np.ones((3, 2))), "'a' is listed twice"),
        (lambda: WordVectors("ab", [[1, 1], [np.nan, 1]]).most_similar("a"), "'b' .* NaN"),
        (lambda: WordVectors(WORDS, MATRIX).most_similar([1, 2]), r"\(2,\), not \(6,\)"),
        (lambda: WordVectors(WORDS, MATRIX).most_similar("w0", top=0), "top must be above 0"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
