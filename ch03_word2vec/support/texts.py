"""The lines of a user's files and of the public corpora, read as they are needed."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from common.datasets import fetch
from common.tables import read_labelled
from common.tables.columns import NoTable, Table
from common.tables.roles import find_prose
from common.text import ENCODING, read_lines, text_files

TOKENISED = ("ptb", "brown", "wikitext-2")  # corpora with a space between any two tokens
CORPORA = (*TOKENISED, "nsmc")
LONGEST_LINE = 100_000  # characters; a longer line is cut at spaces into pieces of this size
_PIECE = re.compile(rf".{{1,{LONGEST_LINE}}}\S*")


def file_lines(paths: Iterable[str | Path], encoding: str = ENCODING) -> Iterator[str]:
    """The lines of these files, or of the files in these folders. Of a CSV file, its prose."""
    for path in paths:
        for file in text_files(path) if Path(path).is_dir() else [path]:
            is_csv = ".csv" in Path(str(file).lower()).suffixes
            for line in (_csv_lines if is_csv else read_lines)(file, encoding):
                # Some corpora, such as text8, are one line, whose tokens would fill the memory.
                yield from _PIECE.findall(line) if len(line) > LONGEST_LINE else [line]


def column_lines(paths: Iterable[str | Path], column: str, encoding: str) -> Iterator[str]:
    """The cells of one column of these tables, which is a name or a number from 1."""
    for path in paths:
        table = Table(path, encoding, [column])
        yield from table.columns[table.given(column, "--text-column") or 0]


def public_lines(name: str) -> Iterator[str]:
    """The sentences of one of `CORPORA`: its training part, or else all there is."""
    files = fetch(name)
    if name == "nsmc":
        yield from read_labelled(files["train"])[0]
    elif name == "brown":
        with zipfile.ZipFile(files["data"]) as archive:
            for member in sorted(archive.namelist()):
                if re.fullmatch(r"brown/c[a-r]\d\d", member):
                    untagged = re.sub(r"/[^/\s]*(?!\S)", "", archive.read(member).decode())
                    yield from filter(str.strip, untagged.splitlines())  # "jury/nn" -> "jury"
    else:
        yield from file_lines([files["train"]] if "train" in files else files.values())


def _csv_lines(path: str | Path, encoding: str) -> Iterable[str]:
    """A label beside a text would become its neighbour, and leak into a classifier's vectors."""
    try:
        table = Table(path, encoding)
    except NoTable:
        return read_lines(path, encoding)
    if not (prose := find_prose(table)):
        return read_lines(path, encoding)
    print(f"{path}: the text is column {table.describe(*prose)}.")
    return chain.from_iterable(zip(*(table.columns[i] for i in prose)))
