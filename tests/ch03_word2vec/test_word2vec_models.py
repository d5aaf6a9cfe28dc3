"""The six models and their layers: gradients, values from the equations, and the textbook's."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from ch03_word2vec.block_models import BlockCBOW, BlockDot, BlockSamplingLoss, BlockSkipGram
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.negative_sampling import (
    EmbeddingDot,
    NegativeSamplingLoss,
    UnigramSampler,
)
from ch03_word2vec.simple_cbow import SimpleCBOW
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.skip_gram import SkipGram
from ch03_word2vec.support.block_trainer import OneUpdateSGD
from common import check_gradients
from common.core.gradients import remove_duplicate
from common.core.rows import RowGradient
from common.core.sharing import distinct
from common.optimizer import SGD, Adam
from common.trainer import Trainer
from common.util import convert_one_hot, create_contexts_target
from tests.ch03_word2vec import textbook_models as book

V, H = 7, 4
CORPUS = np.array([0, 1, 2, 3, 4, 1, 5, 6])
NEGATIVES = np.random.default_rng(0).integers(V, size=(6, 5))


def fixed_sampler(pairs_a_row=1):
    """It gives all the pairs of row n the negatives NEGATIVES[n]."""
    negatives = NEGATIVES.repeat(pairs_a_row, axis=0)
    return SimpleNamespace(get_negative_sample=lambda target: negatives[: len(target)])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def pairs(window=1):
    return create_contexts_target(CORPUS, window)


def one_hot(window=1):
    return [convert_one_hot(ids, V) for ids in pairs(window)]


def blocks():
    ids = np.array([[0, 1, 2, 1], [3, 3, 5, 6]])
    weights = abs(normal(2, 4, 4)) * (1 - np.eye(4))
    weights[1, 3] = weights[1, :, 3] = 0  # a word alone on its line
    return ids, ids, weights, NEGATIVES[:2]


def enlarged(model):
    """Weights far from 0, where every formula would give nearly the same loss."""
    for i, W in enumerate(distinct(model.params)):
        W[...] = np.random.default_rng(i).standard_normal(W.shape)
    return model


def sampled(kind, window=1, **options):
    return enlarged(kind(V, H, window, CORPUS, rng=0, dtype=np.float64, **options))


def on_blocks(kind, sample_size=5):
    return enlarged(kind(V, H, sample_size, rng=0, dtype=np.float64))


def log_sigmoid(x):
    return -math.log(1 + math.exp(-x))


CASES = {
    "SimpleCBOW": lambda: (enlarged(SimpleCBOW(V, H, 2, dtype=float)), *one_hot(2)),
    "SimpleSkipGram": lambda: (enlarged(SimpleSkipGram(V, H, dtype=float)), *one_hot(2)),
    "CBOW on pairs": lambda: (sampled(CBOW, 2), *pairs(2)),
    "SkipGram on pairs": lambda: (sampled(SkipGram, 2), *pairs(2)),
    "BlockCBOW": lambda: (on_blocks(BlockCBOW, 3), *blocks()),
    "BlockSkipGram": lambda: (on_blocks(BlockSkipGram, 3), *blocks()),
    "EmbeddingDot on pairs": lambda: (EmbeddingDot(normal(V, H)), normal(8, H), CORPUS),
    "BlockDot": lambda: (BlockDot(normal(V, H)), normal(2, 3, H), blocks()[0]),
    "EmbeddingDot on rows of words": lambda: (
        EmbeddingDot(normal(V, H)),
        normal(2, 4, H),
        blocks()[0],
    ),
    "NegativeSamplingLoss": lambda: (
        NegativeSamplingLoss(normal(V, H), CORPUS, rng=0),
        normal(8, H),
        CORPUS,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_gradients(case):
    report = check_gradients(*CASES[case]())
    assert report.ok, report


@pytest.mark.parametrize("window", [1, 2])
def test_simple_losses_follow_their_equations_and_use_every_context_word(window):
    def log_p(scores, word):
        return scores[word] - math.log(np.exp(scores).sum())

    cbow = enlarged(SimpleCBOW(V, H, window, dtype=float))
    skip_gram = enlarged(SimpleSkipGram(V, H, dtype=float))
    (W_in, W_out), rows = skip_gram.params, list(zip(*pairs(window)))
    expected = np.mean([-log_p(W_in[c].mean(axis=0) @ W_out, t) for c, t in rows])
    assert cbow.forward(*one_hot(window)) == pytest.approx(expected)
    expected = np.mean([-sum(log_p(W_in[t] @ W_out, word) for word in c) for c, t in rows])
    assert skip_gram.forward(*one_hot(window)) == pytest.approx(expected)


def test_first_losses_are_those_of_a_blind_guess():
    assert SimpleCBOW(V, 5, rng=0).forward(*one_hot()) == pytest.approx(math.log(7), abs=1e-3)
    assert SimpleSkipGram(V, 5, rng=0).forward(*one_hot()) == pytest.approx(math.log(49), abs=1e-3)


@pytest.mark.parametrize("kind", [BlockCBOW, BlockSkipGram])
def test_a_block_has_the_loss_of_its_pairs(kind):
    model, (ids, _, weights, _) = on_blocks(kind, sample_size=2), blocks()
    W_in, W_out = model.params

    def pair_loss(h, word, n):  # the 5 shared negatives count as 2
        drawn = sum(log_sigmoid(-h @ W_out[negative]) for negative in NEGATIVES[n])
        return -log_sigmoid(h @ W_out[word]) - 2 / 5 * drawn

    total = 0
    for n, b in np.ndindex(2, 4):
        w, word = weights[n, b], ids[n, b]
        if kind is BlockCBOW:
            total += pair_loss(w @ W_in[ids[n]] / (w.sum() or 1), word, n)
        else:
            total += sum(w[s] * pair_loss(W_in[word], ids[n, s], n) for s in range(4))
    assert model.forward(*blocks()) == pytest.approx(total / 8)


@pytest.mark.parametrize("kind, block_kind", [(CBOW, BlockCBOW), (SkipGram, BlockSkipGram)])
@pytest.mark.parametrize("window", [1, 2])
def test_a_block_of_one_word_equals_a_pair(kind, block_kind, window):
    (contexts, target), C = pairs(window), 2 * window
    pair, block, N = sampled(kind, window), on_blocks(block_kind), len(target)
    pair.ns_loss.sampler = fixed_sampler(C if kind is SkipGram else 1)
    loss = block.forward(contexts, target[:, None], np.ones((N, 1, C)), NEGATIVES[:N])
    assert loss == pytest.approx(pair.forward(contexts, target), rel=1e-12)
    pair.backward()
    block.backward()
    for a, b in zip(pair.grads, block.grads, strict=True):
        np.testing.assert_allclose(np.asarray(a), np.asarray(b), atol=1e-12)


def test_scores_of_a_thousand_give_an_exact_loss_and_a_finite_gradient():
    loss, h = BlockSamplingLoss(np.eye(2, dtype="f"), 1), np.float32([[[-1, 1]], [[1, -1]]]) * 1000
    true, negatives, weights = np.zeros((2, 1), int), np.ones((2, 1), int), np.ones((2, 1, 1), "f")
    assert loss.forward(h, true, weights, negatives) == pytest.approx(1000)
    np.testing.assert_allclose(loss.backward(), [[[-0.5, 0.5]], [[0, 0]]], atol=1e-30)
    assert loss.backward().dtype == np.float32


@pytest.mark.parametrize("kind", [SimpleCBOW, SimpleSkipGram, CBOW, SkipGram])
def test_the_textbooks_classes_run_on_common_and_match_ours(kind):
    np.random.seed(0)
    if kind in (CBOW, SkipGram):
        ours, theirs = kind(V, H, 2, CORPUS), getattr(book, kind.__name__)(V, H, 2, fixed_sampler())
        ours.ns_loss.sampler, batch = fixed_sampler(4 if kind is SkipGram else 1), pairs(2)
    else:
        ours, theirs, batch = kind(V, H), getattr(book, kind.__name__)(V, H), one_hot()
        assert [W.shape for W in ours.params] == [W.shape for W in theirs.params]
    results = []
    for model in (enlarged(ours), enlarged(theirs)):
        loss = model.forward(*batch)
        model.backward()
        grads = [np.array(grad) for grad in remove_duplicate(model.params, model.grads)[1]]
        # Adam leaves a row alone in a step that does not touch it, so it gets the whole batch.
        Trainer(model, Adam(0.01), rng=0, verbose=False).train(lambda rng: [batch], max_epoch=3)
        Trainer(model, SGD(0.1), rng=0, verbose=False).fit(*batch, max_epoch=3, batch_size=3)
        results.append([loss, *grads, model.word_vecs])
        assert model.word_vecs.dtype == np.float32
    for a, b in zip(*results, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


def test_draws_follow_the_flattened_counts_when_ids_have_gaps():
    sampler = UnigramSampler(np.repeat([2, 5, 9], [81, 16, 1]), 0.75, 5, rng=0)
    draws = sampler.get_negative_sample(np.zeros(20_000, int))
    words, counts = np.unique(draws, return_counts=True)
    assert draws.shape == (20_000, 5) and words.tolist() == [2, 5, 9]
    np.testing.assert_allclose(counts / draws.size, np.array([27, 8, 1]) / 36, atol=0.005)


@pytest.mark.parametrize("kind", [CBOW, SkipGram])
def test_five_words_train_with_five_negatives(kind):
    corpus = np.tile([0, 2, 3, 7, 8], 8)
    trainer = Trainer(kind(9, H, 1, corpus, rng=0), Adam(0.05), rng=0, verbose=False)
    trainer.fit(*create_contexts_target(corpus), max_epoch=30, eval_interval=1)
    assert np.mean(trainer.loss_list[-10:]) < 0.7 * trainer.loss_list[0]


def test_a_step_touches_only_the_rows_of_its_batch():
    model = SkipGram(1000, H, 1, CORPUS, rng=0)
    model.forward(*pairs())
    model.backward()
    assert [len(grad.ids) for grad in model.grads] == [6, 6 * 2 * (1 + 5)]


def test_one_update_sgd_applies_the_last_row_of_each_word():
    W = np.ones((3, 2), np.float32)
    grad = RowGradient(W)
    grad.set(np.array([2, 0, 2]), np.array([[1, 2], [3, 4], [5, 6]], np.float32))
    OneUpdateSGD(0.5).update([W], [grad])
    assert W.tolist() == [[-0.5, -1], [1, 1], [-1.5, -2]]
    with pytest.raises(TypeError, match="sparse=True"):
        OneUpdateSGD().update([W], [np.zeros_like(W)])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: SimpleCBOW(V, H).forward(*one_hot(2)), r"SimpleCBOW: contexts.*\(4, 4, 7\)"),
        (lambda: SimpleCBOW(V, H, 0), "window_size must be above 0"),
        (lambda: SimpleSkipGram(V, H).forward(*pairs()), "SimpleSkipGram: contexts"),
        (lambda: sampled(CBOW).forward(*pairs(2)), r"CBOW: contexts has shape \(4, 4\)"),
        (lambda: sampled(CBOW).forward(np.array([[0, 7]]), np.array([1])), "id 7 is outside"),
        (lambda: sampled(SkipGram).forward(np.array([[0, 1]]), np.array([-1])), "id -1 is"),
        (lambda: sampled(SkipGram).backward(), "backward was called before forward"),
        (lambda: CBOW(3, H, 1, CORPUS), "id 3 is outside"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
