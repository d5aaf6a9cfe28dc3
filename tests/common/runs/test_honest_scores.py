"""No model is scored on what it was trained on, and a small data set still trains."""

import json
import math
import textwrap
from pathlib import Path

import numpy as np
import pytest

import ch_attention
import ch_rnn
import ch_transformer
from ch_rnn import predict, train_sentiment
from ch_rnn.labeller import Labeller
from ch_transformer import train_transformer, translate
from common.scripts.runs import Run
from common.translation.translator import Translator
from tests.common.files import write

OLD = Path(__file__).parents[2] / "release" / "v0_2_0"
TEXTS = [f"item w{i}" for i in range(200)]
LABELS = np.random.default_rng(0).choice(["a", "b"], 200).tolist()
QUIET = {"epochs": 1, "verbose": False}
TINY = {"d_model": 8, "num_heads": 2, "d_ff": 8, "encoder_blocks": 1, "decoder_blocks": 1}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr(Run, "save_figure", lambda *_: None)


def classify(texts=TEXTS, labels=LABELS, **options):
    return ch_rnn.learn_classifier(texts, labels, recipe="lesson", **QUIET | options)


def language_model(text, **options):
    sizes = {} if "init" in options else {"hidden_size": 16}
    return ch_rnn.learn_language_model(text, rng=0, batch_size=4, **QUIET | sizes | options)


def test_random_labels_stay_at_chance_when_trained_further():
    memorise = {"epochs": 12, "lr": 0.05, "min_count": 1}
    first = classify(**memorise, rng=0)
    assert first.evaluate(TEXTS, LABELS).accuracy > 0.85
    first.save("first")
    more = [f"new w{i}" for i in range(30)]
    for texts, labels in (TEXTS, LABELS), (more + TEXTS, LABELS[:30] + LABELS):
        assert classify(texts, labels, init="first", rng=1).report.accuracy < 0.7


def test_the_test_set_needs_no_seed_and_holds_nothing_that_init_saw():
    pairs = list(zip(TEXTS, LABELS))
    first, again = (ch_transformer.learn_translator(pairs, **QUIET, **TINY) for _ in range(2))
    assert first.report.sources == again.report.sources
    unsplit = ch_transformer.learn_translator(pairs[:100], valid=[], test=[], **QUIET, **TINY)
    second = ch_transformer.learn_translator(pairs[:10], init=unsplit, **QUIET)
    third = ch_transformer.learn_translator(pairs, init=second, **QUIET)
    assert set(third.report.sources) == set(first.report.sources) - set(TEXTS[:100])


def test_after_a_model_that_cannot_tell_only_given_data_is_scored(capsys):
    labels = Labeller.load(OLD / "classifier").labels.words[:2] * 100
    assert classify(labels=labels, init=OLD / "classifier").report is None
    assert "give data of your own with --valid and --test" in capsys.readouterr().err
    own = ["one", "two"], labels[:2]
    assert classify(labels=labels, init=OLD / "classifier", test=own).report.count == 2


def test_a_language_model_counts_repeated_lines_and_scores_the_others():
    seen = [f"line {i} is seen" for i in range(25)]
    writer = language_model(seen * 7, test=[*seen[:3], "seen is line"], epochs=10, unit="words")
    assert writer.scores["test_overlap"] == 3
    without = writer.scores["test_perplexity_without_overlap"]
    assert without == pytest.approx(writer.perplexity(["seen is line"])) and without > 10


def test_a_test_made_only_of_repeats_is_called_memory(capsys):
    assert language_model([f"line {i} is seen" for i in range(25)] * 7).scores["test_overlap"] > 5
    assert "its score measures memory" in capsys.readouterr().err


def test_a_repeat_is_found_wherever_its_lines_break():
    prose = " ".join(f"This is sentence {'x' * i} of the story." for i in range(25))
    writer = language_model(textwrap.fill(" ".join([prose] * 7), 70))
    assert writer.scores["test_overlap"] > 4
    assert "test_perplexity_without_overlap" not in writer.scores


