"""The `translate.py` command of every chapter."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from common.decoding import check_beam
from common.output import plotting
from common.output.notices import notice
from common.output.storage import unused_path
from common.scripts.cli import finite_number, positive_int, script_parser
from common.scripts.lines import answer_lines
from common.tables import read_pairs, read_parallel
from common.translation.pairs import Pair
from common.translation.translation import Translation
from common.translation.translator import Translator

MOST_FIGURES = 20
FILES = "one table, or a source file and a target file"


def translate_command(doc: str | None, script: str, argv: list[str] | None, *classes: type) -> None:
    """Print one line for each text, with a saved model of one of `classes`; or score that model."""
    example = f'python {script} runs/my-run "I love you"'
    parser = script_parser(doc, example, saves=False, workers=True)
    add = parser.add_argument
    add("model", help="a model.npz, or the run folder that holds it")
    add("texts", nargs="*", default=[], help="(default: the lines of standard input)")
    add("--beam", type=positive_int, default=5, help="beam size; 1 is greedy and the fastest")
    add("--length-penalty", type=finite_number, default=1.0, help="higher favours longer outputs")
    add("--n-best", type=positive_int, metavar="N", help="N outputs with scores, between tabs")
    add("--alignment", metavar="PNG", help=f"draw the attention of the first {MOST_FIGURES} texts")
    add("--test", nargs="+", metavar="FILE", help=f"score the model on these pairs: {FILES}")
    add_column_flags(add)
    args = parser.parse_intermixed_args(argv)
    check_beam(max(args.beam, args.n_best or 1), args.length_penalty)
    picture = args.alignment and Path(args.alignment)
    if picture and (picture.is_dir() or not picture.parent.is_dir()):
        raise ValueError(f"--alignment {picture} must name a file in an existing folder")
    if args.test and (args.texts or args.n_best or picture):
        raise ValueError("--test only scores; leave out the texts, --n-best and --alignment")

    translator, search = Translator.load(args.model, *classes), (args.beam, args.length_penalty)
    if args.test:
        report = translator.evaluate(pairs_in(args.test, args), *search, args.workers)
        print(f"{report.samples()}\n\nScores on {len(report.sources):,} sources:\n{report}")
        return

    def translate(texts: list[str]) -> list[Translation]:
        options = {"n_best": args.n_best, "attention": bool(picture), "workers": args.workers}
        return translator.translate(texts, *search, **options)

    for number, result in answer_lines(args.texts, args.encoding, translate):
        if result.unseen:
            notice(f"line {number}: the model never saw {', '.join(map(repr, result.unseen))}")
        line = "\t".join(f"{text}\t{score:.3f}" for text, score in result.n_best) or result.text
        print(line.replace("\r", " ").replace("\n", " "))  # a target may have held a line break
        if picture and result.pieces and number <= MOST_FIGURES:
            notice(f"line {number}: {_draw(result, picture)}")


def add_column_flags(add: Callable[..., Any]) -> None:
    """The flags that `pairs_in` reads."""
    add("--source-column", metavar="C", help="a table's source column, by name or number")
    add("--target-column", metavar="C", help="a table's target column, by name or number")


def pairs_in(files: Sequence[str], args: argparse.Namespace) -> list[Pair]:
    """The pairs in one table, or in two parallel files."""
    if len(files) > 2:
        raise ValueError(f"{' '.join(files)}: give {FILES}")
    if len(files) == 2:
        return read_parallel(files[0], files[1], args.encoding)
    return read_pairs(files[0], args.encoding, args.source_column, args.target_column, verbose=True)


def _draw(result: Translation, path: Path) -> str:
    """Save the alignment, and say where."""
    if result.attention is None:
        return "this model has no attention, so there is no alignment to draw"
    path = unused_path(path.with_suffix(path.suffix or ".png"))
    plotting.save_figure(result.figure(), path)
    return f"the alignment is in {path}"
