"""`check_layer` approves right layers of a learner's own, and names each way to be wrong."""

import numpy as np
import pytest

from common import check_gradients, check_layer, layers
from common.layers import Affine, Layer, MultiHeadAttention, ScaledDotProductAttention

rng = np.random.default_rng(0)
X, Q, K, V = (rng.standard_normal((2, T, 4), np.float32) for T in (3, 3, 5, 5))
GENERAL = ["gradients", "precision", "untouched inputs", "repeated backward"]


def rotated(x, start, sign=1):
    T, D = x.shape[-2:]
    angles = sign * np.arange(start, start + T)[:, None] / 100 ** (np.arange(0, D, 2) / D)
    cos, sin, (a, b) = np.cos(angles), np.sin(angles), np.split(x, 2, axis=-1)
    return np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1).astype(x.dtype)


class RotaryPositions(Layer):
    offset = 1

    def forward(self, x, start=0):
        self.cache = start * self.offset
        return rotated(x, self.cache)

    def backward(self, dout):
        return rotated(dout, self.cache, -1)


class RotaryProducts(ScaledDotProductAttention):
    offset = 1

    def forward(self, Q, K, V, mask=None):
        self.start = (K.shape[-2] - Q.shape[-2]) * self.offset
        return super().forward(rotated(Q, self.start), rotated(K, 0), V, mask)

    def backward(self, dout):
        dQ, dK, dV = super().backward(dout)
        return rotated(dQ, self.start, -1), rotated(dK, 0, -1), dV


def rotary(form, offset):
    layer = RotaryPositions() if form == "positions" else RotaryProducts()
    layer.offset = offset
    if form != "heads":
        return (layer, X) if form == "positions" else (layer, Q, K, V)
    heads = MultiHeadAttention.create(4, 2, rng=0)
    heads.attention = layer
    return heads, X


@pytest.mark.parametrize("form", ["positions", "products", "heads"])
def test_a_rotary_encoding_must_follow_the_offset_of_the_cache(form):
    right = check_layer(*rotary(form, offset=1))
    assert right.ok and "decoding" in right.hints
    assert check_gradients(*rotary(form, offset=0)).ok
    wrong = check_layer(*rotary(form, offset=0))
    assert not wrong and wrong.failed == ["decoding"] and "count them from 0" in str(wrong)


def test_positions_without_a_start_cannot_be_decoded():
    class FromZero(RotaryPositions):
        def forward(self, x):
            return super().forward(x)

    assert "parameter `start`" in check_layer(FromZero(), X).hints["decoding"]


class MeanOverTime(Layer):
    def forward(self, xs, mask):
        self.cache = (mask / mask.sum(axis=1, keepdims=True)).astype(xs.dtype)[:, :, None]
        return (xs * self.cache).sum(axis=1)

    def backward(self, dout):
        return dout[:, None] * self.cache


@pytest.mark.parametrize(
    ("layer", "inputs", "more"),
    [
        (MeanOverTime(), [X, np.ones((2, 3), bool)], ["padding"]),
        (layers.LayerNorm.create(4), [X], []),
        (layers.Dropout(0.5, rng=0), [X], []),
        (layers.Embedding.create(5, 3, rng=0, sparse=True), [np.array([[1, 1, 4]])], []),
        (layers.LSTM.create(4, 4, rng=0), list(X.swapaxes(0, 1)), []),
        (layers.SoftmaxWithLoss(), [X, np.array([[0, 1, 2], [3, 2, -1]])], ["padding"]),
        (layers.Attention(), [K, X[:, 0]], ["padding"]),
        (layers.TimeBiLSTM.create(4, 2, rng=0), [X], ["padding"]),
        (layers.TimeGRU.create(4, 2, rng=0, stateful=True), [X], ["padding", "decoding"]),
        (MultiHeadAttention.create(4, 2, 0.5, rng=0), [X, K], ["padding", "decoding"]),
    ],
)
def test_right_layers_pass_the_checks_that_apply(layer, inputs, more):
    report = check_layer(layer, *inputs)
    assert report.ok and list(report.hints) == GENERAL + more, report
    assert layer.training and "cache" not in vars(layer)


class Doubling(Layer):
    def __init__(self, forward=lambda x: 2 * x, backward=lambda dy: 2 * dy):
        super().__init__()
        self.forward, self.backward = forward, backward


class Unmasked(MultiHeadAttention):
    def forward(self, query, key=None, value=None, mask=None):
        return super().forward(query, key, value)


class Unpadded(layers.TimeBiLSTM):
    def forward(self, xs, lengths=None):
        return super().forward(xs)


class SpendsItsCache(layers.Tanh):
    def backward(self, dout):
        dx = super().backward(dout)
        self.cache = self.cache / 2
        return dx


@pytest.mark.parametrize(
    ("layer", "failed"),
    [
        (Doubling(backward=lambda dy: dy), ["gradients"]),
        (Doubling(forward=lambda x: x * np.full(4, 2.0)), ["precision"]),
        (Doubling(forward=lambda x: np.multiply(x, 2, out=x)), ["untouched inputs"]),
        (Doubling(backward=lambda dy: np.multiply(dy, 2, out=dy)), ["untouched inputs"]),
        (SpendsItsCache(), ["repeated backward"]),
        (Unmasked.create(4, 2, rng=0), ["padding", "decoding"]),
        (Unpadded.create(4, 2, rng=0), ["padding"]),
    ],
)
def test_each_breach_fails_its_own_check(layer, failed):
    assert check_layer(layer, X).failed == failed


class ByHand:
    """A model in the textbook's style, which joins its lists once."""

    def __init__(self):
        self.stages = [[Affine.create(4, 2, rng=0)]]
        self.params, self.grads = self.stages[0][0].params[:], self.stages[0][0].grads[:]

    def forward(self, x):
        return self.stages[0][0].forward(x)

    def backward(self, dout):
        return self.stages[0][0].backward(dout)


class Unlisted(Layer):
    def __init__(self):
        super().__init__()
        self.gain = np.ones(4)

    def forward(self, x):
        self.x = x
        return x * self.gain

    def backward(self, dout):
        self.dgain, self.dx = (dout * self.x).sum(axis=(0, 1)), dout * self.gain
        return self.dx


def test_a_weight_that_params_lacks_is_reported():
    model = ByHand()
    assert check_gradients(model, X).ok
    model.stages[0][0] = Affine.create(4, 2, rng=1)
    assert "W of Affine is missing from ByHand.params" in str(check_gradients(model, X))
    assert check_layer(model, X).failed == ["gradients"]

    layer = Unlisted()
    layer.backward(layer.forward(X))
    (fault,) = check_gradients(layer, X).faults
    assert fault.startswith("gain of Unlisted is missing")


def test_an_input_that_got_no_gradient_is_named():
    class Forgetful(layers.RNN):
        def backward(self, dh):
            return super().backward(dh)[0]

    report = check_gradients(Forgetful.create(4, 4, rng=0), X[0], Q[0])
    assert "backward returns no gradient: h_prev." in str(report)
    assert "no gradient" not in str(check_gradients(layers.RNN.create(4, 4, rng=0), X[0], Q[0]))
