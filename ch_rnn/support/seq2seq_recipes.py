"""The settings that suit each corpus, for the recurrent translators, and their flags."""

import argparse
from collections.abc import Callable
from typing import Any

from common.runs.settings import check_model_size
from common.scripts.cli import positive_int
from common.translation.flags import add_training_flags
from common.translation.training import Recipes

SMALL: dict[str, Any] = {
    "wordvec_size": 32,
    "hidden_size": 64,
    "dropout": 0.1,
    "smoothing": 0.0,
    "optimizer": "adam",
    "weight_decay": 0.0,
    "batch_size": 32,
    "lr": 0.01,
    "warmup": 20,
    "hold": 0.3,  # the share of the run before the rate starts to fall
    "epochs": 40,
}
# An answer that follows from the input by a rule leaves nothing to regularise.
EXACT = SMALL | {"wordvec_size": 16, "dropout": 0.0, "optimizer": "muon"}
LANGUAGE: dict[str, Any] = {
    "wordvec_size": 128,
    "hidden_size": 256,
    "dropout": 0.25,
    "smoothing": 0.1,
    "optimizer": "muon",
    "weight_decay": 0.1,
    "batch_size": 128,
    "lr": 0.007,
    "warmup": 50,
    "hold": 0.3,
    "epochs": 11,
}
MEDIUM = LANGUAGE | {"hidden_size": 128, "dropout": 0.3, "batch_size": 64, "epochs": 45}
SHORT = LANGUAGE | {
    "hidden_size": 240,
    "dropout": 0.22,
    "weight_decay": 0.3,
    "hold": 0.1,
    "epochs": 8,
}

RECIPES = Recipes(
    named={
        "lesson": SMALL | {"optimizer": "muon", "lr": 0.02, "epochs": 30},
        "addition": EXACT | {"hidden_size": 128, "batch_size": 128, "epochs": 8},
        "date": EXACT | {"batch_size": 64, "epochs": 1},
        "kor-eng": MEDIUM,
        "fra-eng": LANGUAGE | {"dropout": 0.1, "batch_size": 192, "epochs": 3},
        "multi30k-de-en": SHORT,
        "multi30k-en-de": LANGUAGE,
    },
    by_size=[(0, SMALL, 300, 32), (2000, MEDIUM, 1400, 3), (15_000, LANGUAGE, 1800, 3)],
)


def add_recipe_flags(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    """A flag for each setting of a recipe. Returns `add` for the model's further flags."""
    add = add_training_flags(parser)
    add("--wordvec-size", type=positive_int, metavar="D", help="width of a token's vector")
    add("--hidden-size", type=positive_int, metavar="H", help="width of a cell's state")
    return add


def check_size(arguments: dict[str, Any]) -> None:
    """Refuse a recurrent translator that would be too large, before it is built."""
    sizes = {name: value for name, value in arguments.items() if name.endswith("_size")}
    D, H = sizes["wordvec_size"], sizes["hidden_size"]
    tables = sizes["vocab_size"] * D + sizes["target_vocab_size"] * (D + H)
    check_model_size("learn_translator", tables + 10 * H * (D + H), **sizes)
