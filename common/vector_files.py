"""The files in which word vectors travel. Each may be gzipped.

    word2vec binary   "V D\\n", then for each word: the word, a space, D float32 numbers
    word2vec text     "V D\\n", then a line for each word: the word and D numbers (also fastText)
    GloVe text        the same lines without the header

A file is read a block of entries at a time, so memory holds little but the rows that are kept.
"""

import gzip
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np

from common.arrays import CACHE_BLOCK, Array, row_blocks
from common.checks import check_positive
from common.notices import notice
from common.storage import atomic_write
from common.text import ENCODING, open_bytes, read_lines

MAX_NUMBERS = 2**32  # 16 GB of float32; GoogleNews has 0.9e9
MAX_WIDTH = 100_000
MAX_WORD_BYTES = 10_000

_HEADER = re.compile(r"\s*([0-9]+)[ \t]+([0-9]+)\s*")
_ENTRY = re.compile(r"[ \t]*([^ \t]*)[ \t]*")  # never `split()`: a word may hold U+00A0
_UNDECODED = re.compile("[\udc80-\udcff]")  # how "surrogateescape" marks bytes that are not text


@dataclass
class _Block:
    """Consecutive entries, and what is wrong with any of them, by position."""

    words: list[str]
    rows: Array
    faults: dict[int, str] = field(default_factory=dict)


