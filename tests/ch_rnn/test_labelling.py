"""`learn_classifier` and `learn_tagger`, their results and their reports."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_rnn import learn_classifier, learn_tagger
from ch_rnn.labeller import Labeller
from ch_rnn.reader import SCALE
from ch_rnn.support.examples import Example
from ch_rnn.support.features import Cutter, learn_joins
from ch_rnn.support.report import LabelReport
from ch_rnn.support.sentences import tagged_sentences
from common.layers import GRU
from common.vectors import WordVectors

THINGS = ["cats", "dogs", "birds", "cows", "rats", "owls", "hens", "pigs", "bees", "ants"]
TEXTS = [f"{thing} {mood}" for thing, mood in product(THINGS, ["win", "lose", "smile", "cry"])]
LABELS = ["good", "bad"] * 20
KOREAN = [a + b for a, b in product(["영화가 ", "배우는 ", "음악도 ", "영화는 "], ["좋다", "싫다"])]
QUICK = {"recipe": "lesson", "epochs": 5, "batch_size": 8, "lr": 0.05, "rng": 0, "verbose": False}


def learn(texts=TEXTS, labels=LABELS, **options):
    return learn_classifier(texts, labels, **QUICK | options)


def same_weights(a, b):
    return all(map(np.array_equal, a.model.params, b.model.params))


@pytest.fixture(scope="module")
def trained():
    return learn()


def test_a_result_predicts_saves_and_loads_and_quiet_means_quiet(capsys):
    ours = learn()
    assert capsys.readouterr() == ("", "")
    assert ours.predict(["Cats WIN!", "owls cry"]) == ["good", "bad"]
    assert len(ours.history.scores) == 5 and ours.report.count == 4
    ours.save("run")
    loaded = Labeller.load("run")
    assert same_weights(loaded, ours) and loaded.history == ours.history
    assert loaded.evaluate(TEXTS, LABELS).accuracy == loaded.evaluate(TEXTS, LABELS).macro_f1 == 1


@pytest.mark.parametrize("pair", [(7, 0), (True, False), (1.5, 2.0), ("Pos", "neg")])
def test_labels_come_back_as_given(pair, trained):
    ours = learn(np.array(TEXTS), np.array(pair * 20))
    assert same_weights(ours, trained)
    ours.save("run")
    for model in ours, Labeller.load("run"):
        assert repr(model.predict(TEXTS[:2])) == repr(list(pair))
        assert model.evaluate(TEXTS[:2], [str(label) for label in pair]).accuracy == 1


@pytest.mark.peers
def test_pandas_columns_with_any_index(trained):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"text": TEXTS, "label": pd.Categorical(LABELS)}, range(40, 0, -1))
    assert same_weights(learn(frame.text, frame.label), trained)
    assert trained.predict(frame.text) == LABELS
    with pytest.raises(ValueError, match=r"labels\[1\] is missing"):
        learn(frame.text[:2], pd.Series([1, None], dtype="Int64"))
    with pytest.raises(TypeError, match="texts must be a list or a column, got DataFrame"):
        trained.predict(frame[["text"]])


@pytest.mark.parametrize(
    "options, error, cause",
    [
        ({"texts": [*TEXTS[1:], np.nan]}, ValueError, r"texts\[39\] is missing"),
        ({"labels": [None, *LABELS[1:]]}, ValueError, r"labels\[0\] is missing"),
        ({"labels": np.r_[np.nan, [0, 1, 1] * 13]}, ValueError, r"labels\[0\] is missing"),
        ({"labels": [1, "1"] * 20}, TypeError, "labels mix strings and numbers"),
        ({"labels": np.eye(2)[[0, 1] * 20]}, TypeError, r"labels\[0\] must be a string"),
        ({"labels": LABELS[1:]}, ValueError, "40 texts and 39 labels"),
        ({"labels": np.linspace(0, 1, 40)}, ValueError, "labels must be classes"),
        ({"texts": "one text"}, TypeError, "texts must be a list"),
        ({"texts": range(40)}, TypeError, r"texts\[0\] must be a string"),
        ({"texts": [" "] * 40}, ValueError, "every train text is empty"),
        ({"valid": TEXTS}, TypeError, "valid must be a pair"),
        ({"test": (["a"], ["new"])}, ValueError, r"test data has labels .* lacks \(new\)"),
        ({"hiden_size": 3}, TypeError, "no setting 'hiden_size'"),
        ({"hidden_size": 6000}, ValueError, "hidden_size must be .* the limit"),
        ({"hidden_size": 4000, "bidirectional": True}, ValueError, "weights are over the limit"),
        ({"unit": "letters"}, ValueError, "unit must be one of"),
        ({"unit": "subwords"}, ValueError, "--vectors"),
        ({"unit": lambda text: [len(text)]}, TypeError, "unit must return strings"),
        ({"recipe": "imdb"}, ValueError, "recipe must be one of"),
        ({"vectors": {}}, TypeError, "vectors must be"),
        ({"workers": 0}, ValueError, "workers must be"),
    ],
)
def test_a_bad_argument_is_named(options, error, cause):
    with pytest.raises(error, match=cause):
        learn(**options)


def test_a_rare_class_is_learnt_and_every_split_has_it():
    """One word marks most of the rare class, but two in three of the texts with it are common."""
    rng, rare = np.random.default_rng(0), np.arange(800) % 20 == 0
    odd = rng.random(800) < np.where(rare, 0.95, 0.1)
    texts = [f"n{i} {'odd' if o else 'plain'}" for i, o in enumerate(odd)]
    options = {"min_count": 2, "epochs": 2, "batch_size": 32, "lr": 0.02}
    ours = learn(texts, rare, **options)
    assert ours.predict(["n odd", "n plain"]) == [True, False]
    assert ours.report.classes[True].support == 4 and ours.history.metric == "macro F1"
    assert learn(texts, rare, **options, balance=False).predict("n odd") is False


def test_near_copies_stay_on_one_side():
    """The labels are random, so only a leak could beat chance."""
    labels = np.random.default_rng(0).integers(2, size=150).tolist() * 3
    texts = [form.format(i) for form in ("item{} x", "Item{}, X!", "ITEM{} x.") for i in range(150)]
    assert learn(texts, labels, batch_size=32).report.accuracy < 0.75


def test_overlap_in_your_own_split_is_counted_and_left_out(capsys):
    test = ["Cats win!", "DOGS LOSE", "new win", "new lose"], ["good", "bad", "good", "good"]
    metrics = learn(test=test, valid=(TEXTS[:3], LABELS[:3]), verbose=True).report.metrics
    assert (metrics["test_accuracy"], metrics["test_accuracy_without_overlap"]) == (0.75, 0.5)
    out = capsys.readouterr().out
    assert "2 of these texts have a near copy in training. Without the overlap:" in out
    assert "Accuracy: 0.500 (1 of 2; 95%" in out
    assert "3 of the validation texts have a near copy" in out


def test_over_long_and_empty_rows_are_skipped_and_counted(trained, capsys):
    ours = learn([*TEXTS, "a " * 5001, "\u200b"], [*LABELS, "good", "bad"])
    err = capsys.readouterr().err
    assert "1 train text(s) over the limit of 5,000 tokens; the first is text 41" in err
    assert "1 train text(s) with no visible character" in err and same_weights(ours, trained)


@pytest.mark.parametrize(
    "texts, unit, features",
    [
        (TEXTS[:8], "words", "spelling"),
        (KOREAN, "characters", "pairs"),
        ([f"电影{a}{b}" for a, b in product("很真太不", "好差")], "characters", "pairs"),
    ],
)
def test_the_unit_and_the_recipe_suit_the_text(texts, unit, features, capsys):
    ours = learn(texts, LABELS[:8], recipe=None, epochs=1, verbose=True)
    assert (ours.unit, ours.features.kind) == (unit, features)
    out = capsys.readouterr().out
    assert f"Unit: {unit}" in out and "good (4), bad (4)" in out and repr(texts[0]) in out


def test_word_vectors_keep_their_directions_and_touch_no_other_row(capsys):
    matrix = np.array([[3.0, 4], [9, 9], [0, -5], [7, 7]])
    vectors, still = WordVectors(["Dogs", "dogs", "cats", "yaks"], matrix), {"lr": 1e-30}
    ours, before = learn(vectors=vectors, **still), learn(wordvec_size=2, **still).model.params[0]
    E, rows = ours.model.params[0], ours.features.vocab.encode(["dogs", "cats"])
    assert_allclose(E[rows], matrix[[0, 2]] * SCALE / np.sqrt(12.5), rtol=1e-6, atol=1e-20)
    assert_array_equal(np.delete(E, rows, 0), np.delete(before, rows, 0))
    assert "most of the text has no vector" in capsys.readouterr().err
    with pytest.raises(ValueError, match="none of the training data's tokens"):
        learn(vectors=WordVectors(["yaks"], matrix[:1]))


def test_korean_is_cut_into_the_subwords_that_have_vectors():
    pieces = ["영화", "배우", "음악", "가", "는", "도", "좋다", "싫다"]
    WordVectors(pieces, np.eye(8)).save("vectors.bin")
    learn(KOREAN, LABELS[:8], vectors="vectors.bin").save("run")
    assert Labeller.load("run").tokens("음악가도 좋다") == ["음악", "가", "도", "좋다"]
    with pytest.raises(ValueError, match="--unit words"):
        learn(KOREAN, LABELS[:8], vectors="vectors.bin", unit="characters")


class MyCell(GRU):
    pass


def halves(text):
    return [half for word in text.split() for half in (word[:2], word[2:])]


def test_your_own_cell_and_tokenizer_train_save_and_load():
    ours = learn(cell=MyCell, unit=halves, bidirectional=True)
    assert ours.tokens("cats win") == ["ca", "ts", "wi", "n"] and ours.predict(TEXTS) == LABELS
    ours.save("run")
    assert Labeller.load("run", MyCell, halves).predict(TEXTS) == LABELS
    assert learn(init="run", cell=MyCell, unit=halves, epochs=1).predict(TEXTS) == LABELS
    with pytest.raises(ValueError, match="MyCell"):
        Labeller.load("run", halves)


def test_training_goes_on_from_a_copy(trained):
    before = [W.copy() for W in trained.model.params]
    flipped = learn(TEXTS, LABELS[::-1], init=trained, recipe=None, epochs=8)
    assert flipped.predict(TEXTS) == LABELS[::-1]
    assert flipped.features.vocab.words == trained.features.vocab.words
    assert all(map(np.array_equal, before, trained.model.params))
    with pytest.raises(ValueError, match="init has hidden_size 16"):
        learn(init=trained, hidden_size=8)
    with pytest.raises(ValueError, match=r"lacks \(odd\)"):
        learn(labels=["good", "odd"] * 20, init=trained)
    with pytest.raises(ValueError, match="init is a classifier, not a tagger"):
        learn_tagger(*tagged_sentences(0, 9), init=trained)


def test_a_split_batch_weighs_the_classes_as_the_whole_does():
    labels = ["good", "bad", "bad", "bad"] * 10
    whole, split = (learn(labels=labels, epochs=1, workers=n) for n in (1, 3))
    assert_allclose(split.probabilities(TEXTS), whole.probabilities(TEXTS), atol=1e-3)


def test_the_tagger_takes_lists_or_strings_and_cuts_as_its_data_does():
    sentences, tags = tagged_sentences(0, 100)
    sentences[0][-1] = "U.S."
    ours = learn_tagger(sentences, tags, **QUICK)
    joined = ([" ".join(row) for row in column] for column in (sentences, tags))
    assert same_weights(learn_tagger(*joined, **QUICK), ours)
    ours.save("run")
    assert Labeller.load("run").tokens("we work at U.K.") == ["we", "work", "at", "U.K."]
    assert ours.predict(["I google at work"]) == [["pronoun", "verb", "preposition", "noun"]]
    report = ours.evaluate([["I", "google", "at", "work"]], [["pronoun", "noun", "noun", "noun"]])
    assert {m.text for m in report.mistakes()} == {"I [google] at work", "I google [at] work"}
    with pytest.raises(ValueError, match=r"sentences\[0\] has 2 words, but tags\[0\] has 1 tags"):
        learn_tagger(["a b"], ["x"])


def test_a_tagger_of_chinese_cuts_a_line_into_its_words():
    sentences = [[a, "喜欢", b] for a, b in product(["我们", "他", "学生"], ["电影", "音乐", "书"])]
    ours = learn_tagger(sentences, [["N", "V", "N"]] * 9, **QUICK)
    assert ours.tokens("学生喜欢他") == ["学生", "喜欢", "他"]


def test_the_report_by_hand():
    examples = [Example(f"text {i}", [], [label]) for i, label in enumerate("aaaabbz")]
    p = np.array([0.9, 0.8, 0.7, 0.4, 0.1, 0.95, 0.3])  # of "a"
    report = LabelReport(examples, ["a", "b", "never"], np.c_[p, 1 - p, 0 * p])
    assert report.labels == ["a", "b", "z"] and (report.right, report.count) == (4, 7)
    assert report.confusion.tolist() == [[3, 1, 0], [1, 1, 0], [0, 1, 0]]
    assert_allclose(
        [list(scores.values()) for scores in report.classes.values()],
        [[0.75] * 3 + [4], [1 / 3, 0.5, 0.4, 2], [0, 0, 0, 1]],
    )
    assert report.macro_f1 == pytest.approx(1.15 / 3)
    assert report.mistakes(2) == [("text 5", "b", "a", 0.95), ("text 6", "z", "b", 0.7)]
    assert "0.571 (4 of 7; 95% interval 0.250 to 0.842)" in str(report) and "text 5" in str(report)
    assert [text.get_text() for text in report.figure().axes[0].texts] == list("31111")


def test_a_table_of_one_column_is_that_column(trained):
    ours = learn(np.array(TEXTS)[:, None], np.array(LABELS)[:, None])
    assert same_weights(ours, trained)
    assert trained.predict(np.array(TEXTS)[:, None]) == LABELS


def test_float_labels_are_a_files_whole_numbers():
    assert learn(labels=[1.0, 0.0] * 20).evaluate(TEXTS, ["1", "0"] * 20).accuracy == 1


def test_init_says_that_it_cannot_learn_new_words(trained, capsys):
    learn([text.replace("win", "gain") for text in TEXTS], init=trained, epochs=1)
    assert "such as 'gain', are outside the vocabulary" in capsys.readouterr().err


def test_a_loaded_model_has_no_report(trained):
    assert Labeller.load(trained.save("run")).report is None


def test_new_titles_and_longer_initials_are_cut_like_the_known_ones():
    cut = Cutter("words", learn_joins([["Dr.", "Kim", "left", "the", "U.S.", "on", "Monday", "."]]))
    assert cut("Prof. Lee left the U.S.A. for Rome.")[::2] == ["Prof.", "left", "U.S.A.", "Rome"]
    apart = Cutter("words", learn_joins([["Dr", ".", "Kim"]]))
    assert apart("Prof. Lee") == ["Prof", ".", "Lee"]


@pytest.mark.peers
def test_the_classes_go_into_pandas():
    pandas = pytest.importorskip("pandas")
    examples = [Example(f"text {i}", [], [label]) for i, label in enumerate("aab")]
    report = LabelReport(examples, ["a", "b"], np.eye(2)[[0, 1, 1]])
    table = pandas.DataFrame(report.classes).T
    assert list(table) == ["precision", "recall", "f1", "support"]
    assert table.loc["a", "recall"] == report.classes["a"].recall == 0.5
