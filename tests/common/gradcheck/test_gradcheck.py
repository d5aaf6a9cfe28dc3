"""`check_gradients` finds a learner's mistakes, names them, and raises no false alarm."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from common import check_gradients
from common.layers import (
    LSTM,
    Affine,
    Dropout,
    Embedding,
    Layer,
    LayerNorm,
    MatMul,
    ReLU,
    SoftmaxWithLoss,
    Tanh,
)
from tests.common.toy_models import Chain, classifier, normal, three_classes, tied_language_model

X = normal(3, 4, dtype=np.float32)


class Product:
    """y = x W, following the bare contract. The two derivatives can be replaced."""

    def __init__(self, dW=lambda x, dy: x.T @ dy, dx=lambda W, dy: dy @ W.T, shape=(4, 4)):
        W = normal(*shape, dtype=np.float32)
        self.params, self.grads, self.dW, self.dx = [W], [np.zeros_like(W)], dW, dx

    def forward(self, x):
        self.x = x
        return x @ self.params[0]

    def backward(self, dy):
        self.store(self.dW(self.x, dy))
        return self.dx(self.params[0], dy)

    def store(self, dW):
        self.grads[0][...] = dW


class Rebinding(Product):
    def store(self, dW):
        self.grads[0] = dW


class NewList(Product):
    def store(self, dW):
        self.grads = [dW]


class Piling(Product):
    def store(self, dW):
        self.grads[0] += dW


class PilingAside(Product):
    def __init__(self):
        super().__init__()
        self.total = np.zeros((4, 4))

    def store(self, dW):
        self.total += dW
        self.grads[0][...] = self.total


class Rounding(Product):
    """Keeps a float32 buffer whatever the input, as the textbook's whole-sequence layers do."""

    def forward(self, x):
        return super().forward(x).astype("f") + np.zeros(1)


def wrong_arrays(report):
    return [array.name for array in report.arrays if array.problem]


@pytest.mark.parametrize(
    "layer, wrong, words",
    [
        (Product(dW=lambda x, dy: -x.T @ dy), "params.0", "has the wrong sign"),
        (Product(dW=lambda x, dy: x.T @ dy / 3), "params.0", "constant factor of 1/3"),
        (Product(dx=lambda W, dy: 2 * dy @ W.T), "x", "constant factor of 2"),
        (Product(dx=lambda W, dy: 1.001 * dy @ W.T), "x", "constant factor of 1.001"),
        (Product(dW=lambda x, dy: dy.T @ x), "params.0", "It is transposed"),
        (Product(dx=lambda W, dy: dy @ W), "x", "transpose is missing"),
        (Product(dx=lambda W, dy: W @ dy.T), "x", "shape (4, 3), not (3, 4), so it is transposed"),
        (Product(dW=lambda x, dy: 0), "params.0", "is zero everywhere"),
        (Product(dW=lambda x, dy: np.nan), "params.0", "NaN"),
        (Product(dx=lambda W, dy: np.ones_like(dy) @ W.T), "x", "but the derivative is"),
        (Rounding(dW=lambda x, dy: -x.T @ dy), "params.0", "has the wrong sign"),
    ],
)
def test_a_wrong_gradient_is_located_and_explained(layer, wrong, words):
    report = check_gradients(layer, X)
    assert not report.ok and not report
    assert wrong_arrays(report) == [wrong]
    assert words in str(report)


@pytest.mark.parametrize(
    "layer, words",
    [
        (Rebinding(), "Rebinding.backward rebinds grads[0]"),
        (NewList(), "rebinds grads[0]"),
        (Piling(), "piles up"),
        (PilingAside(), "piles up"),
        (Product(dx=lambda W, dy: None), "must return dx"),
    ],
)
def test_a_breach_of_the_contract_is_named_although_the_numbers_are_right(layer, words):
    report = check_gradients(layer, X)
    assert not report.ok and not wrong_arrays(report)
    assert words in str(report)


def test_the_culprit_inside_a_model_is_named():
    model = Chain(first=Rebinding(), tanh=Tanh(), loss=SoftmaxWithLoss())
    report = check_gradients(model, X, np.array([0, 1, 3]))
    assert not report.ok and "Rebinding.backward" in str(report)


def test_one_wrong_entry_among_twenty_thousand_is_found():
    flaw = np.zeros((100, 200))
    flaw[61, 137] = 0.05
    layer = Product(dW=lambda x, dy: x.T @ dy + flaw, shape=flaw.shape)
    assert "at [61, 137]" in str(check_gradients(layer, normal(2, 100)))


@pytest.mark.parametrize("distance", 10.0 ** -np.arange(3, 13))
def test_a_kink_at_any_distance_raises_no_alarm(distance):
    assert check_gradients(ReLU(), distance * np.array([-9, -3, -1, 1, 3, 9])).ok


def test_a_wrong_derivative_beside_kinks_is_still_found():
    class Leaky(ReLU):
        def backward(self, dout):
            return dout

    assert wrong_arrays(check_gradients(Leaky(), np.array([0.0, -1, 0, 2]))) == ["x"]


class GlobalDropout(Tanh):
    def forward(self, x):
        self.mask = np.random.rand(*x.shape) > 0.5
        return x * self.mask

    def backward(self, dout):
        return dout * self.mask


class RunningState(Tanh):
    def __init__(self):
        super().__init__()
        self.h = np.zeros((3, 4))

    def forward(self, x):
        self.h[...] = super().forward(x + self.h)
        return self.h


def dead_relu():
    relu_of_zero = Affine(np.zeros((4, 5), "f"), np.zeros(5, "f"))
    return Chain(a=relu_of_zero, relu=ReLU(), b=Affine.create(5, 3, 0), loss=SoftmaxWithLoss())


