"""The scripts' side of every translator: its files, its figures, and `translate.py`."""

import argparse
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from common.decoding import check_beam
from common.output import plotting
from common.output.printing import notice
from common.output.storage import unused_path
from common.scripts.cli import finite_number, positive_int, script_parser
from common.scripts.lines import answer_lines
from common.scripts.runs import Run
from common.tables import read_pairs, read_parallel
from common.translation.corpora import TEXT_SETTINGS, Given, named_pairs
from common.translation.pairs import Pair
from common.translation.phrasebook import EXAMPLES
from common.translation.report import TranslationReport
from common.translation.translation import Translation
from common.translation.translator import Translator

MOST_FIGURES = 20
FILES = "one table, or a source file and a target file"
NAMES = [name for name in TEXT_SETTINGS if name != "lesson"]
SYNTHETIC = {"lesson": "English-Korean sentences", "addition": "sums", "date": "dates"}


def add_pair_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `read_data` reads."""
    add = parser.add_argument_group("data (default: synthetic English-Korean)").add_argument
    add("--data", choices=NAMES, metavar="NAME", help=f"a public set: {', '.join(NAMES)}")
    add("--pairs", "--train", metavar="FILE", help="your own table with one sentence pair a row")
    add_side_flags(add)
    add("--source", metavar="FILE", help="your own sentences, one a line")
    add("--target", metavar="FILE", help="their translations, line by line")
    add("--valid", nargs="+", metavar="FILE", help=f"pairs that pick the best epoch: {FILES}")
    add("--test", nargs="+", metavar="FILE", help="pairs to score (default for both: held out)")


def recipe_name(args: argparse.Namespace) -> str | None:
    """The named set, "lesson", or None for the user's own files."""
    return args.data or (None if args.pairs or args.source else "lesson")


def read_data(args: argparse.Namespace, columns: dict[str, Any] | None = None) -> Given:
    """The pairs that the flags name, and those for validation and the test, or None."""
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
        return named_pairs(name)
    pairs = pairs_in([args.pairs] if args.pairs else [args.source, args.target], args, columns)
    valid, test = (files and pairs_in(files, args, columns) for files in (args.valid, args.test))
    return pairs, valid, test


def finish_run(
    run: Run, translators: dict[str, Translator], pairs: list[Pair], **metrics: Any
) -> None:
    """Draw the curves of all the translators, and save the last one's alignment and scores."""
    histories = {name: translator.history for name, translator in translators.items()}
    *_, last = translators.values()
    losses = {name: (history.loss_steps, history.losses) for name, history in histories.items()}
    run.save_figure(plotting.plot_curves(losses, "Training loss", "step", "loss"), "loss")
    if last.history.scores:
        scores = {name: (range(1, len(h.scores) + 1), h.scores) for name, h in histories.items()}
        title = "The score on the validation set"
        run.save_figure(
            plotting.plot_curves(scores, title, "epoch", last.history.metric), "validation"
        )
    sample = typical_source(last.report) if last.report else pairs[0][0]
    if recipe_name(run.args) == "lesson":
        sample = EXAMPLES[0][0]
        results = last.translate(english for english, _ in EXAMPLES)
        right = sum(result.text == korean for result, (_, korean) in zip(results, EXAMPLES))
        print(f"\nOf the chapter's {len(EXAMPLES)} sentences, {right} come out right:")
        for (english, _), result in zip(EXAMPLES, results):
            print(f"  {english} -> {result.text}")
    beam = last.settings["beam"]
    if last.can_read(sample) and (result := last(sample, beam)).attention is not None:
        run.save_figure(result.figure(), "alignment")
    run.finish(last.history, **(last.report.metrics if last.report else {}), **metrics)


def typical_source(report: TranslationReport) -> str:
    """A test sentence of middling length, among those that came out right if there are any."""
    sources = sorted(list(compress(report.sources, report.correct)) or report.sources, key=len)
    return sources[len(sources) // 2]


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
    add_side_flags(add)
    args = parser.parse_intermixed_args(argv)
    check_beam(max(args.beam, args.n_best or 1), args.length_penalty)
    picture = args.alignment and Path(args.alignment)
    if picture and (picture.is_dir() or not picture.parent.is_dir()):
        raise ValueError(f"--alignment {picture} must name a file in an existing folder")
    if args.test and (args.texts or args.n_best or picture):
        raise ValueError("--test only scores; leave out the texts, --n-best and --alignment")

    translator, search = Translator.load(args.model, *classes), (args.beam, args.length_penalty)
    if args.test:
        report = translator.evaluate(
            pairs_in(args.test, args, translator.columns), *search, args.workers
        )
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


def add_side_flags(add: Callable[..., Any]) -> None:
    """The flags that `pairs_in` reads."""
    add("--source-column", metavar="C", help="a table's source column, by name or number")
    add("--target-column", metavar="C", help="a table's target column, by name or number")


def pairs_in(files: Sequence[str], args: argparse.Namespace, remembered: Any) -> list[Pair]:
    """The pairs in one table, or in two parallel files."""
    if len(files) > 2:
        raise ValueError(f"{' '.join(files)}: give {FILES}")
    if len(files) == 2:
        return read_parallel(files[0], files[1], args.encoding)
    columns = args.source_column, args.target_column
    return read_pairs(files[0], args.encoding, *columns, verbose=True, remembered=remembered)


def _draw(result: Translation, path: Path) -> str:
    """Save the alignment, and say where."""
    if result.attention is None:
        return "this model has no attention, so there is no alignment to draw"
    path = unused_path(path.with_suffix(path.suffix or ".png"))
    plotting.save_figure(result.figure(), path)
    return f"the alignment is in {path}"
