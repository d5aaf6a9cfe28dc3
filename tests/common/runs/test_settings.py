"""A setting is declared once, and one order decides its value in every training function."""

import argparse
import json
from dataclasses import dataclass, make_dataclass
from functools import cache, partial

import numpy as np
import pytest

import ch_attention
import ch_rnn
import ch_transformer
from ch03_word2vec import learn_vectors, synthetic
from ch_rnn.support.sentences import mood_sentences, tagged_sentences
from ch_transformer.train_transformer import RECIPES, Settings
from ch_transformer.transformer import Transformer
from common.core.tree import walk
from common.layers import Dropout, LayerNorm
from common.runs.settings import choose_recipe, fixed
from common.runs.sizes import check_size
from common.tokenizer import tokenize
from common.translation.phrasebook import synthetic_pairs

PAIRS = synthetic_pairs()[::4]
TEXT = "\n".join(english for english, _ in PAIRS)
KOREAN = [
    f"{a}{b} 정말 {c}" for a in ("영화", "배우") for b in "가는도를" for c in ("좋다", "싫다")
] * 9
RECURRENT = {"wordvec_size": 4, "hidden_size": 4}
LEARNERS = {
    "classifier": (partial(ch_rnn.learn_classifier, *mood_sentences(0)), RECURRENT),
    "tagger": (partial(ch_rnn.learn_tagger, *tagged_sentences(0, 60)), RECURRENT),
    "lstm": (partial(ch_rnn.learn_language_model, TEXT), RECURRENT),
    "gpt": (partial(ch_transformer.learn_gpt, TEXT), {"d_model": 8, "context_size": 8}),
    "seq2seq": (partial(ch_rnn.learn_translator, PAIRS), RECURRENT),
    "attention": (partial(ch_attention.learn_translator, PAIRS), RECURRENT),
    "transformer": (partial(ch_transformer.learn_translator, PAIRS), {"d_model": 8, "d_ff": 8}),
    "vectors": (partial(learn_vectors, synthetic.sentences(60, 0)), {"dimensions": 4}),
}


def learn(name, **changes):
    function, sizes = LEARNERS[name]
    return function(**{"epochs": 1, "rng": 0, "verbose": False} | sizes | changes)


trained = cache(learn)


def same_weights(a, b):
    return all(map(np.array_equal, a.model.params, b.model.params))


def test_one_line_gives_a_setting_its_check_its_flag_and_its_stored_form():
    @dataclass(frozen=True)
    class Mine(Settings):
        num_experts: int = fixed(2, "feed-forward layers to choose from", high=8)

    parser = argparse.ArgumentParser(exit_on_error=False)
    Mine().add_flags(parser)
    assert "choose from (default: 2)" in " ".join(parser.format_help().split())
    s = Mine().changed(Mine.given_in(parser.parse_args(["--num-experts", "3", "--keep-case"])))
    assert vars(s) == vars(Mine()) | {"num_experts": 3, "keep_case": True}
    with pytest.raises(ValueError, match="num_experts must be .* from 1 to the limit of 8, got 9"):
        Mine(num_experts=9)
    with pytest.raises(argparse.ArgumentError, match="9 is not a whole number from 1"):
        parser.parse_args(["--num-experts", "9"])


@pytest.mark.parametrize("kind, value", [(float, 0.1), (int | None, fixed(1, "help"))])
def test_a_field_that_is_declared_wrongly_is_named(kind, value):
    with pytest.raises(
        TypeError, match="declare x as bool, int, float, str, dict or Any, and with"
    ):
        make_dataclass("Mine", [("x", kind, value)], bases=(Settings,), frozen=True)()


def test_no_recipe_overrules_the_fewest_epochs():
    for recipe in RECIPES.values():
        assert recipe.changed({"least_epochs": 99}).epochs_for(1000) == 99


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("epochs", 0, "a whole number of 1 or more"),
        ("epochs", 2.5, "a whole number"),
        ("epochs", True, "a whole number"),
        ("warmup", -1, "a whole number of 0 or more"),
        ("d_model", 6000, "a whole number from 1 to the limit of 4096"),
        ("lr", float("inf"), "a finite number"),
        ("lr", 0, "a finite number above 0"),
        ("lr", "0.1", "a finite number"),
        ("weight_decay", float("nan"), "a finite number of 0 or more"),
        ("dropout", 1, "a finite number from 0 to"),
        ("keep_case", "no", "True or False"),
        ("optimizer", "Adam", "one of sgd, adam, muon"),
        ("optimizer", len, "one of sgd, adam, muon"),
        ("positions", "learnt", "a class"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    with pytest.raises(ValueError, match=f"{name} must be {message}"):
        Settings().changed({name: value})


def test_numpy_numbers_will_do_and_unknown_names_will_not():
    s = Settings().changed({"epochs": np.int64(5), "lr": None})
    assert json.dumps(vars(s)) == json.dumps(vars(Settings(epochs=5)))
    with pytest.raises(TypeError, match="no setting 'epoch'; there are epochs"):
        Settings().changed({"epoch": 5})
    with pytest.raises(ValueError, match="recipe must be one of small, .* got 'tiny'"):
        choose_recipe(RECIPES, "tiny")


def test_the_size_of_any_model_is_counted(monkeypatch):
    design = {"vocab_size": 50, "d_model": 8, "num_heads": 2, "d_ff": 16}
    matrices = {
        id(W): W.size for W in Transformer(**design).params if W.base is None and W.ndim == 2
    }
    monkeypatch.setattr("common.runs.sizes.MOST_WEIGHTS", sum(matrices.values()))
    check_size(Transformer, design)
    with pytest.raises(ValueError, match="over the limit of .* d_ff 17"):
        check_size(Transformer, design | {"d_ff": 17})


@pytest.mark.parametrize("name", LEARNERS)
def test_a_results_settings_repeat_its_training(name):
    first = trained(name)
    loaded = type(first).load(first.save("run") or "run")
    again = learn(name, **loaded.settings)
    assert same_weights(first, again) and again.settings == first.settings
    assert learn(name, init=first, **first.settings).settings == first.settings


@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "vectors"])
@pytest.mark.sweep
def test_further_training_keeps_the_dropout_unless_given_another(name):
    def dropouts(result):
        return {layer.dropout_ratio for _, layer in walk(result.model) if type(layer) is Dropout}

    first = trained(name)
    other = learn(name, init=first, dropout=0.37, lr=1e-9)
    assert 0.37 in dropouts(other) - dropouts(first) and other.settings["dropout"] == 0.37
    for W, learnt in zip(other.model.params, first.model.params, strict=True):
        np.testing.assert_allclose(W, learnt, atol=1e-6)
    assert dropouts(learn(name, init=other.save("run"))) == dropouts(other)
    size = next(iter(LEARNERS[name][1]))
    with pytest.raises(ValueError, match=f"init has {size} ., which cannot change"):
        learn(name, init=first, **{size: 16})


