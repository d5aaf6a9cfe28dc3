"""From the text of a table to its cells: which sign separates them, and what a quote mark means.

The `csv` module reads the rows. It takes every opening quote mark at its word, so one stray mark
would swallow the rows after it. Cells with stray marks are therefore quoted properly first.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import count, islice
from typing import Any

Rows = dict[int, list[str]]  # the line on which a row starts, counted from 1 -> its cells
Row = tuple[int, list[str]]

DELIMITERS = "\t|;,"  # the rarer in prose, the earlier
SAMPLE_ROWS = 1000  # enough to judge a table by

_LABEL_FIRST = re.compile(r"^ *(?:__label__(\S+)|([-+]?\d+))[ \xa0]+(?! |__label__)", re.MULTILINE)
# These also start like that, but are rows of a table: "5 stars, Loved it", "1 , Loved it",
# "3 March 2020,2020-03-03" and "__label__good,Loved it". In prose, a space follows each comma.
_TABLE_ROW = re.compile(
    r"\t|^ *__label__[^\s,;|]* *[,;|]|^ *[-+]?\d+ +\S*[,;|]|^(?! *__label__).*\S[,;|](?! )"
)
_INSIDE = r'[^"]*(?:""[^"]*)*'  # of a quoted cell
# Between tabs, two marks with both a tab and a line break between them are strays in two rows.
_INSIDE_TABS = r'[^"\t]*(?:""[^"\t]*)*|[^"\n]*(?:""[^"\n]*)*'

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole document


def split_rows(text: str) -> Rows:
    """The rows that are not blank.

    Lines such as "1 a fine film" (SST-2) or "__label__good a fine film" (fastText) are two cells.
    """
    lines = (match[0] for match in re.finditer(".+", text))
    start = "\n".join(islice(filter(str.strip, lines), SAMPLE_ROWS))
    if start.count('"') % 2:  # the sample must not end inside a quoted cell
        start += next((f"\n{line}" for line in lines if line.count('"') % 2), "")

    if _has_labels_first(start):
        numbered = enumerate(_LABEL_FIRST.sub("\\1\\2\0", text).split("\n"), 1)
        return _filled((number, line.split("\0")) for number, line in numbered)
    return _split(text, max(DELIMITERS, key=lambda delimiter: _fitness(start, delimiter)))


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
    lines = re.sub(rf'(?m)(^|[{DELIMITERS}] *)"{_INSIDE}"', r"\1cell", text).split("\n")
    labelled = list(filter(_LABEL_FIRST.match, lines))
    delimited = sum(bool(_TABLE_ROW.search(line)) for line in labelled)
    # So are lines such as "2 red apples, 2 rote Äpfel", if all have equally many cells.
    counts = ({line.count(delimiter) for line in labelled} for delimiter in DELIMITERS)
    is_even = "__label__" not in text and any(len(n) == 1 and n != {0} for n in counts)
    return 2 * len(labelled) > len(lines) and delimited < 0.9 * len(labelled) and not is_even


def _fitness(text: str, delimiter: str) -> tuple[bool, float]:
    """Prose has no tabs, so tabs in most rows settle it. Otherwise the evenest table wins."""
    widths = [len(cells) - 1 for cells in _split(text, delimiter).values()]
    evenness = max(Counter(filter(None, widths)).values(), default=0) / max(len(widths), 1)
    return delimiter == "\t" and evenness >= 0.5, evenness


def _split(text: str, delimiter: str) -> Rows:
    mended = _mend_quotes(text, delimiter) if '"' in text else None
    quoting: Any = csv.QUOTE_NONE if mended is None else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(mended or text), delimiter=delimiter, quoting=quoting)
    starts = (reader.line_num + 1 for _ in count())  # `zip` asks for it before it reads the row
    return _filled(zip(starts, reader))


def _mend_quotes(text: str, delimiter: str) -> str | None:
    """The text as valid CSV, or None if its quote marks are all plain text.

    A mark opens a quoted cell only if a mark at the end of a cell closes it.
    """
    inside, plain = _INSIDE_TABS if delimiter == "\t" else _INSIDE, f"[^{delimiter}\n]"
    quoted = f' *("(?:{inside})") *(?!{plain})'
    with_strays = f'([^"{delimiter}\n]*"{plain}*)'
    cell = re.compile(f"(?<!{plain})(?:{quoted}|{with_strays})")

    if delimiter == "\t":
        is_quoted = [bool(match[1]) for match in cell.finditer(text)]
        if is_quoted.count(False) > is_quoted.count(True):
            return None  # this file does not quote: "Hi." is speech
    return cell.sub(lambda match: match[1] or '"' + match[2].replace('"', '""') + '"', text)


def _filled(rows: Iterable[Row]) -> Rows:
    """The rows that are not blank, with no space around their cells."""
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return {line: cells for line, cells in stripped if any(cells)}
