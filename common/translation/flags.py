"""The flags that all translators' scripts have, and the pairs that they name."""

import argparse
from collections.abc import Callable
from typing import Any

from common.scripts.cli import finite_number, flag_values, positive_int, whole_number
from common.translation.commands import FILES, add_column_flags, pairs_in
from common.translation.corpora import TEXT, TEXT_RECIPES, named_pairs
from common.translation.task import UNITS
from common.translation.training import Recipes

NAMES = [name for name in TEXT_RECIPES if name != "lesson"]
SYNTHETIC = {"lesson": "English-Korean sentences", "addition": "sums", "date": "dates"}


def add_training_flags(parser: argparse.ArgumentParser) -> Callable[..., Any]:
    """Add the flags, unset so that a recipe can fill them. Returns `add` for the model's own."""
    add = parser.add_argument_group("data (default: synthetic English-Korean)").add_argument
    add("--data", choices=NAMES, metavar="NAME", help=f"a public set: {', '.join(NAMES)}")
    add("--pairs", "--train", metavar="FILE", help="your own table with one sentence pair a row")
    add_column_flags(add)
    add("--source", metavar="FILE", help="your own sentences, one a line")
    add("--target", metavar="FILE", help="their translations, line by line")
    add("--valid", nargs="+", metavar="FILE", help=f"pairs that pick the best epoch: {FILES}")
    add("--test", nargs="+", metavar="FILE", help="pairs to score (default for both: held out)")

    add = parser.add_argument_group("text (defaults suit the data)").add_argument
    add("--unit", choices=UNITS, help="of both languages")
    add("--source-unit", choices=UNITS, help="of the source alone")
    add("--target-unit", choices=UNITS, help="of the target alone")
    add("--subwords", type=whole_number, metavar="N", help="byte-pair merges; 0 for whole words")
    add("--keep-case", action="store_true", default=None, help='read "US" and "us" as two words')

    add_to_model = parser.add_argument_group("model (defaults suit the data)").add_argument
    add = parser.add_argument_group("training (defaults suit the data)").add_argument
    add("--init", metavar="MODEL", help="go on training this model, with its pieces and sizes")
    add("--dropout", type=finite_number, metavar="P", help="share of numbers dropped")
    add("--smoothing", type=finite_number, metavar="P", help="label smoothing")
    add("--batch-size", type=positive_int, metavar="N", help="sentences in a step")
    add("--optimizer", choices=("adam", "muon"), help="Muon needs fewer epochs")
    add("--lr", type=finite_number, help="the highest learning rate")
    add("--warmup", type=whole_number, metavar="N", help="steps until that rate is reached")
    add("--weight-decay", type=finite_number, metavar="X", help="as in AdamW")
    add("--beam", type=positive_int, default=5, metavar="N", help="beam size for the test")
    return add_to_model


def recipe_name(args: argparse.Namespace) -> str | None:
    """The named set, "lesson", or None for the user's own files."""
    return args.data or (None if args.pairs or args.source else "lesson")


def read_data(args: argparse.Namespace) -> dict[str, Any]:
    """The `pairs`, `valid` and `test` that the flags name, for `learn_translator`."""
    if bool(args.source) != bool(args.target):
        raise ValueError("--source and --target go together; for one table, use --pairs")
    if sum(map(bool, (args.data, args.pairs, args.source))) > 1:
        raise ValueError("give only one of --data, --pairs, and --source with --target")
    if (args.source_column or args.target_column) and not args.pairs:
        raise ValueError("--source-column and --target-column choose columns of --pairs FILE")
    if name := recipe_name(args):
        if args.valid or args.test or (args.init and not args.data):
            raise ValueError("--valid, --test and --init need --pairs, or --source with --target")
        print(f"Synthetic {SYNTHETIC[name]}" if name in SYNTHETIC else name, flush=True)
        pairs, valid, test = named_pairs(name)
    else:
        pairs = pairs_in([args.pairs] if args.pairs else [args.source, args.target], args)
        valid, test = (files and pairs_in(files, args) for files in (args.valid, args.test))
    return {"pairs": pairs, "valid": valid, "test": test}


def training_options(args: argparse.Namespace, recipes: Recipes) -> dict[str, Any]:
    """The flags as keywords for `learn_translator`."""
    settings = flag_values(args, [*TEXT, "beam", *recipes.named["lesson"]])
    return {"recipe": recipe_name(args), "rng": args.seed, "workers": args.workers, **settings}
