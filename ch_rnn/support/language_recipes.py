"""The recipes of `learn_language_model`."""

from collections.abc import Mapping
from typing import Any

from common.language.codecs import TEXT, UNITS
from common.runs.settings import choose_recipe, merge_settings
from common.time_layers import CELLS

NAME = "learn_language_model"
LEAST_STEPS = 400  # a few epochs of a small file would end before the model had learnt anything

SMALL = {
    **TEXT,
    "cell": "lstm",
    "wordvec_size": None,  # as wide as the state
    "hidden_size": 100,
    "num_layers": 1,
    "tied": True,
    "dropout": 0.2,
    "optimizer": "adam",
    "lr": 0.01,
    "weight_decay": 0.1,
    "batch_size": 20,
    "time_size": 35,
    "epochs": 10,
}
PLAIN = {**SMALL, "tied": False, "dropout": 0.0}
TEXTBOOK = {**PLAIN, "optimizer": "sgd", "lr": 20.0, "weight_decay": 0.0, "epochs": 3}
MUON = {**SMALL, "optimizer": "muon", "lr": 0.004, "weight_decay": 0.15, "batch_size": 32}
# How each public set is read, whatever the model.
TEXT_OF: dict[str, dict[str, Any]] = {
    "ptb": {"unit": "spaces", "tokenized": True, "min_count": 1},
    "shakespeare": {"unit": "characters"},
}
RECIPES: dict[str, dict[str, Any]] = {
    "lesson": {**PLAIN, "hidden_size": 32, "lr": 0.02, "epochs": 15},
    "small": SMALL,
    "textbook": TEXTBOOK,
    "large": {**MUON, "hidden_size": 384, "dropout": 0.35, "epochs": 9},
    "ptb": {**TEXTBOOK, **TEXT_OF["ptb"]},
    "shakespeare": {
        **MUON,
        **TEXT_OF["shakespeare"],
        "wordvec_size": 64,
        "hidden_size": 256,
        "tied": False,
        "dropout": 0.0,
        "lr": 0.008,
        "batch_size": 64,
        "epochs": 3,
    },
}
# A recipe's rate was tuned for its own optimizer. Another one brings these.
RATES = {
    "sgd": {"lr": 20.0, "weight_decay": 0.0},
    "adam": {"lr": 0.004, "weight_decay": 0.1},
    "muon": {"lr": 0.004, "weight_decay": 0.15},
}


def language_settings(recipe: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe of this name, with the settings that were given in place of its own."""
    values, choices = choose_recipe(NAME, RECIPES, recipe), {"unit": UNITS, "cell": CELLS}
    s = merge_settings(NAME, values, given, choices)
    if s["optimizer"] != values["optimizer"]:
        s = merge_settings(NAME, values | RATES[s["optimizer"]], given, choices)
    if (s["optimizer"], s["cell"], given.get("lr")) == ("sgd", "rnn", None):
        s["lr"] = 5.0  # without gates, the usual rate learns nothing
    s["wordvec_size"] = s["wordvec_size"] or s["hidden_size"]
    if s["tied"] and s["wordvec_size"] != s["hidden_size"]:
        raise ValueError(
            "tied weights need wordvec_size equal to hidden_size; or add --no-tied (tied=False)"
        )
    return s
