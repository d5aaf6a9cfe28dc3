"""The one table reader: labelled texts and sentence pairs, as people save them.

`delimited` cuts lines into cells, `headers` finds where the table starts, and `columns` works out
which column is which. Every row that is left out is counted in a notice.
"""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from common.output.notices import notice
from common.tables.columns import Column, Table, report_skipped
from common.tables.headers import (
    LABEL_NAMES,
    LANGUAGE_NAMES,
    SOURCE_NAMES,
    TARGET_NAMES,
    TEXT_NAMES,
)
from common.text import ENCODING, FilePath, read_lines, read_text, text_files

# How spreadsheets and databases write a missing value.
_NO_LABEL = re.compile(r"#?n/a|nan|null|#(?:div/0|value|ref|num|name)[!?]")


def read_labelled(
    path: FilePath,
    encoding: str = ENCODING,
    text_column: Column = None,
    label_column: Column = None,
    verbose: bool = False,
) -> tuple[list[str], list[str]]:
    """(texts, labels) from a table, or from a folder with one subfolder of files for each label.

    A column is a name in the header or a number from 1; left out, it is found by its name or its
    content. Labels come in lower case, so that "Positive" and "POSITIVE" are one class.
    """
    if Path(path).is_dir():
        return _read_class_folders(Path(path), encoding)
    table = Table(path, encoding, (text_column, label_column))
    text, label = _text_and_label(table, text_column, label_column)
    if verbose:
        print(f"{path}: the text is column {text + 1} and the label column {label + 1}.")
    labels = _clean_labels(table.columns[label])
    rows = _complete(path, table.lines, table.columns[text], labels, "text or label")
    _report_doubts(table, table.columns[text], labels)
    return [text for text, _ in rows], [label for _, label in rows]


def read_pairs(
    path: FilePath,
    encoding: str = ENCODING,
    source_column: Column = None,
    target_column: Column = None,
    verbose: bool = False,
) -> list[tuple[str, str]]:
    """(source, target) sentences from a table. Columns are chosen as in `read_labelled`.

    Where no name says which side is which, the source is on the left.
    """
    table = Table(path, encoding, (source_column, target_column))
    source, target = _source_and_target(table, source_column, target_column)
    if verbose:
        print(f"{path}: the source is column {source + 1} and the target column {target + 1}.")
    return _complete(path, table.lines, table.columns[source], table.columns[target], "side")


def read_parallel(
    source_path: FilePath, target_path: FilePath, encoding: str = ENCODING
) -> list[tuple[str, str]]:
    """(source, target) sentences from two files in which line i translates line i."""
    sources, targets = (
        [line.strip() for line in read_lines(path, encoding)] for path in (source_path, target_path)
    )
    if len(sources) != len(targets):
        for lines in (sources, targets):
            while lines and not lines[-1]:
                lines.pop()
    if len(sources) != len(targets):
        raise ValueError(
            f"{source_path} has {len(sources)} lines but {target_path} has {len(targets)}; "
            "parallel files must match line by line"
        )
    numbers = list(range(1, len(sources) + 1))
    return _complete(f"{source_path} and {target_path}", numbers, sources, targets, "side")


def _text_and_label(table: Table, text_column: Column, label_column: Column) -> tuple[int, int]:
    text = table.given(text_column, "--text-column")
    label = table.given(label_column, "--label-column")
    free = [i for i in table.candidates() if i not in (text, label)]
    if label is None:
        repeating = [i for i in free if _repeats(table.sample(i), 10)]
        found = table.named({"label"}, free) or table.named(LABEL_NAMES, repeating)
        label = table.only(found or _like_labels(table, free, text is None), "--label-column")
        free.remove(label)
    if text is None:
        found = table.named({"text"}, free) or table.named(TEXT_NAMES, free) or free
        if len(found) > 1:
            found = [i for i in found if _like_prose(table.sample(i))]
        text = table.only(found, "--text-column")
    if text == label:
        raise ValueError("--text-column and --label-column name the same column")
    return text, label


def _like_labels(table: Table, free: list[int], text_among_them: bool) -> list[int]:
    """The columns whose values repeat. Of just two, the one that varies less."""
    spare = len(free) - text_among_them
    if spare != 1:
        return [i for i in free if spare > 0 and _repeats(table.sample(i), 2)]
    variety = {i: _variety(table.sample(i)) for i in free}
    least = min(variety.values())
    return [i for i in free if variety[i] == least and _repeats(table.sample(i), 10)]


