"""Where a table starts: the title above it, and the header that names its columns."""

import re
from collections.abc import Collection

from common.delimited import Row, usual_width

TITLE_ROWS = 10  # the most that can stand above a header


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT_NAMES = _names(
    "text texts sentence sentences document review reviews comment tweet message content body "
    "phrase utterance 텍스트 문장 문서 리뷰 댓글 내용 본문 후기"
)
LABEL_NAMES = _names(
    "label labels class category sentiment polarity target topic tag intent emotion "
    "레이블 라벨 분류 감정 감성 범주 정답 주제 카테고리"
)
SOURCE_NAMES = _names("source src input original question 원문 입력 질문")
TARGET_NAMES = _names("target tgt trg output translation answer 번역 번역문 출력 답변")
LANGUAGE_NAMES = _names(
    "english korean german french spanish japanese chinese deutsch français en eng ko kor kr de "
    "deu fr fra es ja zh 영어 한국어 독일어 프랑스어 일본어 중국어"
)
ID_NAMES = _names("id idx index no number unnamed 번호 순번")

_NAMES = TEXT_NAMES | LABEL_NAMES | SOURCE_NAMES | TARGET_NAMES | LANGUAGE_NAMES | ID_NAMES
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")


def name_words(name: str) -> list[str]:
    """The words of a column name: Review_Text and reviewText -> [review, text]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def find_start(rows: list[Row], given_names: Collection[str]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header.

    given_names: column names that the user has typed, which only a header can hold
    """
    width = usual_width(rows)
    full = [i for i, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1]
    if not full:
        return 0, False
    first = next((i for i in full if len(rows[i][1]) >= width), full[0])
    first = first if first <= TITLE_ROWS else full[0]
    given = [name_words(name) for name in given_names]
    # One familiar name marks a header only where a header is expected; further down it takes two.
    for needed, places in ((2, full[:TITLE_ROWS]), (1, [first])):
        for i in places:
            if _count_names(rows[i][1], rows[i + 1 :], given) >= needed:
                return i, True
    return first, _stands_out(rows[first][1], rows[first + 1 :])


def _count_names(cells: list[str], below: list[Row], given: list[list[str]]) -> int:
    count = 0
    for column, cell in enumerate(cells):
        words = name_words(cell)
        familiar = bool(words) and _NAMES.issuperset(words) and cell[-1] not in ".!?"
        # "question" is a label rather than a name if other rows have it too.
        if words in given or familiar and cell not in _values(below, column, cells):
            count += 1
    return count


def _stands_out(cells: list[str], below: list[Row]) -> bool:
    """Whether short cells top a column of numbers or labels that one of them does not belong to."""
    if any(len(cell.split()) > 3 or cell.endswith((".", "!", "?")) for cell in cells):
        return False
    for column, cell in enumerate(cells):
        values = [value.casefold() for value in _values(below, column, cells)]
        if cell and len(values) > 1 and not _NUMBER.fullmatch(cell):
            few_labels = len(values) >= 10 * len(set(values)) and cell.casefold() not in values
            if few_labels or all(map(_NUMBER.fullmatch, values)):
                return True
    return False


def _values(rows: list[Row], column: int, header: list[str]) -> list[str]:
    return [row[column] for _, row in rows if column < len(row) and row[column] and row != header]
