"""Commands that answer each line of their input with one line of output."""

import codecs
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from common.output.printing import notice
from common.text import ENCODING

Answer = TypeVar("Answer")

CHUNK_BYTES = 1 << 18  # the most that is read at once, and so answered as one batch


def answer_lines(
    texts: Sequence[str], encoding: str, answer: Callable[[list[str]], Sequence[Answer]]
) -> Iterator[tuple[int, Answer]]:
    """Yield (line number, answer) for `texts` or, with none, for the lines of standard input.

    answer: gives one result for each of a list of lines, or raises ValueError

    The caller prints the results. A line that is refused gets an empty line of output and a
    notice instead, and the command ends with an error once all the others are answered.
    """
    number = failures = 0
    for lines in input_batches(texts, encoding):
        for result in _answers_or_errors(answer, lines):
            number += 1
            if isinstance(result, ValueError):
                failures += 1
                notice(f"line {number}: {result}")
                print()
            else:
                yield number, result
        sys.stdout.flush()
        if getattr(sys.stdout, "reader_left", False):  # as `head` does
            return
    if failures:
        raise ValueError(f"{failures:,} of {number:,} lines got no answer")


def input_batches(texts: Sequence[str], encoding: str = ENCODING) -> Iterator[list[str]]:
    """`texts`, or else the lines of standard input, in NFC. Each list is all that has arrived."""
    for lines in [texts] if texts else _whole_lines(_arrivals(encoding)):
        yield [unicodedata.normalize("NFC", line.rstrip("\r\n")) for line in lines]


def _answers_or_errors(
    answer: Callable[[list[str]], Sequence[Answer]], lines: list[str]
) -> Sequence[Answer | ValueError]:
    """Halve a batch that is refused, until the lines at fault stand alone."""
    try:
        return answer(lines)
    except ValueError as error:
        if len(lines) == 1:
            return [error]
    halves = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    return [result for half in halves for result in _answers_or_errors(answer, half)]


def _arrivals(encoding: str) -> Iterator[str]:
    """The text of standard input as it arrives, never waiting for more than is there."""
    if sys.stdin.isatty():
        notice("Type one text a line; end with Ctrl-D (Ctrl-Z and Enter on Windows).")
    if sys.stdin.isatty() or not hasattr(sys.stdin, "buffer"):  # text already, not bytes
        yield from sys.stdin
        return
    chunks = iter(lambda: sys.stdin.buffer.read1(CHUNK_BYTES), b"")  # type: ignore[union-attr]
    try:
        yield from codecs.iterdecode(chunks, encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown") from None
    except UnicodeError:
        raise ValueError(
            f"standard input is not {encoding.removesuffix('-sig')} text; "
            "name its encoding with --encoding"
        ) from None


def _whole_lines(pieces: Iterator[str]) -> Iterator[list[str]]:
    """The lines that each piece of text completes. LF, CR and CR LF all end a line."""
    rest, after_cr = "", False
    for piece in pieces:
        *lines, last = re.split("\r\n|\r|\n", piece.removeprefix("\n") if after_cr else piece)
        after_cr = piece.endswith("\r")
        if lines:
            yield [rest + lines[0], *lines[1:]]
            rest = ""
        rest += last
    if rest:
        yield [rest]
