"""Models as the textbook's readers write them, on our `common`: plain classes and joined lists."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ch_rnn.rnnlm import BetterRnnlm, LanguageModel, Rnnlm, SimpleRnnlm
from common.gradcheck import check_gradients
from common.optimizer import SGD, Adam
from common.time_layers import (
    TimeAffine,
    TimeDropout,
    TimeEmbedding,
    TimeLSTM,
    TimeRNN,
    TimeSoftmaxWithLoss,
)
from common.trainer import RnnlmTrainer, Trainer
from common.util import eval_perplexity, eval_seq2seq, preprocess
from tests.common.own_layers import DelayedRNN

V, H = 7, 6
CORPUS = np.tile(preprocess("You say goodbye and I say hello.")[0], 10)
XS, TS = CORPUS[:12].reshape(3, 4), CORPUS[1:13].reshape(3, 4)


class Chain:
    def join(self, *layers):
        self.params, self.grads = [], []
        for layer in layers:
            self.params += layer.params
            self.grads += layer.grads
        return list(layers)


class ReadersRnnlm(Chain):
    def __init__(self, params, cell):
        E, Wx, Wh, b, W, b_out = params
        self.layers = self.join(TimeEmbedding(E), cell(Wx, Wh, b, True), TimeAffine(W, b_out))
        self.loss_layer = TimeSoftmaxWithLoss()

    def forward(self, xs, ts):
        for layer in self.layers:
            xs = layer.forward(xs)
        return self.loss_layer.forward(xs, ts)

    def backward(self, dout=1):
        dout = self.loss_layer.backward(dout)
        for layer in reversed(self.layers):
            dout = layer.backward(dout)
        return dout


class ReadersBetterRnnlm(ReadersRnnlm):
    def __init__(self, params, ratio):
        E, self.drop_layers = params[0], [TimeDropout(ratio) for _ in range(3)]
        self.layers = self.join(
            TimeEmbedding(E),
            self.drop_layers[0],
            TimeLSTM(*params[1:4], stateful=True),
            self.drop_layers[1],
            TimeLSTM(*params[4:7], stateful=True),
            self.drop_layers[2],
            TimeAffine(E.T, params[8]),
        )
        self.loss_layer = TimeSoftmaxWithLoss()

    def forward(self, xs, ts, train_flg=True):
        for layer in self.drop_layers:
            layer.train_flg = train_flg
        return super().forward(xs, ts)


class ReadersSeq2seq(Chain):
    def __init__(self):
        self.embed, self.lstm = TimeEmbedding.create(V, H, 0, scale=1), TimeLSTM.create(H, 16, 1)
        self.decoder = [
            TimeEmbedding.create(V, H, 2, scale=1),
            TimeLSTM.create(H, 16, 3, stateful=True),
            TimeAffine.create(16, V, 4),
        ]
        self.join(self.embed, self.lstm, *self.decoder)
        self.softmax = TimeSoftmaxWithLoss()

    def encode(self, xs):
        self.hs = self.lstm.forward(self.embed.forward(xs))
        self.decoder[1].set_state(self.hs[:, -1])

    def decode(self, out):
        for layer in self.decoder:
            out = layer.forward(out)
        return out

    def forward(self, xs, ts):
        self.encode(xs)
        return self.softmax.forward(self.decode(ts[:, :-1]), ts[:, 1:])

    def backward(self, dout=1):
        dout = self.softmax.backward(dout)
        for layer in reversed(self.decoder):
            dout = layer.backward(dout)
        dhs = np.zeros_like(self.hs)
        dhs[:, -1] = self.decoder[1].dh
        self.embed.backward(self.lstm.backward(dhs))

    def generate(self, xs, start_id, sample_size):
        self.encode(xs)
        ids = [start_id]
        for _ in range(sample_size):
            ids.append(int(self.decode(np.array([ids[-1:]])).argmax()))
        return ids[1:]


def twins(kind):
    """One of our models, and a reader's with copies of its weights."""
    options = {"dropout_ratio": 0} if kind is BetterRnnlm else {}
    ours = kind(V, H, H, **options, rng=0, dtype=np.float64)
    params = [param.copy() for param in ours.params]
    if kind is BetterRnnlm:
        return ours, ReadersBetterRnnlm(params, 0)
    return ours, ReadersRnnlm(params, TimeLSTM if kind is Rnnlm else TimeRNN)


