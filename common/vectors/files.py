"""The files in which word vectors travel. Each may be gzipped.

    word2vec binary   "V D\\n", then for each word: the word, a space, D float32 numbers
    word2vec text     "V D\\n", then a line for each word: the word and D numbers (also fastText)
    GloVe text        the same lines without the header

A file is read a block of entries at a time, so memory holds little but the rows that are kept.
"""

import gzip
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_positive
from common.fast.blocks import row_blocks
from common.output.printing import notice
from common.output.storage import atomic_write
from common.text import ENCODING
from common.vectors.entries import not_finite, open_entries, shown

MAX_NUMBERS = 2**32  # 16 GB of float32; GoogleNews has 0.9e9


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
    count, D, blocks = open_entries(Path(path), encoding, limit, wanted)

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
        picked = []
        for i, word in enumerate(block.words):
            needed = wanted is None or word in wanted
            if i in block.faults:
                damaged.append(f"entry {read + i + 1:,} ({shown(word)}) {block.faults[i]}")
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
            f"{shown(repeats[0])}; the first vector of each is kept."
        )
    if not kept and wanted is None:
        raise ValueError(f"{path} holds no vectors")
    return list(kept), matrix


def write_vectors(
    path: str | Path, words: Sequence[str], matrix: Array, binary: bool | None = None
) -> None:
    """Write word2vec's format in UTF-8. An older file stays whole until the new one is complete."""
    name = Path(path).name.lower()
    if name.endswith(".npz"):
        raise ValueError(f"{path}: .npz is for models; end a vector file's name in .bin or .txt")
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
            for i in not_finite(rows):
                raise ValueError(f"cannot save {words[part][i]!r}: its vector holds NaN or inf")
            if binary:
                bodies = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
            else:
                bodies = [(numbers % tuple(row)).encode() for row in rows.tolist()]
            file.write(b"".join(b"%b %b\n" % (w.encode(), b) for w, b in zip(words[part], bodies)))


def _check_count(path: str | Path, read: int, count: int | None, limit: int | None) -> None:
    if count is not None and read > count:
        raise ValueError(f"{path} goes on to entry {read:,}, but its header promises {count:,}")
    if count is not None and read < min(count, limit or count):
        raise ValueError(
            f"{path} is cut short: it ends after entry {read:,} of the {count:,} that its "
            "header promises"
        )
