"""Optimizers, shared weights, clipping and schedules."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common.core.gradients import clip_grads, remove_duplicate
from common.core.rows import RowGradient
from common.fast.blocks import CACHE_BLOCK
from common.optimizer import SGD, AdaGrad, Adam, Momentum, Nesterov, RMSprop
from common.schedules import inverse_sqrt, linear_decay
from tests.common.toy_models import normal

KINDS = [SGD, Momentum, Nesterov, AdaGrad, RMSprop, Adam]
ADAM_SECOND = 0.1 * ((0.09 - 0.2) / 0.19) / math.sqrt((0.000999 + 0.004) / 0.001999)


def path(optimizer, gradients):
    W, visited = np.ones(1), []
    for g in gradients:
        optimizer.update([W], [np.full(1, float(g))])
        visited.append(W[0])
    return visited


def row_gradient(W, ids):
    grad = RowGradient(W)
    grad.set(np.array(ids), normal(len(ids), W.shape[1], dtype=W.dtype))
    return grad


@pytest.mark.parametrize(
    "optimizer, gradients, expected",
    [
        (SGD(0.1), [1, -2], [0.9, 1.1]),
        (Momentum(0.1), [1, 1, 1], [0.9, 0.71, 0.439]),
        (Nesterov(0.1), [1, 1, 1], [0.81, 0.539, 0.1951]),
        (AdaGrad(0.1), [3, 4], [0.9, 0.82]),
        (RMSprop(0.1, 0.75), [2, 1], [0.8, 0.7]),
        (Adam(0.1), [1, -2], [0.9, 0.9 - ADAM_SECOND]),
    ],
)
def test_steps_worked_out_on_paper(optimizer, gradients, expected):
    assert_allclose(path(optimizer, gradients), expected, atol=1e-6)


def test_a_shared_weight_moves_once_without_a_trainer():
    W = np.zeros(1)
    Adam(0.1).update([W, W], [np.full(1, 3.0), np.full(1, -1.0)])
    assert W[0] == pytest.approx(-0.1, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_tied_and_sparse_gradients_step_like_their_dense_sum(kind):
    W, alone = normal(5, 4, dtype=np.float32), normal(5, 4, dtype=np.float32)
    rows, dense = row_gradient(W, [1, 3, 1]), normal(4, 5, dtype=np.float32)
    tied, plain = kind(0.1), kind(0.1)
    for _ in range(3):
        tied.update([W, W.T, W[:]], [rows, dense, np.asarray(rows)])
        plain.update([alone], [2 * np.asarray(rows) + dense.T])
    assert_allclose(W, alone, atol=1e-5)
    assert_array_equal(dense, normal(4, 5, dtype=np.float32))


@pytest.mark.parametrize("kind", [*KINDS, lambda lr: Adam(lr, weight_decay=0.5)])
def test_a_row_gradient_leaves_other_rows_and_their_memory_alone(kind):
    W, optimizer = normal(5, 4), kind(0.1)
    optimizer.update([W], [row_gradient(W, [1, 3, 1])])
    before = np.array([W, *optimizer.memory[0]])
    optimizer.update([W], [row_gradient(W, [0, 3])])
    changed = (before != np.array([W, *optimizer.memory[0]])).any(axis=2)
    assert all(rows.tolist() == [True, False, False, True, False] for rows in changed)


@pytest.mark.parametrize("kind", KINDS)
def test_row_gradients_alone_step_like_dense_ones(kind):
    W, other = normal(5, 4), normal(5, 4)
    parts = [row_gradient(W, [1, 3, 1]), row_gradient(W, [3, 0])]
    kind(0.1).update([W, W], parts)
    kind(0.1).update([other], [sum(map(np.asarray, parts))])
    assert_allclose(W, other)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_of_several_blocks_steps_like_a_small_one(kind, order):
    small, large = np.ones(1, np.float32), np.ones((CACHE_BLOCK // 100 + 9, 101), "f", order)
    optimizer = kind(np.float64(0.1))
    for g in (1, -2):
        optimizer.update([small, large], [g * np.ones_like(W) for W in (small, large)])
    assert_allclose(large, small[0], rtol=1e-6)


def test_weight_decay_shrinks_matrices_only():
    params = [np.ones((2, 2)), np.ones(2)]
    Adam(0.1, weight_decay=0.5).update(params, [np.zeros_like(W) for W in params])
    assert (params[0][0, 0], params[1][0]) == (0.95, 1)


def test_sharing_is_found_by_memory_and_never_by_value():
    W, block = np.eye(3), np.zeros((2, 3))
    params = [W, W.copy(), W.T.copy(), block[0], block[1]]
    assert len(remove_duplicate(params, [np.ones_like(p) for p in params])[0]) == 5
    grad = normal(3, 3)
    assert_array_equal(remove_duplicate([W, W.T], [np.zeros((3, 3)), grad])[1], [grad.T])
    assert_array_equal(remove_duplicate([W, W], [grad, grad])[1], [grad])  # one layer, listed twice
    with pytest.raises(ValueError, match="overlap"):
        remove_duplicate([W, W[:2]], [W, W[:2]])


def test_mistakes_are_named_before_any_weight_moves():
    params, optimizer = [np.ones(2), np.ones(3)], Adam()
    with pytest.raises(ValueError, match=r"shape \(1,\), not \(3,\)"):
        optimizer.update(params, [np.ones(2), np.ones(1)])
    with pytest.raises(ValueError, match="2 params but 1 grads"):
        optimizer.update(params, [np.ones(2)])
    with pytest.raises(ValueError, match="one for each model"):
        optimizer.update(params[:1], [np.ones(2)])
    with pytest.raises(ValueError, match="learning rate"):
        SGD(-1)
    assert_array_equal(params[0], 1)


@pytest.mark.parametrize("scale", [1.0, 1e20])
def test_clipping_keeps_the_direction(scale):
    grads = [np.float32([3 * scale]), np.float32([0, -4 * scale])]
    assert clip_grads(grads, 1) == pytest.approx(5 * scale)
    assert_allclose(np.concatenate(grads), [0.6, 0, -0.8], rtol=1e-5)


def test_clipping_leaves_small_gradients_and_sums_repeated_rows_first():
    small = np.array([0.3, 0.4])
    clip_grads([small], 1)
    assert_array_equal(small, [0.3, 0.4])
    grad, dout = RowGradient(np.zeros((3, 1))), np.array([[3.0], [4.0]])
    grad.set(np.array([1, 1]), dout)
    assert clip_grads([grad], 1) == 7
    assert_allclose(np.asarray(grad), [[0], [1], [0]], atol=1e-6)
    assert_array_equal(dout, [[3], [4]])


def test_schedules():
    decay = linear_decay(warmup=4, final=0.2, hold=0.5)
    points = [(0, 0), (3, 0.1), (50, 0.5), (75, 0.75), (100, 1)]
    assert_allclose([decay(*point) for point in points], [0.25, 1, 1, 0.6, 0.2])
    assert_allclose([inverse_sqrt(4)(step, 0) for step in (0, 3, 15)], [0.25, 1, 0.5])


@pytest.mark.peers
@pytest.mark.parametrize(
    "ours, name, options",
    [
        (Momentum(0.1), "SGD", {"momentum": 0.9}),
        (Nesterov(0.1), "SGD", {"momentum": 0.9, "nesterov": True}),
        (AdaGrad(0.1), "Adagrad", {"eps": 1e-7}),
        (RMSprop(0.1), "RMSprop", {"eps": 1e-7}),
        (Adam(0.1, eps=0, weight_decay=0.1), "AdamW", {"eps": 0, "weight_decay": 0.1}),
    ],
)
def test_ten_steps_equal_pytorch(ours, name, options):
    torch = pytest.importorskip("torch")
    W = normal(3, 4)
    tensor = torch.tensor(W, requires_grad=True)
    theirs = getattr(torch.optim, name)([tensor], lr=0.1, **options)
    for step in range(10):
        tensor.grad = torch.tensor(normal(3, 4, seed=step))
        theirs.step()
        ours.update([W], [normal(3, 4, seed=step)])
    assert_allclose(W, tensor.detach().numpy())
