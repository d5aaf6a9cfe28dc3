"""What only the recurrent language model has. tests/common/language has the rest."""

import numpy as np
import pytest

from ch_rnn import learn_language_model
from ch_rnn.rnnlm import LanguageModel
from ch_rnn.text_model import TextModel
from ch_rnn.train_language_model import RECIPES, settings_for
from common.language.codecs import EOS, TokenCodec
from common.vocabulary import UNK
from tests.common.own_layers import PeepholeLSTM

RHYME = ["One, two, buckle my shoe.", "Three, four, shut the door."] * 25


def learn(text=RHYME, **settings):
    small = {"hidden_size": 12, "lr": 0.05, "batch_size": 8, "time_size": 6, "epochs": 6}
    return learn_language_model(text, rng=0, **small | settings)


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru", PeepholeLSTM])
@pytest.mark.sweep
def test_each_cell_finishes_the_rhyme(cell):
    writer = learn(cell=cell, epochs=20)
    assert writer.scores["test_perplexity"] < writer.scores["baseline_perplexity"] / 3
    writer = TextModel.load(writer.save("run"), PeepholeLSTM)
    assert writer.write("One, two", 6, top_k=1) == "One, two, buckle my shoe.\n"


@pytest.mark.parametrize("optimizer", [{"optimizer": "sgd", "lr": 5}, {"optimizer": "muon"}])
def test_characters_keep_their_capitals_and_the_seed_picks_the_sample(optimizer):
    writer = learn(unit="characters", epochs=3, **optimizer)
    assert writer.scores["test_perplexity"] < writer.scores["baseline_perplexity"] / 2
    a, b, c = (writer.write("Th", rng=seed) for seed in (1, 1, 2))
    assert a == b != c and a.startswith("Th") and len(a) == 102


def test_words_seen_once_teach_the_model_about_new_ones(capsys):
    writer = learn([f"hello name{i} goodbye" for i in range(200)], epochs=2, unit="words")
    assert writer.scores["test_perplexity"] < 2
    assert "25.0% of the test tokens" in capsys.readouterr().out


def test_a_small_text_gets_more_epochs():
    settings = learn(hidden_size=4, batch_size=20, time_size=2, epochs=None).settings
    assert settings["epochs"] == 37  # of 11 steps each, to make 400


def test_writing_goes_on_from_the_prompt(capsys):
    model = LanguageModel(6, 4, 4, 2, dropout=0.5, rng=0, dtype=np.float64)
    model.params[0] *= 200  # so that the context matters
    model.output.params[1][:2] = -50, 50  # never the end of a line; <unk> would always win
    writer = TextModel(model, codec := TokenCodec([EOS, UNK, *"abcd"], "spaces"), {})
    ids = [0, 2, 1]
    for _ in range(5):
        model.reset_state()
        ids.append(2 + model.predict(np.array([ids]))[0, -1, 2:].argmax())
    expected = " ".join(["a", "zebra", *codec.vocabulary.decode(ids[3:])])
    assert writer.write("A zebra", 5, top_k=1) == expected
    assert "zebra" in capsys.readouterr().err
    assert writer.write("A zebra", 5, temperature=1e-6) == expected


@pytest.mark.parametrize(
    "settings, remedy",
    [
        ({"wordvec_size": 5}, "--no-tied"),
        ({"optimizer": "sgd", "weight_decay": 1}, "optimizer adam"),
        ({"hidden_size": 4000, "num_layers": 2}, "over the limit"),
    ],
)
def test_settings_that_clash_name_the_remedy(settings, remedy):
    with pytest.raises(ValueError, match=remedy):
        learn(**settings)


@pytest.mark.parametrize(
    "recipe, given, lr",
    [
        ("ptb", {}, 20),
        ("ptb", {"cell": "rnn"}, 5),
        ("ptb", {"cell": "rnn", "lr": 1}, 1),
        ("small", {"optimizer": "sgd"}, 20),
    ],
)
def test_the_learning_rate_suits_the_optimizer_and_the_cell(recipe, given, lr):
    assert settings_for(RECIPES[recipe], given, None).lr == lr
