"""Models for which half a batch is not half the job still get their own gradients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from common.fast import training
from common.layers import Affine, Layer, LayerNorm, SoftmaxWithLoss, Tanh
from common.optimizer import SGD
from common.trainer import Trainer
from tests.common.toy_models import Chain, normal


class CentreOnBatch(Layer):
    """The part of batch normalisation that mixes the rows."""

    running_mean = 0

    def forward(self, x):
        self.running_mean = 0.9 * self.running_mean + 0.1 * x.mean(axis=0)
        return x - (x.mean(axis=0) if self.training else self.running_mean)

    def backward(self, dout):
        return dout - dout.mean(axis=0)


class Summed(SoftmaxWithLoss):
    def forward(self, x, t):
        return super().forward(x, t) * self.count

    def backward(self, dout=1):
        return super().backward(dout * self.count)


class TwoLosses(Layer):
    """The second loss counts only the rows of class 0."""

    def __init__(self):
        super().__init__()
        self.every, self.some = SoftmaxWithLoss(), SoftmaxWithLoss()

    def forward(self, x, t):
        return self.every.forward(x, t) + self.some.forward(x, np.where(t == 0, 1, -1))

    def backward(self, dout=1):
        return self.every.backward(dout) + self.some.backward(dout)


def model_with(middle=Tanh, loss=SoftmaxWithLoss):
    first, last = Affine.create(4, 5, 0, np.float64), Affine.create(5, 3, 1, np.float64)
    return Chain(first=first, middle=middle(), last=last, loss=loss())


def batches(count=4):
    rng = np.random.default_rng(0)
    return [(normal(9, 4, seed=i), rng.integers(3, size=9)) for i in range(count)]


def assert_trains_as_by_hand(build, batches, workers=2):
    by_hand, trained = build(), build()
    trainer = Trainer(trained, SGD(0.1), workers=workers)
    for batch in batches:
        assert trainer.step(batch) == pytest.approx(by_hand.forward(*batch))
        by_hand.backward()
        SGD(0.1).update(by_hand.params, by_hand.grads)
    for W, expected in zip(trained.params, by_hand.params):
        assert_allclose(W, expected, atol=1e-12)
    return by_hand, trained


@pytest.mark.parametrize("part", [{"middle": CentreOnBatch}, {"loss": Summed}, {"loss": TwoLosses}])
def test_batch_statistics_a_summed_loss_and_two_losses(part, capsys):
    assert_trains_as_by_hand(lambda: model_with(**part), batches())
    assert capsys.readouterr().err.count("so it runs on one worker") == 1


def test_two_losses_whose_counts_differ_only_in_a_later_batch():
    (x, t), *later = batches()
    assert_trains_as_by_hand(lambda: model_with(loss=TwoLosses), [(x, 0 * t), *later])


def test_the_trial_leaves_no_trace_in_a_running_mean():
    plain, trained = assert_trains_as_by_hand(lambda: model_with(CentreOnBatch), batches())
    assert_allclose(*(model.sublayers["middle"].running_mean for model in (plain, trained)))


def test_a_method_given_to_one_object_runs():
    def build():
        model = model_with()
        layer = model.sublayers["first"]
        layer.forward = lambda x: Affine.forward(layer, 2 * x)
        return model

    assert_trains_as_by_hand(build, batches())


def test_a_setting_that_changes_between_steps_reaches_every_copy():
    model, batch = model_with(lambda: LayerNorm.create(5, np.float64)), batches(1)[0]
    trainer = Trainer(model, SGD(0), workers=2)
    before = trainer.step(batch)
    model.sublayers["middle"].eps = 9.0
    assert trainer.step(batch) == pytest.approx(model.forward(*batch))
    assert trainer.step(batch) != pytest.approx(before)


def test_an_edit_that_shows_only_in_a_trained_model_is_found_by_a_later_test(monkeypatch):
    plain = Affine.forward
    monkeypatch.setattr(Affine, "forward", lambda self, x: plain(self, x).clip(-20, 20))
    monkeypatch.setattr(training, "FIRST_RETEST", 3)
    model, batch = model_with(), batches(1)[0]
    trainer = Trainer(model, SGD(0))
    trainer.step(batch)
    model.params[2][...] *= 100
    assert trainer.step(batch) != pytest.approx(clipped := model.forward(*batch))
    assert trainer.step(batch) == pytest.approx(clipped)
