"""Tagged sentences in CoNLL-U, the format of the Universal Dependencies treebanks."""

import re

from common.tables.columns import report_skipped
from common.tables.headers import TITLE_ROWS
from common.text import ENCODING, FilePath, read_lines

TaggedSentence = tuple[list[str], list[str]]

_FORMAT = "CoNLL-U, which has a number, a word, a lemma and a tag, separated by tabs"
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # 1-2 spans the words "do" and "n't"; 8.1 is an ellipsis


def read_conllu(path: FilePath, encoding: str = ENCODING) -> list[TaggedSentence]:
    """The (words, tags) of each sentence, from the columns FORM and UPOS.

        # text = Dogs bark
        1   Dogs   dog    NOUN   ...
        2   bark   bark   VERB   ...

    Columns are separated by tabs, and a quote mark is a word like any other. Word 1 starts a
    sentence, so a missing or extra blank line does no harm.
    """
    sentences: list[TaggedSentence] = []
    words: list[str] = []
    tags: list[str] = []
    title: list[int] = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        cells = line.split("\t", 4)
        position = cells[0].strip()
        if not position.isdecimal() or len(cells) < 4:
            if not line.strip() or position.startswith("#") or _NOT_A_WORD.fullmatch(position):
                continue
            if not sentences and not position[:1].isdecimal() and len(title) < TITLE_ROWS:
                title.append(number)
                continue
            raise ValueError(f"{path}, line {number}: {line[:40]!r} is not {_FORMAT}")
        if position == "1":
            words, tags = [], []
            sentences.append((words, tags))
        elif int(position) != len(words) + 1:
            raise ValueError(f"{path}, line {number}: word {position} follows word {len(words)}")
        word, tag = cells[1].strip(), cells[3].strip().upper()
        if not word or tag in ("", "_"):
            raise ValueError(f"{path}, line {number}: the word (column 2) or tag (4) is missing")
        words.append(word)
        tags.append(tag)
    if not sentences:
        raise ValueError(f"{path} has no sentences in {_FORMAT}")
    report_skipped(path, title, "above the first sentence")
    return sentences
