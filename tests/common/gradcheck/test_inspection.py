"""`summary` and `trace`."""

import re

import numpy as np
import pytest

from common import summary, trace
from common.layers import MatMul, MultiHeadAttention, SoftmaxWithLoss, TimeLSTM
from tests.common.toy_models import classifier, normal, three_classes, tied_language_model


class TwoLookups:
    """In the textbook's style: no base class, lists joined with +, one weight used twice."""

    def __init__(self):
        W, self.scale = normal(4, 3), np.ones(1)
        self.layers, self.loss = [MatMul(W), MatMul(W)], SoftmaxWithLoss()
        self.params = self.layers[0].params + self.layers[1].params + [self.scale]
        self.grads = self.layers[0].grads + self.layers[1].grads + [np.zeros(1)]

    def forward(self, x, t):
        return self.loss.forward(sum(layer.forward(x) for layer in self.layers), t)

    def backward(self):
        dout = self.loss.backward()
        for layer in self.layers:
            layer.backward(dout)


def table(capsys):
    lines = [re.split(r"\s{2,}", line.strip()) for line in capsys.readouterr().out.splitlines()]
    return {first: rest for first, *rest in lines}


def test_summary_counts_a_tied_weight_once(capsys):
    summary(tied_language_model())
    rows = table(capsys)
    assert rows["embed: Embedding"] == ["28", "W (7, 4)"]
    assert rows["affine: Affine"] == ["7", "W (4, 7) shared with embed.W, b (7,)"]
    assert f"{28 + 2 * 4 * 16 + 16 + 7} weights, 0.0 MB" in rows


def test_summary_finds_layers_and_weights_that_nobody_registered(capsys):
    summary(TwoLookups())
    rows = table(capsys)
    assert rows["TwoLookups"] == ["1", "params[2] (1,)"]
    assert rows["layers.1: MatMul"] == ["0", "W (4, 3) shared with layers.0.W"]


def test_trace_shows_shapes_and_the_gradients_of_a_real_pass(capsys):
    model, x, t = TwoLookups(), normal(5, 4), np.arange(5) % 3
    trace(model, x, t)
    rows, loss = table(capsys), model.forward(x, t)
    model.backward()
    dout, dW = (np.linalg.norm(g) for g in (model.loss.backward(), model.grads[0]))
    assert rows["layers.0: MatMul"] == ["1", "(5, 4)", "(5, 3)", f"{dout:.2e}", f"{dW:.2e}"]
    assert rows["TwoLookups"][-1] == f"{2 * dW:.2e}"
    assert f"loss {loss:.4f}" in rows


def test_trace_leaves_the_model_as_it_was():
    traced, fresh = classifier(), classifier()
    trace(traced, *three_classes())
    assert "forward" not in vars(traced) and not any(grad.any() for grad in traced.grads)
    assert traced.forward(*three_classes()) == fresh.forward(*three_classes())


def test_trace_shows_how_far_a_failing_pass_came(capsys):
    x, t = three_classes()
    with pytest.raises(ValueError, match="SoftmaxWithLoss"):
        trace(classifier(), x, t[:5])
    rows = table(capsys)
    assert rows["tanh: Tanh"] == ["1", "(30, 8)", "(30, 8)"]
    assert rows["output: AffineSoftmaxLoss"] == ["1", "(30, 8) (5,)", "failed"]


def test_trace_can_stop_at_a_depth(capsys):
    trace(MultiHeadAttention.create(4, 2), np.ones((1, 3, 4), np.float32), depth=1)
    out = capsys.readouterr().out
    assert "ScaledDotProductAttention" in out and "Dropout" not in out


def test_a_time_layer_lists_the_weights_of_its_cell_once(capsys):
    summary(TimeLSTM.create(2, 3))
    printed = capsys.readouterr().out
    assert printed.count("Wx (2, 12)") == 1 and "shared" not in printed and "72 weights" in printed
