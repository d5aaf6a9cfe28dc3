"""A batch that is split over workers gives the whole batch's result."""

import signal
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.rnnlm import LanguageModel
from ch_transformer.transformer import Transformer
from common.checkpoint import ModelCard
from common.core.copies import shared_copy
from common.fast import cores
from common.fast.cores import choose_workers, map_parts, map_with_model
from common.layers import Dropout
from common.muon import Muon, hidden_matrices
from common.optimizer import SGD, Adam
from common.resume import Checkpoints
from common.runs import progress
from common.trainer import RnnlmTrainer, Trainer
from tests.common.fast.conftest import Blas
from tests.common.own_layers import DelayedRNN
from tests.common.toy_models import classifier, same_weights, three_classes, tied_language_model

TEXT = np.arange(121) * 3 % 7
REAL_BLAS = cores.blas


def assert_same_training(build, batches, workers, optimizer=lambda model: SGD(0.5), max_grad=None):
    whole, split = build(), build()
    one, many = Trainer(whole, optimizer(whole)), Trainer(split, optimizer(split), workers=workers)
    for batch in batches:
        assert many.step(batch, max_grad) == pytest.approx(one.step(batch, max_grad), abs=1e-10)
    for W, expected in zip(split.params, whole.params, strict=True):
        assert_allclose(W, expected, rtol=0, atol=1e-9)
    return whole, split


def padded_pairs(N):
    rng = np.random.default_rng(N)
    xs, ts = rng.integers(0, 9, (2, N, 6))
    return xs, ts, rng.integers(1, 7, N), rng.integers(1, 7, N)  # some rows have no target


TRANSLATORS = [
    lambda: Transformer(9, 8, 2, 8, 1, 1, dropout=0, rng=0, dtype=np.float64),
    lambda: BahdanauSeq2seq(9, 4, 6, target_vocab_size=9, rng=0, dtype=np.float64),
]


@pytest.mark.parametrize("workers", [2, 3, 8])
@pytest.mark.parametrize("build", TRANSLATORS)
def test_unequal_padded_parts_with_tied_and_sparse_gradients(build, workers):
    assert_same_training(build, map(padded_pairs, (11, 5, 1)), workers)


@pytest.mark.parametrize("build", TRANSLATORS)
def test_clipping_and_muon_are_shared_out(build):
    def muon(model):
        return Muon(hidden_matrices(model), 0.01, weight_decay=0.1, eps=1e-3)

    assert_same_training(build, map(padded_pairs, (7, 6)), 3, muon, max_grad=0.1)


@pytest.mark.parametrize("workers", [2, 3, 8])
def test_carried_states_are_dealt_out_and_joined(workers):
    ids = np.random.default_rng(0).integers(0, 7, (3, 2, 5, 4))
    whole, split = assert_same_training(
        lambda: LanguageModel(7, 4, 4, 2, tied=True, rng=0, dtype=np.float64), ids, workers
    )
    assert_allclose(split.lstm_layer.c, whole.lstm_layer.c)


def test_a_learners_own_cell_with_three_states():
    ids = np.random.default_rng(0).integers(0, 7, (3, 2, 5, 4))
    assert_same_training(
        lambda: LanguageModel(7, 4, 4, cell=DelayedRNN, rng=0, dtype=np.float64), ids, 3
    )


class Regression:
    """In the textbook's style: no base class, no count, a padding label, and np.random."""

    ignore_label = -1

    def __init__(self, noise=0):
        self.W, self.noise = np.ones(4), noise
        self.params, self.grads = [self.W], [np.zeros(4)]

    def forward(self, x, t):
        self.x = x + np.random.randn(*x.shape) if self.noise else x
        self.error = (self.x @ self.W - t) * (t != -1) / np.sqrt((t != -1).sum())
        self.scale = 1 / np.sqrt((t != -1).sum())
        return (self.error**2).sum()

    def backward(self, dout=1):
        self.grads[0][...] = 2 * self.scale * self.error @ self.x


def test_a_model_in_the_textbooks_style_with_and_without_padding():
    x, t = three_classes(7)
    assert_same_training(Regression, [(x, t), (x, np.where(t == 0, -1, t)), (x, t)], 3)


def test_padded_targets_are_split_from_the_first_step_on():
    (x, t), model = three_classes(), classifier()
    t[:3] = -1
    Trainer(model, SGD(), workers=3).step((x, t))
    assert model.sublayers["output"].loss.count == 7  # of the first part's 10 rows


def test_a_layer_that_draws_from_np_random_stays_repeatable(capsys):
    def run():
        np.random.seed(0)
        model = Regression(noise=1)
        Trainer(model, SGD(), 0, verbose=False, workers=3).fit(*three_classes(), 5, 10)
        return model

    assert same_weights(run(), run())
    assert capsys.readouterr().err.count("on one worker") == 2


def test_each_part_and_each_step_has_its_own_dropout_mask():
    masks = []

    class Noting(Dropout):
        def forward(self, x):
            if len(x) == 10:  # a part, and not the guard's few rows
                masks.append(super().forward(np.ones_like(x)).tobytes())
            return super().forward(x)

    model = classifier()
    model.sublayers["dropout"].__class__ = Noting
    trainer = Trainer(model, SGD(), workers=3)
    for _ in range(3):
        trainer.step(three_classes())
    assert len(set(masks)) == 9
    model.eval()
    trainer.step(three_classes())
    assert len(masks) == 12 and len(set(masks[9:])) == 1


