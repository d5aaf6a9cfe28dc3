"""Each translator's loss against an independent loop, and the textbook's interface."""

import copy
import tracemalloc

import numpy as np
import pytest

from ch_attention.attention_cell import TimeAttentionCell, attention_lstm
from ch_attention.attention_seq2seq import AttentionDecoder, AttentionEncoder, AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.peeky_seq2seq import PeekyDecoder, PeekySeq2seq
from ch_rnn.seq2seq import Decoder, Encoder, Seq2seq
from common.core.arrays import length_mask
from common.core.sharing import distinct
from common.gradcheck import check_gradients
from common.layers import LSTM
from tests.ch_attention import naive

V, D, H = 7, 3, 4
X, T = np.array([1, 5, 2, 6, 5]), np.array([0, 3, 3, 4, 1, 2])
TEXTBOOK = {"plain": Seq2seq, "peeky": PeekySeq2seq, "dot": AttentionSeq2seq}


def shaken(model):
    """Biases start at 0 and gains at 1, which would hide their misuse."""
    rng = np.random.default_rng(1)
    for param in distinct(model.params):
        param += 0.3 * rng.standard_normal(param.shape)
    return model


@pytest.mark.parametrize("kind", TEXTBOOK)
def test_textbook_models_follow_their_equations(kind):
    model = shaken(TEXTBOOK[kind](V, D, H, rng=0, dtype=np.float64))
    expected = naive.textbook_loss(kind, model.params, X, T)
    assert model.forward(X[None], T[None]) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("attention", [True, False])
def test_bahdanau_follows_its_equations(attention):
    model = shaken(BahdanauSeq2seq(V, D, H, attention=attention, rng=0, dtype=np.float64))
    expected = naive.bahdanau_loss(model, X, T)
    assert model.forward(X[None], T[None]) == pytest.approx(expected, rel=1e-10)


def test_attention_lstm_gradients_with_a_padded_source():
    rng, layer = np.random.default_rng(0), attention_lstm(D, 5, H, 2, 0, np.float64)
    xs, memory, h_0 = (rng.standard_normal(shape) for shape in [(3, 4, D), (3, 6, 5), (3, H)])
    report = check_gradients(layer, xs, memory, h_0, length_mask([6, 2, 4], 6))
    assert report.ok, report


def test_the_context_lstm_is_an_lstm_on_word_and_context():
    rng, split = np.random.default_rng(0), shaken(attention_lstm(D, 5, H, 2, 0, np.float64))
    Wc, Wx, Wh, b = split.params[:4]
    plain = TimeAttentionCell(LSTM(np.vstack((Wx, Wc)), Wh, b), copy.deepcopy(split.attention))
    shapes = (3, 4, D), (3, 6, 5), (3, H), (3, 4, H + 5)
    *inputs, douts = (rng.standard_normal(shape) for shape in shapes)
    mask = length_mask([6, 2, 4], 6)
    ours, expected = ([x.forward(*inputs, mask), *x.backward(douts)] for x in (split, plain))
    dWc, dWx, *others = split.grads
    for a, b in zip([*ours, np.vstack((dWx, dWc)), *others], expected + plain.grads, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-13)


@pytest.mark.parametrize(
    ("encoder_class", "decoder_class", "shape"),
    [
        (Encoder, Decoder, (1, H)),
        (Encoder, PeekyDecoder, (1, H)),
        (AttentionEncoder, AttentionDecoder, (1, len(X), H)),
    ],
)
def test_encoders_and_decoders_have_the_textbooks_signatures(encoder_class, decoder_class, shape):
    encoder, decoder = encoder_class(V, D, H), decoder_class(V, D, H)
    encoded = encoder.forward(xs=X[None])
    name = "enc_hs" if decoder_class is AttentionDecoder else "h"
    score = decoder.forward(xs=T[None], **{name: encoded})
    dencoded = decoder.backward(dscore=score)
    assert score.shape == (1, len(T), V) and encoded.shape == dencoded.shape == shape
    assert encoder.backward(dencoded) is None and all(grad.any() for grad in encoder.grads)
    assert len(decoder.generate(start_id=0, sample_size=4, **{name: encoded})) == 4
    assert check_gradients(decoder, T[None], encoded).ok


@pytest.mark.parametrize("kind", TEXTBOOK)
def test_generate_returns_the_greedy_ids_without_the_start(kind):
    model = shaken(TEXTBOOK[kind](V, D, H, rng=0))
    ids = model.generate(X[None], 0, 6)
    scores = model.decoder.forward(np.array([[0, *ids[:-1]]]), model.encoder.forward(X[None]))
    assert ids == scores[0].argmax(axis=1).tolist() and len(ids) == 6
    with pytest.raises(ValueError, match="takes one input, got 2"):
        model.generate(np.array([X, X]), 0, 6)


def test_attention_weights_cover_every_generated_step():
    model = AttentionSeq2seq(V, D, H, rng=0)
    model.generate(X[None], 0, 6)
    assert np.shape(model.decoder.attention.attention_weights) == (6, 1, len(X))


@pytest.mark.parametrize("model_class", [*TEXTBOOK.values(), BahdanauSeq2seq])
def test_numpys_global_seed_fixes_the_weights(model_class):
    def weights():
        np.random.seed(3)
        return np.concatenate([param.ravel() for param in model_class(V, D, H).params])

    np.testing.assert_array_equal(weights(), weights())


def test_an_odd_hidden_size_cannot_be_halved():
    with pytest.raises(ValueError, match="must be even.*5"):
        BahdanauSeq2seq(V, D, 5)


def test_a_cell_put_in_the_decoders_place_is_the_one_that_runs():
    model = BahdanauSeq2seq(V, D, H, rng=0)
    before = model.forward(X[None], T[None])
    model.decoder.cell = LSTM.create(D + H, H, rng=0)
    assert model.forward(X[None], T[None]) != before
    assert check_gradients(model, X[None], T[None]).ok


def test_attention_must_be_a_class():
    with pytest.raises(TypeError, match="attention must be a class.*'dot'"):
        BahdanauSeq2seq(V, D, H, attention="dot")


def test_the_steps_of_a_long_sentence_keep_no_copies_of_the_weights():
    model, ids = BahdanauSeq2seq(V, 64, 128, rng=0), np.ones((1, 100), int)
    tracemalloc.start()
    model.forward(ids[:, :3], ids)
    model.backward()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * sum(W.nbytes for W in model.decoder.params)
