"""The recipes of `learn_gpt`."""

from collections.abc import Mapping
from typing import Any

from common.language.codecs import TEXT, UNITS
from common.runs.settings import choose_recipe, merge_settings

NAME = "learn_gpt"
LONGEST_CONTEXT = 1024  # of a new model; attention's memory grows with its square

TINY: dict[str, Any] = {
    **TEXT,
    "d_model": 64,
    "num_heads": 2,
    "d_ff": None,  # 2 d_model: GPT-2 has 4, but in a short training more steps are worth more
    "num_layers": 2,
    "context_size": 64,
    "dropout": 0.1,
    "norm": None,  # these three take classes of your own
    "attention": None,
    "positions": None,
    "optimizer": "muon",
    "lr": 0.015,
    "weight_decay": 0.1,
    "batch_size": 16,
    "time_size": LONGEST_CONTEXT,  # or the whole context, if that is shorter
    "epochs": 12,
    "least_steps": 300,  # a short text gets more epochs
    "epoch_steps": 1000,  # of a long text, an epoch reads a random part
}
SMALL = {**TINY, "d_model": 96, "num_heads": 3, "num_layers": 3, "epoch_steps": 200}
MEDIUM = {
    **SMALL,
    "d_model": 128,
    "num_heads": 4,
    "dropout": 0.0,
    "lr": 0.01,
    "epochs": 2,
    "least_steps": 1800,
    "epoch_steps": 2000,
}
RECIPES: dict[str, dict[str, Any]] = {
    "lesson": {
        **TINY,
        "unit": "words",
        "d_model": 32,
        "num_heads": 4,
        "num_layers": 1,
        "context_size": 16,
        "dropout": 0.0,
        "batch_size": 32,
        "epochs": 5,
        "least_steps": 1,
        "epoch_steps": 40,
    },
    "tiny": TINY,
    "small": SMALL,
    "medium": MEDIUM,
    "shakespeare": {**MEDIUM, "unit": "characters"},
    "shakespeare-quick": {
        **TINY,
        "unit": "characters",
        "d_ff": 256,
        "context_size": 32,
        "dropout": 0.0,
        "batch_size": 32,
        "epochs": 1,
        "epoch_steps": 550,
    },
    "fine-tune": {
        **TINY,
        "optimizer": "adam",
        "lr": 0.0001,
        "weight_decay": 0.01,
        "batch_size": 4,
        "time_size": 128,
        "epochs": 3,
        "least_steps": 20,
        "epoch_steps": 30,
    },
}
RATES = {"sgd": 0.5, "adam": 0.003, "muon": 0.015}  # for another optimizer than the recipe's


def recipe_for(text: str) -> str:
    """The recipe whose size suits this much text."""
    return "tiny" if len(text) < 50_000 else "small" if len(text) < 500_000 else "medium"


def gpt_settings(recipe: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe of this name, with the settings that were given in place of its own."""
    values = choose_recipe(NAME, RECIPES, recipe)
    s = merge_settings(NAME, values, given, {"unit": UNITS})
    if s["optimizer"] != values["optimizer"] and given.get("lr") is None:
        s["lr"] = RATES[s["optimizer"]]
    if s["optimizer"] == "sgd" and given.get("weight_decay") is None:
        s["weight_decay"] = 0.0
    if given.get("context_size") is None:  # a new model sees as much as a window holds
        s["context_size"] = given.get("time_size") or s["context_size"]
    if s["d_model"] % s["num_heads"] and given.get("num_heads") is None:
        s["num_heads"] = max(n for n in (1, 2, 4) if s["d_model"] % n == 0)
    s["d_ff"] = s["d_ff"] or 2 * s["d_model"]
    return s
