"""The attention layers against loops over their equations, with and without padding."""

import numpy as np
import pytest

from common.core.arrays import length_mask
from common.gradcheck import check_gradients
from common.layers import AdditiveAttention, Attention, AttentionWeight, TimeAttention, WeightSum

N, S, T, H = 3, 5, 4, 6
LENGTHS = np.array([2, 5, 3])
MASK = length_mask(LENGTHS, S)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def additive(dtype=np.float64):
    return AdditiveAttention.create(H, H, 7, rng=0, dtype=dtype)


def naive(hs, h, score):
    """The weights and the context of one sentence, a position at a time."""
    e = np.array([np.exp(score(state, h)) for state in hs])
    a = e / e.sum()
    return a, sum(weight * state for weight, state in zip(a, hs))


ONE_QUERY = pytest.mark.parametrize("make", [Attention, additive])


def test_the_context_blends_the_states_by_their_weights():
    hs = normal(1, 3, H)
    context = WeightSum().forward(hs, np.array([[0.9, 0, 0.1]]))
    np.testing.assert_allclose(context[0], 0.9 * hs[0, 0] + 0.1 * hs[0, 2])


def test_dot_product_weights_are_not_scaled():
    a = AttentionWeight().forward([[[1, 0], [0, 1]]], [[2, 0]])
    np.testing.assert_allclose(a, [[0.880797, 0.119203]], atol=1e-6)


def test_time_attention_follows_its_equation():
    hs, queries, layer = normal(N, S, H), normal(N, T, H), TimeAttention()
    contexts = layer.forward(hs, queries, MASK)
    assert [a.shape for a in layer.attention_weights] == [(N, S)] * T
    for n, length in enumerate(LENGTHS):
        for t in range(T):
            a, context = naive(hs[n, :length], queries[n, t], np.dot)
            np.testing.assert_allclose(layer.attention_weights[t][n, :length], a)
            np.testing.assert_allclose(contexts[n, t], context)


def test_additive_attention_follows_its_equation():
    hs, h, layer = normal(N, S, 4), normal(N, H), AdditiveAttention.create(4, H, 7, 0, np.float64)
    Wk, Wq, v = layer.params
    contexts = layer.forward(hs, h)
    for n in range(N):
        a, context = naive(hs[n], h[n], lambda state, query: np.tanh(state @ Wk + query @ Wq) @ v)
        np.testing.assert_allclose(layer.attention_weight[n], a)
        np.testing.assert_allclose(contexts[n], context)


@pytest.mark.parametrize("mask", [None, MASK, length_mask([0, 5, 1], S)])
@pytest.mark.parametrize(
    ("make", "query"),
    [
        (AttentionWeight, (N, H)),
        (Attention, (N, H)),
        (TimeAttention, (N, T, H)),
        (additive, (N, H)),
    ],
)
def test_gradients(make, query, mask):
    report = check_gradients(make(), normal(N, S, H), normal(*query), mask=mask)
    assert report.ok, report


def test_weight_sum_gradients():
    report = check_gradients(WeightSum(), normal(N, S, H), normal(N, S))
    assert report.ok, report


@ONE_QUERY
def test_padding_changes_nothing(make):
    hs, h, dout = normal(1, S, H), normal(1, H), normal(1, H, seed=1)
    alone, padded = make(), make()
    context = alone.forward(hs[:, :2], h)
    dhs, dh = alone.backward(dout)
    hs[:, 2:] = 1e3
    np.testing.assert_allclose(padded.forward(hs, h, length_mask([2], S)), context)
    dhs_padded, dh_padded = padded.backward(dout)
    assert not padded.attention_weight[:, 2:].any() and not dhs_padded[:, 2:].any()
    for got, want in zip([dhs_padded[:, :2], dh_padded, *padded.grads], [dhs, dh, *alone.grads]):
        np.testing.assert_allclose(got, want)


@ONE_QUERY
def test_permuted_states_get_permuted_weights(make):
    hs, h, layer, order = normal(N, S, H), normal(N, H), make(), [3, 0, 4, 2, 1]
    context, a = layer.forward(hs, h), layer.attention_weight
    np.testing.assert_allclose(layer.forward(hs[:, order], h), context)
    np.testing.assert_allclose(layer.attention_weight, a[:, order])


@ONE_QUERY
def test_nothing_to_attend_to_gives_zeros(make):
    assert not make().forward(normal(N, S, H), normal(N, H), np.zeros((N, S), bool)).any()


@pytest.mark.parametrize("layer", [Attention(), additive(np.float32)])
def test_the_layer_contract(layer):
    inputs = [normal(*shape).astype(np.float32) for shape in [(N, S, H), (N, H), (N, H)]]
    for array in inputs:
        array.flags.writeable = False
    hs, h, dout = inputs
    context = layer.forward(hs, h, MASK)
    first = [x.copy() for x in (*layer.backward(dout), *layer.grads)]
    for before, after in zip(first, [*layer.backward(dout), *layer.grads]):
        assert before.dtype == context.dtype == np.float32
        np.testing.assert_array_equal(before, after)


def test_huge_scores_stay_finite():
    a = AttentionWeight().forward(1e4 * normal(N, S, H), 1e4 * normal(N, H))
    np.testing.assert_allclose(a.max(axis=1), 1)


@ONE_QUERY
def test_mistakes_are_named(make):
    hs, h = normal(N, S, H), normal(N, H)
    with pytest.raises(ValueError, match="backward was called before forward"):
        make().backward(h)
    with pytest.raises(ValueError, match=r"Attention.*\(2, 6\)"):
        make().forward(hs, h[:2])
    with pytest.raises(ValueError, match=r"hs has shape \(5, 6\)"):
        make().forward(hs[0], h)
    with pytest.raises(ValueError, match=r"the mask has shape \(5,\)"):
        make().forward(hs, h, MASK[0])
    with pytest.raises(TypeError, match="mask must be boolean"):
        make().forward(hs, h, MASK.astype(float))
    with pytest.raises(TypeError, match="float32"):
        make().forward(hs, h.astype(np.float32))
