import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common.core.sharing import distinct
from common.muon import Muon, hidden_matrices, orthogonalize
from common.optimizer import Adam
from tests.ch_transformer.tiny import tiny_model


@pytest.mark.parametrize("shape", [(6, 15), (15, 6)])
def test_orthogonalize_keeps_the_directions_and_levels_their_strengths(shape):
    U, _, Vt = np.linalg.svd(np.random.default_rng(0).standard_normal(shape), full_matrices=False)
    levelled = U.T @ orthogonalize(U * [50, 20, 10, 5, 2, 1] @ Vt) @ Vt.T
    assert_allclose(levelled, np.diag(np.diag(levelled)), atol=1e-9)
    assert np.diag(levelled).min() > 0.65 and np.diag(levelled).max() < 1.25
    assert not orthogonalize(np.zeros(shape)).any()


def test_two_steps_follow_the_equations_and_other_weights_get_adam():
    W, table, g1, g2 = np.random.default_rng(0).standard_normal((4, 4, 9))
    expected, adam_table = W.copy(), table.copy()
    muon, adam = Muon([W], 0.1, weight_decay=0.5), Adam(0.1, weight_decay=0.5)
    for g, m in (g1, g1), (g2, 0.9 * g1 + g2):
        muon.update([W, table], [g, g])
        adam.update([adam_table], [g])
        expected = 0.95 * expected - 0.1 * 0.2 * 3 * orthogonalize(g + 0.9 * m)
    assert_allclose(W, expected)
    assert_array_equal(table, adam_table)


def test_word_tables_are_not_hidden_matrices():
    model = tiny_model(tied=False)
    expected = [W for W in distinct(model.params) if W.ndim == 2 and 9 not in W.shape]
    assert list(map(id, hidden_matrices(model))) == list(map(id, expected))


@pytest.mark.peers
def test_pytorchs_muon_takes_the_same_steps_with_the_manuals_options():
    torch = pytest.importorskip("torch")
    W, *grads = np.random.default_rng(0).standard_normal((4, 16, 40), np.float32)
    start, theirs = W.copy(), torch.nn.Parameter(torch.tensor(W))
    options = {"momentum": 0.9, "ns_steps": 4, "adjust_lr_fn": "match_rms_adamw", "weight_decay": 0}
    ours, peer = Muon([W], 0.01), torch.optim.Muon([theirs], 0.01, **options)
    for g in grads:
        ours.update([W], [g])
        theirs.grad = torch.tensor(g)
        peer.step()
    # PyTorch orthogonalises in bfloat16, which has 2 to 3 digits.
    assert np.linalg.norm(W - theirs.detach().numpy()) < 0.02 * np.linalg.norm(W - start)


def test_a_copy_steps_as_muon_too():
    W, g = np.random.default_rng(0).standard_normal((2, 4, 9))
    muon = Muon([W], 0.1)
    W_copy, muon_copy = copy.deepcopy((W, muon))
    muon.update([W], [g])
    muon_copy.update([W_copy], [g])
    assert_array_equal(W, W_copy)