def _variety(cells: list[str]) -> tuple[int, bool, bool]:
    """The number of different values and, for a tie, whether they have spaces and letters."""
    joined = "".join(cells)
    return len(set(map(str.casefold, cells))), " " in joined, not joined.isdecimal()


def _repeats(cells: list[str], few: int) -> bool:
    """Whether values come twice on average, or there are at most `few` different ones."""
    return _variety(cells)[0] <= max(len(cells) / 2, few)


def _like_prose(cells: list[str]) -> bool:
    """Whether the cells have letters, and most of them differ or have several words."""
    worded = [cell for cell in cells if any(map(str.isalpha, cell))]
    return 2 * max(len(set(worded)), sum(" " in cell for cell in worded)) > len(cells)


def _source_and_target(
    table: Table, source_column: Column, target_column: Column
) -> tuple[int, int]:
    source = table.given(source_column, "--source-column")
    target = table.given(target_column, "--target-column")
    free = table.candidates()
    sides = table.named(SOURCE_NAMES | TARGET_NAMES, free)
    prose = [i for i in free if i in sides or _like_prose(table.sample(i))]
    languages = table.named(LANGUAGE_NAMES, free)
    free = languages if len(languages) >= 2 else prose if len(prose) >= 2 else free
    free = [i for i in free if i not in (source, target)]
    if target is None and len(found := table.named(TARGET_NAMES, free)) == 1:
        target = free.pop(free.index(found[0]))
    if source is None:
        left = free[:1] if target is None and len(free) == 2 else free
        # Beside a column "sentence" or "English", one called "source" may hold web addresses.
        rivals = set() if target is None else LANGUAGE_NAMES | {"sentence", "text"}
        source = table.only(table.named(SOURCE_NAMES | rivals, free) or left, "--source-column")
        free.remove(source)
    if target is None:
        target = table.only(free, "--target-column")
        if source_column is None and table.names[source]:
            notice(
                f"{table.path}: translating from {table.names[source]!r} to "
                f"{table.names[target]!r}; --source-column chooses the direction."
            )
    if source == target:
        raise ValueError("--source-column and --target-column name the same column")
    return source, target


def _clean_labels(cells: list[str]) -> list[str]:
    """One spelling for each class, and an empty string for a missing label."""
    spellings = {}
    for cell in set(cells):
        label = " ".join(unicodedata.normalize("NFKC", cell).lower().split())  # full-width too
        label = re.sub(r"^\+?(-?\d+)(?:[.,]0+)?(?:e\+00)?$", r"\1", label)  # +1, 1.0 are 1
        spellings[cell] = "" if _NO_LABEL.fullmatch(label) else label
    classes = set(spellings.values())
    for cell, label in spellings.items():
        if label.removesuffix(".") in classes:
            spellings[cell] = label.removesuffix(".")
    return [spellings[cell] for cell in cells]


def _report_doubts(table: Table, texts: list[str], labels: list[str]) -> None:
    """Point to what may be a typing mistake, and may just as well be meant."""
    counts = Counter(filter(None, labels))
    lone = [label for label, count in counts.items() if count == 1]
    if lone and 2 * len(lone) < len(counts):
        line = table.lines[labels.index(lone[0])]
        notice(f"{table.path}, line {line}: no other row has the label {lone[0][:30]!r}.")
    for line, text in zip(table.lines, texts):
        if "\n" in text and re.split("[,;]", text.partition("\n")[0])[-1].lower() in counts:
            notice(f"{table.path}, line {line}: quote marks join what look like several rows.")
            break


def _complete(
    where: FilePath, lines: list[int], left: list[str], right: list[str], part: str
) -> list[tuple[str, str]]:
    """The pairs that have both parts."""
    pairs = list(zip(left, right))
    if not (all(left) and all(right)):
        gaps = [line for line, pair in zip(lines, pairs) if not all(pair)]
        report_skipped(where, gaps, f"with an empty {part}")
        pairs = list(filter(all, pairs))
    if not pairs:
        raise ValueError(f"{where}: there is no row without an empty {part}")
    return pairs


def _read_class_folders(root: Path, encoding: str) -> tuple[list[str], list[str]]:
    texts, labels, skipped = [], [], []
    for path in text_files(root):
        folder, *below = path.relative_to(root).parts
        if below and (text := read_text(path, encoding).strip()):
            texts.append(text)
            labels.append(folder)
        else:
            skipped.append(path.relative_to(root))
    if not texts:
        raise ValueError(f"{root} needs one subfolder of text files for each label")
    if skipped:
        notice(f"{root}: skipped {len(skipped)} empty or unlabelled file(s), such as {skipped[0]}.")
    return texts, _clean_labels(labels)
