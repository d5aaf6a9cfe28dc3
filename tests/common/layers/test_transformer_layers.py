import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common.gradcheck import check_gradients
from common.layers import (
    GELU,
    FeedForward,
    LayerNorm,
    LearntPositions,
    MultiHeadAttention,
    NoPositions,
    PositionalEncoding,
    ScaledDotProductAttention,
    causal_mask,
    padding_mask,
    positional_encoding,
)
from common.layers.kv_cache import attend_to_past


def normal(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape) for shape in shapes]


def multi_head(D=6, heads=2, **options):
    layer = MultiHeadAttention.create(D, heads, rng=0, dtype=np.float64, **options)
    for param, noise in zip(layer.params, normal(1, *(p.shape for p in layer.params))):
        param += 0.1 * noise
    return layer


x, memory, values = normal(0, (2, 3, 6), (2, 4, 6), (2, 4, 6))
PADDING = {"mask": padding_mask([4, 2], 4)}
CASES = {
    "layer norm": (lambda: LayerNorm(*normal(1, 6, 6)), [x], {}),
    "layer norm of one vector": (lambda: LayerNorm(*normal(1, 6, 6)), [x[0, 0]], {}),
    "positions": (PositionalEncoding, [x], {}),
    "learnt positions": (lambda: LearntPositions(*normal(1, (5, 6))), [x], {"start": 1}),
    "no positions": (NoPositions, [x], {}),
    "feed-forward, GELU": (lambda: FeedForward.create(6, 5, 0.0, 0, np.float64, GELU), [x], {}),
    "feed-forward": (lambda: FeedForward.create(6, 5, 0.2, 0, np.float64), [x], {}),
    "scaled attention": (ScaledDotProductAttention, [x, memory, values[..., :5]], {}),
    "self-attention": (multi_head, [x], {"mask": causal_mask(3)}),
    "attention dropout": (lambda: multi_head(dropout=0.3), [x], {}),
    "source attention": (multi_head, [x, memory], PADDING),
    "separate values": (multi_head, [x, memory, values], PADDING),
}


@pytest.mark.parametrize("case", CASES)
def test_gradients(case):
    make, inputs, options = CASES[case]
    report = check_gradients(make(), *inputs, **options)
    assert report.ok, report


@pytest.mark.parametrize("case", CASES)
def test_inputs_stay_unchanged_and_backward_repeats(case):
    make, inputs, options = CASES[case]
    layer, copies = make(), [array.copy() for array in inputs]
    dout = layer.forward(*copies, **options) + 1
    kept = dout.copy()
    first = [np.copy(g) for g in (*layer.backward(dout), *layer.grads)]
    second = [*layer.backward(dout), *layer.grads]
    for got, expected in zip([*copies, dout, *second], [*inputs, kept, *first]):
        assert_array_equal(got, expected)


@pytest.mark.parametrize(
    "layer",
    [
        LayerNorm.create(6),
        PositionalEncoding(),
        LearntPositions.create(6, 3, rng=0),
        FeedForward.create(6, 4, rng=0),
        MultiHeadAttention.create(6, 3, rng=0),
    ],
)
def test_float32_stays_float32(layer):
    with pytest.raises(ValueError, match="before forward"):
        layer.backward(x.astype(np.float32))
    y = layer.forward(x.astype(np.float32))
    assert y.dtype == layer.backward(y).dtype == np.float32


def test_layer_norm_uses_the_population_variance_with_epsilon_under_the_root():
    assert LayerNorm.create(4).forward([2, 0, 0, 0])[0] == pytest.approx(1.732, abs=1e-3)
    gamma, beta = normal(1, 6, 6)
    expected = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.5)
    assert_allclose(LayerNorm(gamma, beta, eps=0.5).forward(x), gamma * expected + beta)