@pytest.mark.parametrize("workers", [3, 8])
def test_one_seed_gives_one_result_and_resuming_is_exact(workers):
    def run(seed, workers, stop_at=None, resume=False):
        trainer = RnnlmTrainer(tied_language_model(seed, True), Adam(0.05), seed, False, workers)
        step = trainer.step

        def stopping(*arguments):
            if trainer.history.steps == stop_at:
                signal.raise_signal(signal.SIGINT)
            return step(*arguments)

        trainer.step = stopping
        saves = Checkpoints("run", ModelCard("toy"), resume, overwrite=True)
        trainer.fit(TEXT[:-1], TEXT[1:], 2, 8, 5, 0.1, validate=lambda: 0, checkpoints=saves)
        return trainer.model

    unbroken = run(0, workers)
    assert not same_weights(run(0, 1), unbroken)
    with pytest.raises(KeyboardInterrupt):
        run(0, workers, stop_at=3)
    assert same_weights(run(1, None, resume=True), unbroken)


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("rows", [2, 3])  # 7 rows make parts of both sizes
def test_an_error_in_one_part_ends_them_all_and_leaves_the_model_whole(error, rows):
    class Failing(LanguageModel):
        def backward(self):
            if trainer.history.steps == 2 and len(self.lstm_layer.h) == rows:
                raise error
            super().backward()

    threads = set(threading.enumerate())
    trainer = RnnlmTrainer(Failing(7, 4, 4), SGD(), workers=3)
    with pytest.raises(error):
        trainer.fit(TEXT[:-1], TEXT[1:], 1, 7, 4)
    assert set(threading.enumerate()) <= threads
    assert trainer.model.lstm_layer.h.shape == (7, 4)


def test_arrays_of_other_lengths_are_refused():
    x, t = three_classes()
    with pytest.raises(ValueError, match="need ids of shape"):
        Trainer(classifier(), SGD(), workers=2).step((x, t[:4]))


def test_the_count_follows_the_cores_and_the_size_of_the_job(monkeypatch):
    sizes = np.array([1, 2.5, 100]) * cores.LEAST_WORK
    assert [choose_workers(None, work) for work in sizes] == [1, 2, 4]
    lesson = Trainer(classifier(), SGD(), workers=None)
    lesson.fit(*three_classes(), 1)
    assert lesson.history.workers == 1
    monkeypatch.setattr(cores, "LEAST_STEP_WORK", 1)
    large = Trainer(classifier(), SGD(), workers=None)
    large.fit(*three_classes(), 1)
    assert large.history.workers == 4

    monkeypatch.setattr(cores, "usable_cores", lambda: 3)
    assert choose_workers(None) == 3
    monkeypatch.setattr(cores, "blas", Blas)  # as with Apple's Accelerate
    assert (choose_workers(None), choose_workers(3)) == (1, 3)
    for wrong in (0, 1.5, True, "2", 1000):
        with pytest.raises(ValueError, match="workers must be"):
            Trainer(classifier(), SGD(), workers=wrong)


def test_the_recipes_steps_are_split_and_small_or_recurrent_ones_are_not():
    def parts(model, N, T):
        batch = np.zeros((N, T), int)
        return cores.workers_for_step(model, [(batch, batch)])

    transformer = Transformer(4000, 128, 4, 256, 1, 1)
    assert parts(transformer, 128, 14) >= 4 and parts(transformer, 8, 4) == 1
    assert parts(LanguageModel(60, 128, 128), 32, 35) == 1


def test_without_threadpoolctl_there_is_one_part_and_a_long_run_says_so_once(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "threadpoolctl", None)
    monkeypatch.setattr(cores, "blas", REAL_BLAS.__wrapped__)
    short, long = (Trainer(classifier(), SGD(), 0, workers=3) for _ in range(2))
    short.fit(*three_classes(), 5)
    assert short.history.workers == 1 and "threadpoolctl" not in capsys.readouterr().err
    monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
    monkeypatch.setattr(progress, "LONG_SECONDS", 0)
    long.fit(*three_classes(), 5)
    long.fit(*three_classes(), 5)
    assert capsys.readouterr().err.count("pip install threadpoolctl") == 1


def test_blas_has_one_thread_inside_a_part_and_gets_the_others_back(monkeypatch):
    pytest.importorskip("threadpoolctl")
    monkeypatch.setattr(cores, "blas", REAL_BLAS)
    with REAL_BLAS().limit(limits=2):
        before = REAL_BLAS().info()
        assert map_parts(lambda _: choose_workers(None), range(3), 2) == [1, 1, 1]
        assert REAL_BLAS().info() == before


def test_parts_come_back_in_order_and_none_starts_after_an_error():
    assert map_parts(str, range(50), 8) == list(map(str, range(50)))
    started, failed = [], threading.Event()

    def part(i):
        started.append(i)
        if i == 1:
            failed.set()
            raise ValueError("part 1")
        failed.wait()
        np.ones(10_000).cumsum()

    with pytest.raises(ValueError, match="part 1"):
        map_parts(part, range(10_000), 2)
    assert len(started) < 10_000


def test_a_copy_shares_the_weights_and_nothing_that_changes():
    model = tied_language_model()
    model.forward(TEXT[None, :5], TEXT[None, 1:6])
    copy = shared_copy(model)
    assert all(a is b for a, b in zip(copy.params, model.params, strict=True))
    assert not any(np.shares_memory(a, b) for a, b in zip(copy.grads, model.grads))

    model, (x, t) = classifier(dropout=0), three_classes()
    parts = [(x[i::5], t[i::5]) for i in range(5)]
    losses = map_with_model(lambda model, part: model.forward(*part), model, parts, 3)
    assert losses == [model.forward(*part) for part in parts]
