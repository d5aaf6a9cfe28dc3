"""The library's layers get full marks, the blanks get none, and common mistakes are caught."""

import inspect
import re
from functools import cache

import numpy as np
import pytest

from common import layers
from common.exercises import EXERCISES, mark_class, marking
from common.exercises.writing import exercise_text
from common.time_layers import time_layer

BOTH = ("forward", "backward")


@pytest.fixture(autouse=True)
def one_draw(monkeypatch):
    monkeypatch.setattr(marking, "DRAWS", 1)


@cache
def text_of(name, *given):
    return exercise_text(EXERCISES[name], given)


def defined(text, name):
    exec(compile(text, "answer.py", "exec"), scope := {})
    return scope[name]


def test_every_layer_is_an_exercise():
    classes = {name for name in layers.__all__ if inspect.isclass(getattr(layers, name))}
    assert classes - set(EXERCISES) == {"Layer", "TimeRecurrent"}  # the two base classes


@pytest.mark.parametrize("name", EXERCISES)
def test_the_librarys_code_gets_full_marks(name):
    report = mark_class(defined(text_of(name, *BOTH), name))
    assert report.ok and len(report.hints) >= 5, report


@pytest.mark.parametrize("name", EXERCISES)
def test_a_blank_gets_no_mark_and_gives_nothing_away(name):
    exercise = EXERCISES[name]
    for given in [(), ("forward",)]:
        text = text_of(name, *given)
        cls = defined(text, name)
        report = mark_class(cls, backward_only=bool(given))
        assert report.passed == 0 and not report
        assert all(f"{BOTH[len(given)]} is blank" in hint for hint in report.hints.values())
        assert inspect.getdoc(exercise.layer) in inspect.getdoc(cls)
        assert not any(base.__module__.startswith("common") for base in cls.__mro__)
        assert not re.search(r"_backward|\w\[\.\.\.\] =|\.backward\(", text)
        assert "y - t" not in text
        # Only a layer that is made of other layers imports anything of ours, and then just those.
        others = {*EXERCISES, "copy_layer", "SkipPadding"} - {name}
        assert set(re.findall(r"from common\S* import (\w+)", text)) <= others


@pytest.mark.parametrize(
    ("name", "right", "wrong", "failed", "hint"),
    [
        ("Sigmoid", "(1 - y)", "(1 + y)", ["dx"], "other values"),
        ("Affine", "dW[...] =", "dW +=", ["repeated backward"], "add to grads"),
        ("MatMul", "dW[...] =", "self.grads[0] =", ["repeated backward"], "new arrays"),
        ("Affine", "(dy).sum(", "(dy).mean(", ["db"], "constant factor"),
        ("Affine", "db[...] =", "db =", ["db"], "zero everywhere"),
        ("Affine", "W) + b", "W) + b + np.zeros(1)", ["precision"], "float32 into float64"),
        ("Tanh", "as_floats(x))", "x, out=x)", ["untouched inputs"], "writes into x"),
        ("Softmax", "softmax(x)", "softmax(x, 0)", None, "axis"),
        (
            "SoftmaxWithLoss",
            "(y - t_rows)",
            "(t_rows - y)",
            ["dx", "soft targets", "padding"],
            "sign",
        ),
        ("SoftmaxWithLoss", "float(dout)", "1", ["dx", "soft targets", "padding"], "dout"),
        ("SoftmaxWithLoss", "max(self.count, 1)", "counted.size", ["padding"], "ignore_label"),
        (
            "SoftmaxWithLoss",
            " - x.max(axis=axis, keepdims=True, initial=lowest)",
            "",
            ["large inputs"],
            "overflow",
        ),
        (
            "Embedding",
            "np.add.at(dW, idx, dy)",
            "dW[idx] += dy",
            ["dW"],
            "twice",
        ),
        ("Dropout", " / (1 - p)\n", "\n", None, "mean"),
        ("Dropout", "self.training and ", "", ["evaluation"], "training off"),
        ("Dropout", "dy * scale", "dy", ["dx"], "dx"),
        ("LSTM", "a_f, a_g, a_i, a_o =", "a_i, a_f, a_g, a_o =", None, "order"),
        ("LSTM", "dc = dc + dh", "dc = dh", ["dx", "dh_prev", "dc_prev", "dWx", "dWh", "db"], "dx"),
        ("LSTM", "dc = dc + dh", "dc += dh", ["untouched inputs"], "gradient"),
        ("LSTM", "return dx, dh_prev, dc_prev", "return dx", ["dx", "dh_prev", "dc_prev"], "must"),
        ("LayerNorm", "sqrt(var + self.eps)", "sqrt(var) + self.eps", ..., "eps"),
        ("LayerNorm", " - through_var", "", ["dx"], "dx"),
        ("ScaledDotProductAttention", " / math.sqrt(d_k)", "", None, "scaled"),
        ("ScaledDotProductAttention", "-np.inf", "0", ["padding", "decoding"], "mask"),
        ("MultiHeadAttention", "dquery + dkey + dvalue", "dquery", ["dquery", "padding"], "twice"),
        ("PositionalEncoding", "(T, D, start)", "(T, D)", ["forward values", "decoding"], "start"),
    ],
)
def test_a_common_mistake_costs_its_own_marks(name, right, wrong, failed, hint):
    """None: forward is wrong on the plainest input, which costs all. ...: only on some."""
    text = text_of(name, *BOTH)
    assert right in text
    report = mark_class(defined(text.replace(right, wrong), name))
    if failed is ...:
        assert "forward values" in report.failed
    else:
        assert report.failed == (failed or list(report.hints)), report
    assert hint in str(report)
    assert not re.search(r" @ | \* |np\.(?!sqrt\(2)", str(report))  # a hint holds no formula