def test_a_layer_that_was_assigned_is_never_lost_to_another_dropout():
    first = learn("transformer")
    first.model.encoder.norm = LayerNorm(*LayerNorm.create(8).params, eps=0.5)
    assert learn("transformer", init=first).model.encoder.norm.eps == 0.5
    with pytest.raises(ValueError, match="a layer that you assigned"):
        learn("transformer", init=first, dropout=0.3)


@pytest.mark.parametrize(
    "recipe, changes, merges",
    [
        ("kor-eng", {"unit": "words"}, [False, False]),
        ("kor-eng", {"source_unit": "words"}, [False, True]),
        ("kor-eng", {"subwords": 0}, [False, False]),
        ("lesson", {"unit": "subwords"}, [True, True]),
        ("lesson", {"subwords": 20}, [True, True]),
    ],
)
def test_a_recipe_never_overrules_the_callers_unit(recipe, changes, merges):
    result = learn("seq2seq", recipe=recipe, **changes)
    assert [bool(result.source.merges), bool(result.target.merges)] == merges
    assert [
        result.settings[f"{side}_unit"] == "subwords" for side in ("source", "target")
    ] == merges
    assert result.settings["subwords"] or not any(merges)


def test_class_names_are_a_setting_like_any_other():
    names = {"happy": "+", "unhappy": "-"}
    again = learn("classifier", **learn("classifier", class_names=names).settings)
    assert sorted(again.labels.words) == ["+", "-"]
    with pytest.raises(ValueError, match="init has class_names None"):
        learn("classifier", init=trained("classifier"), class_names=names)


def test_further_word_vectors_keep_the_case_unless_told_otherwise():
    learn = partial(learn_vectors, rng=0, dimensions=4, epochs=1)
    first = learn([["now", "Tea", "tea"]] * 9)
    kept, lower = (learn(["Tea now"] * 9, init=first, keep_case=x) for x in (None, False))
    assert kept.settings["keep_case"] and not lower.settings["keep_case"]
    assert (kept["Tea"] != first["Tea"]).any() and (lower["Tea"] == first["Tea"]).all()


def test_the_batch_size_changes_no_other_setting():
    small, large = (learn("tagger", batch_size=size) for size in (1, 8))
    assert small.features.vocab.words == large.features.vocab.words
    assert small.settings | {"batch_size": 8} == large.settings


def test_a_setting_that_follows_another_is_announced(capsys):
    assert learn("lstm", optimizer="sgd").settings["lr"] == 20
    assert "lr is 20.0 and weight_decay is 0.0" in capsys.readouterr().err
    learn("lstm", optimizer="sgd", lr=1, weight_decay=0)
    assert "To suit" not in capsys.readouterr().err


def test_the_place_of_the_norm_is_recorded_as_it_is():
    after, before = learn("transformer", norm="after"), trained("transformer")
    assert not after.settings["norm_first"] and before.settings["norm_first"]
    assert learn("transformer", init=before, norm="before").settings["norm_first"]
    with pytest.raises(ValueError, match="init has norm_first False"):
        learn("transformer", init=after, norm="before")


def test_both_language_models_read_a_tokenized_text_as_words():
    lstm, gpt = (learn(name, tokenized=True).codec.vocabulary.words for name in ("lstm", "gpt"))
    assert lstm == gpt and "music" in gpt


@pytest.mark.parametrize("texts, unit", [(TEXT.split("\n"), "words"), (KOREAN, "subwords")])
def test_word2vec_takes_strings_or_tokens_and_chooses_the_unit(texts, unit):
    learn = partial(learn_vectors, rng=0, dimensions=4, epochs=1)
    strings, tokens = learn(np.array(texts)), learn(map(tokenize, texts))
    assert strings.settings["unit"] == tokens.settings["unit"] == unit
    assert strings.words == tokens.words and same_weights(strings, tokens)
    assert set(learn(texts, unit="words", min_count=1).words) == set(tokenize(" ".join(texts)))
