"""A table as columns of cells, below its title and header."""

import random
import re
from collections.abc import Sequence

from common.output.printing import listing, notice
from common.tables import delimited
from common.tables.headers import find_start, is_familiar, is_total, name_words
from common.text import FilePath, read_text

Column = int | str | None  # a number counted from 1, a name in the header, or None for "find it"


class NoTable(ValueError):
    """The file has no rows, or only one column."""


class Table:
    """The rows of a file below its title and header.

    names:   of the columns, and in `words` their words; empty without a header
    columns: one list of cells for each column
    samples: for each column, filled cells from all over it, since a file may be sorted by label
    lines:   the line on which each row starts
    """

    def __init__(self, path: FilePath, encoding: str, wanted: Sequence[Column] = ()) -> None:
        self.path = path
        names = [name for name in wanted if isinstance(name, str) and not name.isdecimal()]
        header, rows = _read_rows(path, encoding, names)
        width = len(header) or delimited.usual_width(delimited.first_rows(rows))
        self.columns = delimited.to_columns(path, rows, width)
        self.names, self.lines = header or [""] * width, list(rows)
        self.words = list(map(name_words, self.names))
        # At random: a fixed stride would see one label only, if the labels take turns.
        chosen = random.Random(0).sample(range(len(rows)), min(len(rows), delimited.SAMPLE_ROWS))
        self.samples = [[cells[row] for row in chosen if cells[row]] for cells in self.columns]
        for line in delimited.joined_rows(rows, width)[:5]:
            notice(f"{path}, line {line}: quote marks join what look like several rows.")

    def matches(self, column: Column) -> list[int]:
        """The indices of the columns with this name or number."""
        if column is None:
            return []
        if str(column).isdecimal():
            return [i for i in range(len(self.names)) if i + 1 == int(column)]
        return [i for i, words in enumerate(self.words) if words == name_words(str(column))]

    def given(self, column: Column, flag: str) -> int | None:
        """The index of the column that the user chose with `flag`, if any."""
        if column is None:
            return None
        found = self.matches(column)
        if len(found) != 1:
            cause = "more than one such column" if found else "no such column"
            raise ValueError(f"{flag} {column}: {self.path} has {cause}; it has {self.describe()}")
        return found[0]

    def only(self, found: Sequence[int], flag: str) -> int:
        """The one column in `found`. With none or several, the user has to choose."""
        if len(found) != 1:
            role, choices = flag[2:].replace("-", " "), self.describe(*sorted(found))
            raise ValueError(f"{self.path}: the {role} is unclear; choose {flag} from {choices}")
        return found[0]

    def describe(self, *columns: int) -> str:
        """These columns, or all, by number and by name or first cell: 1 ('id'), 2 ('text')."""
        return ", ".join(
            f"{i + 1} ({(self.names[i] or next(filter(None, self.columns[i]), ''))[:30]!r})"
            for i in columns or range(len(self.names))
        )


def _read_rows(path: FilePath, encoding: str, names: list[str]) -> tuple[list[str], delimited.Rows]:
    """The header, if there is one, and the rows of data."""
    text = read_text(path, encoding)
    if re.match(r'[\s\[]*{\s*"[^"]*"\s*:', text):  # its commas would pass for a table's
        raise ValueError(f"{path} is JSON; save it as a table with tabs or commas")
    if several := re.search("__label__.*__label__", text):
        line = text.count("\n", 0, several.start()) + 1
        raise ValueError(f"{path}, line {line} has several labels; give one label a row")
    rows = delimited.split_rows(text)
    top = delimited.first_rows(rows)
    start, has_header = find_start(top, names)

    def skip(lines: list[int], why: str) -> None:
        report_skipped(path, lines, why)
        for line in lines:
            del rows[line]

    skip([line for line, _ in top[:start]], "above the table")
    line, header = top[start] if has_header else (0, [])
    if header:
        if not names and sum(map(is_familiar, header)) < 2:
            notice(f"{path}: took line {line} as the header: {', '.join(header)[:60]!r}.")
        header_row = rows.pop(line)
        skip([line for line, row in rows.items() if row == header_row], "repeating the header")
    skip([n for n in list(rows)[-1:] if is_total(rows[n])], "of totals")
    if not rows:
        raise NoTable(f"{path} has no rows of data")
    divided = [len(cells) > 1 for _, cells in (top[start:] if header else top)]
    if 2 * sum(divided) < len(divided):
        raise NoTable(f"{path} needs two columns, separated by tabs, commas or semicolons")
    return header, rows


def report_skipped(path: FilePath, lines: Sequence[int], why: str) -> None:
    """Count the rows that are left out, and say where the first few are."""
    if lines:
        s = "s" if len(lines) > 1 else ""
        notice(f"{path}: skipped {len(lines):,} row{s} {why} (line{s} {listing(lines, 5)}).")
