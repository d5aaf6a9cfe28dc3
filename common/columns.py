"""A table as columns, and which of them holds what: by flag, by name, or by content."""

import re
from collections.abc import Callable, Collection, Sequence

from common.delimited import SAMPLE_LINES, split_rows, usual_width
from common.headers import ID_NAMES, find_start, name_words
from common.notices import notice
from common.text import FilePath, read_lines

Column = int | str | None  # a number counted from 1, a name in the header, or None for "find it"


class Table:
    """The rows of a file below its title and header.

    names:   of the columns; empty strings without a header
    columns: one list of cells for each column
    lines:   the line on which each row starts
    """

    def __init__(self, path: FilePath, encoding: str, wanted: Sequence[Column] = ()) -> None:
        self.path = path
        rows = split_rows(list(read_lines(path, encoding)))
        names = [name for name in wanted if isinstance(name, str) and not name.isdecimal()]
        start, has_header = find_start(rows[:SAMPLE_LINES], names)
        report_skipped(path, [line for line, _ in rows[:start]], "above the table")
        header = rows[start][1] if has_header else []
        rows = rows[start + has_header :]
        if not rows:
            raise ValueError(f"{path} has no rows of data")
        if 2 * sum(len(cells) > 1 for _, cells in rows) < len(rows):
            raise ValueError(f"{path} needs two columns, separated by tabs, commas or semicolons")
        if header:
            repeats = [line for line, cells in rows if cells == header]
            report_skipped(path, repeats, "repeating the header")
            rows = [row for row in rows if row[1] != header]

        width = len(header) or usual_width(rows)
        for line, cells in rows:
            if len(cells) != width:
                if any(cells[width:]):
                    raise ValueError(
                        f"{path}, line {line}: {len(cells)} cells in a table of {width} columns; "
                        'put "quotes" around a text that holds the separator'
                    )
                cells += [""] * (width - len(cells))
        self.names = header or [""] * width
        self.lines = [line for line, _ in rows]
        self.columns = [[cells[i] for _, cells in rows] for i in range(width)]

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
        return [cell for cell in cells[:: len(cells) // SAMPLE_LINES + 1] if cell]

    def candidates(self) -> list[int]:
        """The columns that can hold data: not empty, nor ids, nor one value, nor credits."""
        found = [i for i, cells in enumerate(self.columns) if any(cells)]
        found = [i for i in found if not ID_NAMES.intersection(name_words(self.names[i])[-1:])]
        tests: list[Callable[[list[str]], bool]] = [_are_credits, _are_constant, _are_ids]
        for test in tests:
            rest = [i for i in found if not test(self.sample(i))]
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
        return ", ".join(f"{i} ({example[:20]!r})" for i, example in enumerate(examples, 1))


def report_skipped(path: FilePath, lines: Sequence[int], why: str) -> None:
    """Count the rows that are left out, and say where the first few are."""
    if lines:
        s = "s" if len(lines) > 1 else ""
        where = ", ".join(map(str, lines[:5])) + (", ..." if len(lines) > 5 else "")
        notice(f"{path}: skipped {len(lines):,} row{s} {why} (line{s} {where}).")


def _are_credits(cells: list[str]) -> bool:
    return all(cell.startswith("CC-BY") for cell in cells)  # Tatoeba's third column


def _are_constant(cells: list[str]) -> bool:
    return len(set(cells)) == 1


def _are_ids(cells: list[str]) -> bool:
    """All different, and each a number, a code such as r17, a date or a time."""
    return len(set(cells)) == len(cells) and all(
        re.fullmatch(r"[A-Za-z_#-]*\d[\d\s:./TZ_-]*", cell) for cell in cells
    )
