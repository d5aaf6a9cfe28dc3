"""The linear, embedding, activation, dropout and loss layers, and the functions behind them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common import check_gradients
from common.functions import cross_entropy_error, log_softmax, loss_floor, relu, sigmoid, softmax
from common.layers import (
    GELU,
    Affine,
    AffineSoftmaxLoss,
    Dropout,
    Embedding,
    Layer,
    MatMul,
    ReLU,
    Sigmoid,
    SigmoidWithLoss,
    Softmax,
    SoftmaxWithLoss,
    Tanh,
)
from tests.common.toy_models import classifier, normal

IDS = np.array([[1, 4, 1], [0, 2, 1]])
PADDED = np.array([[1, 4, -1], [0, -1, -1]])
X = normal(2, 3, 5)

# name: (class, weights, options, inputs)
CASES = {
    "MatMul": (MatMul, [normal(5, 4)], {}, [X]),
    "MatMul on a vector": (MatMul, [normal(5, 4)], {}, [normal(5)]),
    "MatMul on a transposed weight": (MatMul, [normal(4, 5).T], {}, [X]),
    "Affine": (Affine, [normal(5, 4), normal(4)], {}, [X]),
    "Embedding": (Embedding, [normal(6, 4)], {}, [IDS]),
    "Embedding of odd width": (Embedding, [normal(6, 3)], {}, [IDS]),
    "Embedding, transposed": (Embedding, [normal(4, 6).T], {}, [IDS]),
    "Embedding, sparse": (Embedding, [normal(6, 4)], {"sparse": True}, [IDS]),
    "Sigmoid": (Sigmoid, [], {}, [X]),
    "Tanh": (Tanh, [], {}, [X]),
    "ReLU": (ReLU, [], {}, [X]),
    "GELU": (GELU, [], {}, [X]),
    "Softmax": (Softmax, [], {}, [X]),
    "Dropout": (Dropout, [], {"rng": 0}, [X]),
    "SoftmaxWithLoss": (SoftmaxWithLoss, [], {}, [X, IDS]),
    "SoftmaxWithLoss, smoothed": (SoftmaxWithLoss, [], {"smoothing": 0.1}, [X, PADDED]),
    "SoftmaxWithLoss, one-hot": (SoftmaxWithLoss, [], {}, [X, np.eye(5, dtype=np.int32)[IDS]]),
    "SoftmaxWithLoss, soft": (SoftmaxWithLoss, [], {"smoothing": 0.2}, [X, softmax(2 * X)]),
    "AffineSoftmaxLoss": (AffineSoftmaxLoss, [normal(5, 6), normal(6)], {}, [X, PADDED]),
    "AffineSoftmaxLoss, tied, no b": (AffineSoftmaxLoss, [normal(6, 5).T], {"b": None}, [X, IDS]),
    "SigmoidWithLoss": (SigmoidWithLoss, [], {}, [normal(2, 3), np.minimum(PADDED, 1)]),
}


def build(name, dtype=np.float64):
    kind, weights, options, inputs = CASES[name]
    inputs = [x.astype(dtype if x.dtype.kind == "f" else x.dtype) for x in inputs]
    return kind(*(W.astype(dtype) for W in weights), **options), inputs


@pytest.mark.parametrize("name", CASES)
def test_gradients(name):
    layer, inputs = build(name)
    report = check_gradients(layer, *inputs)
    assert report.ok and not report.notes, report


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_precision_is_kept_inputs_are_untouched_and_backward_repeats(name, dtype):
    layer, inputs = build(name, dtype)
    for x in inputs:
        x.flags.writeable = False
    out = layer.forward(*inputs)
    dout = np.float64(0.5)
    if np.ndim(out):
        assert out.dtype == dtype
        dout = normal(*out.shape, dtype=dtype)
        dout.flags.writeable = False
    held = list(layer.grads)

    def backward():
        return [np.array(g) for g in (layer.backward(dout), *layer.grads) if g is not None]

    for first, second in zip(backward(), backward()):
        assert first.dtype == dtype
        assert_array_equal(first, second)
    assert all(old is new for old, new in zip(held, layer.grads))


@pytest.mark.parametrize("name", CASES)
def test_backward_before_forward_names_the_layer(name):
    layer, _ = build(name)
    last = getattr(layer, "loss", layer)  # the part at which its backward pass begins
    with pytest.raises(ValueError, match=f"{type(last).__name__}: backward was called before"):
        layer.backward(1)


@pytest.mark.parametrize("name", [name for name in CASES if "Loss" not in name])
def test_a_dout_that_would_broadcast_is_refused(name):
    layer, inputs = build(name)
    y = layer.forward(*inputs)
    for dout in 1.0, y[..., :1], y[None]:
        with pytest.raises(ValueError, match=f"{type(layer).__name__}: dout has shape"):
            layer.backward(dout)


@pytest.mark.parametrize("name", [name for name in CASES if "Loss" in name])
def test_a_loss_scales_its_gradients_by_dout(name):
    layer, inputs = build(name)
    layer.forward(*inputs)
    whole = [layer.backward(), *(grad.copy() for grad in layer.grads)]
    for one, scaled in zip(whole, [layer.backward(-3), *layer.grads]):
        assert_allclose(scaled, -3 * one)


def test_affine_equals_the_triple_loop_and_keeps_the_callers_arrays():
    W, b, x = normal(3, 2), normal(2), normal(4, 3)
    layer = Affine(W, b)
    expected = [[b[m] + sum(row[d] * W[d, m] for d in range(3)) for m in range(2)] for row in x]
    assert_allclose(layer.forward(x), expected)
    assert layer.params[0] is W and layer.params[1] is b


def test_embedding_equals_the_product_with_one_hot_rows():
    W, dout = normal(6, 4, dtype=np.float32), normal(2, 3, 4, dtype=np.float32)
    lookup, product = Embedding(W), MatMul(W)
    assert_array_equal(lookup.forward(IDS), product.forward(np.eye(6, dtype=np.int32)[IDS]))
    lookup.backward(dout)
    product.backward(dout)
    assert_allclose(lookup.grads[0], product.grads[0], atol=1e-6)


@pytest.mark.parametrize(
    "kind, formula",
    [(Sigmoid, lambda x: 1 / (1 + math.exp(-x))), (Tanh, math.tanh), (ReLU, lambda x: max(x, 0))],
)
def test_activation_values(kind, formula):
    x = [-30.0, -1.5, 0.0, 0.25, 30.0]
    assert_allclose(kind().forward(np.array(x)), [formula(value) for value in x])


def test_gelu_is_gpt2s_tanh_form_and_close_to_the_exact_one():
    x = np.array([-30.0, -1.5, 0.0, 0.25, 2.0, 30.0])
    y = GELU().forward(x)
    assert_allclose(y, 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))))
    assert_allclose(y, [v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in x], atol=1e-3)


def test_the_floor_of_two_equally_right_answers_is_log_two():
    assert loss_floor("aa", np.eye(3)[[0, 1]]) == pytest.approx(np.log(2))
    assert loss_floor("aabb", [0, 1, 2, 2]) == pytest.approx(np.log(2) / 2)


def test_the_softmax_losses_count_their_targets_and_the_bias_is_optional():
    W, loss = normal(5, 6), SoftmaxWithLoss()
    fused = AffineSoftmaxLoss(W, None)
    assert fused.forward(X, PADDED) == pytest.approx(loss.forward(X @ W, PADDED))
    assert fused.count == loss.count == 3 and len(fused.params) == 1


def test_one_row_of_scores_takes_one_id():
    layer = SoftmaxWithLoss()
    assert layer.forward(np.zeros(4), 2) == pytest.approx(math.log(4))
    assert_allclose(layer.backward(), [0.25, 0.25, -0.75, 0.25])


def test_a_weighted_sigmoid_loss_is_the_weighted_sum():
    x, t, weight, layer = normal(2, 3), np.array([1, 0, 0]), abs(normal(2, 3)), SigmoidWithLoss()
    losses = -np.log(np.where(t, sigmoid(x), 1 - sigmoid(x)))
    assert layer.forward(x, t, weight) == pytest.approx((weight * losses).sum())
    assert_allclose(layer.backward(), weight * (sigmoid(x) - t))


@pytest.mark.filterwarnings("error")
def test_functions_take_extremes_and_single_numbers():
    assert_array_equal(sigmoid(np.float32([-1000, 1000])), [0, 1])
    assert_array_equal(relu([-np.inf, 2]), [0, 2])
    assert_allclose(softmax([1000.0, 1000.0, -np.inf]), [0.5, 0.5, 0])
    assert_array_equal(softmax(np.full(3, -np.inf)), 0)
    assert sigmoid(0) == 0.5 and relu(-2) == 0


@pytest.mark.parametrize("shape", [(5,), (2, 5), (2, 3, 5), (2, 3, 4, 5)])
def test_softmax_normalises_the_last_axis(shape):
    x = normal(*shape)
    expected = np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)
    assert_allclose(softmax(x), expected)
    assert_allclose(softmax(x.T, axis=0).T, expected)
    assert_allclose(log_softmax(x), np.log(expected))


def test_cross_entropy_error_takes_ids_or_rows():
    y = np.array([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]])
    expected = pytest.approx(-(math.log(0.5) + math.log(0.8)) / 2, abs=1e-6)
    assert cross_entropy_error(y, [0, 2]) == expected
    assert cross_entropy_error(y, np.eye(3)[[0, 2]]) == expected
    assert cross_entropy_error(y[0], [1]) == pytest.approx(math.log(4), abs=1e-6)


@pytest.mark.parametrize("smoothing", [0, 0.3])
def test_softmax_loss_equals_the_plain_formula(smoothing):
    losses = [
        -sum(
            (smoothing / 5 + (1 - smoothing) * (i == t)) * math.log(math.exp(z[i]) / sum(np.exp(z)))
            for i in range(5)
        )
        for z, t in zip(X.reshape(-1, 5), PADDED.flat)
        if t != -1
    ]
    layer = SoftmaxWithLoss(smoothing)
    assert layer.forward(X, PADDED) == pytest.approx(np.mean(losses))
    assert_allclose(layer.y, softmax(X))
    assert not layer.backward()[PADDED == -1].any()


def test_the_fused_output_layer_equals_its_two_parts_as_the_batch_grows_and_shrinks():
    W, b = normal(5, 6), normal(6)
    fused, affine, loss = AffineSoftmaxLoss(W, b, 0.1), Affine(W, b), SoftmaxWithLoss(0.1)
    for t in (PADDED, IDS, PADDED):
        assert fused.forward(X, t) == pytest.approx(loss.forward(affine.forward(X), t))
        assert_allclose(fused.scores(X), affine.forward(X))
        assert_allclose(fused.backward(), affine.backward(loss.backward()))
        for ours, theirs in zip(fused.grads, affine.grads):
            assert_allclose(ours, theirs)


def test_a_soft_target_is_not_reduced_to_its_argmax():
    loss = SoftmaxWithLoss().forward(np.array([[2.0, 0, 0]]), np.array([[0.4, 0.3, 0.3]]))
    assert loss == pytest.approx(1.440, abs=5e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("t", [[1], [[0, 1, 0]]])
def test_the_wrong_class_far_ahead_and_a_masked_class(t):
    layer = SoftmaxWithLoss()
    assert layer.forward(np.float32([[1000, 0, -np.inf]]), np.array(t)) == 1000
    assert_array_equal(layer.backward(), [[1, -1, 0]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "layer, x, t",
    [
        (SoftmaxWithLoss(), X, np.full((2, 3), -1)),
        (SoftmaxWithLoss(), normal(3, 1), np.zeros(3, int)),
        (AffineSoftmaxLoss(normal(5, 6), normal(6)), X, np.full((2, 3), -1)),
        (SigmoidWithLoss(), normal(3), np.full(3, -1)),
    ],
)
def test_nothing_to_learn_gives_zero_loss_and_gradient(layer, x, t):
    for grad in layer.grads:
        grad[...] = 1
    assert layer.forward(x, t) == 0
    assert not any(grad.any() for grad in (layer.backward(), *layer.grads))


@pytest.mark.filterwarnings("error")
def test_sigmoid_loss_values():
    layer = SigmoidWithLoss()
    expected = -(math.log(1 / (1 + math.exp(-2))) + math.log(1 - 1 / (1 + math.exp(0.5)))) / 2
    assert layer.forward(np.array([2, -0.5, 9]), [1, 0, -1]) == pytest.approx(expected)
    assert layer.forward(np.float32([1000, -1000]), np.array([False, True])) == 1000
    assert_array_equal(layer.backward(), [0.5, -0.5])


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(p):
    layer, x = Dropout(p, rng=0), np.ones(100_001, np.float32)
    y = layer.forward(x)
    assert (y == 0).mean() == pytest.approx(p, abs=0.005)
    assert y.mean() == pytest.approx(1, abs=0.03)
    assert not np.array_equal(y, layer.forward(x))


def test_three_ways_to_turn_dropout_off():
    by_mode, by_attribute = Dropout(), Dropout()
    by_mode.eval()
    by_attribute.train_flg = False
    for y in (by_mode.forward(X), by_attribute.forward(X), Dropout().forward(X, False)):
        assert_array_equal(y, X)
    assert_array_equal(by_mode.backward(X), X)


def test_np_random_seed_makes_a_layer_without_rng_repeatable():
    def draw():
        np.random.seed(3)
        return Dropout().forward(Affine.create(5, 4, dtype=np.float64).forward(X))

    assert_array_equal(draw(), draw())


@pytest.mark.parametrize(
    "mistake, error, message",
    [
        (lambda: Embedding.create(7, 2).forward([0, -1]), ValueError, "Embedding: id -1 is out"),
        (lambda: Embedding.create(7, 2).forward([7]), ValueError, r"id 7 is outside 0 \.\. 6"),
        (lambda: Embedding.create(7, 2).forward([1.0]), TypeError, "must be integers"),
        (lambda: SoftmaxWithLoss().forward(X[0], [0, 5, 1]), ValueError, "Loss: id 5"),
        (lambda: SoftmaxWithLoss().forward(X[0], [0, -2, 1]), ValueError, "id -2"),
        (lambda: SoftmaxWithLoss().forward(X[0], [0, 1]), ValueError, r"\(3,\).*got \(2,\)"),
        (lambda: SoftmaxWithLoss().forward(X, np.ones(X.shape)), ValueError, "sum to 1"),
        (lambda: SigmoidWithLoss().forward(normal(2), [0, 2]), ValueError, "target 2"),
        (lambda: SigmoidWithLoss().forward(normal(2, 1), [0, 1]), ValueError, r"shape \(2,\)"),
        (lambda: Dropout(1.5), ValueError, "Dropout: dropout_ratio .* 1.5"),
        (lambda: Affine(3, 4), TypeError, r"Affine\.create"),
        (lambda: Affine(normal(3, 4), normal(3)), ValueError, r"b has shape \(3,\), not \(4,\)"),
        (lambda: Affine.create(0, 4), ValueError, "at least 1"),
        (lambda: Affine.create(4, 2).forward(X), ValueError, r"\(2, 3, 5\).*\(4, 2\)"),
        (lambda: Affine.create(5, 2).forward(X), TypeError, "float64 but the weights are float32"),
    ],
)
def test_mistakes_are_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_modes_reach_every_layer_even_without_super_init():
    class Bare(Layer):
        def __init__(self):
            self.layers = [Dropout()]
            self.by_name = {"inner": classifier()}

    model = Bare()
    dropouts = model.layers[0], model.by_name["inner"].sublayers["dropout"]
    model.eval()
    assert [layer.training for layer in dropouts] == [False, False]
    model.train()
    assert [layer.training for layer in dropouts] == [True, True]


def test_repr_shows_shapes_or_parts():
    assert repr(Affine.create(3, 2)) == "Affine(W=(3, 2), b=(2,))"
    assert repr(classifier()) == "Chain(hidden, tanh, dropout, output, 67 weights)"


@pytest.mark.peers
def test_smoothed_and_padded_loss_equals_pytorch():
    torch = pytest.importorskip("torch")
    x, t = torch.tensor(X.reshape(-1, 5), requires_grad=True), torch.tensor(PADDED.ravel())
    theirs = torch.nn.functional.cross_entropy(x, t, ignore_index=-1, label_smoothing=0.1)
    theirs.backward()
    layer = SoftmaxWithLoss(0.1)
    assert layer.forward(X, PADDED) == pytest.approx(theirs.item())
    assert_allclose(layer.backward().reshape(-1, 5), x.grad.numpy())
