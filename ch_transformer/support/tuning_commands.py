"""The flags, the files and the last words of fine_tune.py."""

import argparse
from typing import Any

from ch_transformer.gpt_writer import GPTWriter
from common.datasets import fetch
from common.datasets.catalog import SENTIMENTS
from common.scripts.runs import Run
from common.tables import read_labelled
from common.translation.commands import add_side_flags, pairs_in


def add_pair_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `read_data` reads."""
    add = parser.add_argument_group("data (default: the lesson's synthetic questions)").add_argument
    add("--data", choices=["sst2"], help="a public set, with its tuned recipe")
    add("--pairs", metavar="FILE", help="your own table, with a prompt and its answer in each row")
    add_side_flags(add)
    add("--valid", metavar="FILE", help="picks the best epoch (default: a part of --pairs)")
    add("--test", metavar="FILE", help="scored once, at the end (default: a part of --pairs)")


def read_data(args: argparse.Namespace, columns: dict[str, Any]) -> list[Any]:
    """The pairs that the flags name, and those for validation and the test, or None."""
    if bool(args.data) == bool(args.pairs):
        raise ValueError("give either --pairs FILE or --data sst2")
    files = args.pairs, args.valid, args.test
    if args.pairs:
        return [file and pairs_in([file], args, columns) for file in files]
    if any(files):
        raise ValueError("--valid and --test go with --pairs")
    tables = map(read_labelled, fetch(args.data).values())  # train, valid, test
    return [[(text, SENTIMENTS[label]) for text, label in zip(*table)] for table in tables]


def finish(run: Run, writer: GPTWriter, **metrics: Any) -> None:
    """Save the learning curves and the scores."""
    run.save_figure(writer.history.figure(), "learning")
    if writer.report_before:
        metrics |= {f"initial_{name}": x for name, x in writer.report_before.scores().items()}
    if writer.report:
        metrics |= writer.report.metrics
    run.finish(writer.history, **metrics)
