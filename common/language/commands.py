"""What the scripts of the LSTM and of GPT have in common: files, reports and commands."""

import argparse
import math
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from common.decoding import sampler
from common.language.grammar import BEST_PERPLEXITY, agreement_text, grammatical_share
from common.language.writer import Writer
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.runs.history import History
from common.scripts.cli import finite_number, positive_int, script_parser
from common.scripts.data_flags import data_files
from common.scripts.lines import answer_lines
from common.scripts.runs import Run
from common.text import FilePath, read_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def read_texts(args: argparse.Namespace) -> tuple[str, str | None, str | None]:
    """The training, validation and test text that the flags name, or else the lesson's."""
    encoding = "utf-8" if args.data else args.encoding
    texts = {role: read_file(path, encoding) for role, path in data_files(args).items()}
    print(args.data or args.train or "Synthetic sentences", end=": ")
    texts = texts or agreement_text(args.seed)
    print(f"{sum(map(len, texts.values())):,} characters", flush=True)
    if args.data == "shakespeare":
        return split_as_nanogpt(texts["train"])
    return texts["train"], texts.get("valid"), texts.get("test")


def read_file(path: FilePath, encoding: str) -> str:
    """A file's text, with every line ended."""
    return "".join(line + "\n" for line in read_lines(path, encoding))


def split_as_nanogpt(text: str) -> tuple[str, str, str]:
    """The last tenth is the test. The first hundredth picks the epoch. The rest is trained on."""
    start, end = len(text) // 100, int(0.9 * len(text))
    return text[start:end], text[:start], text[end:]


def report(run: Run, writer: Writer, name: str) -> None:
    """Print the test scores and a sample, draw the curves, and finish the run."""
    args, scores, history = run.args, dict(writer.scores), writer.history
    levels = {}
    if "initial_perplexity" in scores:
        levels["before this training"] = scores["initial_perplexity"]
    elif "baseline_perplexity" in scores:
        levels["token counts alone"] = scores["baseline_perplexity"]
    # The grammar's floor counts whole words.
    if lesson := not (args.data or args.train) and writer.settings["unit"] in ("words", "spaces"):
        levels["the grammar itself"] = BEST_PERPLEXITY
    if "test_perplexity" in scores:
        print_scores(scores, {**levels, name: scores["test_perplexity"]})
    print(f"\nA sample:\n{writer.sample(args.seed)}")
    if lesson:
        share = scores["grammatical"] = grammatical_share(writer.write(length=800, rng=args.seed))
        print(f"\n{share:.0%} of about 100 sampled sentences obey the grammar.")

    run.save_figure(draw_curves(history, levels, f"Perplexity of the {name}"), "perplexity")
    run.finish(history, **scores)


def print_scores(scores: Mapping[str, float], rows: Mapping[str, float]) -> None:
    """Print the test perplexities in `rows`, the highest first, and the other test scores."""
    table = sorted(((label, p, math.log(p)) for label, p in rows.items()), key=lambda row: -row[1])
    print(f"\n{format_table(table, ['model', 'test perplexity', 'loss'])}")
    if "test_bits_per_character" in scores:
        print(f"That is {scores['test_bits_per_character']:.3f} bits a character.")
    if "test_overlap" in scores:
        print(f"{scores['test_overlap']:,} lines or sentences of the test are also in training.")
    if "test_perplexity_without_overlap" in scores:
        print(f"Without them the perplexity is {scores['test_perplexity_without_overlap']:.3f}.")


def draw_curves(history: History, levels: Mapping[str, float], title: str) -> "Figure":
    """Perplexity against steps, with a labelled line at each of `levels`.

    Both axes are logarithmic. Most is learnt in the first steps, and the rest would look flat.
    """
    curves: dict[str, Any] = {"training": (history.loss_steps, np.exp(history.losses))}
    if history.scores:
        curves["validation"] = history.validation_curve()
    figure = plot_curves(curves, title, "step", "perplexity", log_y=True)
    (ax,) = figure.axes
    ax.set_xscale("log")
    for label, level in levels.items():
        ax.axhline(level, color="gray", linestyle="--")
        place: Any = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
        ax.annotate(f"{label}: {level:,.2f}", (0.98, level), (0, -4), ha="right", va="top", **place)
    low, high = ax.get_ylim()
    ax.set_ylim(low / (high / low) ** 0.05, high)  # room for the lowest label
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:,g}")
    digits = "123456789" if high < 5 * low else "235"  # more labels would overlap
    ax.yaxis.set_minor_formatter(lambda y, _: f"{y:,g}" if str(y)[0] in digits else "")
    return figure


