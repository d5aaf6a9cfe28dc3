"""The tagger and the classifier, and their way from text to probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_rnn import labeller as labeller_module
from ch_rnn.classifier import Classifier, MaxOverTime
from ch_rnn.features import MAX_TOKENS, Features, spelling, split_text
from ch_rnn.labeller import Example, Labeller
from ch_rnn.reader import SCALE, FeatureEmbedding, Reader
from ch_rnn.tagger import Tagger
from common.checkpoint import ModelCard
from common.gradcheck import check_gradients
from common.vectors import WordVectors

V, LABELS, LENGTHS = 8, 3, np.array([2, 4, 1])
XS = np.random.default_rng(0).integers(V, size=(3, 4, 2))
TAGS = np.random.default_rng(1).integers(LABELS, size=(3, 4))
SENTENCES = [text.split() for text in ["Dogs bark", "", "the old dogs sleep here", "cats", "a b"]]


def every_design(test):
    test = pytest.mark.parametrize("head", ["tags", "last", "max"])(test)
    test = pytest.mark.parametrize("cell", ["rnn", "lstm", "gru"])(test)
    return pytest.mark.parametrize("both", [False, True])(test)


def build(head, cell, both, dropout=0.0):
    reader = Reader(V, 3, 2, cell, both, dropout, dropout, rng=0, dtype=np.float64)
    reader.params[0] *= 10
    if head == "tags":
        return Tagger(reader, LABELS, dropout, rng=1), TAGS
    return Classifier(reader, LABELS, dropout, head, rng=1), TAGS[:, 0]


def labeller(kind):
    reader = {"wordvec_size": 2, "hidden_size": 3, "bidirectional": True, "dropout": 0.5}
    settings = {
        "reader": reader,
        "model": {"dropout": 0.5},
        "features": "spelling",
        "unit": "words",
    }
    features = Features.build("spelling", SENTENCES).vocab.words
    return Labeller(ModelCard(kind, settings, {"features": features, "labels": ["x", "y"]}), 0)


@every_design
def test_gradients_with_padding_and_dropout(head, cell, both):
    model, ts = build(head, cell, both, dropout=0.2)
    report = check_gradients(model, XS, ts, LENGTHS)
    assert report.ok, report


@every_design
def test_a_padded_batch_is_the_mean_of_its_sentences(head, cell, both):
    model, ts = build(head, cell, both)

    def loss_and_gradients(*batch):
        loss = model.forward(*batch)
        model.backward()
        return np.concatenate([[loss], *(grad.ravel() for grad in model.grads)])

    alone = [
        loss_and_gradients(XS[[n], :length], ts[[n], :length] if head == "tags" else ts[[n]])
        for n, length in enumerate(LENGTHS)
    ]
    mean = np.average(alone, axis=0, weights=LENGTHS if head == "tags" else None)
    assert_allclose(loss_and_gradients(XS, ts, LENGTHS), mean, atol=1e-13)


def test_the_maximum_ignores_padding():
    hs = np.array([[[-3.0, -1], [-2, -4], [0, 0]]])
    assert MaxOverTime().forward(hs, [2]).tolist() == [[-2, -1]]


def test_a_tokens_vector_is_the_sum_of_its_known_features():
    layer = FeatureEmbedding(V, 3, 0.0, 0, np.float64)
    (E,) = layer.params
    assert_allclose(layer.forward(np.array([[[2, 0, 5], [0, 0, 0]]])), [[E[2] + E[5], 0 * E[0]]])
    assert not layer.forward(np.zeros((1, 2, 3), int)).any()  # a sentence of nothing known
    layer.backward(np.ones((1, 2, 3)))
    assert not layer.grads[0].any()


def test_an_unseen_word_shares_its_spelling_with_seen_ones():
    assert {"googling", "shape Xx", "ends 3 ing", "starts 2 go"} <= set(spelling("Googling"))
    assert spelling("간")[2] == spelling("먹는")[2]  # both end in the letter ㄴ
    features = Features.build("spelling", [["walking"]])
    known = features.vocab.decode(features.encode(["singing"])[0])
    assert known[0] == "<unk>" and "ends 3 ing" in known


def test_pairs_join_each_token_to_the_one_before():
    features = Features.build("pairs", [["Not", "good"]])
    names = features.vocab.decode(features.encode(["not", "good", "not"]).ravel())
    assert names == ["not", "start + not", "good", "not + good", "not", "<unk>"]


@pytest.mark.parametrize("text", ["It didn't work.", "It did n't work .", "It didn’t work."])
def test_typed_text_is_cut_as_the_treebanks_cut_it(text):
    assert split_text(text, "words") == ["It", "did", "n't", "work", "."]


@pytest.mark.parametrize("kind", ["tagger", "classifier"])
@pytest.mark.parametrize("batch_tokens", [4, 4096])
def test_probabilities_do_not_depend_on_the_company(kind, batch_tokens, monkeypatch):
    monkeypatch.setattr(labeller_module, "BATCH_TOKENS", batch_tokens)
    ours = labeller(kind)
    for tokens, y in zip(SENTENCES, ours.probabilities(SENTENCES), strict=True):
        assert y.shape == (len(tokens) if kind == "tagger" else min(len(tokens), 1), 2)
        assert_allclose(y, ours.probabilities([tokens])[0], atol=1e-6)
        assert_allclose(y.sum(axis=1), 1, atol=1e-6)
    assert ours.model.training


def test_long_documents_train_in_smaller_batches():
    batches = labeller("classifier").batches([Example(["a"] * 3000, ["x"])] * 12, batch_size=32)
    assert [len(xs) for xs, _, _ in batches(np.random.default_rng(0))] == [6, 6]


def test_a_label_unseen_in_training_counts_as_a_mistake():
    ours = labeller("classifier")
    assert ours.accuracy([Example(["cats"], [label]) for label in "xyzz"]) == 0.25


def test_a_sentence_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="5,001 tokens, and the limit is 5,000"):
        labeller("tagger").probabilities([["a"] * (MAX_TOKENS + 1)])


def test_word_vectors_keep_their_directions_and_touch_no_other_row():
    ours = labeller("tagger")
    E, rows = ours.model.params[0], ours.features.vocab.encode(["dogs", "cats"])
    before, matrix = E.copy(), np.array([[3.0, 4], [9, 9], [0, -5], [7, 7]])
    assert ours.start_from(WordVectors(["Dogs", "dogs", "cats", "owls"], matrix)) == 2
    assert_allclose(E[rows], matrix[[0, 2]] * SCALE / np.sqrt(12.5), rtol=1e-6)
    assert_array_equal(np.delete(E, rows, 0), np.delete(before, rows, 0))
    with pytest.raises(ValueError, match="none of the training data's tokens"):
        ours.start_from(WordVectors(["owls"], matrix[:1]))
