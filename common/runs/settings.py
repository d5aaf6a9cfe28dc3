"""The settings of a training function: a recipe, the caller's changes, and their limits."""

import math
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from common.muon import Muon, hidden_matrices
from common.optimizer import SGD, Adam, Optimizer

OPTIMIZERS = ("sgd", "adam", "muon")
MOST_WEIGHTS = 100_000_000  # with their gradients and Adam's memory, 1.6 GB
LIMITS = {
    **dict.fromkeys(("wordvec_size", "hidden_size", "d_model"), 4096),
    **dict.fromkeys(("num_layers", "encoder_blocks", "decoder_blocks"), 48),
    "d_ff": 16384,
}
# What a setting is like, for the recipes that leave it to the data by giving None.
USUAL = {"epochs": 1, "batch_size": 1, "min_count": 1, "subwords": 1, "lr": 0.1, **LIMITS}
NAMES_ONLY = ("optimizer", "metric", "features", "pool")
MAY_BE_ZERO = ("warmup", "subwords")
FRACTIONS = ("dropout", "feature_dropout", "smoothing")


def choose_recipe(owner: str, recipes: Mapping[str, Any], name: str) -> Any:
    """The recipe of this name."""
    _check_choice(owner, "recipe", name, recipes)
    return recipes[name]


def merge_settings(
    owner: str,
    recipe: Mapping[str, Any],
    settings: Mapping[str, Any],
    choices: Mapping[str, Collection[str]] | None = None,
) -> dict[str, Any]:
    """The recipe, with each of `settings` that is not None in place of its own value.

    A setting must be of the same kind as the recipe's value, and within `LIMITS`.
    choices: the names allowed for a setting. A class or a function will do too, except
             for `NAMES_ONLY`
    """
    choices = {"optimizer": OPTIMIZERS, **(choices or {})}
    merged = dict(recipe)
    for name, value in settings.items():
        if name not in recipe:
            raise TypeError(f"{owner}: there is no setting {name!r}; it has {', '.join(recipe)}")
        if value is None:
            continue
        value = value.item() if isinstance(value, np.generic) else value
        if name in choices and (name in NAMES_ONLY or not callable(value)):
            _check_choice(owner, name, value, choices[name])
        elif need := _unmet(name, value, USUAL.get(name) if recipe[name] is None else recipe[name]):
            raise ValueError(f"{owner}: {name} must be {need}, got {value!r}")
        merged[name] = value
    return merged


def check_model_size(owner: str, weights: float, **sizes: int) -> None:
    """Refuse a model of too many weights, before it is built. The message lists `sizes`."""
    if weights > MOST_WEIGHTS:
        listed = ", ".join(f"{name} {size:,}" for name, size in sizes.items())
        raise ValueError(
            f"{owner}: about {weights:,.0f} weights are over the limit of {MOST_WEIGHTS:,}; "
            f"lower one of {listed}"
        )


def choose_optimizer(
    name: str, model: Any, lr: float, weight_decay: float | None = 0.0, beta2: float = 0.98
) -> Optimizer:
    """One of `OPTIMIZERS`. Muon takes the model's hidden matrices, and leaves the rest to Adam."""
    _check_choice("choose_optimizer", "optimizer", name, OPTIMIZERS)
    if name == "sgd":
        if weight_decay:
            raise ValueError("weight_decay needs the optimizer adam or muon")
        return SGD(lr)
    rates = {"lr": lr, "beta2": beta2, "weight_decay": weight_decay or 0.0}
    return Muon(hidden_matrices(model), **rates) if name == "muon" else Adam(**rates)


def _check_choice(owner: str, name: str, value: Any, allowed: Collection[str]) -> None:
    if value not in list(allowed):
        listed = ", ".join(map(str, allowed))
        raise ValueError(f"{owner}: {name} must be one of {listed}, got {value!r}")


def _unmet(name: str, value: Any, usual: Any) -> str | None:
    """What this value should have been, or None if it will do."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if isinstance(usual, bool):
        return None if isinstance(value, bool) else "True or False"
    if isinstance(usual, int):
        least = 0 if name in MAY_BE_ZERO or usual == 0 else 1
        if type(value) is not int or value < least:
            return f"a whole number of {least} or more"
        return f"within the limit of {LIMITS[name]}" if value > LIMITS.get(name, value) else None
    if name in FRACTIONS:
        return None if number and 0 <= value < 1 else "at least 0 and below 1"
    if name == "lr":
        return None if number and 0 < value < math.inf else "a finite number above 0"
    if isinstance(usual, float):
        return None if number and 0 <= value < math.inf else "a finite number of 0 or more"
    return None
