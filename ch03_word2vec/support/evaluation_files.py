"""The files of rated word pairs and of analogy questions.

Their fields are separated by spaces, tabs, commas or semicolons. A line that starts with # is a
comment, and a title or a header above the first item is passed over with a notice.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from itertools import combinations
from statistics import mode

from common.output.printing import notice
from common.tables.delimited import split_rows
from common.text import ENCODING, FilePath, read_text

Lines = list[tuple[int, list[str]]]  # (number, fields)

MOST_HEADINGS = 4  # lines
_WORD_NAME = re.compile(r"(word|w|term|단어)[\W_]*[12ab]")
_RATING_NAME = re.compile(
    r"(?!.*(sd|std|var|rank|count)).*(sim(il|lex|\b)|score|rat(ing|e\b)|mean|점수|유사)"
)


def read_scored_pairs(
    path: FilePath, encoding: str = ENCODING, rating_column: int | None = None
) -> list[tuple[str, str, float]]:
    """Lines of two words and a rating, "tiger cat 7.35", in any order and among other columns.

    rating_column: counted from 1, for a file in which several columns could be the rating
    """
    lines = _numbered_fields(path, encoding)
    width = mode(len(fields) for _, fields in reversed(lines))
    rows = [fields for _, fields in lines if len(fields) >= width]
    header = [] if _numeric(rows[:1]) >= _numeric(rows) else rows.pop(0)
    first, second, rating = _pair_columns(path, rows, header, rating_column)

    def fits(fields: list[str]) -> bool:
        whole = max(first, second, rating) < len(fields) <= max(width, len(header))
        return whole and "" not in (fields[first], fields[second]) and _is_rating(fields[rating])

    layout = f"words in columns {first + 1} and {second + 1}, and a rating in column {rating + 1}"
    items = _items(path, lines, fits, f"just two {layout}")
    if (first, second, rating, width) != (0, 1, 2, 3):
        notice(f"{path}: {layout}.")
    return [(fields[first], fields[second], _rating(fields[rating])) for fields in items]


def read_questions(path: FilePath, encoding: str = ENCODING) -> dict[str, list[list[str]]]:
    """Lines of four words "a b c d", by section. A line ": name" starts a section."""

    def fits(fields: list[str]) -> bool:
        return fields[0].startswith(":") or (len(fields) == 4 and all(fields))

    sections: dict[str, list[list[str]]] = {}
    name = "questions"
    for fields in _items(path, _numbered_fields(path, encoding), fits, "four words"):
        if fields[0].startswith(":"):
            name = " ".join(fields)[1:].strip()
        else:
            sections.setdefault(name, []).append(fields)
    if not sections:
        raise ValueError(f"{path} has sections, but no questions")
    return sections


def _pair_columns(
    path: FilePath, rows: list[list[str]], header: list[str], rating_column: int | None
) -> tuple[int, int, int]:
    """The places of the two words and the rating. A name only chooses among columns that fit."""
    columns, names = list(zip(*rows)), [name.lower() for name in header]

    def named(places: list[int], pattern: re.Pattern[str]) -> list[int]:
        return [c for c in places if c < len(names) and pattern.match(names[c])]

    numbers = sorted(_numeric(rows))
    texts = [c for c in range(len(columns)) if c not in numbers]
    if not numbers or len(texts) < 2:
        return 0, 1, 2  # the first line that does not fit will be named
    words = named(texts, _WORD_NAME)
    # Words vary more than a part of speech does, and are letters, as an id is not.
    variety = [len(set(filter(str.isalpha, column))) for column in columns]
    pairs = combinations(words if len(words) >= 2 else texts, 2)
    first, second = max(pairs, key=lambda pair: variety[pair[0]] + variety[pair[1]])

    ratings = [c for c in numbers if not _counts_rows(columns[c])] or numbers
    ratings = [rating_column - 1] if rating_column else named(ratings, _RATING_NAME) or ratings
    if len(ratings) > 1:
        raise ValueError(
            f"{path}: columns {', '.join(str(c + 1) for c in ratings)} could each be the rating; "
            "choose one with --rating-column"
        )
    return first, second, ratings[0]


def _numeric(rows: list[list[str]]) -> set[int]:
    """The places of the columns that hold a number in at least half of their filled cells."""
    columns = ([cell for cell in column if cell] for column in zip(*rows))
    return {
        c for c, cells in enumerate(columns) if 0 < len(cells) <= 2 * sum(map(_is_rating, cells))
    }


def _counts_rows(column: tuple[str, ...]) -> bool:
    return len({_rating(cell) - row for row, cell in enumerate(column)}) == 1


def _items(
    path: FilePath, lines: Lines, fits: Callable[[list[str]], bool], expected: str
) -> list[list[str]]:
    """The fields of each line below the headings. Every such line must fit."""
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


def _numbered_fields(path: FilePath, encoding: str) -> Lines:
    """The lines that are not blank: as a table if they make one, or else split at spaces."""
    text = re.sub(r'(?m)^[ "]*#.*', "", read_text(path, encoding))
    table = [(number, _trimmed(cells)) for number, cells in split_rows(text).items()]
    if not table:
        raise ValueError(f"{path} is empty")
    if 2 * sum(len(cells) >= 3 for _, cells in table) >= len(table):
        return table
    lines = enumerate(map(str.split, text.split("\n")), 1)
    return [(number, fields) for number, fields in lines if fields]


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at either end."""
    filled = [i for i, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1]


def _is_rating(text: str) -> bool:
    return math.isfinite(_rating(text))


def _rating(text: str) -> float:
    """7.5 or 7,5 as a number, and anything else as NaN."""
    try:
        return float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return math.nan
