"""The baselines, the vote, and a protocol in which nothing leaks."""

import math

import numpy as np
import pytest

from common.vectors import WordVectors
from wmd import word_movers_distance
from wmd.classify_documents import by_counting
from wmd.support.counting import CountIndex
from wmd.support.knn import Classifier, Split, copy_keys, make_splits, vote

DOCS = [["x", "x", "x", "y"], ["y", "z"], ["z"]]


def test_bag_of_words_is_wmd_with_all_words_two_apart():
    corners = WordVectors("wxyz", math.sqrt(2) * np.eye(4))
    query = ["w", "x", "y", "y"]  # no document has w
    expected = [word_movers_distance(query, doc, corners, None, False) for doc in DOCS]
    assert CountIndex(DOCS).distances(query) == pytest.approx(expected)
    assert CountIndex(DOCS).nearest_many([query, ["z"] * 9], 2) == [
        [(0, 1), (1, 1)],
        [(2, 0), (1, 1)],
    ]


def test_tf_idf_against_a_value_worked_by_hand():
    x, y = 3 * (1 + math.log(4 / 2)), 1 + math.log(4 / 3)
    assert CountIndex(DOCS, idf=True).distances(["y"]) == pytest.approx([2 * x / (x + y), 1, 2])


def test_a_tied_vote_goes_to_the_nearest():
    assert [vote(labels) for labels in ("abb", "abba", "cab")] == ["b", "a", "c"]


def test_splits_cover_every_document_and_keep_copies_together():
    keys = [d % 70 for d in range(100)]
    splits = make_splits(keys, 5, rng=0)
    for split in splits:
        assert sorted(np.concatenate(split)) == list(range(100))
        assert sum(len({keys[d] for d in part}) for part in split) == 70
        assert abs(len(split.test) - 30) <= 1
    assert len({frozenset(split.test.tolist()) for split in splits}) == 5


def test_near_copies_and_reorderings_share_a_key():
    texts = ["Good film!", "good  film", "goodfilm", "film good", "bad film"]
    keys = copy_keys(texts, [text.lower().strip("!").split() for text in texts])
    assert [key == keys[0] for key in keys] == [True, True, True, True, False]


def test_k_comes_from_the_validation_labels_alone():
    # The nearest neighbour says "odd", and the nearest three say "usual".
    docs = [["q"], ["q", "r"], ["q", "r"], ["q", "s", "s", "s"], ["q"]]
    split = Split(np.arange(3), np.array([3]), np.array([4]))

    def score(valid, test):
        labels = ["odd", "usual", "usual", valid, test]
        return Classifier(by_counting(False), docs, labels).score(split)[:2]

    assert score("usual", "usual") == (0, 3) and score("usual", "odd") == (1, 3)
    assert score("odd", "odd") == (0, 1) and score("odd", "usual") == (1, 1)


def test_an_empty_document_never_votes_and_gets_the_commonest_label():
    classifier = Classifier(by_counting(False), [[], [], ["x"], [], ["y"]], "aabab")
    assert classifier.errors(np.arange(3), np.array([3, 4]), 3).tolist() == [0, 0, 0]
    assert classifier.errors(np.arange(2), np.array([3, 4]), 1).tolist() == [0.5]
