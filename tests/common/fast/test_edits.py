"""What you read is what runs: an edit to any layer's `forward` shows wherever the layer is used.

Each job runs with the edit and with every shortcut taken away, which gives the expected numbers.
It must give those with the shortcuts too, and they must not be the numbers of the unedited model.
"""

from functools import wraps
from pathlib import Path

import numpy as np
import pytest

from ch_attention.train_attention import AttentionTranslator
from ch_rnn.labeller import Labeller
from ch_rnn.reader import Reader
from ch_rnn.text_model import TextModel
from ch_rnn.train_seq2seq import Seq2seqTranslator
from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.translator import TransformerTranslator
from common import layers
from common.core.tree import walk
from common.evaluation import eval_perplexity
from common.fast import copy
from common.optimizer import SGD
from common.trainer import Trainer
from tests.release.models import MODELS, TEXTS, TS, XS

STORED = Path(__file__).parents[2] / "release" / "v0_2_0"
SHIPPED = [name for name in MODELS if "own" not in name]
LOSSES = {layers.AffineSoftmaxLoss, layers.SoftmaxWithLoss}


def edited(forward):
    @wraps(forward)
    def bent(self, x, *arguments, **options):
        out = forward(self, bend(x), *arguments, **options)  # some models use only the last state
        return (bend(out[0]), *out[1:]) if isinstance(out, tuple) else bend(out)

    return bent


def bend(y):
    if np.asarray(y).dtype.kind != "f":
        return y
    if np.ndim(y) == 0:
        return 2 * y  # a loss stays a mean
    return 0.7 * y + 0.5 * np.tanh(y) ** 2  # no normalisation undoes it, and padding stays zero


def classes_in(model):
    """The class that defines the `forward` of each layer inside the model."""
    inside = [type(layer) for _, layer in walk(model)][1:]
    return {next(base for base in kind.__mro__ if "forward" in vars(base)) for kind in inside}


def assert_every_edit_shows(build, job, unused=()):
    def numbers(workers, shortcuts=True):
        with pytest.MonkeyPatch.context() as patch:
            if not shortcuts:
                patch.setattr(copy, "SHORTCUTS", {})
            return np.hstack([np.ravel(x) for x in job(build(), workers)])

    def alike(a, b):
        return a.shape == b.shape and np.allclose(a, b, rtol=2e-4, atol=1e-5)

    before, subject = numbers(1), build()
    model = getattr(subject, "model", subject)
    if getattr(model, "max", True) is None:  # a classifier of the last state drops this output
        unused = {*unused, Reader}
    for kind in classes_in(model) - set(unused):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kind, "forward", edited(kind.forward))
            expected = numbers(1, shortcuts=False)
            assert not alike(expected, before), f"the plain code never calls {kind.__name__}"
            for workers in 1, 2:
                assert alike(numbers(workers), expected), f"{kind.__name__}, {workers} workers"


def without_chance(name):
    """A model with lively weights, whose loss is the same however its batch is cut."""
    model, rng = MODELS[name][0](rng=0, dtype=np.float64), np.random.default_rng(1)
    for W in model.params:
        W += 0.3 * rng.standard_normal(W.shape)
    for _, layer in walk(model):
        if isinstance(layer, layers.Dropout):
            layer.dropout_ratio = 0
    model.eval()
    return model


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.sweep
def test_training(name):
    def two_steps(model, workers):
        trainer = Trainer(model, SGD(0.1), workers=workers)
        return [[trainer.step(MODELS[name][1]) for _ in range(2)], *model.params]

    assert_every_edit_shows(lambda: without_chance(name), two_steps)


@pytest.mark.parametrize("name", ["SimpleRnnlm", "Rnnlm", "BetterRnnlm", "LanguageModel", "GPT"])
@pytest.mark.sweep
def test_perplexity(name):
    def perplexity(model, workers):
        return [eval_perplexity(model, ids.ravel(), 2, 5, workers) for ids in (XS, XS.T, TS)]

    assert_every_edit_shows(lambda: without_chance(name), perplexity)


@pytest.mark.parametrize("folder", ["tagger", "classifier", "classifier-characters"])
def test_labelling(folder):
    def probabilities(labeller, workers):
        return labeller.probabilities(TEXTS, workers)

    assert_every_edit_shows(lambda: Labeller.load(STORED / folder), probabilities, LOSSES)


@pytest.mark.parametrize(
    ("kind", "folder"),
    [
        (Seq2seqTranslator, "seq2seq"),
        (Seq2seqTranslator, "peeky"),
        (AttentionTranslator, "dot"),
        (AttentionTranslator, "additive"),
        (AttentionTranslator, "no-attention"),
        (TransformerTranslator, "transformer"),
        (TransformerTranslator, "transformer-norm-after"),
    ],
)
@pytest.mark.sweep
def test_translating(kind, folder, monkeypatch):
    monkeypatch.setattr("common.translation.translator.BATCH_SENTENCES", 2)  # work for two

    def beam_scores(translator, workers):
        results = translator.translate(TEXTS, 2, n_best=2, workers=workers)
        return [candidate.score for result in results for candidate in result.n_best]

    assert_every_edit_shows(lambda: kind.load(STORED / folder), beam_scores, LOSSES)


@pytest.mark.parametrize(("kind", "folder"), [(TextModel, "language-tied"), (GPTWriter, "gpt")])
def test_writing(kind, folder):
    def scores_of_each_step(writer, workers):
        seen = []

        def choose(scores):
            seen.append(scores[np.isfinite(scores)])
            return scores.argmax(axis=1)

        list(writer.stream("the", 3, choose))
        return seen

    assert_every_edit_shows(lambda: kind.load(STORED / folder), scores_of_each_step, LOSSES)


def test_an_edit_between_two_steps_takes_effect_at_once(monkeypatch):
    model, batch = without_chance("Rnnlm"), MODELS["Rnnlm"][1]
    model.lstm_layer.stateful = False
    trainer = Trainer(model, SGD(0))
    before = trainer.step(batch)
    monkeypatch.setattr(layers.LSTM, "forward", edited(layers.LSTM.forward))
    assert trainer.step(batch) == model.forward(*batch) != pytest.approx(before)


def test_an_edit_that_a_new_model_hides_shows_in_its_score_once_it_has_learnt(monkeypatch):
    monkeypatch.setattr(layers.LSTM, "forward", edited(layers.LSTM.forward))
    model, ids = without_chance("Rnnlm"), XS.ravel()
    W = model.output.params[0]
    learnt, W[...] = W.copy(), 0
    eval_perplexity(model, ids, 1, 20)
    W[...] = learnt
    expected = np.exp(model.forward(ids[None, :-1], ids[None, 1:]))
    assert eval_perplexity(model, ids, 1, 20) == pytest.approx(expected)


def test_a_layer_that_was_edited_into_a_models_source_stays(monkeypatch):
    monkeypatch.setattr("ch_transformer.stacks.PositionalEncoding", layers.NoPositions)
    kinds = classes_in(without_chance("Transformer"))
    assert layers.NoPositions in kinds and layers.PositionalEncoding not in kinds
