"""The training flags that all translators have, and the optimizer that they describe."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from common.core.arrays import Array
from common.muon import Muon
from common.optimizer import Adam
from common.scripts.cli import positive_int, whole_number


def add_training_flags(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    """Add the flags, unset so that a recipe can fill them. Returns `add` for the model's own."""
    add_to_model = parser.add_argument_group("model (defaults suit the data)").add_argument
    add = parser.add_argument_group("training (defaults suit the data)").add_argument
    add("--dropout", type=float, metavar="P", help="share of numbers dropped")
    add("--smoothing", type=float, metavar="P", help="label smoothing")
    add("--batch-size", type=positive_int, metavar="N", help="sentences in a step")
    add("--optimizer", choices=("adam", "muon"), help="Muon needs fewer epochs")
    add("--lr", type=float, help="the highest learning rate")
    add("--warmup", type=whole_number, metavar="N", help="steps until that rate is reached")
    add("--weight-decay", type=float, metavar="X", help="as in AdamW")
    add("--beam", type=positive_int, default=5, metavar="N", help="beam size for the test")
    return add_to_model


def chosen_optimizer(args: argparse.Namespace, matrices: Sequence[Array]) -> Adam:
    """Adam or, with --optimizer muon, Muon for `matrices` and Adam for the rest."""
    rates = {"lr": args.lr, "beta2": 0.98, "weight_decay": args.weight_decay}
    return Muon(matrices, **rates) if args.optimizer == "muon" else Adam(**rates)
