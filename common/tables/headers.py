"""The rows around the data: a title, a header that names the columns, and a total."""

import re
from collections.abc import Collection

from common.tables.delimited import Row, usual_width

TITLE_ROWS = 10  # the most that can stand above a header

TEXT_NAMES = {"text", "sentence", "document", "review", "comment", "tweet", "message", "content"}
TEXT_NAMES |= {"body", "phrase", "utterance", "texts", "sentences", "reviews"}
TEXT_NAMES |= {"텍스트", "문장", "문서", "리뷰", "댓글", "내용", "본문", "후기"}
LABEL_NAMES = {"label", "labels", "class", "sentiment", "polarity", "target", "intent", "emotion"}
LABEL_NAMES |= {"stance", "레이블", "라벨", "감정", "감성", "정답"}
# These hold the label in one file and a fact about the product in the next.
MAYBE_LABEL_NAMES = {"category", "topic", "tag", "rating", "stars", "score", "recommended"}
MAYBE_LABEL_NAMES |= {"분류", "범주", "주제", "카테고리", "평점", "별점"}
SOURCE_NAMES = {"source", "src", "input", "original", "question", "q", "prompt", "instruction"}
SOURCE_NAMES |= {"frage", "원문", "입력", "질문"}
TARGET_NAMES = {"target", "tgt", "trg", "output", "translation", "answer", "response", "reply"}
TARGET_NAMES |= {"completion", "antwort", "번역", "번역문", "출력", "답변", "응답", "대답"}
_LANGUAGES = [
    {"english", "en", "eng", "englisch", "anglais", "영어", "영문", "英語", "英文"},
    {"korean", "ko", "kor", "kr", "한국어", "한글", "국문"},
    {"german", "de", "deu", "deutsch", "독일어"},
    {"french", "fr", "fra", "français", "프랑스어"},
    {"spanish", "es"},
    {"japanese", "ja", "일본어", "일문", "日本語"},
    {"chinese", "zh", "중국어", "중문", "中文"},
]
LANGUAGE_NAMES = set[str]().union(*_LANGUAGES)
ABOUT_THE_ROW = re.compile(r"idx?|index|no|unnamed.*|번호|순번|.* (length|len|count|수|길이)")
_NAMES = TEXT_NAMES | LABEL_NAMES | MAYBE_LABEL_NAMES | SOURCE_NAMES | TARGET_NAMES | LANGUAGE_NAMES
_NAMES |= {"col", "column", "field", "v", "context", "summary", "article", "user", "assistant"}
_NAMES |= {"word", "meaning", "단어", "뜻"}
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
    full = [i for i, (_, cells) in enumerate(rows[: TITLE_ROWS + 1]) if sum(map(bool, cells)) > 1]
    if not full:
        return 0, False
    first = next((i for i in full if len(rows[i][1]) >= usual_width(rows)), full[0])
    # A title with a comma in it looks like a row, so a header may also come after such a row or
    # after the first blank line.
    after_blank = [i for i in full if i and rows[i][0] > rows[i - 1][0] + 1][:1]
    given = [name_words(name) for name in given_names]
    is_word_list = _is_word_list(rows)
    for needed, places in ((2, [first, *after_blank, *full[:2]]), (1, [first, *after_blank])):
        for i in places:
            cells = rows[i][1]
            is_entry = _is_entry(cells) if is_word_list else i != first and _is_word_pair(cells)
            names = 0 if is_entry else _count_names(cells, rows[i + 1 :])
            if names >= needed or any(name_words(cell) in given for cell in cells if cell):
                return i, True
    return (first, True) if _stands_out(rows[first][1], rows[first + 1 :]) else (full[0], False)


def _is_word_list(rows: list[Row]) -> bool:
    """Whether most rows are two short cells, and neither column repeats as labels do."""
    short = [c for _, c in rows if len(c) == 2 and all(len(x) < 20 and x.count(" ") < 2 for x in c)]
    return 2 * len(short) > len(rows) and all(4 * len({*c}) > 3 * len(c) for c in zip(*short))


def _is_entry(cells: list[str]) -> bool:
    """In a word list, "answer" is a word like any other, unless it is beside another name."""
    has_language = any(LANGUAGE_NAMES.intersection(name_words(cell)) for cell in cells)
    return _is_word_pair(cells) or not (has_language or all(map(is_familiar, cells)))


def _is_word_pair(cells: list[str]) -> bool:
    """Whether two cells are one name twice, as "answer,Antwort" is."""
    words = {cell.casefold() for cell in cells}
    meanings = TEXT_NAMES, LABEL_NAMES, SOURCE_NAMES, TARGET_NAMES, *_LANGUAGES
    return len(cells) == 2 and (len(words) == 1 or any(words <= names for names in meanings))


def _count_names(cells: list[str], below: list[Row]) -> int:
    """The familiar names, unless they recur: "question" can be a label."""
    return sum(
        is_familiar(cell) and cell not in _values(below, column, cells)
        for column, cell in enumerate(cells)
    )


def _stands_out(cells: list[str], below: list[Row]) -> bool:
    """Whether short cells top a column of numbers or labels that one of them does not belong to."""
    if any(len(cell.split()) > 3 or cell.endswith(_SENTENCE_ENDS) for cell in cells):
        return False
    numbered = all(cell == str(i) for i, cell in enumerate(filter(None, cells)))  # by pandas
    for column, cell in enumerate(cells):
        values = [value.casefold() for value in _values(below, column, cells)]
        if numbered and values and not any(map(_NUMBER.fullmatch, values[:2])):
            return True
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
