"""The entries of a vector file, a block at a time: which format it has, and how each is parsed."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from common.core.arrays import Array
from common.fast.blocks import CACHE_BLOCK
from common.text import open_bytes, read_lines

MAX_WIDTH = 100_000
MAX_WORD_BYTES = 10_000

_HEADER = re.compile(r"\s*([0-9]+)[ \t]+([0-9]+)\s*")
_ENTRY = re.compile(r"[ \t]*([^ \t]*)[ \t]*")  # never `split()`: a word may hold U+00A0
_UNDECODED = re.compile("[\udc80-\udcff]")  # how "surrogateescape" marks bytes that are not text
_OTHER_FILES = {  # by a pattern for their first bytes
    # Old fastText models have no signature. They start with eight small settings, as int32.
    rb"\xba\x16\x4f\x2f|(..\0\0){6}([\1-\4]\0\0\0){2}": (
        "a fastText model; use the .vec file that comes with it"
    ),
    rb"\x80[\2-\5]": "a pickle, as gensim's `save` writes; export it with `save_word2vec_format`",
    rb"\x93NUMPY": "a NumPy array, which has no words; use WordVectors(words, np.load(path))",
    # The eighth byte of a float64 of moderate size is one of these.
    rb"(.{7}[\x3e-\x40\xbe-\xc0]){6}": (
        "numbers without words, as GloVe's binary output is; use the .txt file of that run"
    ),
    rb"\x1f\x8b": "gzipped; unpack it, or add .gz to its name",
}


@dataclass
class Block:
    """Consecutive entries, and what is wrong with any of them, by position."""

    words: list[str]
    rows: Array
    faults: dict[int, str] = field(default_factory=dict)


def open_entries(
    path: Path, encoding: str, limit: int | None, wanted: set[str] | None
) -> tuple[int | None, int, Iterator[Block]]:
    """The number of entries that the header promises, their width D, and the entries."""
    with open_bytes(path) as file:
        start = file.read(4096)
    first_line, _, rest = start.partition(b"\n")
    header = _HEADER.fullmatch(first_line[:100].decode("latin-1"))
    if header is None:
        _refuse_other_files(path, start)
    elif _is_binary(rest, int(header[2])):
        D = _check_width(path, int(header[2]))
        return int(header[1]), D, _binary_blocks(path, D, encoding, limit)

    lines: Iterator[str] = (
        line for line in read_lines(path, encoding, "surrogateescape") if line.strip(" \t")
    )
    first = next(lines, None)
    if first is None:
        raise ValueError(f"{path} is empty")
    if header := _HEADER.fullmatch(first):
        count, D = int(header[1]), int(header[2])
    else:
        fields = _split_word(first)[1].split()
        if not fields or not _is_number(fields[-1]):
            raise ValueError(
                f"{path} is not a vector file: it starts with {shown(first)}, not with two "
                "counts or with a word and its numbers, separated by spaces (not commas, "
                "semicolons or quotes) and with decimal points"
            )
        count, D, lines = None, sum(map(_is_number, fields)), chain([first], lines)
    return count, _check_width(path, D), _text_blocks(islice(lines, limit), D, encoding, wanted)


def _refuse_other_files(path: Path, start: bytes) -> None:
    if path.suffix.lower() == ".npz":
        raise ValueError(f"{path} is a model; the word vectors of a run are in its vectors.bin")
    for first_bytes, what in _OTHER_FILES.items():
        if re.match(first_bytes, start, re.DOTALL):
            raise ValueError(f"{path} is {what}")


def _is_binary(start: bytes, D: int) -> bool:
    """Judge by the first entries. File names mislead: gensim writes text even to a .bin."""
    if re.match(rb"\s*\S+([ \t]+[-+.,0-9eE]+){%d,}[ \t]*[\r\n]" % min(D, 2), start):
        return False
    # Text has no control characters, and other bytes than ASCII only in its words.
    first_vector = start.partition(b" ")[2][: 4 * D]
    return bool(re.search(rb"[\0-\x08\x0e-\x1f]", start) or not first_vector.isascii())


def _binary_blocks(path: Path, D: int, encoding: str, limit: int | None) -> Iterator[Block]:
    size, read, data = 4 * D, 0, b""
    with open_bytes(path) as file:
        file.readline()
        while read != limit and (more := file.read(4 * CACHE_BLOCK)):
            data += more
            words, bodies, start = [], [], 0
            while 0 <= (space := data.find(b" ", start)) < len(data) - size:
                words.append(data[start:space].lstrip(b"\n"))  # word2vec.c ends entries in \n
                start = space + 1 + size
                bodies.append(data[space + 1 : start])
            data = data[start:]
            if len(data) > size + MAX_WORD_BYTES:
                break
            if words := words[: None if limit is None else limit - read]:
                read += len(words)
                rows = np.frombuffer(b"".join(bodies), "<f4").reshape(-1, D)
                yield _checked(Block(_decode(path, words, encoding), rows[: len(words)]), encoding)
    if read != limit and data.strip():
        word = data.lstrip().partition(b" ")[0].decode(errors="replace")
        raise ValueError(f"{path} is cut short or damaged at entry {read + 1:,} ({shown(word)})")


def _decode(path: Path, words: list[bytes], encoding: str) -> list[str]:
    """Decode a block's words in one call, which is several times faster than a call for each."""
    try:
        text = b" ".join(words).decode(encoding, "surrogateescape")
    except (LookupError, UnicodeError):
        text = None
    if text is None or text.count(" ") != len(words) - 1:
        raise ValueError(f"{path} is a binary vector file, whose words cannot be {encoding} text")
    return unicodedata.normalize("NFC", text).split(" ")


