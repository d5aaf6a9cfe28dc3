import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from common.core.gradients import remove_duplicate
from common.core.sharing import distinct
from common.optimizer import Adam
from common.trainer import Trainer
from tests.ch_transformer.tiny import padded_batch, tiny_model

pytestmark = pytest.mark.peers
torch = pytest.importorskip("torch")

from benchmarks.torch_transformer import TorchTransformer  # noqa: E402
from ch_transformer.support.pytorch_layout import pytorch_weights  # noqa: E402


@pytest.mark.parametrize("norm_first", [False, True])
def test_scores_and_all_gradients_equal_pytorchs(norm_first):
    model, batch = tiny_model(norm_first=norm_first), padded_batch()
    peer, tensors = TorchTransformer(model), [torch.tensor(array) for array in batch]
    scores = peer.scores(*tensors[:3]).detach()
    assert_allclose(model.predict(*batch[:3]), scores, rtol=0, atol=1e-8)

    loss = peer(*tensors)
    loss.backward()
    assert model.forward(*batch) == pytest.approx(loss.item(), abs=1e-8)
    model.backward()
    holder = tiny_model()  # carries our gradients through the same renaming as the weights
    for param, grad in zip(distinct(holder.params), remove_duplicate(model.params, model.grads)[1]):
        param[...] = np.asarray(grad)
    ours = pytorch_weights(holder)
    for name, param in peer.named_parameters():
        assert_allclose(ours[name], param.grad, rtol=0, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("norm_first", [False, True])
def test_twenty_adam_steps_give_the_same_losses(norm_first):
    model = tiny_model(norm_first=norm_first)
    peer, trainer = TorchTransformer(model), Trainer(model, Adam(0.01))
    optimizer = torch.optim.Adam(peer.parameters(), 0.01)
    for t in range(1, 21):
        batch = padded_batch(t)
        # We add epsilon before the bias correction, as the textbook does, and PyTorch after it.
        optimizer.param_groups[0]["eps"] = 1e-7 / math.sqrt(1 - 0.999**t)
        optimizer.zero_grad()
        loss = peer(*map(torch.tensor, batch))
        loss.backward()
        optimizer.step()
        assert trainer.step(batch) == pytest.approx(loss.item(), abs=1e-8)
