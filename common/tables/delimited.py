"""From the text of a table to its cells: which sign separates them, and what a quote mark means.

The `csv` module reads the rows. It takes every opening quote mark at its word, so one stray mark
would swallow the rows after it. A row that it cannot read strictly keeps its marks as text.
"""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import chain, islice

Rows = dict[int, list[str]]  # the line on which a row starts, counted from 1 -> its cells
Row = tuple[int, list[str]]

DELIMITERS = "\t|;,"  # the rarer in prose, the earlier
SAMPLE_ROWS = 1000  # enough to judge a table by

_LABEL_FIRST = re.compile(r"^ *(?:__label__(\S+)|([-+]?\d+))[ \xa0]+(?! |__label__)", re.MULTILINE)
_QUOTED_CELL = re.compile(rf'(?m)(^|[{DELIMITERS}] *)"[^"]*(?:""[^"]*)*"')

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def split_rows(text: str) -> Rows:
    """The rows that are not blank.

    Lines such as "1 a fine film" (SST-2) or "__label__good a fine film" (fastText) are two cells.
    """
    lines = text.split("\n")
    filled = filter(str.strip, lines)
    sample = list(islice(filled, SAMPLE_ROWS))
    if "".join(sample).count('"') % 2:  # the sample must not end inside a quoted cell
        sample += islice((line for line in filled if line.count('"') % 2), 1)

    if _has_labels_first("\n".join(sample)):
        return _split(_LABEL_FIRST.sub("\\1\\2\0", text).split("\n"), "\0", quotes=False)
    return _split(lines, max(DELIMITERS, key=lambda delimiter: _fitness(sample, delimiter)))


def first_rows(rows: Rows) -> list[Row]:
    """The first `SAMPLE_ROWS` rows."""
    return list(islice(rows.items(), SAMPLE_ROWS))


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells among the rows that have several, or 1."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=1)


def to_columns(path: object, rows: Rows, width: int) -> list[list[str]]:
    """`width` columns. A short row is filled up with empty cells, and a long one is refused."""
    for line, cells in rows.items():
        if len(cells) > width and any(cells[width:]):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} cells in a table of {width} columns; "
                'put "quotes" around a text that holds the separator'
            )
    return [[cells[i] if i < len(cells) else "" for cells in rows.values()] for i in range(width)]


def joined_rows(rows: Rows, width: int) -> list[int]:
    """The rows that span lines of which each could be a row: two stray marks make valid CSV."""
    is_row = re.compile(f"$|(?:[^{DELIMITERS}]*[{DELIMITERS}]){{{width - 1}}}").match
    texts = ((line, "\t".join(cells)) for line, cells in rows.items())
    return [line for line, text in texts if "\n" in text and all(map(is_row, text.split("\n")))]


def _has_labels_first(text: str) -> bool:
    lines = _QUOTED_CELL.sub(r"\1cell", text).split("\n")
    labelled = list(filter(_LABEL_FIRST.match, lines))
    # "5 stars,Loved it" and "1 , Loved it" also start with a number, but are rows of a table.
    delimited = sum(bool(re.search(r"\t|\S[,;|]|^ *\S+ +[,;|]", line)) for line in labelled)
    return 2 * len(labelled) > len(lines) and delimited < 0.9 * len(labelled)


def _fitness(lines: list[str], delimiter: str) -> tuple[bool, float]:
    """Prose has no tabs, so tabs in most rows settle it. Otherwise the evenest table wins."""
    widths = [len(cells) - 1 for cells in _split(lines, delimiter).values()]
    evenness = max(Counter(filter(None, widths)).values(), default=0) / max(len(widths), 1)
    return delimiter == "\t" and evenness >= 0.5, evenness


def _split(lines: list[str], delimiter: str, quotes: bool = True) -> Rows:
    rows: Rows = {}
    start = quoting_rows = stray_rows = 0
    while start < len(lines):
        line, end = lines[start], start + 1
        cells = line.split(delimiter)
        if quotes and '"' in line:
            cells, end = _quoted_row(lines, start, delimiter) or (cells, end)
            if "".join(cells).count('"') < "".join(lines[start:end]).count('"'):
                quoting_rows += 1
            else:
                stray_rows += 1
        cells = [cell.strip() for cell in cells]
        if any(cells):
            rows[start + 1] = cells
        start = end
    if delimiter == "\t" and stray_rows > quoting_rows > 0:
        return _split(lines, delimiter, quotes=False)  # this file does not quote: "Hi." is speech
    return rows


def _quoted_row(lines: list[str], start: int, delimiter: str) -> tuple[list[str], int] | None:
    """The cells of the row that begins at `lines[start]`, and its end. None for a stray mark."""
    unpadded = re.sub(f'" +(?=[{delimiter}]|$)', '"', lines[start])  # "a" , "b" as people type it
    for first in lines[start], unpadded:
        rest = (lines[i] + "\n" for i in range(start + 1, len(lines)))
        row = chain([first + "\n"], rest)
        reader = csv.reader(row, delimiter=delimiter, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            cells = next(reader)
            # Between tabs, two marks with a tab and a line break between them are two strays.
            if not (delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells)):
                return cells, start + reader.line_num
    return None