def test_unknown_tokens_never_flatter_a_score():
    writer = language_model(TEXTS, unit="words", epochs=5)  # every w7 is <unk>
    ids, V = writer.codec.encode("item zebra\n"), len(writer.codec.vocabulary)
    charged = -3 * math.log(writer.perplexity_of_ids(ids)) - math.log(V)
    assert writer.log_probabilities(["item zebra"]) == pytest.approx([charged])
    with pytest.raises(ValueError, match="outside the vocabulary that init keeps"):
        language_model(["Мама мыла раму весь день"] * 50, init=writer)


def test_a_very_short_text_is_spelt_so_that_its_rare_words_can_be_written():
    lines = ["Tom grinned at the zebra.", "Who is that old woman?"]
    writer = ch_rnn.learn_language_model(lines, hidden_size=32, epochs=80, rng=0, verbose=False)
    assert writer.write("Tom grinned", 12, temperature=0).startswith("Tom grinned at the")


@pytest.mark.parametrize("count, kept", [(99, "last"), (100, "first")])
def test_a_few_validation_examples_never_pick_the_epoch(count, kept):
    """The validation labels are the opposite of what is learnt, so the first epoch scores best."""
    texts = [f"{mood} w{i}" for i in range(60) for mood in ("fine", "dull")]
    valid = texts[:count], (["b", "a"] * 50)[:count]
    model = classify(texts, ["a", "b"] * 60, valid=valid, epochs=6, rng=0, balance=False)
    scores = model.history.scores
    assert scores[0] > scores[-1]
    assert model.evaluate(*valid).accuracy == scores[0 if kept == "first" else -1]


def test_training_and_translating_cut_alike():
    pairs = [("Hi! I am Tom.", "Hallo! Ich bin Tom."), ("Go! Run away.", "Lauf weg!")]
    pairs += [("I am tired.", "Ich bin müde."), ("Go.", "Geh."), ("Thanks.", "Danke.")]
    pairs += [("I am tired. Go.", "Geh. Denn ich bin müde.")]
    ch_attention.learn_translator(pairs, epochs=60, rng=0, verbose=False).save("run")
    translator = Translator.load("run", ch_attention.train_attention.BahdanauSeq2seq)
    assert [translator(source).text for source, _ in pairs] == [target for _, target in pairs]


def test_a_label_on_one_row_is_named_and_left_out_and_spellings_are_merged(capsys):
    labels = ["Stimmung", "postive", "A ", *LABELS[3:]]
    assert sorted(classify(labels=labels).labels.words) == ["a", "b"]
    assert "2 row(s) whose label no other row has: 'Stimmung', 'postive'" in capsys.readouterr().err
    assert len(classify(TEXTS[:7], [*"aaabbbc"]).labels) == 3  # in a tiny file, one row is a class


def test_a_classifier_remembers_its_columns(capsys):
    rows = (f"a {text} here,{'pq'[i % 2]},{LABELS[i]}\n" for i, text in enumerate(TEXTS))
    write("text,label,spoiler\n" + "".join(rows), "f.csv")
    train_sentiment.main(
        ["--train", "f.csv", "--label-column", "spoiler", "--epochs", "1", "--out", "a"]
    )
    train_sentiment.main(["--train", "f.csv", "--init", "a", "--epochs", "1", "--out", "b"])
    predict.main(["b", "--test", "f.csv"])
    assert capsys.readouterr().out.count("spoiler") == 3
    assert set(json.loads(Path("b/metrics.json").read_text("utf-8"))["test_classes"]) == {"a", "b"}


def test_a_translator_remembers_its_direction(capsys):
    write("German,English\nGuten Tag,Good day\nDanke sehr,Thank you\n", "f.csv")
    train_transformer.main(
        ["--pairs", "f.csv", "--source-column", "English", "--epochs", "1", "--out", "a"]
    )
    train_transformer.main(["--pairs", "f.csv", "--init", "a", "--epochs", "1", "--out", "b"])
    translate.main(["b", "--test", "f.csv"])
    out = capsys.readouterr().out
    assert out.count("First pair: Good day -> Guten Tag") == 2 and "reference: Guten Tag" in out
