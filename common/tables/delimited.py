"""From the text of a table to its cells: which sign separates them, and what a quote mark means.

The `csv` module takes every opening quote mark at its word, so one stray mark swallows the rows
after it. Here a mark opens a quoted cell only if a mark at the end of a cell closes it.

A row stays one string until the last moment, because a list for each row would take most of the
time. Two characters that `read_text` never returns mark it up: NUL between cells, and CR for a
line break inside a cell.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, count, islice

Rows = dict[int, str]  # the line on which a row starts, counted from 1 -> the marked-up row
Row = tuple[int, list[str]]  # that line, and the cells

DELIMITERS = "\t|;,"  # the rarer in prose, the earlier
SAMPLE_ROWS = 1000  # enough to judge a table by

_LABEL_FIRST = re.compile(r"^ *(?:__label__(\S+)|([-+]?\d+))[ \xa0]+(?! |__label__)", re.MULTILINE)
_QUOTED_CELL = r'([\0\n]) *"({})" *(?=[\0\n])'
_INSIDE = r'[^"]*(?:""[^"]*)*'
# Between tabs, two marks with both a tab and a line break between them are strays in two rows.
_INSIDE_TABS = r'[^"\0]*(?:""[^"\0]*)*|[^"\n]*(?:""[^"\n]*)*'


def split_rows(text: str) -> Rows:
    """The rows that are not blank.

    Lines such as "1 a fine film" (SST-2) or "__label__good a fine film" (fastText) are two cells.
    """
    lines = (match[0] for match in re.finditer(".+", text))
    start = "\n".join(islice(filter(str.strip, lines), SAMPLE_ROWS))
    if start.count('"') % 2:  # the sample must not end inside a quoted cell
        start += next((f"\n{line}" for line in lines if line.count('"') % 2), "")
    if _has_labels_first(start):
        return _number(_LABEL_FIRST.sub("\\1\\2\0", text).split("\n"), count(1))
    return _split(text, max(DELIMITERS, key=lambda delimiter: _fitness(start, delimiter)))


def first_rows(rows: Rows) -> list[Row]:
    """The cells of the first `SAMPLE_ROWS` rows."""
    return [(line, cells_of(row)) for line, row in islice(rows.items(), SAMPLE_ROWS)]


def cells_of(row: str) -> list[str]:
    """The cells of a row, with no space around them."""
    return list(map(str.strip, row.replace("\r", "\n").split("\0")))


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells among the rows that have several, or 1."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=1)


def to_columns(path: object, rows: Rows, width: int) -> list[list[str]]:
    """`width` columns. A short row is filled up with empty cells, and a long one is refused."""
    even = dict(rows)
    for line in [line for line, row in rows.items() if row.count("\0") != width - 1]:
        cells = cells_of(rows[line])
        if any(cells[width:]):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells in a table of {width} columns; "
                'put "quotes" around a text that holds the separator'
            )
        even[line] = "\0".join((cells + [""] * width)[:width])
    cells = cells_of("\0".join(even.values()))
    return [cells[column::width] for column in range(width)]


def joined_rows(rows: Rows, width: int) -> list[int]:
    """The rows that span lines of which each could be a row: two stray marks make valid CSV."""
    is_row = re.compile(f"$|(?:[^\0{DELIMITERS}]*[\0{DELIMITERS}]){{{width - 1}}}").match
    return [line for line, row in rows.items() if "\r" in row and all(map(is_row, row.split("\r")))]


def _has_labels_first(text: str) -> bool:
    lines = re.sub(rf'(?m)(^|[{DELIMITERS}] *)"{_INSIDE}"', r"\1cell", text).split("\n")
    labelled = list(filter(_LABEL_FIRST.match, lines))
    # "5 stars,Loved it" and "1 , Loved it" also start with a number, but are rows of a table.
    delimited = sum(bool(re.search(r"\t|\S[,;|]|^ *\S+ +[,;|]", line)) for line in labelled)
    return 2 * len(labelled) > len(lines) and delimited < 0.9 * len(labelled)


def _fitness(text: str, delimiter: str) -> tuple[bool, float]:
    """Prose has no tabs, so tabs in most rows settle it. Otherwise the evenest table wins."""
    widths = [row.count("\0") for row in _split(text, delimiter).values()]
    evenness = max(Counter(filter(None, widths)).values(), default=0) / max(len(widths), 1)
    return delimiter == "\t" and evenness >= 0.5, evenness


def _split(text: str, delimiter: str) -> Rows:
    text = f"\n{text}\n".replace(delimiter, "\0")  # so the empty line 0 comes first
    if '"' in text:
        text = _unquote(text, delimiter)
    rows = text.split("\n")
    return _number(rows, accumulate((1 + row.count("\r") for row in rows), initial=0))


def _unquote(text: str, delimiter: str) -> str:
    """Take the quote marks off each quoted cell, and give it back its own delimiters."""
    tabs = delimiter == "\t"
    parts = re.split(_QUOTED_CELL.format(_INSIDE_TABS if tabs else _INSIDE), text)
    outside, quoted = parts[::3], parts[2::3]
    if tabs and len(re.findall(r'"[^\0\n]*', "\0".join(outside))) > len(quoted):
        return text  # most marks are plain text, so this file does not quote: "Hi." is speech
    parts[2::3] = [
        cell.replace('""', '"').replace("\0", delimiter).replace("\n", "\r") for cell in quoted
    ]
    return "".join(parts)


def _number(rows: list[str], lines: Iterable[int]) -> Rows:
    return {line: row for line, row in zip(lines, rows) if row.strip("\0\r\t \xa0\u3000")}
