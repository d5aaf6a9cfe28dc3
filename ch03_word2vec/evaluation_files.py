"""The files of rated word pairs and of analogy questions.

Their fields are separated by spaces, tabs, commas or semicolons. A line that starts with # is a
comment, and a title or a header above the first item is passed over with a notice.
"""

import math
import re
import unicodedata
from collections.abc import Callable

from common.output.notices import notice
from common.tables.delimited import cells_of, split_rows
from common.text import ENCODING, FilePath, read_text

MOST_HEADINGS = 4  # lines


def read_scored_pairs(path: FilePath, encoding: str = ENCODING) -> list[tuple[str, str, float]]:
    """Lines of two words and a rating: "tiger cat 7.35"."""

    def fits(fields: list[str]) -> bool:
        return len(fields) == 3 and all(fields) and math.isfinite(_rating(fields[2]))

    items = _items(path, encoding, fits, "just two words and then a rating such as 7.5")
    return [(a, b, _rating(rating)) for a, b, rating in items]


def read_questions(path: FilePath, encoding: str = ENCODING) -> dict[str, list[list[str]]]:
    """Lines of four words "a b c d", by section. A line ": name" starts a section."""

    def fits(fields: list[str]) -> bool:
        return fields[0].startswith(":") or (len(fields) == 4 and all(fields))

    sections: dict[str, list[list[str]]] = {}
    name = "questions"
    for fields in _items(path, encoding, fits, "four words"):
        if fields[0].startswith(":"):
            name = " ".join(fields)[1:].strip()
        else:
            sections.setdefault(name, []).append(fields)
    if not sections:
        raise ValueError(f"{path} has sections, but no questions")
    return sections


def _items(
    path: FilePath, encoding: str, fits: Callable[[list[str]], bool], expected: str
) -> list[list[str]]:
    """The fields of each line below the headings. Every such line must fit."""
    lines = _numbered_fields(re.sub(r'(?m)^[ "]*#.*', "", read_text(path, encoding)))
    if not lines:
        raise ValueError(f"{path} is empty")
    top = lines[: MOST_HEADINGS + 1]
    start = next((i for i, (_, fields) in enumerate(top) if fits(fields)), 0)
    for number, fields in lines[start:]:
        if not fits(fields):
            raise ValueError(
                f"{path}, line {number}: expected {expected}, got {len(fields)} fields: "
                f"{' | '.join(fields)[:60]!r}; # starts a comment line"
            )
    for number, fields in lines[:start]:
        notice(f"{path}, line {number}: {' '.join(fields)[:60]!r} is taken as a heading.")
    return [fields for _, fields in lines[start:]]


def _numbered_fields(text: str) -> list[tuple[int, list[str]]]:
    """The lines that are not blank: as a table if they make one, or else split at spaces."""
    table = [(number, cells_of(row.strip("\0 "))) for number, row in split_rows(text).items()]
    if 2 * sum(len(cells) >= 3 for _, cells in table) >= len(table):
        return table
    lines = enumerate(map(str.split, text.split("\n")), 1)
    return [(number, fields) for number, fields in lines if fields]


def _rating(text: str) -> float:
    """7.5 or 7,5 as a number, and anything else as NaN."""
    try:
        return float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return math.nan