def write_command(
    writer_class: type[Writer], doc: str | None, example: str, argv: list[str] | None
) -> None:
    """generate_text.py: print each prompt with its continuation, as it is written."""
    parser = script_parser(doc, example, saves=False, reads=False)
    add = parser.add_argument
    add("model", help=writer_class.opens)
    add("prompts", nargs="*", default=[], help="texts to go on from (default: a new line)")
    add_writing_flags(parser, length=100, greedy=False)
    args = parser.parse_intermixed_args(argv)

    options = writing_options(args)
    writer = writer_class.load(args.model)
    for number, prompt in enumerate(args.prompts or [""]):
        print(end="\n" if number else "")
        if not print_stream(writer.stream(prompt, **options)):
            return


def add_writing_flags(parser: argparse.ArgumentParser, length: int, greedy: bool) -> None:
    """Add the flags that `writing_options` reads. `greedy` is the choice without any of them."""
    add = parser.add_argument_group("choosing the tokens").add_argument
    default = "0, or 1 with --top-k or --top-p" if greedy else "1"
    add("--length", type=positive_int, default=length, metavar="N", help="the most tokens to write")
    add("--temperature", type=finite_number, metavar="X", help=f"0 is greedy (default: {default})")
    add("--top-k", type=positive_int, metavar="K", help="draw among the K likeliest; 1 is greedy")
    add("--top-p", type=finite_number, metavar="P", help="draw among the likeliest that sum to P")
    about = "end before this text, where \\n is a line break; give the flag again for another"
    add("--stop", action="append", default=[], metavar="TEXT", help=about)
    about = "above 1, the tokens so far become less likely; try 1.2"
    add("--repetition-penalty", type=finite_number, default=1.0, metavar="X", help=about)
    parser.set_defaults(greedy=greedy)


def writing_options(args: argparse.Namespace) -> dict[str, Any]:
    """The flags as arguments for a `stream` method."""
    temperature = args.temperature
    if temperature is None:
        temperature = 0 if args.greedy and args.top_k is None and args.top_p is None else 1
    return {
        "length": args.length,
        "choose": sampler(temperature, args.top_k, args.seed, args.top_p),
        "stop": [text.replace("\\n", "\n") for text in args.stop],
        "repetition_penalty": args.repetition_penalty,
    }


def print_stream(texts: Iterable[str]) -> bool:
    """Print each text as it comes, and a line break. False if the reader, say `head`, left."""
    for text in texts:
        print(text, end="", flush=True)
        if getattr(sys.stdout, "reader_left", False):
            return False
    print(flush=True)
    return True


def score_command(
    writer_class: type[Writer], doc: str | None, example: str, argv: list[str] | None
) -> None:
    """score_text.py: print the perplexity of a file, or the scores of each sentence."""
    parser = script_parser(doc, example, saves=False, workers=True)
    add = parser.add_argument
    add("model", help=writer_class.opens)
    add("texts", nargs="*", default=[], help="sentences (default: the lines of standard input)")
    add("--test", metavar="FILE", help="print the perplexity of this whole text instead")
    args = parser.parse_intermixed_args(argv)
    if args.test and args.texts:
        parser.error("give sentences or --test, not both")

    writer = writer_class.load(args.model)
    if args.test:
        text = read_file(args.test, args.encoding)
        print(f"perplexity {writer.perplexity(text, args.workers):.3f}")
        return

    def scores(lines: list[str]) -> list[str]:
        counts = (max(1, len(writer.codec.encode(line + "\n"))) for line in lines)
        pairs = zip(writer.log_probabilities(lines), counts)
        return [f"{log_p:.3f}\t{math.exp(-log_p / count):.3f}" for log_p, count in pairs]

    for _, line in answer_lines(args.texts, args.encoding, scores):
        print(line)
