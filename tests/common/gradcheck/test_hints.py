"""`check_gradients` says where a slip is, with no right answer to compare with."""

import numpy as np
import pytest

from common import check_gradients
from tests.common.exercises.answers import answer, defined


def report_on(name, right, wrong, *shapes, sizes=(3, 2)):
    layer = defined(answer(name, right, wrong), name).create(*sizes, rng=0)
    rng = np.random.default_rng(0)
    return check_gradients(layer, *(rng.standard_normal(shape) for shape in shapes))


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("dc_next + ", "", "disappears when dc_next is zero"),
        ("(1 - g**2)", "g * (1 - g)", "wrong only in columns 2 to 3 (of 0 to 7)"),
        ("dc * c_prev * f", "dc * f", "a factor c_prev is missing"),
        ("(df, dg, di, do)", "(df, di, dg, do)", "in another order"),
        ("dc * g * i", "-dc * g * i", "columns 4 to 5 (of 0 to 7), where it has the wrong sign"),
    ],
)
def test_one_slip_in_a_cell_gets_one_hint(right, wrong, words):
    report = report_on("LSTM", right, wrong, (4, 3), (4, 2), (4, 2))
    (hinted,) = [line for line in report.problems if ". See " not in line]
    assert words in hinted and len(report.problems) >= 5


def test_a_large_layer_is_located_by_its_smallest_weight():
    shapes = (9, 90), (9, 80), (9, 80)
    report = report_on("LSTM", "(1 - g**2)", "g * (1 - g)", *shapes, sizes=(90, 80))
    assert "wrong only in columns 80 to 159" in str(report)
