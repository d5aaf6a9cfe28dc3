"""The flags that the tagger, the classifier and the language model share, and their files."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from common.batches import epochs_for
from common.datasets import fetch
from common.scripts.cli import positive_int
from common.time_layers import CELLS

AddFlag = Callable[..., argparse.Action]

LEAST_STEPS = 400  # a few epochs of a small file would end before the model had learnt anything


def add_data_flags(parser: argparse.ArgumentParser, names: Iterable[str], form: str) -> AddFlag:
    """Add --data, and the flags for the user's own files. Returns the group's `add_argument`."""
    add = parser.add_argument_group("data (default: the lesson's own sentences)").add_argument
    add("--data", choices=list(names), help="a public set, with its tuned recipe")
    add("--train", metavar="FILE", help=f"your own data: {form}")
    add("--valid", metavar="FILE", help="picks the best epoch (default: a part of --train)")
    add("--test", metavar="FILE", help="scored once, at the end (default: a part of --train)")
    return add


def add_model_flags(parser: argparse.ArgumentParser) -> AddFlag:
    """Add the sizes and rates that a recipe sets. Returns the group's `add_argument`."""
    add = parser.add_argument_group("model and training (defaults suit the data)").add_argument
    add("--cell", choices=list(CELLS), default="lstm", help="the recurrent layer")
    add("--wordvec-size", type=positive_int, metavar="D", help="width of a token's vector")
    add("--hidden-size", type=positive_int, metavar="H", help="width of the state")
    add("--dropout", type=float, metavar="P", help="share of numbers dropped")
    add("--batch-size", type=positive_int, metavar="N", help="sequences in a step")
    add("--lr", type=float, help="the highest learning rate")
    add("--weight-decay", type=float, metavar="X", help="as in AdamW")
    return add


def enough_epochs(epochs: int, examples: int, per_step: int) -> int:
    """A recipe's epochs, or as many more as make LEAST_STEPS."""
    return max(epochs, epochs_for(LEAST_STEPS, examples, per_step))


def data_files(args: argparse.Namespace) -> dict[str, Path]:
    """The files that the flags name, under "train", "valid" and "test". Empty for the lesson."""
    own = {role: Path(path) for role in ("train", "valid", "test") if (path := vars(args)[role])}
    if args.data and own:
        raise ValueError(f"give --data or --{next(iter(own))}, not both")
    if own and "train" not in own:
        raise ValueError(f"--{next(iter(own))} needs --train")
    return fetch(args.data) if args.data else own
