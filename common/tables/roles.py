"""Which column holds what. Content says which columns could, and a name only chooses among them."""

import re
from collections.abc import Collection

from common.tables import headers
from common.tables.columns import Table

_FEW = 10  # so many different values can be labels, however short the table
_ANY_LABEL_NAME = headers.LABEL_NAMES | headers.MAYBE_LABEL_NAMES
_NO_TEXT = {"id", "date", "time", "url", "author", "날짜", "작성일", "작성자"}
SPLIT_NAME = re.compile(
    r"(train|test)(ing)?|dev|e?val|valid(ation)?|학습|훈련|검증|평가|테스트", re.IGNORECASE
)
_CODE = re.compile(r"(?a)[\w#:./-]*\d[\w#:./-]*|https?://\S+")  # 7, r17, doc_3.txt, a hash
_DATE = re.compile(r"\d+[-./년] ?\w+[-./월] ?\d.{0,20}|(\d\d? )?[A-Z][a-z]+ (\d\d?, )?\d{4}")


def find_label(table: Table, text: int | None) -> int:
    """The column whose values repeat."""
    free = _candidates(table, text)
    variety = {i: _variety(table.samples[i]) for i in (free if text is None else [*free, text])}
    few = [i for i in free if _repeats(table.samples[i], _FEW)]
    # "category_id" and "label_name" hold what "category" and "label" hold, and a
    # "product_class" is no more than a category.
    noun = {i: [word for word in table.words[i] if word not in ("id", "name")][-1:] for i in few}
    found = [i for i in few if _ANY_LABEL_NAME.intersection(noun[i])]
    sure = [i for i in found if headers.LABEL_NAMES.intersection(noun[i])]
    sure = [i for i in sure if noun[i] != ["class"] or table.words[i][0] in _ANY_LABEL_NAME]
    if not sure and len(free) == (2 if text is None else 1):  # of two, the one that varies less
        found = [i for i in few if variety[i] == min(variety[j] for j in free)]
    elif not sure:
        found = [i for i in few if len(free) > 1 and (i in found or _repeats(table.samples[i], 2))]
    exact = [i for i in free if table.words[i] in (["label"], ["레이블"], ["라벨"])]
    exact = [i for i in exact if i in few or any(variety[i] < variety[j] for j in variety)]
    return table.only(exact or found, "--label-column")


def find_text(table: Table, label: int) -> int:
    """The column of prose. An empty one called "text" is reported, and not replaced."""
    cells = table.samples
    worded = [i for i in _candidates(table, label) if _worded(cells[i]) or not cells[i]]
    prose = [i for i in worded if _is_prose(cells[i]) or not cells[i]] or worded
    prose = [i for i in prose if not (cells[i] and all(map(_CODE.fullmatch, cells[i])))] or prose
    prose = [i for i in prose if not _NO_TEXT.intersection(table.words[i][-1:])] or prose
    variety = {i: _variety(cells[i])[0] for i in prose}
    varied = [i for i in prose if variety[i] > min(_FEW, max(variety.values()) / 2)]
    named = _named(table, {"text"}, prose) or _named(table, headers.TEXT_NAMES, varied)
    return table.only(named or prose, "--text-column")


def find_prose(table: Table) -> list[int]:
    """All the columns of sentences."""
    return [i for i in _candidates(table) if _is_prose(table.samples[i])]


def find_sides(table: Table, source: int | None, target: int | None) -> tuple[int, int]:
    """The two columns of sentences. Where no name says otherwise, the source is on the left."""
    cells, free = table.samples, _candidates(table)
    sides = set(find_prose(table))
    languages = _named(table, headers.LANGUAGE_NAMES, sorted(sides))
    # Either side may be a number, and a target may be yes or no, but neither is always the same.
    sides |= {i for i in _named(table, headers.SOURCE_NAMES, free) if not _repeats(cells[i], 1)}
    sides |= {i for i in _named(table, headers.TARGET_NAMES, free) if len(set(cells[i])) > 1}
    free = languages if len(languages) >= 2 else sorted(sides) if len(sides) >= 2 else free
    free = [i for i in free if i not in (source, target)]
    found = _named(table, headers.TARGET_NAMES, free) or _named(table, {"label"}, free)
    if target is None and len(found) == 1:
        target = free.pop(free.index(found[0]))
    if source is None:
        left = free[:1] if target is None and len(free) == 2 else free
        # Beside a column "sentence" or "English", one called "source" may hold web addresses.
        rivals = set() if target is None else headers.LANGUAGE_NAMES | {"sentence", "text"}
        named = _named(table, headers.SOURCE_NAMES | rivals, free)
        source = free.pop(free.index(table.only(named or left, "--source-column")))
    return source, table.only(free, "--target-column") if target is None else target


def _candidates(table: Table, taken: int | None = None) -> list[int]:
    """The columns that can hold data. Ids, dates, splits, credits and the like are passed over."""
    found = [
        i
        for i, cells in enumerate(table.samples)
        if not headers.ABOUT_THE_ROW.fullmatch(" ".join(table.words[i]))
        and not (cells and all(map(SPLIT_NAME.fullmatch, cells)))
        and 2 * sum(cell.startswith("CC-BY") for cell in cells) <= len(cells)
    ]
    plain = _named(table, {"text", "label", "source"} | headers.TARGET_NAMES, found)
    for unlikely in (
        lambda cells: not cells,
        lambda cells: len(set(cells)) == 1 or all(map(_DATE.fullmatch, cells)),
        lambda cells: len(set(cells)) == len(cells) and all(map(_CODE.fullmatch, cells)),
    ):
        rest = [i for i in found if i in plain or not unlikely(table.samples[i])]
        found = rest if len(rest) >= 2 else found
    return [i for i in found if i != taken]


def _named(table: Table, names: Collection[str], among: list[int]) -> list[int]:
    """The columns called one of `names` or else, say, "full_text", but never "text_length"."""
    nouns = {i: table.words[i][0 if headers.is_familiar(table.names[i]) else -1 :] for i in among}
    exact = [i for i in among if " ".join(table.words[i]) in names]
    return exact or [i for i in among if any(word in names for word in nouns[i])]


def _variety(cells: list[str]) -> tuple[int, bool, bool]:
    """The number of different values and, for a tie, whether they have spaces and letters."""
    return len(set(map(str.casefold, cells))), " " in "".join(cells), bool(_worded(cells))


def _repeats(cells: list[str], few: int) -> bool:
    """Whether values come twice on average, or there are at most `few` different ones."""
    return _variety(cells)[0] <= max(len(cells) / 2, few)


def _worded(cells: list[str]) -> list[str]:
    return [cell for cell in cells if any(map(str.isalpha, cell)) and not _DATE.fullmatch(cell)]


def _is_prose(cells: list[str]) -> bool:
    """Whether the cells have letters, and most of them differ or have several words."""
    worded = _worded(cells)
    return 2 * max(len(set(worded)), sum(" " in cell for cell in worded)) > len(cells)
