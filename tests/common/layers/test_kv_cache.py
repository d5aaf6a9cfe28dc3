"""Decoding with the key/value cache gives the outputs of a full causal pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from common.decoding import take_rows
from common.layers import MultiHeadAttention, causal_mask
from common.layers.kv_cache import attend_to_past
from tests.ch_transformer.variants import RotaryAttention, TurnedInput

KINDS = pytest.mark.parametrize("kind", [MultiHeadAttention, RotaryAttention, TurnedInput])


@KINDS
@pytest.mark.parametrize("seed", range(4))
def test_runs_of_any_length_with_rows_reordered_between_them(kind, seed):
    rng, layer, past = np.random.default_rng(seed), kind.create(8, 2, 0.0, 0, np.float64), {}
    xs = np.empty((3, 0, 8))
    for T in rng.choice([1, 1, 1, 2, 7], 10):
        xs = np.concatenate([xs, rng.standard_normal((len(xs), T, 8))], axis=1)
        expected = layer.forward(xs, mask=causal_mask(xs.shape[1]))[:, -T:]
        assert_allclose(attend_to_past(layer, xs[:, -T:], past), expected, atol=1e-12)
        if rng.random() < 0.5:
            xs, past = take_rows((xs, past), rng.integers(len(xs), size=rng.integers(1, 5)))


@KINDS
def test_two_continuations_of_one_past_do_not_disturb_each_other(kind):
    layer, past = kind.create(8, 2, 0.0, 0, np.float64), {}
    a, b = np.random.default_rng(0).standard_normal((2, 1, 4, 8))
    b[:, :2] = a[:, :2]
    attend_to_past(layer, a[:, :2], past)
    branches = [(a, dict(past)), (b, dict(past))]
    for t in 2, 3:
        for x, branch in branches:
            expected = layer.forward(x, mask=causal_mask(4))[:, t : t + 1]
            assert_allclose(attend_to_past(layer, x[:, t : t + 1], branch), expected, atol=1e-12)
