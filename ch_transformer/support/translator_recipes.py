"""The Transformer's settings for each corpus."""

from typing import Any

from common.translation.training import Recipes

SMALL: dict[str, Any] = {
    "d_model": 64,
    "num_heads": 4,
    "d_ff": 128,
    "encoder_blocks": 2,
    "decoder_blocks": 2,
    "dropout": 0.1,
    "smoothing": 0.1,
    "optimizer": "adam",
    "lr": 0.003,
    "warmup": 100,
    "weight_decay": 0.1,
    "batch_size": 32,
    "epochs": 25,
}
LANGUAGE: dict[str, Any] = {
    "d_model": 128,
    "num_heads": 4,
    "d_ff": 256,
    "encoder_blocks": 3,
    "decoder_blocks": 2,
    "dropout": 0.15,
    "smoothing": 0.1,
    "optimizer": "muon",
    "lr": 0.006,
    "warmup": 100,
    "weight_decay": 0.1,
    "batch_size": 128,
    "epochs": 13,
}
MEDIUM = LANGUAGE | {"batch_size": 64, "dropout": 0.25, "epochs": 25}
SHORT = LANGUAGE | {"dropout": 0.1, "lr": 0.008, "weight_decay": 0.15, "epochs": 7}
DEEP = LANGUAGE | {"encoder_blocks": 4, "decoder_blocks": 3, "dropout": 0.3, "epochs": 50}
# The base model of Vaswani et al. (2017), which `paper=True` lays over any recipe.
PAPER: dict[str, Any] = {
    "d_model": 512,
    "num_heads": 8,
    "d_ff": 2048,
    "encoder_blocks": 6,
    "decoder_blocks": 6,
    "norm_first": False,
    "dropout": 0.1,
    "optimizer": "adam",
    "lr": 0.0002,
    "warmup": 400,
}

RECIPES = Recipes(
    named={
        "lesson": SMALL,
        "addition": SMALL | {"optimizer": "muon", "batch_size": 128, "dropout": 0.0, "epochs": 6},
        "date": SMALL | {"batch_size": 64, "dropout": 0.0, "epochs": 2},
        "kor-eng": MEDIUM,
        "fra-eng": LANGUAGE | {"batch_size": 192, "dropout": 0.05, "epochs": 4},
        "multi30k-de-en": SHORT,
        "multi30k-en-de": DEEP,
    },
    by_size=[(0, SMALL, 300, 32), (2000, MEDIUM, 4000, 5), (15_000, LANGUAGE, 4000, 5)],
).with_settings(
    {"paper": False, "norm_first": True, "norm": None, "attention": None, "positions": None},
    norm=("after", "before"),
    attention=(),
    positions=(),
)
