"""What must hold for every recurrent translator, with or without attention."""

from functools import partial

import numpy as np
import pytest

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.core.gradients import remove_duplicate
from common.decoding import beam_search, generate
from common.functions import log_softmax
from common.gradcheck import check_gradients
from common.optimizer import SGD
from common.trainer import Trainer
from tests.common.own_layers import DelayedRNN, GeneralAttention, PeepholeLSTM

MODELS = {
    "plain": Seq2seq,
    "plain rnn": partial(Seq2seq, cell="rnn"),
    "peeky": PeekySeq2seq,
    "peeky gru": partial(PeekySeq2seq, cell="gru"),
    "dot": AttentionSeq2seq,
    "additive": BahdanauSeq2seq,
    "none": partial(BahdanauSeq2seq, attention=False),
    "plain peepholes": partial(Seq2seq, cell=PeepholeLSTM),
    "peeky three states": partial(PeekySeq2seq, cell=DelayedRNN),
    "dot own": partial(AttentionSeq2seq, cell="gru", attention=GeneralAttention),
    "additive own": partial(BahdanauSeq2seq, cell=PeepholeLSTM, attention=GeneralAttention),
    "additive gru": partial(BahdanauSeq2seq, cell="gru"),
}
XS = np.random.default_rng(0).integers(0, 7, (3, 5))
TS = np.random.default_rng(1).integers(0, 9, (3, 5))
X_LENGTHS, T_LENGTHS = np.array([3, 5, 1]), np.array([4, 2, 5])
BATCH = XS, TS, X_LENGTHS, T_LENGTHS


@pytest.fixture(params=MODELS)
def make(request):
    return partial(MODELS[request.param], 7, 3, 4, target_vocab_size=9, rng=0, dtype=np.float64)


def loss_and_grads(model, *batch):
    loss = model.forward(*batch)
    model.backward()
    return loss, [np.array(grad) for grad in remove_duplicate(model.params, model.grads)[1]]


@pytest.mark.sweep("plain", "peeky", "dot", "additive")
def test_gradients_with_padding_dropout_and_smoothing(make):
    report = check_gradients(make(dropout=0.2, smoothing=0.1), *BATCH)
    assert report.ok, report


def test_a_padded_batch_equals_its_sentences_alone(make):
    model, shares = make(), (T_LENGTHS - 1) / (T_LENGTHS - 1).sum()
    loss, grads = loss_and_grads(model, *BATCH)
    alone = [loss_and_grads(model, x[None, :s], t[None, :n]) for x, t, s, n in zip(*BATCH)]
    assert loss == pytest.approx(shares @ [part for part, _ in alone])
    for i, grad in enumerate(grads):
        total = sum(share * parts[i] for share, (_, parts) in zip(shares, alone))
        np.testing.assert_allclose(grad, total, atol=1e-12)


def test_a_batch_split_over_cores_takes_the_same_step(make):
    whole, split = make(), make()
    for model, workers in (whole, 1), (split, 2):
        Trainer(model, SGD(1.0), workers=workers).step(BATCH)
    for a, b in zip(whole.params, split.params):
        np.testing.assert_allclose(a, b, atol=1e-12)


def test_stepping_gives_the_training_loss(make):
    model = make()
    state, losses = model.start(XS, X_LENGTHS), []
    for t in range(TS.shape[1] - 1):
        scores, state = model.step(state, TS[:, t])
        losses.append(-log_softmax(scores)[np.arange(len(TS)), TS[:, t + 1]])
    assert model.forward(XS, TS, X_LENGTHS) == pytest.approx(np.mean(losses))


def test_a_state_can_be_stepped_twice(make):
    model = make()
    _, state = model.step(model.start(XS, X_LENGTHS), TS[:, 0])
    np.testing.assert_array_equal(model.step(state, TS[:, 1])[0], model.step(state, TS[:, 1])[0])


@pytest.mark.parametrize("search", [generate, partial(beam_search, beam_size=3)])
def test_a_sentence_translates_the_same_alone_or_in_a_batch(make, search):
    model = make(dropout=0.5)
    together = search(model, model.start(XS, X_LENGTHS), TS[:, 0], 6, 3, alignment=True)
    for x, length, start_id, in_batch in zip(XS, X_LENGTHS, TS[:, 0], together):
        (alone,) = search(model, model.start(x[None, :length]), [start_id], 6, 3, alignment=True)
        assert alone.ids == in_batch.ids
        if alone.alignment is not None:
            np.testing.assert_allclose(in_batch.alignment[:, :length], alone.alignment)
            np.testing.assert_allclose(alone.alignment.sum(axis=1), 1)
    assert model.training


@pytest.mark.parametrize("name", MODELS)
def test_only_attention_gives_an_alignment(name):
    model = MODELS[name](9, 3, 4, rng=0)
    (output,) = generate(model, model.start(XS[:1]), [0], 2, alignment=True)
    assert (output.alignment is not None) == name.startswith(("dot", "additive"))


def test_float32_stays_and_backward_repeats(make):
    model = make(dtype=np.float32, dropout=0.2)
    _, first = loss_and_grads(model, *BATCH)
    model.backward()
    for before, after in zip(first, remove_duplicate(model.params, model.grads)[1]):
        assert before.dtype == np.float32
        np.testing.assert_array_equal(before, after)
    assert model.step(model.start(XS), TS[:, 0])[0].dtype == np.float32


def test_unsigned_ids_and_lengths_give_the_same_loss(make):
    model = make()
    assert model.forward(*(x.astype(np.uint8) for x in BATCH)) == model.forward(*BATCH)


def test_mistakes_are_named(make):
    model = make()
    with pytest.raises(ValueError, match="backward was called before forward"):
        model.backward()
    with pytest.raises(ValueError, match="id 7 is outside"):
        model.forward(np.full_like(XS, 7), TS)
    with pytest.raises(ValueError, match="3 sources but 2 targets"):
        model.forward(XS, TS[:2])
    with pytest.raises(ValueError, match=r"xs has shape \(5,\)"):
        model.start(XS[0])
    with pytest.raises(ValueError, match="a start token and at least one more"):
        model.forward(XS, TS[:, :1])