@pytest.mark.parametrize("kind", [SimpleRnnlm, Rnnlm, BetterRnnlm])
def test_a_readers_language_model_has_our_losses_gradients_and_training_curve(kind):
    ours, theirs = twins(kind)
    assert check_gradients(theirs, XS, TS).ok
    for _ in range(2):  # the second pass starts from the carried state
        assert ours.forward(XS, TS) == pytest.approx(theirs.forward(XS, TS), abs=1e-12)
        ours.backward(), theirs.backward()
        for a, b in zip(ours.grads, theirs.grads, strict=True):
            assert isinstance(a, np.ndarray)  # a reader's own optimizer needs that
            assert_allclose(a, b, atol=1e-12)

    trainers = [RnnlmTrainer(model, SGD(2.0), verbose=False) for model in (ours, theirs)]
    for trainer in trainers:
        trainer.fit(CORPUS[:-1], CORPUS[1:], 3, 3, 5, max_grad=0.25, eval_interval=2)
    assert_allclose(trainers[0].ppl_list, trainers[1].ppl_list)
    assert trainers[0].ppl_list[0] == pytest.approx(V, rel=0.05)
    assert eval_perplexity(ours, CORPUS) == pytest.approx(eval_perplexity(theirs, CORPUS))


def test_perplexity_turns_a_readers_dropout_off():
    ours, _ = twins(BetterRnnlm)
    ours.params[0] *= 100
    theirs = ReadersBetterRnnlm(ours.params, 0.5)
    assert eval_perplexity(theirs, CORPUS) == pytest.approx(eval_perplexity(ours, CORPUS))


def test_a_readers_seq2seq_learns_and_is_scored(capsys):
    xs = np.array([[1, 2, 3], [4, 5, 6], [3, 3, 1]])
    ts, model = np.insert(xs[:, ::-1], 0, 0, axis=1), ReadersSeq2seq()
    assert check_gradients(model, xs, ts).ok
    Trainer(model, Adam(0.05), 0, verbose=False).fit(xs, ts, 40, max_grad=5.0)
    letters = dict(enumerate("_abcdef"))
    assert [eval_seq2seq(model, xs[[i]], ts[[i]], letters) for i in range(3)] == [1, 1, 1]
    assert eval_seq2seq(model, xs[[0]], ts[[1]], letters, verbose=True, is_reverse=True) == 0
    assert capsys.readouterr().out == "Q cba\nT fed\nX cba\n---\n"


@pytest.mark.parametrize("workers", [2, 3, 8])
@pytest.mark.parametrize("tokens", [5, len(CORPUS)])
def test_perplexity_is_the_same_on_any_number_of_cores(workers, tokens):
    for model in twins(BetterRnnlm):
        model.params[0] *= 100
        model.forward(XS, TS)  # leaves a state for 3 streams, which scoring must not disturb
        expected = copy.deepcopy(model).forward(XS, TS) if hasattr(model, "sublayers") else None
        scores = [eval_perplexity(model, CORPUS[:tokens], 7, 4, n) for n in (1, workers)]
        assert scores[0] == pytest.approx(scores[1], rel=1e-12)
        assert expected is None or model.forward(XS, TS) == expected


def test_an_error_in_one_stream_ends_the_scoring_and_restores_the_state():
    model, _ = twins(Rnnlm)
    model.forward(XS, TS)
    h = model.lstm_layer.h
    with pytest.raises(ValueError, match="id 99 is outside"):
        eval_perplexity(model, np.r_[CORPUS, 99, 0], 4, 3, workers=2)
    assert model.lstm_layer.h is h and model.training


@pytest.mark.parametrize("cell", ["lstm", DelayedRNN])
def test_every_carried_state_survives_a_split_of_the_batch(cell):
    whole, split = (LanguageModel(V, H, H, 2, cell, rng=0, dtype=np.float64) for _ in range(2))
    for model, workers in (whole, 1), (split, 3):
        trainer = RnnlmTrainer(model, SGD(2.0), verbose=False, workers=workers)
        trainer.fit(CORPUS[:-1], CORPUS[1:], 1, 5, 4)
    for a, b in zip(whole.params, split.params):
        assert_allclose(a, b, atol=1e-12)
    assert_allclose(whole.lstm_layer.get_state(), split.lstm_layer.get_state(), atol=1e-12)
