"""The rows around the data: a title, a header that names the columns, and a total."""

import re
from collections.abc import Collection

from common.tables.delimited import Row, usual_width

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

_OTHER_NAMES = _names("rating stars score col column field v q 평점 별점")
_NAMES = _OTHER_NAMES | TEXT_NAMES | LABEL_NAMES | SOURCE_NAMES | TARGET_NAMES | LANGUAGE_NAMES
_SENTENCE_ENDS = (".", "!", "?")
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZ-]*")  # or a date


def name_words(name: str) -> list[str]:
    """The words of a column name: Review_Text and reviewText -> [review, text]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_familiar(name: str) -> bool:
    """Whether a cell reads like the name of a column of data, such as "Review text" or "col2"."""
    words = set(name_words(name.rstrip("0123456789")))
    return bool(words) and words <= _NAMES and not name.endswith(_SENTENCE_ENDS)


def find_start(rows: list[Row], given_names: Collection[str]) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header.

    given_names: column names that the user has typed, which only a header can hold
    """
    width = usual_width(rows)
    full = [i for i, (_, cells) in enumerate(rows[: TITLE_ROWS + 1]) if sum(map(bool, cells)) > 1]
    if not full:
        return 0, False
    first = next((i for i in full if len(rows[i][1]) >= width), full[0])
    # A title with a comma in it looks like a row, so a header may also come after such a row or
    # after the first blank line.
    after_blank = [i for i in full if i and rows[i][0] > rows[i - 1][0] + 1][:1]
    given = [name_words(name) for name in given_names]
    for needed, places in ((2, [first, *after_blank, *full[:2]]), (1, [first, *after_blank])):
        for i in places:
            if _count_names(rows[i][1], rows[i + 1 :], given) >= needed:
                return i, True
    if _stands_out(rows[first][1], rows[first + 1 :]):
        return first, True
    return full[0], False


def _count_names(cells: list[str], below: list[Row], given: list[list[str]]) -> int:
    """Typed names count 2, and familiar ones 1 unless they recur: "question" can be a label."""
    typed = any(name_words(cell) in given for cell in cells if cell)
    return 2 * typed + sum(
        is_familiar(cell) and cell not in _values(below, column, cells)
        for column, cell in enumerate(cells)
    )


def _stands_out(cells: list[str], below: list[Row]) -> bool:
    """Whether short cells top a column of numbers or labels that one of them does not belong to."""
    if any(len(cell.split()) > 3 or cell.endswith(_SENTENCE_ENDS) for cell in cells):
        return False
    for column, cell in enumerate(cells):
        values = [value.casefold() for value in _values(below, column, cells)]
        if cell and len(values) > 1 and not _NUMBER.fullmatch(cell):
            few_labels = len(values) >= 10 * len(set(values)) and cell.casefold() not in values
            if few_labels or all(map(_NUMBER.fullmatch, values)):
                return True
    return False


def is_total(cells: list[str]) -> bool:
    """Whether a row is a spreadsheet's sum: the word "total", and otherwise only numbers."""
    words = [cell.lower().rstrip(":") for cell in cells if cell and not _NUMBER.fullmatch(cell)]
    return words in (["total"], ["grand total"], ["sum"], ["합계"], ["총계"])


def _values(rows: list[Row], column: int, header: list[str]) -> list[str]:
    return [row[column] for _, row in rows if column < len(row) and row[column] and row != header]