def read_vectors(
    path: str | Path,
    limit: int | None = None,
    words: Iterable[str] | None = None,
    encoding: str = ENCODING,
    skip_bad: bool = False,
) -> tuple[list[str], Array]:
    """The words of a file and their (V, D) float32 matrix. See `WordVectors.load`."""
    check_positive("WordVectors.load", limit=limit)
    if isinstance(words, str):
        raise TypeError(f"WordVectors.load: words must be a list of words, got {words!r}")
    wanted = None if words is None else {unicodedata.normalize("NFC", word) for word in words}
    count, D, blocks = _open(Path(path), encoding, limit, wanted)

    sizes = [n for n in (count, limit, None if wanted is None else len(wanted)) if n is not None]
    if min(sizes, default=0) * D > MAX_NUMBERS:
        raise ValueError(
            f"{path}: {min(sizes):,} vectors of {D} numbers are over the limit of "
            f"{MAX_NUMBERS:,} numbers; load a part with limit= or words= (--limit)"
        )
    matrix = np.empty((0 if count is None else min(sizes), D), np.float32)
    kept: dict[str, None] = {}  # a set that remembers its order
    repeats, damaged, read = [], [], 0
    for block in blocks:
        _find_faults(block, encoding)
        picked = []
        for i, word in enumerate(block.words):
            needed = wanted is None or word in wanted
            if i in block.faults:
                damaged.append(f"entry {read + i + 1:,} ({_shown(word)}) {block.faults[i]}")
                if needed and not skip_bad:
                    raise ValueError(
                        f"{path}: {damaged[-1]}. To pass over a few damaged entries, use "
                        "skip_bad=True (--skip-bad)"
                    )
            elif word in kept:
                repeats.append(word)
            elif needed:
                kept[word] = None
                picked.append(i)
        if len(kept) > len(matrix):  # without a header, the size is known only at the end
            matrix.resize((len(kept) * 9 // 8, D), refcheck=False)
        matrix[len(kept) - len(picked) : len(kept)] = block.rows[picked]
        read += len(block.words)
        if wanted is not None and len(kept) == len(wanted):
            break
    else:
        _check_count(path, read, count, limit)
    matrix.resize((len(kept), D), refcheck=False)

    if damaged:
        notice(f"{path}: passed over {len(damaged):,} of {read:,} entries; {damaged[0]}.")
    if repeats:
        notice(
            f"{path}: {len(repeats):,} of {read:,} entries repeat a word, such as "
            f"{_shown(repeats[0])}; the first vector of each is kept."
        )
    if not kept and wanted is None:
        raise ValueError(f"{path} holds no vectors")
    return list(kept), matrix


def write_vectors(
    path: str | Path, words: Sequence[str], matrix: Array, binary: bool | None = None
) -> None:
    """Write word2vec's format in UTF-8. An older file stays whole until the new one is complete."""
    name = Path(path).name.lower()
    binary = name.removesuffix(".gz").endswith(".bin") if binary is None else binary
    if not all(words) or re.search("[ \t\r\n\0]", "".join(words)):
        word = next(word for word in words if not re.fullmatch("[^ \t\r\n\0]+", word))
        raise ValueError(
            f"cannot save the word {word!r}: in a vector file white space ends a word, and none "
            "is empty; join the parts, as in new_york"
        )
    numbers = " ".join(["%.9g"] * matrix.shape[1])  # nine digits bring a float32 back exactly
    with (
        atomic_write(path) as raw,
        # Floats hardly compress, so a higher level would only cost time.
        gzip.GzipFile("", "wb", 1, raw, 0) if name.endswith(".gz") else nullcontext(raw) as file,
    ):
        file.write(b"%d %d\n" % matrix.shape)
        for part in row_blocks(matrix):
            rows = np.ascontiguousarray(matrix[part], "<f4")
            for i in _not_finite(rows):
                raise ValueError(f"cannot save {words[part][i]!r}: its vector holds NaN or inf")
            if binary:
                bodies = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
            else:
                bodies = [(numbers % tuple(row)).encode() for row in rows.tolist()]
            file.write(b"".join(b"%b %b\n" % (w.encode(), b) for w, b in zip(words[part], bodies)))


def _open(
    path: Path, encoding: str, limit: int | None, wanted: set[str] | None
) -> tuple[int | None, int, Iterator[_Block]]:
    """The number of entries that the header promises, their width D, and the entries."""
    with open_bytes(path) as file:
        header = _HEADER.fullmatch(file.readline(100).decode("latin-1"))
        if header and _is_binary(file.read(4096), int(header[2])):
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
                f"{path} is not a vector file: it starts with {_shown(first)}, not with two "
                "counts or with a word and its numbers, separated by spaces (not commas, "
                "semicolons or quotes) and with decimal points"
            )
        count, D, lines = None, sum(map(_is_number, fields)), chain([first], lines)
    return count, _check_width(path, D), _text_blocks(islice(lines, limit), D, wanted)


def _is_binary(start: bytes, D: int) -> bool:
    """Judge by the first entry. File names mislead: gensim writes text even to a .bin."""
    if re.match(rb"\s*\S+([ \t]+[-+.,0-9eE]+){%d,}[ \t]*[\r\n]" % min(D, 2), start):
        return False
    return re.search(rb"[^\s -~]", start.partition(b" ")[2][: 4 * D]) is not None


def _binary_blocks(path: Path, D: int, encoding: str, limit: int | None) -> Iterator[_Block]:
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
                yield _Block(_decode(path, words, encoding), rows[: len(words)])
    if read != limit and data.strip():
        word = data.lstrip().partition(b" ")[0].decode(errors="replace")
        raise ValueError(f"{path} is cut short or damaged at entry {read + 1:,} ({_shown(word)})")


def _decode(path: Path, words: list[bytes], encoding: str) -> list[str]:
    """Decode a block's words in one call, which is several times faster than a call for each."""
    try:
        text = b" ".join(words).decode(encoding, "surrogateescape")
    except (LookupError, UnicodeError):
        text = None
    if text is None or text.count(" ") != len(words) - 1:
        raise ValueError(f"{path} is a binary vector file, whose words cannot be {encoding} text")
    return unicodedata.normalize("NFC", text).split(" ")


def _text_blocks(lines: Iterator[str], D: int, wanted: set[str] | None) -> Iterator[_Block]:
    while entries := [_split_word(line) for line in islice(lines, 1 + CACHE_BLOCK // D)]:
        block = _Block([word for word, _ in entries], np.zeros((len(entries), D), np.float32))
        # Turning digits into floats is nearly all of the work, so unwanted rows are spared it.
        needed = [i for i, word in enumerate(block.words) if wanted is None or word in wanted]
        try:
            block.rows[needed] = _parse([entries[i][1] for i in needed], D)
        except ValueError:
            for i in needed:
                _parse_odd_entry(block, i, entries[i][1])
        yield block


def _parse(texts: list[str], D: int) -> Array:
    """Rows of D numbers each -> (rows, D). Anything else is a ValueError."""
    if not all(texts):
        raise ValueError("a row is empty")
    rows = np.loadtxt(texts, np.float32, comments=None, ndmin=2) if texts else np.empty((0, D))
    return rows.reshape(len(texts), D)


def _parse_odd_entry(block: _Block, i: int, text: str) -> None:
    """Fill in entry i, or say what is wrong with it."""
    fields, D = text.split(), block.rows.shape[1]
    extra, numbers = fields[:-D], fields[-D:]
    if len(numbers) < D or any(map(_is_number, extra)):
        block.faults[i] = f"has {len(fields)} numbers, not {D}"
    elif wrong := [number for number in numbers if not _is_number(number)]:
        block.faults[i] = f"holds {_shown(wrong[0])}, which is not a number like -0.25"
    else:  # what comes before the last D fields belongs to a word with spaces in it
        block.words[i] = " ".join([block.words[i], *extra])
        with np.errstate(over="ignore"):  # becomes infinite, and is reported as that
            block.rows[i] = [float(number) for number in numbers]


def _find_faults(block: _Block, encoding: str) -> None:
    """Add the faults that both formats can have."""
    for i in _not_finite(block.rows):
        block.faults[i] = "holds NaN or an infinite number"
    if _UNDECODED.search("".join(block.words)):
        for i, word in enumerate(block.words):
            if _UNDECODED.search(word):
                block.faults[i] = (
                    f"is not {encoding.removesuffix('-sig')} text: the word is cut inside a "
                    "character, or the file needs another --encoding, such as cp949"
                )


def _check_count(path: str | Path, read: int, count: int | None, limit: int | None) -> None:
    if count is not None and read > count:
        raise ValueError(f"{path} goes on to entry {read:,}, but its header promises {count:,}")
    if count is not None and read < min(count, limit or count):
        raise ValueError(
            f"{path} is cut short: it ends after entry {read:,} of the {count:,} that its "
            "header promises"
        )


def _check_width(path: Path, D: int) -> int:
    if not 1 <= D <= MAX_WIDTH:
        raise ValueError(f"{path}: vectors of {D:,} numbers are outside 1 .. {MAX_WIDTH:,}")
    return D


def _split_word(line: str) -> tuple[str, str]:
    start = _ENTRY.match(line)
    assert start is not None  # the pattern also matches nothing
    return start[1], line[start.end() :]


def _not_finite(rows: Array) -> list[int]:
    finite = np.isfinite(rows)
    return [] if finite.all() else np.flatnonzero(~finite.all(axis=1)).tolist()


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _shown(text: str) -> str:
    """A word or line from a file, short and printable."""
    return repr(_UNDECODED.sub("?", text[:40]))