def _text_blocks(
    lines: Iterator[str], D: int, encoding: str, wanted: set[str] | None
) -> Iterator[Block]:
    starts = {word.partition(" ")[0] for word in wanted or ()}  # a word may hold spaces
    while entries := [_split_word(line) for line in islice(lines, 1 + CACHE_BLOCK // D)]:
        block = Block([word for word, _ in entries], np.zeros((len(entries), D), np.float32))
        # Turning digits into floats is nearly all of the work, so unwanted rows are spared it.
        needed = [i for i, word in enumerate(block.words) if wanted is None or word in starts]
        try:
            block.rows[needed] = _parse([entries[i][1] for i in needed], D)
        except ValueError:
            for i in needed:
                _parse_odd_entry(block, i, entries[i][1])
        yield _checked(block, encoding)


def _parse(texts: list[str], D: int) -> Array:
    """Rows of D numbers each -> (rows, D). Anything else is a ValueError."""
    if not all(texts):
        raise ValueError("a row is empty")
    rows = np.loadtxt(texts, np.float32, comments=None, ndmin=2) if texts else np.empty((0, D))
    return rows.reshape(len(texts), D)


def _parse_odd_entry(block: Block, i: int, text: str) -> None:
    """Fill in entry i, or say what is wrong with it."""
    fields, D = text.split(), block.rows.shape[1]
    extra, numbers = fields[:-D], fields[-D:]
    if len(numbers) < D or any(map(_is_number, extra)):
        block.faults[i] = f"has {len(fields)} numbers, not {D}"
    elif wrong := [number for number in numbers if not _is_number(number)]:
        block.faults[i] = f"holds {shown(wrong[0])}, which is not a number like -0.25"
    else:  # what comes before the last D fields belongs to a word with spaces in it
        block.words[i] = " ".join([block.words[i], *extra])
        with np.errstate(over="ignore"):  # becomes infinite, and is reported as that
            block.rows[i] = [float(number) for number in numbers]


def _checked(block: Block, encoding: str) -> Block:
    """Add the faults that both formats can have."""
    for i in not_finite(block.rows):
        block.faults[i] = "holds NaN or an infinite number"
    if _UNDECODED.search("".join(block.words)):
        for i, word in enumerate(block.words):
            if _UNDECODED.search(word):
                block.faults[i] = (
                    f"is not {encoding.removesuffix('-sig')} text: the word is cut inside a "
                    "character, or the file needs another --encoding, such as cp949"
                )
    return block


def _check_width(path: Path, D: int) -> int:
    if not 1 <= D <= MAX_WIDTH:
        raise ValueError(f"{path}: vectors of {D:,} numbers are outside 1 .. {MAX_WIDTH:,}")
    return D


def _split_word(line: str) -> tuple[str, str]:
    start = _ENTRY.match(line)
    assert start is not None  # the pattern also matches nothing
    return start[1], line[start.end() :]


def not_finite(rows: Array) -> list[int]:
    """The positions of the rows that hold NaN or an infinite number."""
    finite = np.isfinite(rows)
    return [] if finite.all() else np.flatnonzero(~finite.all(axis=1)).tolist()


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def shown(text: str) -> str:
    """A word or line from a file, short and printable."""
    return repr(_UNDECODED.sub("?", text[:40]))
