"""What every script shares on the command line: flags, input lines, and one-line errors."""

import argparse
import io
import os
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NoReturn

from common.output.notices import notice


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see --help)\n")


class _Help(argparse.RawDescriptionHelpFormatter):
    def _get_help_string(self, action: argparse.Action) -> str:
        text = action.help or ""
        unset = action.default is False or action.default in (None, [], argparse.SUPPRESS)
        return text if unset or "default" in text else f"{text} (default: %(default)s)"


def positive_int(text: str) -> int:
    """An argparse type: a whole number of 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of 1 or more")
    return int(text)


def whole_number(text: str) -> int:
    """An argparse type: a whole number of 0 or more."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of 0 or more")
    return int(text)


def script_parser(
    doc: str | None, example: str, trains: bool = False, saves: bool = True, reads: bool = True
) -> argparse.ArgumentParser:
    """A parser with the common flags.

    trains: adds --epochs and --resume
    saves:  adds --out, --overwrite and --show, for a script that makes a `Run`
    reads:  adds --encoding, for a script that reads the user's files
    """
    parser = _Parser(description=doc, epilog=f"example:\n  {example}", formatter_class=_Help)
    parser.allow_abbrev = False  # or a mistaken --text FILE would pass as --text-column
    add = parser.add_argument_group("common options").add_argument
    add("--seed", type=whole_number, default=0, help="one seed gives one result")
    if trains:
        add("--epochs", type=positive_int, help="passes over the data (default: suits the data)")
        add("--resume", action="store_true", help="go on with the stopped run of this command")
    if saves:
        add("--out", metavar="DIR", help="folder for the results (default: a new one in runs/)")
        add("--overwrite", action="store_true", help="let --out replace a trained model")
        add("--show", action="store_true", help="also open the figures in a window")
    if reads:
        add("--encoding", default="utf-8-sig", help="of your files, such as cp949 or utf-16")
    return parser


def apply_recipe(args: argparse.Namespace, recipe: Mapping[str, Any]) -> None:
    """Give every setting that the user left unset its value from `recipe`."""
    for name, value in recipe.items():
        if getattr(args, name, None) is None:
            setattr(args, name, value)


def input_lines(texts: Sequence[str], encoding: str = "utf-8-sig") -> Iterator[str]:
    """The texts given as arguments or, with none, the lines of standard input, in NFC."""
    if not texts and sys.stdin.isatty():
        notice("Type one text a line; end with Ctrl-D (Ctrl-Z and Enter on Windows).")
    elif not texts and isinstance(sys.stdin, io.TextIOWrapper):
        try:
            sys.stdin.reconfigure(encoding=encoding, errors="strict")
        except LookupError:
            raise ValueError(f"--encoding {encoding} is unknown") from None
    try:
        for line in texts or sys.stdin:
            yield unicodedata.normalize("NFC", line.rstrip("\r\n"))
    except UnicodeError:
        raise ValueError(
            f"standard input is not {encoding} text; name its encoding with --encoding"
        ) from None


def input_batches(
    texts: Sequence[str], encoding: str = "utf-8-sig", size: int = 2000
) -> Iterator[list[str]]:
    """`input_lines` in lists: single lines while someone is typing, else `size` at a time."""
    lines = input_lines(texts, encoding)
    size = 1 if not texts and sys.stdin.isatty() else size
    while batch := list(islice(lines, size)):
        yield batch


def run_script(main: Callable[[], object]) -> None:
    """Call `main`. A user's mistake ends in one line and a non-zero exit, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for consoles that lack Hangul
        if not (sys.stdout.isatty() or "PYTHONIOENCODING" in os.environ):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as we read files
    try:
        main()
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt as stop:
        saved = f"; {stop}. Repeat the command with --resume to go on" if stop.args else ""
        notice(f"Stopped{saved}.")
        sys.exit(130)
    except OSError as error:
        sys.exit(f"error: {f'{error.filename}: {error.strerror}' if error.filename else error}")
    except MemoryError as error:
        sys.exit(f"error: out of memory; use smaller sizes or less data. {error}")
    except (ValueError, FloatingPointError) as error:
        sys.exit(f"error: {error}")
