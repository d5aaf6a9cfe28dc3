"""Near copies, and the interval of an accuracy."""

import numpy as np
import pytest

from common.splits import (
    accuracy_interval,
    copy_key,
    fingerprints,
    format_accuracy,
    has_copy,
    hold_out,
    split_by_key,
)


@pytest.mark.parametrize(
    "a, b",
    [
        ("Great film!", " great  film"),
        ("It didn’t work.", ["it", "did", "n't", "work"]),
        ("정말 재밌다~~^^", "정말재밌다…"),
        ("ＳＴＲＡＳＳＥ。", "„Straße“"),
        ("12 + 3", "12+3"),
        ("? !", "?!"),
    ],
)
def test_near_copies_share_a_key(a, b):
    assert copy_key(a) == copy_key(b)


@pytest.mark.parametrize(
    "a, b",
    [("12+3", "1+23"), ("1 2", "12"), ("ok 😀", "ok 😡"), ("कल", "काल"), (":)", ":("), ("a", "b")],
)
def test_different_texts_do_not(a, b):
    assert copy_key(a) != copy_key(b)


def test_overlap_marks_the_held_out_texts_that_were_trained_on():
    trained = fingerprints(["good", "BAD."])
    assert has_copy(["Good!", "new", "bad"], trained, None).tolist() == [True, False, True]


def test_fingerprints_never_change_since_model_files_hold_them():
    assert fingerprints(["Good!", "좋다"]).tolist() == [3509812042012788487, 17135926592387893754]


def test_more_rows_leave_nearly_all_the_others_on_their_side():
    rows = [f"row {i}" for i in range(1030)]
    before, after = (hold_out(r, fingerprints(r), {"test": 0.1}) for r in (rows[30:], rows))
    assert len(before["test"]) == 100 and len({*before["test"]} - {*after["test"]}) < 6


def test_the_interval_is_wilsons():
    assert accuracy_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    assert format_accuracy(3, 3) == "1.000 (3 of 3; 95% interval 0.438 to 1.000)"
    assert format_accuracy(0, 0) == "none (0 of 0)"


def test_the_interval_holds_the_true_accuracy_19_times_in_20():
    intervals = [accuracy_interval(k, 60) for k in np.random.default_rng(0).binomial(60, 0.8, 2000)]
    assert 0.93 < np.mean([low < 0.8 < high for low, high in intervals]) < 0.98


@pytest.mark.parametrize("seed", range(5))
def test_each_split_gets_its_share_of_every_class(seed):
    classes = np.repeat(["common", "rare", "single"], [189, 10, 1])
    splits = split_by_key(range(200), (0.8, 0.1, 0.1), seed, classes.tolist())
    assert [list(classes[rows]).count("rare") for rows in splits] == [8, 1, 1]
    assert "single" in classes[splits[0]]
