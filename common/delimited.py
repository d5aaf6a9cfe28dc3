"""From the lines of a table to its cells: which sign separates them, and what a quote mark means.

The `csv` module takes every opening quote mark at its word, so one stray mark swallows the rows
after it. Here a mark opens a quoted cell only if a mark at the end of a cell closes it.
"""

import re
from collections import Counter
from functools import cache

Row = tuple[int, list[str]]  # the line on which a row starts, counted from 1, and its cells

DELIMITERS = "\t;,"  # the rarer in prose, the earlier
SAMPLE_LINES = 1000  # that decide the delimiter

_LABEL_FIRST = re.compile(r"\s*(?:__label__(\S+)|([-+]?\d+)) +(.*)")


def split_rows(lines: list[str]) -> list[Row]:
    """The rows that are not blank, with no space around their cells.

    Lines such as "1 a fine film" (SST-2) or "__label__good a fine film" (fastText) are two cells.
    """
    sample = lines[:SAMPLE_LINES]
    if _has_labels_first([line for line in sample if line.strip()]):
        return [(n, _split_label(line)) for n, line in enumerate(lines, 1) if line.strip()]
    return _split(lines, max(DELIMITERS, key=lambda delimiter: _fitness(sample, delimiter)))


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells among the rows that have several, or 1."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths, key=lambda width: (widths[width], -width), default=1)


def _has_labels_first(lines: list[str]) -> bool:
    delimited = all(re.search(r"\t|\S[,;]", line) for line in lines)  # such as "5 stars,Loved it"
    return not delimited and all(map(_LABEL_FIRST.match, lines))


def _split_label(line: str) -> list[str]:
    match = _LABEL_FIRST.match(line)
    return [match[1] or match[2], match[3].strip()] if match else [line.strip()]


def _fitness(lines: list[str], delimiter: str) -> tuple[bool, float]:
    """Prose has no tabs, so tabs in most rows settle it. Otherwise the evenest table wins."""
    rows = _split(lines, delimiter)
    width = usual_width(rows)
    if width == 1:
        return False, 0.0
    even = sum(len(cells) == width for _, cells in rows) / len(rows)
    return delimiter == "\t" and even >= 0.5, even


def _split(lines: list[str], delimiter: str) -> list[Row]:
    text = "\n".join(lines) + "\n"
    rows: list[Row] = []
    wrapped: list[tuple[list[str], int]] = []  # quoted cells that had no need of their quotes
    quoted = stray = 0
    start = end = 0  # in `text`: of this line, and of the last row that had a quote mark
    for number, line in enumerate(lines, 1):
        if start < end:  # inside a cell of several lines
            cells = []
        elif '"' not in line:
            cells = [cell.strip() for cell in line.split(delimiter)]
        else:
            cells = []
            for match in _cell_pattern(delimiter).finditer(text, start):
                inside, bare, separator = match.groups()
                if inside is None:
                    cells.append(bare.strip())
                    stray += '"' in bare
                else:
                    cells.append(inside.replace('""', '"').strip())
                    quoted += 1
                    if delimiter == "\t" and not re.search('["\t\n]', inside):
                        wrapped.append((cells, len(cells) - 1))
                if separator == "\n":
                    end = match.end()
                    break
        if any(cells):
            rows.append((number, cells))
        start += len(line) + 1
    if stray > quoted:  # this file's writer does not quote, so "Hi." is speech and keeps its marks
        for cells, column in wrapped:
            cells[column] = f'"{cells[column]}"'
    return rows


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    """Matches (a quoted cell's inside | a bare cell) and the delimiter or line end after it."""
    inside = '[^"]*(?:""[^"]*)*'
    if delimiter == "\t":  # two marks with both a tab and a line end between them are strays
        inside = '[^"\t]*(?:""[^"\t]*)*|[^"\n]*(?:""[^"\n]*)*'
    return re.compile(f'(?: *"({inside})" *|([^{delimiter}\n]*))([{delimiter}\n])')
