"""What the decoder is fed in training, and what that does to learning."""

import numpy as np
import pytest

from ch_rnn import show_teacher_forcing
from ch_rnn.seq2seq import Seq2seq
from common.gradcheck import check_gradients

XS, TS = np.random.default_rng(0).integers(0, 50, (2, 40, 8))


def fed(ratio, training=True):
    model = Seq2seq(50, 4, 6, teacher_forcing=ratio, rng=0)
    model.train(training)
    seen, forward = [], model.decoder.forward
    model.decoder.forward = lambda ys, *more, **named: (
        seen.append(ys) or forward(ys, *more, **named)
    )
    model.forward(XS, np.column_stack([TS, TS[:, 0]]))
    return model, seen[-1]


def test_forcing_feeds_the_truth_at_every_step():
    np.testing.assert_array_equal(fed(1.0)[1], TS)


def test_without_forcing_the_decoder_is_fed_its_own_output():
    model, inputs = fed(0.0)
    for x, t, row in zip(XS[:5], TS, inputs):
        assert row.tolist() == [t[0], *model.generate(x[None], t[0], len(t) - 1)]


def test_the_ratio_is_the_share_of_true_inputs():
    assert (fed(0.7)[1] == TS)[:, 1:].mean() == pytest.approx(0.7, abs=0.08)


def test_a_validation_loss_is_always_forced():
    np.testing.assert_array_equal(fed(0.0, training=False)[1], TS)


@pytest.mark.parametrize("ratio", [0.0, 0.5])
def test_gradients(ratio):
    model = Seq2seq(50, 3, 4, teacher_forcing=ratio, rng=0)
    report = check_gradients(model, XS[:2, :3], TS[:2, :4])
    assert report.ok, report


def test_a_ratio_above_one_is_refused():
    with pytest.raises(ValueError, match="teacher_forcing 1.5"):
        Seq2seq(5, 3, 4, teacher_forcing=1.5)


@pytest.mark.thorough
def test_forcing_learns_sooner_on_held_out_numbers():
    task = show_teacher_forcing.spelling_data()
    forced, free = (show_teacher_forcing.train(task, ratio, 5, seed=1) for ratio in (1.0, 0.0))
    assert forced.history.scores[-1] > free.history.scores[-1] + 0.2
