"""The library's layers get full marks, and the blanks and borrowed layers get none."""

import inspect
import re

import numpy as np
import pytest

from common import layers
from common.exercises import EXERCISES, mark_class, marking
from common.time_layers import time_layer
from tests.common.exercises.answers import blank, defined

BOTH = ("forward", "backward")


@pytest.fixture(autouse=True)
def one_draw(monkeypatch):
    monkeypatch.setattr(marking, "DRAWS", 1)


def test_every_layer_is_an_exercise():
    classes = {name for name in layers.__all__ if inspect.isclass(getattr(layers, name))}
    assert classes - set(EXERCISES) == {"Layer", "TimeRecurrent"}  # the two base classes


@pytest.mark.parametrize("name", EXERCISES)
def test_the_librarys_code_gets_full_marks(name):
    report = mark_class(defined(blank(name, *BOTH), name))
    assert report.ok and len(report.hints) >= 5, report


@pytest.mark.parametrize("name", EXERCISES)
def test_a_blank_gets_no_mark_and_gives_nothing_away(name):
    exercise = EXERCISES[name]
    for given in [(), ("forward",)]:
        text = blank(name, *given)
        cls = defined(text, name)
        report = mark_class(cls, backward_only=bool(given))
        assert report.passed == 0 and not report
        assert all(f"{BOTH[len(given)]} is blank" in hint for hint in report.hints.values())
        assert inspect.getdoc(exercise.layer).split("\n\n")[1] in inspect.getdoc(cls)
        assert not any(base.__module__.startswith("common") for base in cls.__mro__)
        assert not re.search(r"_backward|\w\[\.\.\.\] =|\.backward\(", text)
        assert "y - t" not in text
        # No import has the name of an exercise, which would hide an answer.
        imported = set(re.findall(r"from common\S* import (\w+)", text))
        assert imported <= {"layers", "copy_layer", "SkipPadding"}
        assert f"library.{name}(" not in text


@pytest.mark.parametrize(
    ("name", "right", "wrong", "mark", "hint"),
    [
        ("Affine", "W) + b", "W) + b + np.zeros(1)", "precision", "float32 into float64"),
        ("Tanh", "as_floats(x))", "x, out=x)", "untouched inputs", "writes into x"),
        ("LSTM", "dc = dc + dh", "dc += dh", "untouched inputs", "gradient"),
    ],
)
def test_a_breach_of_the_contract_costs_one_mark(name, right, wrong, mark, hint):
    report = mark_class(defined(blank(name, *BOTH).replace(right, wrong), name))
    assert report.failed == [mark] and hint in str(report)


class Subclass(layers.LSTM):
    pass


class Wrapper:
    def __init__(self, *weights):
        self.inner = layers.LSTM(*weights)
        self.params, self.grads = self.inner.params, self.inner.grads

    def forward(self, x, h_prev, c_prev):
        return self.inner.forward(x, h_prev, c_prev)

    def backward(self, dh, dc):
        return self.inner.backward(dh, dc)


@pytest.mark.parametrize("cls", [layers.LSTM, Subclass, Wrapper])
def test_running_the_librarys_layer_earns_nothing(cls):
    report = mark_class(cls, "lstm")
    assert report.passed == 0 and "library's own LSTM" in str(report)


THROUGH_TIME = """xs, lengths, steps = self.cache
        dstate, dxs = np.zeros((len(self.state_names), *self.h.shape), xs.dtype), np.zeros_like(xs)
        sums = [0, 0, 0]
        for t, cell in steps[::-1]:
            dstate[0] += dhs[:, t] * (t < lengths)[:, None]
            dxs[:, t], *dstate[:] = cell.backward(*dstate)
            sums = [total + grad for total, grad in zip(sums, cell.grads)]
        for grad, total in zip(self.grads, sums):
            grad[...] = total
        return dxs"""
BOTH_WAYS = """right, left = np.split(dhs, 2, axis=-1)
        return self.rightward.backward(right) + self.leftward.backward(left)"""


@pytest.mark.parametrize("name", [name for name in EXERCISES if EXERCISES[name].inherits])
def test_a_backward_pass_for_the_given_loop_gets_full_marks(name):
    backward = BOTH_WAYS if name == "TimeBiLSTM" else THROUGH_TIME
    empty = 'raise NotImplementedError("backward is blank")'
    report = mark_class(defined(blank(name, "forward").replace(empty, backward), name))
    assert report.ok and "forward values" in report.hints, report
    assert not mark_class(EXERCISES[name].layer).passed


def test_an_error_names_the_line_of_the_answer():
    text = blank("Affine", *BOTH).replace("matmul(dy, W.T)", "dy @ W")
    line = text[: text.index("dy @ W")].count("\n") + 1
    report = mark_class(defined(text, "Affine"))
    assert report.passed == 1 and f"line {line}, in backward, `dx = dy @ W`" in report.hints["dx"]


def test_an_answer_runs_in_the_librarys_loop():
    xs = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)
    mine, stock = (time_layer(c, 4, 5, 0) for c in (defined(blank("GRU", *BOTH), "GRU"), "gru"))
    assert np.allclose(mine.forward(xs), stock.forward(xs))
    assert np.allclose(
        mine.backward(np.ones((2, 3, 5), "f")), stock.backward(np.ones((2, 3, 5), "f"))
    )
