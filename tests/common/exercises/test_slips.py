"""Typical slips: each gets one hint, which says where it is, and costs only its own marks."""

import re

import pytest

from common.exercises import mark_class, marking
from tests.common.exercises.answers import PASSES, answer, defined

# For each exercise: the right code, the slip, the marks that it costs, and words from its hint.
SLIPS = {
    "ReLU": [
        ("dout * (self.x > 0)", "dout", 4, "computes no gradient"),
        ("self.x > 0", "dout > 0", 1, "dy/dx"),
    ],
    "Sigmoid": [
        ("self.y * (1 - self.y)", "self.x * (1 - self.x)", 1, "x or y"),
        ("(1 - self.y)", "(self.y - 1)", 1, "wrong sign"),
    ],
    "Affine": [
        ("x @ W + b", "x @ W", 2, "when b is zero"),
        ("drows.sum(", "drows.mean(", 1, "factor of 1/5"),
        ("self.grads[1][...] =", "db =", 1, "zero everywhere"),
        ("self.grads[0][...] =", "self.grads[0] +=", 1, "add to grads"),
        ("self.grads[0][...] =", "self.grads[0] =", 1, "replaces an array"),
        ("dout @ W.T", "dout @ W", 7, "`return dout @ W` with dout (5, 4), W (8, 4)"),
        (
            "self.x.reshape(-1, len(W)), dout.reshape(-1, len(b))",
            "self.x, dout",
            1,
            "any leading axes",
        ),
        ("return dout @ W.T", "dx = dout @ W.T", 1, "must return dx"),
    ],
    "Softmax": [
        (" - x.max(axis=-1, keepdims=True)", "", 1, "overflow"),
        (
            "(dout - (dout * self.y).sum(axis=-1, keepdims=True))",
            "(1 - self.y) * dout",
            2,
            "two terms",
        ),
        ("e.sum(axis=-1", "e.sum(axis=1", 1, "axes from the end"),
    ],
    "SoftmaxWithLoss": [
        ("dout / K", "dout", 4, "factor of 5"),
        (" * dout / K", " / K", 4, "dout is left out"),
        (".sum() / K", ".sum()", 5, "factor of 5"),
        (" * real[..., None]", "", 1, "should be zero"),
        ("int(real.sum())", "real.size", 1, "count in the mean"),
        (" + self.smoothing / V", "", 1, "label smoothing"),
    ],
    "Embedding": [
        ("np.add.at(dW, self.idx, dout)", "dW[self.idx] += dout", 2, "only in row"),
        ("dW[...] = 0", "pass", 1, "add to grads"),
    ],
    "Dropout": [
        (" / (1 - p)", "", 1, "mean stay"),
        ("dout * self.scale", "dout * (self.scale > 0)", 1, "factor of 0.7"),
        ("self.training and ", "", 1, "training off"),
    ],
    "RNN": [
        ("da @ Wh.T", "da @ Wh", 1, "extra where Wh"),
        ("h_prev.T @ da", "da.T @ h_prev", 1, "is transposed"),
        ("h_prev.T @ da", "h.T @ da", 1, "other gradients are right"),
        ("(1 - h**2)", "(1 - np.tanh(h) ** 2)", 5, "from its last line"),
    ],
    "TimeRNN": [
        (" + dh)", ")", 5, "when Wh is zero"),
        ("[s + d for", "[d for", 3, "all steps add"),
        ("insert(0, ", "append(", 1, "another order"),
        ("h = self.h = np", "self.h = np", 7, "positions 1 to 6"),
        ("2) * real", "2)", 1, "past a row's length"),
        ("self.stateful and", "False and", 1, "kept between calls"),
    ],
    "LSTM": [
        ("da @ Wh.T, dc * f", "dc * f, da @ Wh.T", 2, "In which order must they come"),
        ("o * np.tanh(c), c", "c, o * np.tanh(c)", 1, "In which order must they come"),
        ("dc_next + ", "", 6, "when dc_next is zero"),
        ("(1 - g**2)", "g * (1 - g)", 5, "only in the columns of g."),
        ("(df, dg, di, do)", "(df, di, dg, do)", 5, "another order"),
        ("dc * c_prev * f", "dc * f", 5, "factor c_prev is missing"),
        ("dc * c_prev * f", "dc * c * f", 5, "only in the columns of f."),
        ("dh_next * np.tanh(c) * o", "dh_next * c * o", 5, "only in the columns of o."),
        ("Wh.T, dc * f", "Wh.T, dc", 1, "dc_prev has wrong"),
        ("o * np.tanh(c), c", "o * c, c", 1, "the result h has"),
        ("f, g, i, o = np", "i, f, g, o = np", 6, "order are the gates"),
        ("o * (1 - np.tanh(c) ** 2)", "o", 6, "when dh_next is zero"),
    ],
    "GRU": [
        ("(g - h_prev)", "(h_prev - g)", 5, "columns of z, where it has the wrong sign"),
        ("(r * h_prev).T", "h_prev.T", 1, "dWh is wrong only in the columns of g"),
        (" + dg @ Ug.T * r", "", 1, "when Wh is zero"),
        ("dh_next * (1 - z) + ", "", 1, "second use"),
        ("(r * h_prev) @ Ug", "r * (h_prev @ Ug)", 6, "Where does r act"),
    ],
    "Attention": [
        ("dhs1 + dhs2", "dhs1", 1, "as keys and as values"),
        ("h, mask))", "h))", 1, "a mask"),
    ],
    "ScaledDotProductAttention": [
        (" / K.shape[-1] ** 0.5", "", 2, "factor of sqrt(8)"),
        ("-np.inf", "0", 2, "0 after the softmax"),
        ("(dA - (dA * A).sum(axis=-1, keepdims=True))", "dA", 2, "two terms"),
    ],
    "MultiHeadAttention": [
        ("Q.shape[-1] ** 0.5", "query.shape[-1] ** 0.5", 3, "one head's width"),
        (" - scores.max(axis=-1, keepdims=True)", "", 1, "overflow"),
        ("return dq + dk + dv", "return dq, dk, dv", 1, "sum of their gradients"),
        ("return dq + dk + dv", "return dq", 1, "sum over its roles"),
        ("True)) / self.scale\n        dq", "True))\n        dq", 5, "factor of sqrt(24)"),
        ("x.swapaxes(1, 2).reshape", "x.reshape", 13, "the join"),
        ("Q.shape[-1] ** 0.5", "np.sqrt([Q.shape[-1]])", 1, "np.sqrt(2) is float64"),
    ],
    "PositionalEncoding": [
        ("start, start + T", "T", 2, "position start"),
        ("np.cos(angles), ", "np.sin(angles), ", 2, "columns 1, 3, 5 and 7"),
    ],
    "LayerNorm": [
        ("dout * gamma", "dout", 1, "factor gamma is missing"),
        (" - by_variance", "", 1, "mean and variance"),
        ("True) + self.eps)", "True)) + self.eps", 2, "self.eps"),
        ("x.var(axis=-1,", "x.var(axis=-1, ddof=1,", 3, "by what do they divide"),
    ],
}


