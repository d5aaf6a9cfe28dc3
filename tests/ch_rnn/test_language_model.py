"""The language models, their perplexity and their sampling."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_rnn.rnnlm import BetterRnnlm, LanguageModel, Rnnlm
from common.evaluation import eval_perplexity
from common.functions import log_softmax, softmax
from common.gradcheck import check_gradients

V, H = 6, 4
IDS = np.random.default_rng(0).integers(V, size=48)
XS, TS = IDS[:12].reshape(3, 4), IDS[1:13].reshape(3, 4)
each_cell = pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])


def lively(cell="lstm", **options):
    """A model whose word vectors are large enough for the context to matter."""
    model = LanguageModel(V, H, H, 2, cell, rng=0, dtype=np.float64, **options)
    model.params[0] *= 200
    return model


@each_cell
@pytest.mark.parametrize("tied", [False, True])
def test_gradients_with_dropout_a_carried_state_and_ignored_targets(cell, tied):
    model = lively(cell, dropout=0.3, tied=tied)
    model.forward(XS, TS)
    report = check_gradients(model, XS, np.where(TS == 0, -1, TS))
    assert report.ok, report


def test_the_textbooks_parameter_order():
    lstm = [(4, 16), (4, 16), (16,)]
    shapes = [param.shape for param in Rnnlm(V, 3, H).params]
    assert shapes == [(6, 3), (3, 16), *lstm[1:], (4, 6), (6,)]
    params = BetterRnnlm(V, H, H).params
    assert [param.shape for param in params] == [(6, 4), *lstm, *lstm, (4, 6), (6,)]
    assert np.shares_memory(params[0], params[7])
    with pytest.raises(ValueError, match="BetterRnnlm: tied weights need equal widths"):
        BetterRnnlm(V, 3, H)


@pytest.mark.parametrize("streams, window", [(1, 100), (1, 5), (4, 3), (10, 35), (60, 2)])
def test_perplexity_scores_each_token_once(streams, window):
    model, total = lively(dropout=0.5), 0.0
    size = math.ceil(47 / streams)
    for start in range(0, 47, size):
        piece = IDS[start : start + size + 1]
        model.reset_state()
        log_p = log_softmax(model.predict(piece[None, :-1]))[0]
        total -= log_p[np.arange(len(log_p)), piece[1:]].sum()
    assert eval_perplexity(model, IDS, streams, window) == pytest.approx(math.exp(total / 47))


def test_guessing_evenly_has_the_vocabulary_as_its_perplexity():
    model = Rnnlm(V, H, H, rng=0)
    model.output.params[0][...] = 0
    assert eval_perplexity(model, IDS) == pytest.approx(V)
    with pytest.raises(ValueError, match="2 or more ids"):
        eval_perplexity(model, IDS[:1])


def test_perplexity_leaves_training_undisturbed():
    scored, left_alone = lively(dropout=0.5), lively(dropout=0.5)
    scored.forward(XS, TS), left_alone.forward(XS, TS)
    eval_perplexity(scored, IDS)
    assert scored.forward(XS, TS) == left_alone.forward(XS, TS)


@each_cell
def test_stepping_from_padded_prompts_equals_reading_the_whole(cell):
    model, lengths = lively(cell), np.array([3, 0, 2])
    whole = model.predict(XS)
    scores, _ = model.step(model.start(XS, lengths), XS[np.arange(3), lengths])
    assert_allclose(scores, whole[np.arange(3), lengths])


def test_generate_draws_from_the_model_and_skips():
    model = Rnnlm(V, H, H, rng=0)
    W, b = model.output.params
    W[...], b[...] = 0, [0, 1, 2, 0, 5, 0]
    ids = model.generate(4, skip_ids=[4], sample_size=801, rng=0)
    assert len(ids) == 801 and ids[0] == 4 and 4 not in ids[1:]
    expected = softmax(np.array([0, 1, 2, 0, -np.inf, 0]))
    assert_allclose(np.bincount(ids[1:]) / 800, expected, atol=0.05)


def test_generate_follows_the_global_seed():
    samples = []
    for _ in range(2):
        np.random.seed(3)
        samples.append(Rnnlm(V, H, H).generate(0, sample_size=20))
    assert_array_equal(*samples)