@pytest.mark.parametrize("D", [1, 2, 5, 8])
def test_sinusoids_follow_the_formula_at_any_width(D):
    expected = [
        [(math.cos if i % 2 else math.sin)(pos / 10000 ** (i // 2 * 2 / D)) for i in range(D)]
        for pos in range(9000, 9003)
    ]
    assert_allclose(positional_encoding(3, D, start=9000), expected, atol=1e-10)


@pytest.mark.parametrize("case", CASES)
def test_a_dout_that_would_broadcast_is_refused(case):
    make, inputs, options = CASES[case]
    layer = make()
    y = layer.forward(*inputs, **options)
    with pytest.raises(ValueError, match="dout has shape"):
        layer.backward(y[:1])


def test_learnt_positions_add_their_rows_and_run_out():
    (P,) = normal(1, (5, 6))
    assert_allclose(LearntPositions(P).forward(x, start=2), x + P[[2, 3, 4]])
    with pytest.raises(ValueError, match="has 5 positions, not 3 .. 5"):
        LearntPositions(P).forward(x, start=3)


def test_values_without_keys_get_their_own_gradient():
    layer, v = multi_head(), values[:, :3]
    dquery, dkey, dvalue = layer.backward(layer.forward(x, x, v))
    assert_allclose(layer.backward(layer.forward(x, value=v)), (dquery + dkey, dvalue))


def test_feed_forward_values():
    W1, b1, W2, b2 = normal(2, (6, 5), 5, (5, 6), 6)
    assert_allclose(FeedForward(W1, b1, W2, b2).forward(x), np.maximum(x @ W1 + b1, 0) @ W2 + b2)


@pytest.mark.parametrize("seed", range(6))
def test_multi_head_equals_a_loop_over_sentences_heads_and_queries(seed):
    rng = np.random.default_rng(seed)
    N, T, S, heads, d_k = rng.integers(1, 5, 5)
    layer, lengths = multi_head(heads * d_k, heads), rng.integers(1, S + 1, N)
    query, key, value = normal(seed, *((N, n, heads * d_k) for n in (T, S, S)))
    Wq, bq, Wk, bk, Wv, bv, Wo, bo = layer.params
    joined = np.zeros_like(query)
    for n, h, t in np.ndindex(N, heads, T):
        part, real = slice(h * d_k, (h + 1) * d_k), slice(lengths[n])
        scores = (key[n, real] @ Wk + bk)[:, part] @ (query[n, t] @ Wq + bq)[part] / d_k**0.5
        weights = np.exp(scores) / np.exp(scores).sum()
        joined[n, t, part] = weights @ (value[n, real] @ Wv + bv)[:, part]
    assert_allclose(layer.forward(query, key, value, padding_mask(lengths, S)), joined @ Wo + bo)
    assert layer.weights.shape == (N, heads, T, S)
    assert not (layer.weights * ~padding_mask(lengths, S)).any()


def test_permuted_keys_permute_the_weights():
    layer, order = multi_head(), [2, 0, 3, 1]
    y, weights = layer.forward(x, memory), layer.weights
    assert_allclose(layer.forward(x, memory[:, order]), y)
    assert_allclose(layer.weights, weights[..., order])


def test_a_query_with_nothing_to_attend_to_gives_zeros():
    layer = ScaledDotProductAttention()
    assert not layer.forward(x, memory, values, np.zeros(4, bool)).any()
    assert not any(gradient.any() for gradient in layer.backward(x))


def test_the_cache_gives_the_outputs_of_a_causal_pass():
    layer, past = multi_head(), {}
    steps = [attend_to_past(layer, x[:, t : t + 1], past) for t in range(3)]
    assert_allclose(np.concatenate(steps, axis=1), layer.forward(x, mask=causal_mask(3)))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="width 6 does not split into 4 heads"):
        MultiHeadAttention.create(6, 4)
    with pytest.raises(TypeError, match="must be boolean"):
        multi_head().forward(x, mask=np.zeros((3, 3)))
    with pytest.raises(ValueError, match=r"mask of shape \(2, 4\)"):
        multi_head().forward(x, memory, mask=np.ones((2, 4), bool))
    with pytest.raises(ValueError, match=r"not \(N, T, D\)"):
        multi_head().forward(x[0])
    with pytest.raises(ValueError, match=r"K \(1, 2, 4, 3\)"):
        multi_head().forward(x, memory[:1])
    with pytest.raises(ValueError, match="LayerNorm.*must be 5"):
        LayerNorm.create(5).forward(x)