def wide_relu():
    layers = {"a": Affine.create(4, 300, 0), "relu": ReLU(), "b": Affine.create(300, 3, 0)}
    return Chain(**layers, loss=SoftmaxWithLoss())


IDS = np.array([[1, 2, 2], [6, 0, 1]])


@pytest.mark.parametrize(
    "layer, inputs, names",
    [
        (Product(), [X], "x params.0"),
        (Product(), [1e4 * X], "x params.0"),
        (Product(), [1e-6 * X], "x params.0"),
        (Dropout(0.5), [X], "x"),
        (GlobalDropout(), [X], "x"),
        (RunningState(), [X], "x"),
        (ReLU(), [np.array([0, 4e-6, -7e-6, 1.0])], "x"),
        (dead_relu(), three_classes(), "x a.W a.b b.W b.b"),
        (wide_relu(), three_classes(200), "x a.W a.b b.W b.b"),
        (MatMul.create(3, 2), [np.eye(3, dtype=np.int32)], "W"),
        (Embedding.create(500, 8, sparse=True), [IDS], "W"),
        (LSTM.create(4, 4), [X, X, X], "x h_prev c_prev Wx Wh b"),
        (tied_language_model(), [IDS, IDS], "embed.W lstm.Wx lstm.Wh lstm.b output.b"),
        (tied_language_model(sparse=True), [IDS, IDS], "embed.W lstm.Wx lstm.Wh lstm.b output.b"),
    ],
)
def test_no_false_alarm_and_no_array_is_left_out(layer, inputs, names):
    report = check_gradients(layer, *inputs)
    assert report.ok and "float32" not in str(report), report
    assert [array.name for array in report.arrays] == names.split()


@pytest.mark.parametrize("seed", range(5))
def test_a_layer_that_rounds_to_float32_passes_with_a_note(seed):
    model = Chain(first=Rounding(), relu=ReLU(), loss=SoftmaxWithLoss())
    report = check_gradients(model, normal(50, 4, seed=seed), np.arange(50) % 4)
    assert report.ok and "rounds to float32" in str(report), report


def test_keywords_reach_forward_and_float_ones_are_checked():
    report = check_gradients(LSTM.create(4, 4), X, c_prev=X, h_prev=2 * X)
    assert report.ok and len(report.arrays) == 6


def test_the_layer_the_inputs_and_np_random_are_left_as_they_were():
    def run(checked):
        np.random.seed(0)
        model, (x, t) = classifier(), three_classes()
        model.forward(x, t)
        if checked:
            check_gradients(model, x[:2], t[:2])
            check_gradients(GlobalDropout(), x)
        return model.backward(), *model.params, *model.grads, model.forward(x, t), np.random.rand()

    for checked, unchecked in zip(run(True), run(False)):
        assert_array_equal(checked, unchecked, strict=True)


class Unrepeatable(Tanh):
    def forward(self, x):
        return x * np.random.default_rng().random()


@pytest.mark.parametrize(
    "layer, inputs, error, words",
    [
        (Tanh(), [np.arange(3)], ValueError, "no weights and no float inputs"),
        (Tanh(), [np.array([np.nan])], ValueError, "NaN"),
        (Tanh(), [], TypeError, "Tanh.forward: missing"),
        (Unrepeatable(), [X], ValueError, "another result each time"),
    ],
)
def test_what_cannot_be_checked_is_refused(layer, inputs, error, words):
    with pytest.raises(error, match=words):
        check_gradients(layer, *inputs)


def test_a_forgotten_weight_of_ones_is_found():
    class Forgetful(LayerNorm):
        def backward(self, dy):
            gamma = self.params[0]
            kept, gamma[...] = gamma.copy(), 1
            dx = super().backward(dy)
            gamma[...] = kept
            return dx

    assert check_gradients(LayerNorm.create(4), X) and not check_gradients(Forgetful.create(4), X)


class Row(Layer):
    def __init__(self, *layers):
        super().__init__()
        self.row = list(layers)

    def forward(self, x):
        return reduce(lambda x, layer: layer.forward(x), self.row, x)

    def backward(self, dy):
        return reduce(lambda dy, layer: layer.backward(dy), reversed(self.row), dy)


def test_gradients_lost_in_rounding_are_not_called_right():
    class Negated(Row):
        def backward(self, dy):
            return super().backward(-dy)

    layers = [Affine(0.01 * normal(4, 4), np.zeros(4)) for _ in range(7)]
    report = check_gradients(Negated(*layers), X)
    assert not report.ok and "too small to tell" in repr(report)
    for depth in 7, 12:
        report = check_gradients(Negated(*(MatMul(0.01 * normal(4, 4)) for _ in range(depth))), X)
        assert not report and repr(report).startswith("Negated: the gradients are too small to")


def test_a_weight_near_the_end_of_its_range_is_left_there():
    class Damped(Layer):
        def forward(self, x):
            (a,) = self.params
            return x * np.sqrt(1 - a**2)

        def backward(self, dy):
            (a,) = self.params
            self.grads[0][...] = -(dy * X).sum(axis=0) * a / np.sqrt(1 - a**2)
            return dy * np.sqrt(1 - a**2)

    assert check_gradients(Damped(a=np.full(4, 0.99)), X)


@pytest.mark.parametrize("seed", range(10))
def test_right_layers_near_many_kinks_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    affines = (Affine(0.05 * rng.standard_normal((4, 4)), np.zeros(4)) for _ in range(6))
    assert check_gradients(Row(*(x for affine in affines for x in (affine, ReLU()))), X)
    net = Row(Affine(np.ones((1, 1)), np.zeros(1)), ReLU())
    assert check_gradients(net, np.array([[-5e-8], [2e-6], [1.0]]))
