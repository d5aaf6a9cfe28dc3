"""RMSNorm, rotary positions, SwiGLU, grouped attention and LoRA, each against another way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common import check_gradients, check_layer
from common.layers import (
    GroupedQueryAttention,
    LoRA,
    MultiHeadAttention,
    RMSNorm,
    RotaryPositions,
    SwiGLU,
    causal_mask,
)
from common.layers.lora import Frozen
from tests.common.toy_models import normal

SEEDS = range(4)


def sizes(seed, count):
    return np.random.default_rng(seed).integers(1, 5, count).tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_layer_keeps_the_contract(seed):
    N, T, d, groups = sizes(seed, 4)
    D = 4 * d * groups
    x = normal(N, T + 1, D)
    for layer in (
        RMSNorm.create(D),
        RotaryPositions(50),
        SwiGLU.create(D, 3, seed),
        GroupedQueryAttention.create(D, 2 * groups, groups, rng=seed),
        GroupedQueryAttention.create(D, 2, rotary_base=None, rng=seed),
        LoRA.create(D, 3, 2, seed),
        LoRA(normal(D, 3), normal(D, 2), normal(2, 3), normal(3), scale=0.3),
        Frozen(normal(D, 3), normal(3)),
    ):
        assert (report := check_layer(layer, x)), report


def test_rmsnorm_by_hand():
    y = RMSNorm(np.array([1.0, 2.0]), eps=12.5).forward(np.array([3.0, 4.0]))  # rms = 5
    assert_allclose(y, [0.6, 1.6])


def test_swiglu_by_hand():
    layer = SwiGLU(np.array([[np.log(3)]]), np.array([[2.0]]), np.array([[10.0]]))
    assert_allclose(layer.forward(np.ones(1)), [np.log(3) * 0.75 * 2 * 10])


def test_a_rotation_is_a_product_of_complex_numbers():
    x = normal(2, 3, 6)
    turns = np.exp(1j * np.outer([5, 6, 7], [1, 0.1, 0.01]))
    z = (x[..., :3] + 1j * x[..., 3:]) * turns
    assert_allclose(RotaryPositions(1000).forward(x, 5), np.concatenate([z.real, z.imag], -1))


def test_a_score_depends_only_on_the_distance():
    q, k, turn = normal(1, 8), normal(1, 8, seed=1), RotaryPositions().forward
    near, far, other = (turn(q, t) @ turn(k, s).T for t, s in [(3, 1), (903, 901), (3, 0)])
    assert_allclose(near, far)
    assert abs(near - other) > 0.01


@pytest.mark.parametrize("seed", SEEDS)
def test_a_group_is_heads_with_copies_of_one_key_and_value(seed):
    N, T, g, groups = sizes(seed, 4)
    heads, D = g * groups, 2 * g * groups
    layer = GroupedQueryAttention.create(D, heads, groups, None, seed, np.float64)
    Wq, Wk, Wv, Wo = layer.params
    Wk, Wv = (W.reshape(D, groups, 2).repeat(g, axis=1).reshape(D, D) for W in (Wk, Wv))
    b = np.zeros(D)
    whole = MultiHeadAttention(Wq, b, Wk, b, Wv, b, Wo, b, heads)
    x, mask = normal(N, T, D), normal(N, heads, T, T) > -0.5
    assert_allclose(layer.forward(x, mask), whole.forward(x, mask=mask), atol=1e-12)
    assert_allclose(layer.attention_weight, whole.attention_weight)
    assert check_gradients(layer, x, mask)


def test_the_cache_holds_only_the_groups_keys():
    layer, x, past = GroupedQueryAttention.create(12, 6, 2, rng=0), normal(1, 5, 12).astype("f"), {}
    first = layer.forward(x[:, :3], causal_mask(3), past)
    rest = layer.forward(x[:, 3:], causal_mask(2, 3), past)
    assert_allclose(np.hstack([first, rest]), layer.forward(x, causal_mask(5)), atol=1e-6)
    assert past["K"].shape == (1, 2, 5, 2)


def test_lora_starts_as_its_matrix_and_merges_into_one():
    W, b, x = normal(4, 3), normal(3), normal(2, 4)
    layer = LoRA.around(W, b, 2, rng=0)
    assert_array_equal(layer.forward(x), x @ W + b)
    assert [P.shape for P in layer.params] == [(4, 2), (2, 3)]
    layer.params[1][...], layer.scale = normal(2, 3), 0.5
    assert_allclose(layer.forward(x), x @ layer.merged() + b)
    assert np.linalg.matrix_rank(layer.merged() - W) == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GroupedQueryAttention.create(8, 3), "width 8 does not split into 3 heads"),
        (lambda: GroupedQueryAttention.create(8, 4, 3), "4 heads do not split evenly among 3"),
        (lambda: RotaryPositions().forward(normal(2, 3)), "an even d"),
        (lambda: LoRA(normal(4, 3), normal(4, 2), normal(1, 3)), "A"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        make()