@pytest.fixture(autouse=True)
def one_draw(monkeypatch):
    monkeypatch.setattr(marking, "DRAWS", 1)


def marked(name, right="", wrong="", **options):
    return mark_class(defined(answer(name, right, wrong), name), **options)


@pytest.mark.parametrize("name", PASSES)
def test_a_right_answer_gets_full_marks(name):
    assert (report := marked(name)), report


@pytest.mark.parametrize(
    ("name", "right", "wrong", "lost", "words"), [(n, *slip) for n in SLIPS for slip in SLIPS[n]]
)
@pytest.mark.sweep
def test_a_slip_gets_one_hint(name, right, wrong, lost, words):
    report = marked(name, right, wrong)
    (hint,) = set(report.hints.values()) - {""}
    assert words in hint and len(report.failed) == lost, report
    assert not re.search(
        r" @ | \* |np\.(?!sqrt\(2)", re.sub("`.*`", "", hint)
    )  # nor the right code


def test_two_slips_get_two_hints():
    text = answer("RNN", "da.sum(", "da.mean(").replace("h_prev.T @ da", "da.T @ h_prev")
    report = mark_class(defined(text, "RNN"))
    assert report.failed == ["dWh", "db"]
    assert "transposed" in report.hints["dWh"] and "factor" in report.hints["db"]


def test_a_layer_for_rows_alone_loses_one_mark_that_the_task_names():
    report = marked("Affine", "self.x.reshape(-1, len(W))", "self.x")
    assert report.failed == ["leading axes"] and "ValueError" not in str(report)
    assert "any leading axes" in answer("Affine")


@pytest.mark.parametrize("body", ["return None", "return np.zeros_like(self.x)"])
def test_an_empty_backward_earns_nothing(body):
    report = marked("Affine", "W, b = self.params\n        rows,", f"{body}\n        rows,")
    assert report.passed == 1 and not report.hints["forward values"]
    assert "backward computes no gradient" in report.hints["repeated backward"]


def test_a_backward_that_fits_its_own_forward_earns_its_marks():
    slip = "Q.shape[-1] ** 0.5", "query.shape[-1] ** 0.5"
    assert marked("MultiHeadAttention", *slip).failed == ["forward values", "padding", "decoding"]
    assert marked("MultiHeadAttention", *slip, backward_only=True).passed == 0  # it was given


def test_a_backward_that_fits_neither_forward_does_not():
    text = answer("Sigmoid", "np.exp(-x)", "np.exp(-2 * x)")
    assert mark_class(defined(text, "Sigmoid")).failed == ["forward values", "dx"]


@pytest.mark.parametrize("result", ["x", "2 * x", "0 * x", "None", "x.sum()"])
def test_a_stub_earns_nothing(result):
    text = answer("ReLU", "np.maximum(x, 0)", result).replace(" * (self.x > 0)", "")
    assert mark_class(defined(text, "ReLU")).passed == 0
