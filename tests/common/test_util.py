"""The textbook's helpers."""

import math

import numpy as np
import pytest

from common import util
from common.vectors import WordVectors

CORPUS, WORD_TO_ID, ID_TO_WORD = util.preprocess("You say goodbye and I say hello.")


def test_the_seven_words():
    assert CORPUS.tolist() == [0, 1, 2, 3, 4, 1, 5, 6]
    assert (
        list(WORD_TO_ID)
        == list(ID_TO_WORD.values())
        == ["you", "say", "goodbye", "and", "i", "hello", "."]
    )
    contexts, target = util.create_contexts_target(CORPUS)
    assert contexts.tolist() == [[0, 2], [1, 3], [2, 4], [3, 1], [4, 5], [1, 6]]
    assert target.tolist() == [1, 2, 3, 4, 1, 5]
    assert util.create_contexts_target(CORPUS, 2)[0][0].tolist() == [0, 1, 3, 4]
    one_hot = util.convert_one_hot(contexts, 7)
    assert one_hot.dtype == np.int32 and np.array_equal(one_hot, np.eye(7)[contexts])


def test_preprocess_splits_off_all_punctuation():
    corpus, _, words = util.preprocess("\ufeffTea, please.  Tea now!\r\n3.14 didn't 밥은?")
    assert " ".join(words[i] for i in corpus) == "tea , please . tea now ! 3.14 didn't 밥은 ?"


@pytest.mark.parametrize("window", [1, 3])
def test_co_occurrence_and_ppmi_match_their_loops(window, monkeypatch):
    monkeypatch.setattr("common.fast.blocks.CACHE_BLOCK", 100)
    corpus, V = np.random.default_rng(0).integers(29, size=150).astype(np.uint8), 30
    counts = np.zeros((V, V), int)
    for i, j in np.ndindex(150, 150):
        counts[corpus[i], corpus[j]] += 0 < abs(i - j) <= window
    C = util.create_co_matrix(corpus, V, window)
    assert C.dtype == np.int32 and np.array_equal(C, counts)

    expected, sums = np.zeros((V, V)), counts.sum(axis=0)
    for i, j in np.argwhere(counts):
        expected[i, j] = max(0, math.log2(counts[i, j] * sums.sum() / (sums[i] * sums[j])))
    np.testing.assert_allclose(util.ppmi(C), expected, atol=1e-6)


def test_ppmi_does_not_overflow_on_large_counts():
    assert util.ppmi(np.eye(2, dtype=np.int32) * (2**31 - 1)).tolist() == [[1, 0], [0, 1]]


def test_cosine_and_normalize():
    C = util.create_co_matrix(CORPUS, 7)
    assert util.cos_similarity(C[0], C[4]) == pytest.approx(math.sqrt(0.5))
    assert util.cos_similarity([0, 0], [1, 2]) == 0
    x = np.array([[3.0, 4], [0, 0]])
    assert util.normalize(x) is x and x.tolist() == [[0.6, 0.8], [0, 0]]
    with pytest.raises(TypeError, match="floats"):
        util.normalize(C)


def test_most_similar_prints_the_ranking(capsys):
    C = util.create_co_matrix(CORPUS, 7)
    util.most_similar("you", WORD_TO_ID, ID_TO_WORD, C, top=3)
    util.most_similar("yak", WORD_TO_ID, ID_TO_WORD, C)
    assert capsys.readouterr().out == (
        "\n[query] you\n goodbye: 0.7071\n i: 0.7071\n hello: 0.7071\nyak is not found\n"
    )


def test_analogy_ranks_by_the_textbooks_dot_product_and_leaves_the_matrix_alone(capsys):
    words = dict(enumerate(["man", "woman", "king", "queen", "giant"]))
    matrix = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 0.1, 0.1], [50, 90, 0]])
    before, ids = matrix.copy(), {word: i for i, word in words.items()}
    util.analogy("man", "king", "woman", ids, words, matrix, top=1, answer="queen")
    # The query is (0, 1, 1) / sqrt(2).
    assert capsys.readouterr().out.splitlines()[2:] == [" giant: 63.6396", "==> queen: 0.1414"]
    by_cosine = WordVectors(ids, matrix).analogy("man", "king", "woman", top=1)
    assert by_cosine == [("queen", pytest.approx(0.9586, abs=1e-4))]
    assert np.array_equal(matrix, before) and matrix.flags.writeable


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: util.preprocess(" \n"), "is empty"),
        (lambda: util.create_contexts_target(CORPUS, 0), "window_size must be above 0, got 0"),
        (lambda: util.create_contexts_target(CORPUS, 4), "window_size 4 needs 9 words"),
        (lambda: util.create_co_matrix(CORPUS, 7, 8), "window_size 8 is wider"),
        (lambda: util.create_co_matrix(CORPUS, 6), "id 6 is outside"),
        (lambda: util.create_co_matrix(CORPUS, 10**5), "over the limit.*frequent words"),
        (lambda: util.convert_one_hot([-1], 7), "id -1 is outside"),
        (lambda: util.convert_one_hot(np.zeros(10**5, int), 10**4), "over the limit.*Embedding"),
        (lambda: util.ppmi([[1, -1], [0, 1]]), "0 or more, got -1"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
