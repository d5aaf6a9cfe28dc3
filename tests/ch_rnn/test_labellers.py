"""The tagger and the classifier, and their way from text to probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_rnn import labeller as labeller_module
from ch_rnn.classifier import Classifier, MaxOverTime
from ch_rnn.labeller import MODELS, Labeller
from ch_rnn.reader import FeatureEmbedding, Reader
from ch_rnn.support.examples import Example
from ch_rnn.support.features import MAX_TOKENS, Cutter, Features, learn_joins, spelling
from ch_rnn.tagger import Tagger
from common.functions import softmax
from common.gradcheck import check_gradients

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
    model = Classifier(reader, LABELS, dropout, head, rng=1)
    model.log_prior[...] = np.log([0.9, 0.07, 0.03])
    return model, TAGS[:, 0]


def labeller(kind):
    features = Features.build("spelling", SENTENCES)
    reader = Reader(len(features.vocab), 2, 3, bidirectional=True, dropout=0.5, rng=0)
    tokens = Cutter("words", keeps_lists=kind == "tagger")
    return Labeller(MODELS[kind](reader, 2, 0.5, rng=0), {}, tokens, features, ["x", "y"])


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


@pytest.mark.parametrize("head", ["tags", "last", "max"])
def test_the_scores_and_the_loss_follow_the_equations(head):
    model, ts = build(head, "rnn", False)
    E, Wx, Wh, b_h, W, b = model.params
    h, hs = np.zeros((3, 2)), []
    for t in range(4):
        x = sum(E[ids] * (ids != 0)[:, None] for ids in XS[:, t].T)
        hs.append(h := np.tanh(x @ Wx + h @ Wh + b_h))
    h = {"tags": np.stack(hs, axis=1), "last": hs[-1], "max": np.max(hs, axis=0)}[head]
    assert_allclose(model.predict(XS), h @ W + b)
    y = softmax(h @ W + b + getattr(model, "log_prior", 0))
    assert_allclose(model.forward(XS, ts), -np.log(np.take_along_axis(y, ts[..., None], -1)).mean())


@pytest.mark.parametrize("head", ["tags", "last", "max"])
def test_predict_turns_dropout_off_and_on_again(head):
    model, plain = build(head, "gru", True, dropout=0.5)[0], build(head, "gru", True)[0]
    assert_array_equal(model.predict(XS, LENGTHS), plain.predict(XS, LENGTHS))
    assert model.dropout.training and model.reader.embed.dropout.training


def test_among_plain_word_ids_0_is_a_word():
    reader, xs = Reader(V, 3, 2, rng=0, dtype=np.float64), np.array([[0, 3, 0]])
    assert_array_equal(reader.embed.forward(xs), reader.params[0][xs])
    assert check_gradients(reader, xs).ok
    reader.backward(np.ones_like(reader.forward(xs)))
    assert reader.grads[0][0].any()


def test_a_sparse_reader_has_the_same_gradient():
    readers = [Reader(V, 3, 2, rng=0, sparse=sparse) for sparse in (False, True)]
    for reader in readers:
        reader.backward(np.ones_like(reader.forward(XS, LENGTHS)))
    assert_allclose(np.asarray(readers[1].grads[0]), readers[0].grads[0])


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
    assert Cutter("words")(text) == ["It", "did", "n't", "work", "."]


TREEBANK = ["Dr. Lee left the U.S. at 9 p.m. today .", "He said no .", "No. 5 is well - known ..."]


@pytest.mark.parametrize(
    "treebank, text, tokens",
    [
        (TREEBANK, "Dr. Kim left the U.S. at 5 p.m.", "Dr. Kim left the U.S. at 5 p.m."),
        (TREEBANK, "(U.K., 3 a.m.) Kim said no.", "( U.K. , 3 a.m. ) Kim said no ."),
        (TREEBANK, "It's far-fetched...", "It 's far - fetched ..."),
        (TREEBANK, "Ask a.b@x.org, or www.x.org/a-b.", "Ask a.b@x.org , or www.x.org/a-b ."),
        (["It is well-known , isn't it ?"], "Far-off, far-fetched?", "Far - off , far-fetched ?"),
        (["I can't go", "We don't know"], "They didn't", "They didn't"),
        (["l' eau et l' air aujourd'hui"], "l'homme aujourd'hui", "l' homme aujourd'hui"),
        (["Well, cut at spaces only."], "Yes, like that.", "Yes, like that."),
    ],
)
def test_a_line_is_cut_as_the_training_data_is(treebank, text, tokens):
    cut = Cutter("words", learn_joins(line.split() for line in treebank))
    assert cut(text) == tokens.split()
    assert cut(tokens.split()) == tokens.split()


def test_cutting_loses_nothing_but_spaces():
    rng, cut = np.random.default_rng(0), Cutter("words", learn_joins(map(str.split, TREEBANK)))
    for _ in range(200):
        text = "".join(rng.choice([*"aU5가 .-'@,/", "n't", "'s", "www."], 12))
        assert "".join(cut(text)) == text.replace(" ", "")


@pytest.mark.parametrize("kind", ["tagger", "classifier"])
def test_a_string_a_list_of_strings_and_lists_of_words_give_one_answer(kind):
    ours = labeller(kind)
    (y,) = ours.probabilities([["Dogs", "bark", "."]])
    assert_array_equal(ours.probabilities(["Dogs bark."])[0], y)
    assert_array_equal(ours.probabilities("Dogs bark."), y)
    assert ours.predict(["Dogs bark.", " "]) == [
        ours.predict("Dogs bark."),
        [] if ours.tags else None,
    ]
    assert ours.predict([]) == []


def test_a_tagger_gives_one_tag_for_each_word_of_a_list():
    assert len(labeller("tagger").predict([["U.S.", "didn't"]])[0]) == 2


def test_a_model_of_characters_refuses_lists_of_words():
    with pytest.raises(TypeError, match="reads characters: give it strings"):
        Cutter("characters")(["a", "wonderful", "film"])


@pytest.mark.parametrize("workers", [3, 8])
def test_workers_change_no_answer(workers, monkeypatch):
    monkeypatch.setattr(labeller_module, "BATCH_TOKENS", 4)
    ours = labeller("tagger")
    for y, alone in zip(ours.probabilities(SENTENCES, workers), ours.probabilities(SENTENCES, 1)):
        assert_allclose(y, alone, atol=1e-6)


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
    batches = labeller("classifier").batches([Example("", ["a"] * 3000, ["x"])] * 12, batch_size=32)
    assert [len(xs) for xs, _, _ in batches(np.random.default_rng(0))] == [6, 6]


def test_a_label_unseen_in_training_counts_as_a_mistake():
    ours = labeller("classifier")
    assert ours.evaluate(["cats"] * 4, list("xyzz")).accuracy == 0.25


def test_a_sentence_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="5,001 tokens, and the limit is 5,000"):
        labeller("tagger").probabilities([["a"] * (MAX_TOKENS + 1)])
