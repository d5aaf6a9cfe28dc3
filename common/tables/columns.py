"""A table as columns, and which of them holds what: by flag, by name, or by content."""

import random
import re
from collections.abc import Collection, Sequence

from common.output.notices import notice
from common.tables.delimited import (
    SAMPLE_ROWS,
    Rows,
    cells_of,
    first_rows,
    split_rows,
    to_columns,
    usual_width,
)
from common.tables.headers import ID_NAMES, find_start, is_familiar, is_total, name_words
from common.text import FilePath, read_text

Column = int | str | None  # a number counted from 1, a name in the header, or None for "find it"


class Table:
    """The rows of a file below its title and header.

    names:   of the columns; empty strings without a header
    columns: one list of cells for each column
    lines:   the line on which each row starts
    """

    def __init__(self, path: FilePath, encoding: str, wanted: Sequence[Column] = ()) -> None:
        self.path = path
        names = [name for name in wanted if isinstance(name, str) and not name.isdecimal()]
        header, rows = _read_rows(path, encoding, names)
        self.columns = to_columns(path, rows, len(header) or usual_width(first_rows(rows)))
        self.names = header or [""] * len(self.columns)
        self.lines = list(rows)
        # At random: a fixed stride would see one label only, if the labels take turns.
        self._sampled = random.Random(0).sample(range(len(rows)), min(len(rows), SAMPLE_ROWS))

    def given(self, column: Column, flag: str) -> int | None:
        """The index of the column that the user chose with `flag`, if any."""
        if column is None:
            return None
        if str(column).isdecimal():
            found = [int(column) - 1] if 1 <= int(column) <= len(self.columns) else []
        else:
            words = name_words(str(column))
            found = [i for i, name in enumerate(self.names) if name and name_words(name) == words]
        if len(found) != 1:
            cause = "more than one such column" if found else "no such column"
            raise ValueError(f"{flag} {column}: {self.path} has {cause}; it has {self._list()}")
        return found[0]

    def named(self, names: Collection[str], among: Sequence[int]) -> list[int]:
        """The columns called one of `names` or, failing that, with one in a longer name."""
        words = {i: name_words(self.names[i]) for i in among}
        exact = [i for i in among if " ".join(words[i]) in names]
        return exact or [i for i in among if any(word in names for word in words[i])]

    def sample(self, column: int) -> list[str]:
        """Filled cells from all over a column, since the file may be sorted by label."""
        cells = self.columns[column]
        return [cells[row] for row in self._sampled if cells[row]]

    def candidates(self) -> list[int]:
        """The columns that can hold data. Ids, credits and the like are passed over."""
        found = [
            i
            for i, name in enumerate(self.names)
            if not ID_NAMES.intersection(name_words(name)[-1:]) and not _are_credits(self.sample(i))
        ]
        for unlikely in (_are_empty, _are_constant, _are_ids):
            rest = [i for i in found if is_familiar(self.names[i]) or not unlikely(self.sample(i))]
            found = rest if len(rest) >= 2 else found
        return found

    def only(self, found: Sequence[int], flag: str) -> int:
        """The one column in `found`. With none or several, the user has to choose."""
        if len(found) != 1:
            role = flag.removeprefix("--").replace("-", " ")
            raise ValueError(
                f"{self.path}: cannot tell which is the {role}; choose with {flag} "
                f"from {self._list()}"
            )
        return found[0]

    def _list(self) -> str:
        examples = (
            name or next(filter(None, cells), "") for name, cells in zip(self.names, self.columns)
        )
        return ", ".join(f"{i} ({_shorten(example)})" for i, example in enumerate(examples, 1))


def _read_rows(path: FilePath, encoding: str, names: list[str]) -> tuple[list[str], Rows]:
    """The header, if there is one, and the rows of data."""
    text = read_text(path, encoding)
    if re.match(r'[\s\[]*{\s*"[^"]*"\s*:', text):  # its commas would pass for a table's
        raise ValueError(f"{path} is JSON; save it as a table with tabs or commas")
    rows = split_rows(text)
    top = first_rows(rows)
    start, has_header = find_start(top, names)

    def skip(lines: list[int], why: str) -> None:
        report_skipped(path, lines, why)
        for line in lines:
            del rows[line]

    skip([line for line, _ in top[:start]], "above the table")
    header: list[str] = []
    if has_header:
        line, header = top[start]
        if not names and sum(map(is_familiar, header)) < 2:
            notice(f"{path}: took line {line} as the header: {_shorten(', '.join(header))}.")
        header_row = rows.pop(line)
        skip([line for line, row in rows.items() if row == header_row], "repeating the header")
    skip([line for line in list(rows)[-1:] if is_total(cells_of(rows[line]))], "of totals")
    if not rows:
        raise ValueError(f"{path} has no rows of data")
    divided = [len(cells) > 1 for _, cells in (top[start:] if header else top)]
    if 2 * sum(divided) < len(divided):
        raise ValueError(f"{path} needs two columns, separated by tabs, commas or semicolons")
    return header, rows


def report_skipped(path: FilePath, lines: Sequence[int], why: str) -> None:
    """Count the rows that are left out, and say where the first few are."""
    if lines:
        s = "s" if len(lines) > 1 else ""
        where = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
        notice(f"{path}: skipped {len(lines):,} row{s} {why} (line{s} {where}).")


def _shorten(text: str) -> str:
    return repr(text if len(text) <= 30 else text[:27] + "...")


def _are_credits(cells: list[str]) -> bool:
    return 2 * sum(cell.startswith("CC-BY") for cell in cells) > len(cells)  # as in Tatoeba


def _are_empty(cells: list[str]) -> bool:
    return not cells


def _are_constant(cells: list[str]) -> bool:
    return len(set(cells)) == 1


def _are_ids(cells: list[str]) -> bool:
    """All different, and each a number, a code such as r17, a date or a time."""
    return len(set(cells)) == len(cells) and all(
        re.fullmatch(r"[A-Za-z_#-]*\d[\d\s:./TZ_-]*", cell) for cell in cells
    )
