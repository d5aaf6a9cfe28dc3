"""The training loop, its batches and its progress line, and resuming."""

import math
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common import resume
from common.batches import length_buckets, stream_batches
from common.checkpoint import ModelCard, read_model
from common.layers import AffineSoftmaxLoss, MatMul
from common.optimizer import SGD, Adam
from common.resume import Checkpoints
from common.runs import progress
from common.schedules import linear_decay
from common.trainer import RnnlmTrainer, Trainer
from tests.common.toy_models import (
    Recorder,
    classifier,
    same_weights,
    three_classes,
    tied_language_model,
)

SIX = np.arange(6)
TEXT = np.arange(61) * 3 % 7


def checkpoints(resuming=False, words=("a",)):
    return Checkpoints(
        "run", ModelCard("toy", {}, {"words": list(words)}), resuming, overwrite=True
    )


def press_ctrl_c_in_step(trainer, step):
    backward = trainer.model.backward

    def interrupted():
        if trainer.history.steps + 1 == step:
            signal.raise_signal(signal.SIGINT)
        backward()

    trainer.model.backward = interrupted


@pytest.mark.parametrize("batch_size, sizes", [(32, [6]), (4, [4, 2])])
def test_every_row_is_seen_in_each_epoch_with_its_target(batch_size, sizes):
    model = Recorder()
    Trainer(model, SGD(), rng=0).fit(SIX, -SIX, 2, batch_size)
    assert [len(x) for x, _ in model.batches] == 2 * sizes
    first, second = np.concatenate([x for x, _ in model.batches]).reshape(2, 6)
    assert sorted(first) == sorted(second) == list(SIX) and list(first) != list(second)
    assert all(np.array_equal(x, -t) for x, t in model.batches)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((SIX[:3], SIX), "3 inputs but 6 targets"),
        ((SIX[:0], SIX[:0]), "0 inputs"),
        ((SIX, SIX, 0), "max_epoch must be above 0"),
        ((SIX, SIX, 1, 0), "batch_size must be above 0"),
        ((SIX, SIX, 1, 2, -1), "max_grad must be above 0"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        Trainer(Recorder(), SGD()).fit(*arguments)


def test_a_model_learns_and_one_seed_gives_one_result():
    trainers = [Trainer(classifier(), Adam(0.05), rng=seed) for seed in (0, 0, 1)]
    for trainer in trainers:
        trainer.fit(*three_classes(), 30, 10)
    assert np.mean(trainers[0].loss_list[-5:]) < 0.3
    assert same_weights(trainers[0].model, trainers[1].model)
    assert not same_weights(trainers[0].model, trainers[2].model)


def test_the_curve_holds_means_at_real_steps_over_all_calls():
    trainer = Trainer(Recorder(), SGD(1.0))  # the losses are 0, -1, -2, ...
    trainer.fit(SIX, SIX, 1, 1, eval_interval=4)
    trainer.fit(SIX, SIX, 1, 6)
    assert trainer.curve() == ([1, 5, 7], [0, -2.5, -6])
    assert trainer.current_epoch == 2
    assert list(trainer.figure().axes[0].lines[0].get_xdata()) == [1, 5, 7]


def test_without_a_display_the_plot_is_saved_and_no_file_is_replaced(capsys):
    Path("loss.png").write_text("mine")
    trainer = Trainer(Recorder(), SGD())
    trainer.fit(SIX, SIX)
    assert trainer.plot(ylim=(-1, 1)).axes[0].get_ylim() == (-1, 1)
    assert str(Path("loss-2.png").resolve()) in capsys.readouterr().err
    assert Path("loss-2.png").read_bytes().startswith(b"\x89PNG")
    assert Path("loss.png").read_text() == "mine"


class Square(MatMul):
    """A loss without an upper bound."""

    def forward(self, x, t):
        self.y = super().forward(x)
        return (self.y**2).mean()

    def backward(self):
        super().backward(2 * self.y / self.y.size)


@pytest.mark.filterwarnings("error")
def test_a_diverging_run_stops_with_advice_and_clipping_prevents_it():
    with pytest.raises(FloatingPointError, match="loss became inf at step .*lower the learning"):
        Trainer(Square.create(4, 2, 0), SGD(1e4), 0).fit(*three_classes(), 50)
    clipped = Trainer(Square.create(4, 2, 0), SGD(1e4), 0)
    clipped.fit(*three_classes(), 50, max_grad=1e-5)
    assert clipped.loss_list[-1] < clipped.loss_list[0]


def test_weights_that_diverge_in_the_last_step_are_reported_and_never_saved():
    Trainer(classifier(), SGD()).fit(*three_classes(), 1, checkpoints=checkpoints())
    good = Path("run/model.npz").read_bytes()
    for options in ({}, {"checkpoints": checkpoints()}):
        with pytest.raises(FloatingPointError, match="weight"):
            Trainer(classifier(), SGD(1e300)).fit(*three_classes(), 1, **options)
    assert Path("run/model.npz").read_bytes() == good


@pytest.mark.parametrize("higher_is_better, best_epoch", [(False, 2), (True, 3)])
def test_the_best_weights_are_kept_and_saved(higher_is_better, best_epoch):
    model, scores = Recorder(), iter([3, 1, 4, 2])
    options = {"validate": scores.__next__, "higher_is_better": higher_is_better}
    Trainer(model, SGD(1.0)).fit(SIX, SIX, 4, checkpoints=checkpoints(), **options)
    assert model.params[0][0] == read_model("run").weights["params.0"][0] == -best_epoch


def test_validation_runs_without_dropout_and_the_mode_comes_back():
    model, (x, t) = classifier(dropout=0.5), three_classes()
    trainer = Trainer(model, SGD())
    trainer.fit(x, t, 2, validate=lambda: model.forward(x, t) - model.forward(x, t))
    assert trainer.history.scores == [0, 0]
    assert model.forward(x, t) != model.forward(x, t)


def test_a_schedule_scales_each_step_and_leaves_the_rate_as_it_was():
    model, optimizer = Recorder(), SGD(1.0)
    Trainer(model, optimizer).fit(SIX, SIX, 2, 3, schedule=linear_decay())
    assert model.params[0][0] == -(1 + 0.75 + 0.5 + 0.25)
    assert optimizer.lr == 1


def test_an_optimizer_of_the_users_own_sees_each_weight_once():
    class Counter:
        def update(self, params, grads):
            self.seen = len(params)

    model, optimizer = tied_language_model(), Counter()
    RnnlmTrainer(model, optimizer).fit(TEXT[:-1], TEXT[1:], 1, 2, 5)
    assert optimizer.seen == len(model.params) - 1


@pytest.mark.parametrize("tokens, streams", [(60, 3), (61, 4), (7, 7)])
def test_streams_go_on_from_batch_to_batch_and_reach_every_token(tokens, streams):
    ids = np.arange(tokens)
    rows = np.hstack([x for x, _ in stream_batches(ids, ids, streams, 6)(None)])
    assert set(rows.flat) == set(ids)
    assert (np.diff(rows) % tokens == 1).all()
    assert_array_equal(rows[:, 0], np.arange(streams) * (tokens // streams))


def test_length_buckets_hold_each_example_once_with_little_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 30, 500)
    batches = [batch[0] for batch in length_buckets(lengths, 16, lambda i: (i,))(rng)]
    assert sorted(np.concatenate(batches)) == list(range(500))
    assert sum(len(i) * lengths[i].max() for i in batches) < 1.1 * lengths.sum()


def test_the_language_model_trainer_reports_the_latest_calls_perplexity():
    trainer = RnnlmTrainer(tied_language_model(), Adam(0.05))
    for _ in range(2):
        trainer.fit(TEXT[:-1], TEXT[1:], 8, 2, 5)
    assert_allclose(trainer.ppl_list, np.exp(trainer.loss_list[8:]))
    assert trainer.ppl_list[-1] < 3 < math.exp(trainer.loss_list[0])
    trainer.get_batch(SIX, SIX, 2, 2)
    assert trainer.get_batch(SIX, SIX, 2, 2)[0].tolist() == [[2, 3], [5, 0]]


def test_piped_progress_is_a_few_lines_and_can_be_silenced(capsys):
    Trainer(Recorder(), SGD()).fit(SIX, SIX, 100)
    out, err = capsys.readouterr()
    assert out == "" and "\r" not in err and len(err.splitlines()) == 5
    assert err.splitlines()[-1].startswith("epoch 100/100 | loss")
    Trainer(Recorder(), SGD(), verbose=False).fit(SIX, SIX)
    Trainer(Recorder(), SGD()).fit(SIX, SIX, eval_interval=None)
    assert capsys.readouterr() == ("", "")


def test_a_pipe_gets_an_early_line_then_ever_fewer_and_each_names_its_metric(capsys, monkeypatch):
    trainer, rows = Trainer(Recorder(), SGD()), np.arange(100)
    monkeypatch.setattr(progress.time, "perf_counter", lambda: trainer.history.steps)  # 1 s each
    trainer.fit(rows, rows, 1, 1, validate=lambda: 40.0, metric="BLEU")
    *lines, last = capsys.readouterr().err.splitlines()
    assert [line.split(" | ")[-1] for line in lines[:2]] == ["1 min 38 s left", "1 min 30 s left"]
    assert len(lines) == 3 and "validation BLEU 40" in last


def test_progress_on_a_terminal_is_one_line(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0)
    Trainer(Recorder(), SGD()).fit(SIX, SIX, 3)
    err = capsys.readouterr().err
    assert err.count("\n") == 1 and err.count("\r") == 3 and "left" in err


@pytest.mark.parametrize("scheduled", [False, True])
@pytest.mark.parametrize("step", [1, 6, 8, 18])  # an epoch has 6 steps
def test_ctrl_c_then_resume_equals_an_unbroken_run(step, scheduled):
    def run(seed, stop_at=None, **options):
        trainer = RnnlmTrainer(tied_language_model(seed), Adam(0.05), seed)
        press_ctrl_c_in_step(trainer, stop_at)

        def validate():
            trainer.optimizer.lr *= 0.5
            return abs(trainer.current_epoch - 2)

        schedule = linear_decay(3) if scheduled else None
        trainer.fit(
            TEXT[:-1], TEXT[1:], 3, 2, 5, 1, 4, validate=validate, schedule=schedule, **options
        )
        return trainer

    handler, unbroken = signal.getsignal(signal.SIGINT), run(0)
    with pytest.raises(KeyboardInterrupt, match="saved"):
        run(0, step, checkpoints=checkpoints())
    resumed = run(1, checkpoints=checkpoints(resuming=True))
    assert same_weights(resumed.model, unbroken.model)
    assert resumed.curve() == unbroken.curve()
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_crash_resumes_from_the_last_save_with_all_sources_of_randomness(monkeypatch):
    class Sampler:
        def __init__(self):
            self.source = np.random.default_rng(0)

    class Noisy(Recorder):
        def backward(self):
            if len(self.batches) == self.crash_at:
                raise RuntimeError("crash")
            self.grads[0][...] = (
                np.random.rand() + self.sampler.source.random() + self.batches[-1][0]
            )

    def run(crash_at=None, **options):
        np.random.seed(0)
        model = Noisy()
        model.sampler, model.crash_at = Sampler(), crash_at
        Trainer(model, Adam(), 0).fit(SIX, SIX, 2, 1, **options)
        return model

    monkeypatch.setattr(resume, "SAVE_SECONDS", 0)
    with pytest.raises(RuntimeError):
        run(4, checkpoints=checkpoints())
    resumed = run(checkpoints=checkpoints(resuming=True))
    assert len(resumed.batches) == 9 and same_weights(resumed, run())


def test_a_finished_run_goes_on_for_more_epochs_but_not_on_other_words():
    def run(epochs, **options):
        model = classifier()
        Trainer(model, Adam(), 0).fit(*three_classes(), epochs, 8, **options)
        return model

    run(2, checkpoints=checkpoints())
    assert same_weights(run(4, checkpoints=checkpoints(resuming=True)), run(4))
    with pytest.raises(ValueError, match="other data"):
        run(5, checkpoints=checkpoints(resuming=True, words=["b"]))


def test_the_last_progress_line_comes_once(capsys, monkeypatch):
    monkeypatch.setattr("common.runs.progress.SILENCE_SECONDS", 0)
    x, t = np.eye(3, dtype="f"), np.arange(3)
    Trainer(AffineSoftmaxLoss.create(3, 3, rng=0), SGD()).fit(x, t, max_epoch=1, batch_size=1)
    assert capsys.readouterr().err.count("took") == 1
