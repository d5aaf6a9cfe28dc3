"""The flags that name a public set, or the user's training, validation and test files."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from common.datasets import fetch

AddFlag = Callable[..., argparse.Action]


def add_data_flags(parser: argparse.ArgumentParser, names: Iterable[str], form: str) -> AddFlag:
    """Add --data, and the flags for the user's own files. Returns the group's `add_argument`."""
    add = parser.add_argument_group("data (default: the lesson's own sentences)").add_argument
    add("--data", choices=list(names), help="a public set, with its tuned recipe")
    add("--train", metavar="FILE", help=f"your own data: {form}")
    add("--valid", metavar="FILE", help="picks the best epoch (default: a part of --train)")
    add("--test", metavar="FILE", help="scored once, at the end (default: a part of --train)")
    return add


def add_column_flags(add: AddFlag) -> None:
    """Add the flags that name the columns of a table of texts and labels."""
    add("--text-column", metavar="C", help="by name or number (default: found from the table)")
    add("--label-column", metavar="C", help="by name or number (default: found from the table)")


def data_files(args: argparse.Namespace) -> dict[str, Path]:
    """The files that the flags name, under "train", "valid" and "test". Empty for the lesson."""
    own = {role: Path(path) for role in ("train", "valid", "test") if (path := vars(args)[role])}
    if args.data and own:
        raise ValueError(f"give --data or --{next(iter(own))}, not both")
    if own and "train" not in own:
        raise ValueError(f"--{next(iter(own))} needs --train")
    return fetch(args.data) if args.data else own
