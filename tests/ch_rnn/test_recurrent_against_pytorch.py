"""The same weights give the same values and gradients as in PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_rnn.rnnlm import LanguageModel
from common.layers import Bidirectional, TimeLSTM, TimeRNN
from common.optimizer import SGD
from common.trainer import RnnlmTrainer

pytestmark = pytest.mark.peers
N, T, D, H = 4, 6, 3, 5


@pytest.fixture
def peer():
    pytest.importorskip("torch")
    from benchmarks import torch_recurrent

    return torch_recurrent


def close(ours, theirs):
    assert_allclose(np.asarray(ours), theirs.detach().numpy(), atol=1e-12)


@pytest.mark.parametrize("cell", [TimeRNN, TimeLSTM])
@pytest.mark.parametrize("both", [False, True])
def test_a_padded_batch_forward_and_backward(peer, cell, both):
    rng, lengths = np.random.default_rng(0), np.array([2, 6, 1, 4])
    layer = Bidirectional.of(cell, D, H, 0, float) if both else cell.create(D, H, 0, float)
    for b in layer.params[2::3]:
        b[...] = rng.standard_normal(b.shape)
    xs = rng.standard_normal((N, T, D))
    hs = layer.forward(xs, lengths)
    dhs, dh_last = rng.standard_normal(hs.shape), rng.standard_normal(layer.h.shape)
    dxs = layer.backward(dhs, dh_last)

    tensor, module = peer.torch.tensor, peer.recurrent(layer.params)
    their_xs = tensor(xs, requires_grad=True)
    their_hs, state = peer.run_padded(module, their_xs, lengths)
    their_last = (state[0] if cell is TimeLSTM else state).transpose(0, 1).flatten(1)
    ((their_hs * tensor(dhs)).sum() + (their_last * tensor(dh_last)).sum()).backward()
    close(hs, their_hs)
    close(layer.h, their_last)
    close(dxs, their_xs.grad)
    for grad, weight in zip(layer.grads, peer.trained(module), strict=True):
        close(peer.to_torch_layout(grad, H), weight.grad)


def test_a_tied_language_model_takes_the_same_clipped_steps(peer):
    ours = LanguageModel(9, H, H, num_layers=2, tied=True, rng=0, dtype=np.float64)
    theirs, trainer = peer.TorchLanguageModel(ours), RnnlmTrainer(ours, SGD(2.0))
    optimizer = peer.torch.optim.SGD(peer.trained(theirs), 2.0)
    ids = np.random.default_rng(0).integers(9, size=100)
    for _ in range(4):
        batch = trainer.get_batch(ids[:-1], ids[1:], N, T)
        loss = theirs.loss(*batch)
        peer.descend(loss, optimizer, 0.1)
        close(trainer.step(batch, max_grad=0.1), loss)
    close(ours.embed.params[0], theirs.E)
