"""Labelled texts and sentence pairs from files. Every row that is left out is counted in a notice.

`delimited` cuts lines into cells, `headers` finds where the table starts, and `roles` which column
is which. A column is given as a name in the header or a number from 1.
"""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from common.output.printing import notice
from common.tables.columns import Column, Table, report_skipped
from common.tables.headers import TARGET_NAMES
from common.tables.roles import SPLIT_NAME, find_label, find_sides, find_text
from common.text import ENCODING, FilePath, read_text, text_files

Remembered = dict[str, Column]

_SPLIT_FOLDER = re.compile(f"({SPLIT_NAME.pattern})용?[ _-]?(set|data|셋|데이터)?", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"^#(?:n/a|(?:div/0|value|ref|num|name)[!?])$")
_WHOLE_NUMBER = re.compile(r"^\+?(-?\d+)(?:[.,](?!000$)0+)?(?:e\+00)?$")  # +1, 1.0; not 1,000


def read_labelled(
    path: FilePath,
    encoding: str = ENCODING,
    text_column: Column = None,
    label_column: Column = None,
    verbose: bool = False,
    remembered: Remembered | None = None,
) -> tuple[list[str], list[str]]:
    """(texts, labels) from a table, or from a folder with one subfolder of files for each label.

    Labels come in lower case, so "Pos" and "POS" are one class. `verbose` prints the columns.

    remembered: a model's columns by role. They are used where none is given and the table has
                them. An empty dict is filled in, and so is one that a given column overrules
    """
    if Path(path).is_dir():
        return _read_class_folders(Path(path), encoding)
    given = {"text": text_column, "label": label_column}
    table, (text, label) = _open(path, encoding, given, remembered)
    label = find_label(table, text) if label is None else label
    text = find_text(table, label) if text is None else text
    _announce(table, verbose, text=text, label=label)
    _remember(table, given, remembered, text=text, label=label)
    labels = _clean_labels(table.columns[label])
    rows = _complete(path, table.lines, table.columns[text], labels, "text or label")
    counts = Counter(label for _, label in rows)
    lone = [label for label, count in counts.items() if count == 1]
    if lone and 2 * len(lone) < len(counts):  # it may be a typing mistake
        line = table.lines[labels.index(lone[0])]
        notice(f"{path}, line {line}: no other row has the label {lone[0][:30]!r}.")
    return [text for text, _ in rows], [label for _, label in rows]


def read_pairs(
    path: FilePath,
    encoding: str = ENCODING,
    source_column: Column = None,
    target_column: Column = None,
    verbose: bool = False,
    remembered: Remembered | None = None,
) -> list[tuple[str, str]]:
    """(source, target) sentences from a table. The last two are as for `read_labelled`."""
    given = {"source": source_column, "target": target_column}
    table, chosen = _open(path, encoding, given, remembered)
    source, target = find_sides(table, *chosen)
    _announce(table, verbose, source=source, target=target)
    _remember(table, given, remembered, source=source, target=target)
    left, right = table.names[source], table.names[target]
    if left and chosen == [None, None] and right.lower() not in TARGET_NAMES:
        notice(f"{path}: translating from {left!r} to {right!r}; --source-column turns it round.")
    for i, name in enumerate(table.names):
        if (
            name.lower() in ("input", "context")
            and i not in (source, target)
            and any(table.columns[i])
        ):
            notice(
                f"{path}: the column {name!r} is not read. If it belongs to {left!r}, join them."
            )
    return _complete(path, table.lines, table.columns[source], table.columns[target], "side")


def read_parallel(
    source_path: FilePath, target_path: FilePath, encoding: str = ENCODING
) -> list[tuple[str, str]]:
    """(source, target) sentences from two files in which line i translates line i."""
    sources, targets = (_parallel_lines(path, encoding) for path in (source_path, target_path))
    for lines in (sources, targets) if len(sources) != len(targets) else ():
        while lines and not lines[-1]:
            lines.pop()
    if len(sources) != len(targets):
        raise ValueError(
            f"{source_path} has {len(sources)} lines but {target_path} has {len(targets)}; "
            "parallel files must match line by line"
        )
    numbers = list(range(1, len(sources) + 1))
    return _complete(f"{source_path} and {target_path}", numbers, sources, targets, "side")


def _parallel_lines(path: FilePath, encoding: str) -> list[str]:
    """Where LF ends the lines, a stray CR is a space: as an end it would shift all later lines."""
    text = read_text(path, encoding, newline="")
    lines = text.split("\n") if "\n" in text else text.removesuffix("\r").split("\r")
    return [line.replace("\r", " ").strip() for line in lines]


def _open(
    path: FilePath, encoding: str, given: Remembered, remembered: Remembered | None
) -> tuple[Table, list[int | None]]:
    """The table, and for each role the column that was given or remembered, if any."""
    remembered = remembered or {}
    table = Table(path, encoding, [*given.values(), *remembered.values()])
    chosen = {role: table.given(column, f"--{role}-column") for role, column in given.items()}
    for role, column in remembered.items():
        found = table.matches(column)
        if chosen.get(role, 0) is None and len(found) == 1 and found[0] not in chosen.values():
            chosen[role] = found[0]
            if str(column).isdecimal():  # which says less about another file than a name does
                notice(f"{path}: column {column} is the {role}, as it was in training.")
    return table, list(chosen.values())


def _remember(table: Table, given: Remembered, remembered: Remembered | None, **roles: int) -> None:
    """Keep each column's name or, without a header, the number that the user gave."""
    if remembered is not None and (any(given.values()) or not remembered):
        remembered.clear()
        for role, i in roles.items():
            if column := (table.names[i] if not table.names[i].isdecimal() else "") or given[role]:
                remembered[role] = column


def _announce(table: Table, verbose: bool, **roles: int) -> None:
    if len(set(roles.values())) == 1:
        raise ValueError("--{}-column and --{}-column name the same column".format(*roles))
    if verbose:
        chosen = (f"the {role} is column {table.describe(i)}" for role, i in roles.items())
        print(f"{table.path}: {' and '.join(chosen)}.")


def label_key(label: object) -> str:
    """What the spellings of one class share: "Pos " -> "pos", and 1.0 or "+1" -> "1"."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).lower().split())  # full-width too
    return _WHOLE_NUMBER.sub(r"\1", text.removeprefix("__label__"))


def _clean_labels(cells: list[str]) -> list[str]:
    """One spelling for each class, and an empty string for a missing label."""
    spellings = {cell: _SPREADSHEET_ERROR.sub("", label_key(cell)) for cell in set(cells)}
    undotted = {f"{label}.": label for label in spellings.values() if label}
    return [undotted.get(spellings[cell], spellings[cell]) for cell in cells]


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
    files = list(text_files(root))
    folders = sorted({path.relative_to(root).parts[:-1] for path in files} - {()})
    splits = [parts for parts in folders if _SPLIT_FOLDER.fullmatch(parts[0])]
    if splits and (len(splits) == len(folders) or any(len(parts) > 1 for parts in splits)):
        raise ValueError(
            f"{root} is divided into parts such as {splits[-1][0]}, not into classes; give the "
            f"folder that holds one subfolder for each label, such as {root / splits[-1][0]}"
        )
    texts, labels, skipped = [], [], []
    for path in files:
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
