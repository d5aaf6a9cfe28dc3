"""Remarks for the user, and plain-text tables that line up, with Hangul too."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from numbers import Integral, Real
from typing import Any

_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out what a terminal would obey, and an SVG file cannot hold: ESC becomes \\x1b."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def notice(text: str) -> None:
    """Print one remark on standard error, so that piped results stay clean."""
    sys.stdout.flush()  # keeps the order when both streams go to one file
    print(printable(text), file=sys.stderr, flush=True)


def listing(items: Iterable[object], most: int = 10, between: str = ", ") -> str:
    """The first few items, for a message of one line."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + more


def shortened(text: str, most: int = 60) -> str:
    """The start of a text, on one line of at most so many characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 3]}..."


def display_width(text: str) -> int:
    """The columns that a terminal gives to `text`: two for Hangul, none for a loose accent."""
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def format_table(rows: Iterable[Iterable[Any]], header: Sequence[Any] | None = None) -> str:
    """Align the rows in columns: numbers to the right, floats to 3 places, None as a blank."""
    lines = [list(row) for row in rows]
    has_header = header is not None
    if header is not None:
        lines.insert(0, list(header))
    columns = []
    for values in zip_longest(*lines):
        numeric = any(isinstance(value, Real) for value in values[has_header:])
        cells = [_format_cell(value) for value in values]
        width = max(map(display_width, cells))
        if has_header:
            cells.insert(1, "-" * width)
        gaps = (" " * (width - display_width(cell)) for cell in cells)
        columns.append([gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps)])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns))


def _format_cell(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))
