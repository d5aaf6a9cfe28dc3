"""The one text reader: plain or gzipped, in the encoding that the user names, normalised to NFC.

NFC matters for Hangul: macOS often stores 한 as its three letters ㅎ ㅏ ㄴ, which look the same
on screen but would make a different word.
"""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO, cast

ENCODING = "utf-8-sig"  # UTF-8, with or without the byte order mark that Windows adds
BLOCK = 1 << 16  # characters

FilePath = str | PathLike[str]

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|Thumbs\.db$|desktop\.ini$", re.IGNORECASE)


@contextmanager
def open_bytes(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file for reading, and unpack it on the way if its name ends in .gz."""
    if Path(path).is_dir():
        raise ValueError(f"{path} is a folder, not a file")
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield cast(BinaryIO, file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error})") from None


def read_lines(path: FilePath, encoding: str = ENCODING, errors: str = "strict") -> Iterator[str]:
    """Yield the lines of a text or .gz file one at a time, in NFC and without their ends.

    Only LF, CRLF and CR end a line. `str.splitlines` would also cut at U+2028 and U+0085, and
    put two parallel files out of step. `errors` is as for `open`.
    """
    for block in _read_blocks(path, encoding, errors):
        yield from block.removesuffix("\n").split("\n")


def read_text(path: FilePath, encoding: str = ENCODING, newline: str | None = None) -> str:
    """The lines of `read_lines`, joined by LF. With `newline=""`, each CR stays as it is."""
    return "".join(_read_blocks(path, encoding, "strict", newline)).removesuffix("\n")


def text_files(folder: FilePath) -> list[Path]:
    """The files in a folder and below it, but for those that the system hides there.

    They are sorted by name in the same way on every system, so that one seed gives one split.
    """
    names = sorted(path.relative_to(folder).parts for path in Path(folder).rglob("*"))
    paths = (Path(folder, *parts) for parts in names if not any(map(_HIDDEN.match, parts)))
    return [path for path in paths if path.is_file()]


def _read_blocks(
    path: FilePath, encoding: str, errors: str, newline: str | None = None
) -> Iterator[str]:
    """Whole lines, many at a time."""
    try:
        with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding, errors, newline) as file:
            while block := file.read(BLOCK) + file.readline():
                if "\0" in block:
                    raise ValueError(_not_text(Path(path), "holds NUL bytes, so is not plain text"))
                # Files that were joined end to end keep a byte order mark at each seam.
                yield unicodedata.normalize("NFC", block.replace("\ufeff", ""))
    except UnicodeError:
        cause = f"is not {encoding.removesuffix('-sig')} text"
        raise ValueError(_not_text(Path(path), cause)) from None
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown; try utf-8, cp949 or utf-16") from None


def _not_text(path: Path, cause: str) -> str:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        return f'{path} is a spreadsheet; save it as "CSV UTF-8" first'
    if suffix in (".docx", ".doc", ".hwp", ".hwpx", ".pdf"):
        return f"{path} is a formatted document; save it as plain text first"
    if zipfile.is_zipfile(path):
        return f"{path} is a zip archive; unpack it and name the file inside"
    return (
        f"{path} {cause}; name its encoding with --encoding, such as utf-8, cp949 (Korean "
        "Windows), utf-16 or cp1252. It applies to all of a command's files"
    )