LOOP = """
    def forward(self, xs, lengths=None):
        Wx, Wh, b = self.params
        N, T, _ = xs.shape
        real = (np.arange(T) < (np.full(N, T) if lengths is None else lengths)[:, None])[..., None]
        h = self.h if self.stateful and hasattr(self, "h") else np.zeros((N, len(b)), xs.dtype)
        self.cache, hs = [], []
        for t in range(T):
            new = np.tanh(xs[:, t] @ Wx + h @ Wh + b)
            self.cache.append((xs[:, t], h, new, real[:, t]))
            h = self.h = np.where(real[:, t], new, h)
            hs.append(new * real[:, t])
        return np.stack(hs, axis=1)

    def backward(self, dhs):
        Wx, Wh, b = self.params
        dh, dxs, sums = 0, [], [0, 0, 0]
        for t, (x, h_prev, h, real) in reversed(list(enumerate(self.cache))):
            da = (dhs[:, t] + dh) * (1 - h**2) * real
            sums = [s + d for s, d in zip(sums, (x.T @ da, h_prev.T @ da, da.sum(axis=0)))]
            dh = da @ Wh.T
            dxs.insert(0, da @ Wx.T)
        for grad, total in zip(self.grads, sums):
            grad[...] = total
        return np.stack(dxs, axis=1)
"""


@pytest.mark.parametrize(
    ("right", "wrong", "failed"),
    [
        ("", "", []),
        (" + dh)", ")", ["dxs", "dWx", "dWh", "db", "padding"]),
        ("2) * real", "2)", ["padding"]),
        ("self.stateful and", "False and", ["decoding"]),
    ],
)
def test_a_loop_over_time_written_from_the_blank(right, wrong, failed):
    answer = defined(text_of("TimeRNN") + LOOP.replace(right, wrong), "TimeRNN")
    assert mark_class(answer).failed == failed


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
    blank = 'raise NotImplementedError("backward is blank")'
    report = mark_class(defined(text_of(name, "forward").replace(blank, backward), name))
    assert report.ok and "forward values" in report.hints, report
    assert not mark_class(EXERCISES[name].layer).passed


def test_an_error_names_the_line_of_the_answer():
    text = text_of("Affine", *BOTH).replace("matmul(dy, W.T)", "dy @ W")
    line = text[: text.index("dy @ W")].count("\n") + 1
    report = mark_class(defined(text, "Affine"))
    assert report.passed == 1 and f"line {line}, in backward: ValueError" in report.hints["dx"]


def test_an_answer_runs_in_the_librarys_loop():
    xs = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)
    mine, stock = (time_layer(c, 4, 5, 0) for c in (defined(text_of("GRU", *BOTH), "GRU"), "gru"))
    assert np.allclose(mine.forward(xs), stock.forward(xs))
    assert np.allclose(
        mine.backward(np.ones((2, 3, 5), "f")), stock.backward(np.ones((2, 3, 5), "f"))
    )
