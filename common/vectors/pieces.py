"""How the entries of a vector file cut a token that has no vector of its own.

    baker's       ->  baker  's         at apostrophes, hyphens and other marks
    baker-owned   ->  baker  owned
    영화관에서도  ->  영화관  에서  도     the longest entry first, from left to right

The second rule is for scripts that join several words or morphemes without a space. It needs
nothing but the entries, so any word2vec file of words, subwords, morphemes or characters will do.
"""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator

LONGEST_PIECE = 12  # characters

# Thai, Lao, Tibetan, Myanmar, Khmer, Japanese, Chinese, and Korean letters and syllables
_JOINED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3131-\u318e"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
JOINED_RUN = re.compile(f"[{_JOINED}]+")
_PART = re.compile(
    rf"""
    [{_JOINED}]+
    | (?: n't | '(?:s|m|d|re|ve|ll) ) \b               # English endings, as GloVe has them
    | (?: (?!n't\b) [^-‐‑–'_/\s{_JOINED}] )+           # 3.14 and 10:30 stay whole
    """,
    re.VERBOSE | re.IGNORECASE,
)


def split_token(token: str, entries: Container[str]) -> list[str]:
    """The token if it is an entry, and else its parts. Each is tried as typed, then in lower case.

    What matches no entry is in the list too, as typed, for the caller to drop or report.
    """
    if entry := _entry(token, entries):
        return [entry]
    if token.isascii() and token.isalnum():  # most unknown words, and they have no parts
        return [token]
    pieces: list[str] = []
    for part in parts_of(token):
        if entry := _entry(part, entries):
            pieces.append(entry)
        else:
            pieces += _longest_first(part, entries) if JOINED_RUN.match(part) else [part]
    return pieces if any(piece in entries for piece in pieces) else [token]


def possible_pieces(tokens: Iterable[str]) -> set[str]:
    """All that `split_token` may look up for these tokens: the `words=` of `WordVectors.load`."""
    found = set(tokens)
    found |= {part for token in found for part in parts_of(token)}
    for run in list(filter(JOINED_RUN.fullmatch, found)):
        sizes = range(1, min(len(run), LONGEST_PIECE) + 1)
        found.update(run[i : i + size] for size in sizes for i in range(len(run) - size + 1))
    return found | {piece.lower() for piece in found}


def parts_of(token: str) -> list[str]:
    """A token cut at its hyphens, apostrophes and changes of script."""
    return _PART.findall(unicodedata.normalize("NFC", token).replace("’", "'"))


def _entry(text: str, entries: Container[str]) -> str | None:
    if text in entries:
        return text
    text = unicodedata.normalize("NFC", text)
    return next((form for form in (text, text.lower()) if form in entries), None)


def _longest_first(run: str, entries: Container[str]) -> Iterator[str]:
    """Where no entry starts, a single character is a piece."""
    start = 0
    while start < len(run):
        end = min(start + LONGEST_PIECE, len(run))
        while end > start + 1 and run[start:end] not in entries:
            end -= 1
        yield run[start:end]
        start = end
