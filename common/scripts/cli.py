"""What every script shares on the command line: flags, input lines, and one-line errors."""

import argparse
import errno
import io
import math
import os
import re
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, NoReturn, TextIO

from common import ignore_false_matmul_warnings
from common.output.printing import notice, printable
from common.text import ENCODING


class _Parser(argparse.ArgumentParser):
    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_args(_own_arguments(args), namespace)

    def parse_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_intermixed_args(_own_arguments(args), namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see --help)\n")


def _own_arguments(args: Sequence[str] | None) -> Sequence[str] | None:
    """In a notebook, `main()` has no arguments: those in sys.argv started the kernel."""
    return [] if args is None and re.search("ipykernel|kernel_launcher", sys.argv[0]) else args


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


def finite_number(text: str) -> float:
    """An argparse type: a number, but not inf or nan."""
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a finite number")


def script_parser(
    doc: str | None,
    example: str,
    trains: bool = False,
    saves: bool = True,
    reads: bool = True,
    workers: bool = False,
) -> argparse.ArgumentParser:
    """A parser with the common flags.

    trains:   adds --init, --resume and --workers
    saves:    adds --out, --overwrite, --figure-format and --show, for a script that makes a `Run`
    reads:    adds --encoding, for a script that reads the user's files
    workers:  adds --workers, for a script that does not train
    """
    parser = _Parser(description=doc, epilog=f"example:\n  {example}", formatter_class=_Help)
    vars(parser)["color"] = False  # Python 3.14's colour codes would be spelt out
    parser.allow_abbrev = False  # or a mistaken --text FILE would pass as --text-column
    add = parser.add_argument_group("common options").add_argument
    add("--seed", type=whole_number, default=0, help="one seed gives one result")
    if trains:
        add("--init", metavar="MODEL", help="train this model further, with its vocabulary")
        add("--resume", action="store_true", help="go on with the stopped run of this command")
    if trains or workers:
        add("--workers", type=positive_int, metavar="N", help="cores (default: suits the job)")
    if saves:
        add("--out", metavar="DIR", help="folder for the results (default: a new one in runs/)")
        add("--overwrite", action="store_true", help="let --out replace an earlier run")
        add("--figure-format", choices=("png", "svg", "pdf"), default="png", help="of the figures")
        add("--show", action="store_true", help="also open the figures in a window")
    if reads:
        add("--encoding", default=ENCODING, help="of your files, such as cp949 or utf-16")
    return parser


class _PatientStream:
    """An output stream that outlives its reader, so that `train | head` still writes its files.

    What it is given comes out as text: a user's label cannot steer the terminal.
    """

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.reader_left = stream, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        self._try(self.stream.write, printable(text))
        return len(text)

    def flush(self) -> None:
        self._try(self.stream.flush)

    def _try(self, method: Callable[..., object], *arguments: str) -> None:
        try:
            method(*arguments)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is Windows' word for it
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
            self.reader_left = True


def run_script(main: Callable[[], object]) -> None:
    """Call `main`. A user's mistake ends in one line and a non-zero exit, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets each line at once, and a console that lacks Hangul gets escapes.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
        if not (sys.stdout.isatty() or "PYTHONIOENCODING" in os.environ):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as we read files
    ignore_false_matmul_warnings(module="")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C
    try:
        with (
            redirect_stdout(_PatientStream(sys.stdout)),
            redirect_stderr(_PatientStream(sys.stderr)),
        ):
            main()
            sys.stdout.flush()
    except KeyboardInterrupt as stop:
        saved = f"; {stop}. Repeat the command with --resume to go on" if stop.args else ""
        notice(f"Stopped{saved}.")
        sys.exit(130)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(printable(f"error: {cause}"))
    except MemoryError as error:
        sys.exit(f"error: out of memory; use smaller sizes or less data. {error}")
    except (ValueError, FloatingPointError) as error:
        sys.exit(printable(f"error: {error}"))
