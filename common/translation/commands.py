"""The `translate.py` command of every chapter."""

from itertools import count
from pathlib import Path

from common.output import plotting
from common.output.notices import notice
from common.scripts.cli import input_batches, positive_int, script_parser
from common.translation.translator import Translation, Translator

MOST_FIGURES = 20


def translate_command(doc: str | None, script: str, argv: list[str] | None, *classes: type) -> None:
    """Print one translation for each text, with a saved model of one of `classes`."""
    parser = script_parser(doc, f'python {script} runs/my-run "I love you"', saves=False)
    add = parser.add_argument
    add("model", help="a model.npz, or the run folder that holds it")
    add("texts", nargs="*", default=[], help="(default: the lines of standard input)")
    add("--beam", type=positive_int, default=5, help="beam size; 1 is greedy and the fastest")
    add("--length-penalty", type=float, default=1.0, help="higher favours longer outputs")
    add("--alignment", metavar="PNG", help=f"draw the attention of the first {MOST_FIGURES} texts")
    args = parser.parse_intermixed_args(argv)
    if args.alignment and (
        Path(args.alignment).is_dir() or not Path(args.alignment).parent.is_dir()
    ):
        raise ValueError(f"--alignment {args.alignment} must name a file in an existing folder")

    translator = Translator.load(args.model, *classes)
    number = 0
    for texts in input_batches(args.texts, args.encoding):
        for result in translator.translate(texts, args.beam, args.length_penalty):
            number += 1
            if result.unseen:
                unseen = ", ".join(map(repr, dict.fromkeys(result.unseen)))
                notice(f"line {number}: the model never saw {unseen}")
            print(result.text)
            if args.alignment and result.pieces and number <= MOST_FIGURES:
                notice(f"line {number}: {_draw(result, Path(args.alignment))}")
        print(end="", flush=True)


def _draw(result: Translation, path: Path) -> str:
    """Save the alignment, and say where."""
    if result.alignment is None:
        return "this model has no attention, so there is no alignment to draw"
    path = _unused(path)
    plotting.save_figure(result.figure(), path)
    return f"the alignment is in {path}"


def _unused(path: Path) -> Path:
    """The path itself or, where that file exists, name-2.png, name-3.png and so on."""
    stems = (path.stem + (f"-{n}" if n > 1 else "") for n in count(1))
    paths = (path.with_name(stem + (path.suffix or ".png")) for stem in stems)
    return next(candidate for candidate in paths if not candidate.exists())
