"""How the entries of a vector file cut a token that has no vector of its own.

    baker's       ->  baker  's         at apostrophes, hyphens and other marks
    baker-owned   ->  baker  owned
    영화관에서도  ->  영화관  에서  도     the longest entry first, from left to right

The second rule is for scripts that join several words or morphemes without a space. It needs
nothing but the entries, so any word2vec file of words, subwords, morphemes or characters will do.
"""

import re
import unicodedata
from collections.abc import Container, Iterable

from common.tokenizer import longest_first
from common.tokenizer.units import HANGUL, UNSPACED

LONGEST_PIECE = 12  # characters

_JOINED = HANGUL + UNSPACED
_PUNCTUATION = '.,;:!?"“”()[]…'  # still on a word that was cut out at spaces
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
        elif JOINED_RUN.match(part):
            pieces += longest_first(part, entries, LONGEST_PIECE)
        else:
            pieces.append(part)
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
    token = unicodedata.normalize("NFC", token).replace("’", "'").replace("ʼ", "'")
    return [part.strip(_PUNCTUATION) or part for part in _PART.findall(token)]


def _entry(text: str, entries: Container[str]) -> str | None:
    if text in entries:
        return text
    text = unicodedata.normalize("NFC", text)
    return next((form for form in (text, text.lower()) if form in entries), None)
