"""Text to words and punctuation marks, in any script."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache

Tokenizer = Callable[[str], list[str]]

_ODD_SPACE = re.compile(r"[^\S \n]")
_OPENING = frozenset("([{“‘«¿¡$£₩#/「『（")
_CLOSING = frozenset(")]}”’».,!?;:%/…。、，！？」』）")


def tokenize(text: str, lower: bool = True) -> list[str]:
    """Split text into words and punctuation marks.

        "Tea, please.  Tea now!"  ->  tea , please . tea now !

    A word is a run of letters and digits, so 밥은? gives 밥은 and ?. These stay in one piece:
    - an apostrophe or hyphen inside a word: didn't, well-known (a curly ’ becomes ')
    - a point, comma or colon between digits: 3.14, 1,000, 10:30
    - the markers <unk>, <eos>, <pad>, <s> and </s>
    """
    text = normalize(text, lower).replace("’", "'")
    tokens = []
    for chunk in text.split():
        if chunk.isalnum():  # most chunks are bare words, and skip the slower pattern
            tokens.append(chunk)
        else:
            tokens += _token_pattern().findall(chunk)
    return tokens


def characters(text: str, lower: bool = False) -> list[str]:
    """One token for each character or Hangul syllable. A tab or no-break space becomes a space."""
    return list(_ODD_SPACE.sub(" ", normalize(text, lower)))


def get_tokenizer(kind: str | Tokenizer = "words", lower: bool = True) -> Tokenizer:
    """The function from a text to its tokens.

    kind: "words" (`tokenize`), "characters", "spaces" (for text that is already tokenised), or
          your own function, such as a Korean morpheme analyser
    """
    named: dict[str, Tokenizer] = {
        "words": lambda text: tokenize(text, lower),
        "characters": lambda text: characters(text, lower),
        "spaces": lambda text: normalize(text, lower).split(),
    }
    if callable(kind):
        return lambda text: list(kind(normalize(text, lower)))
    if kind not in named:
        raise ValueError(f"unknown tokenizer {kind!r}; choose {', '.join(named)} or a function")
    return named[kind]


def detokenize(tokens: Iterable[str]) -> str:
    """Join tokens into readable text, with no space before a comma or inside brackets and quotes.

    tea , please . " now " !  ->  tea, please. "now"!
    """
    tokens = list(tokens)
    parts = []
    open_quotes: set[str] = set()
    attached = True  # whether the next token follows without a space
    for i, token in enumerate(tokens):
        opens, closes = token in _OPENING, set(token) <= _CLOSING
        if token in ('"', "'"):  # one sign serves both ends, so they take turns
            after_plural = token == "'" and i > 0 and tokens[i - 1].endswith("s")  # the dogs' bowls
            unpaired = tokens[i:].count(token) % 2 == 1
            closes = token in open_quotes or (after_plural and unpaired)
            opens = not closes
            open_quotes = open_quotes | {token} if opens else open_quotes - {token}
        parts.append(token if attached or closes else " " + token)
        attached = opens
    return "".join(parts)


def longest_first(text: str, known: Container[str], longest: int) -> Iterator[str]:
    """Cut off the longest known piece, again and again. Where none starts, one character."""
    start = 0
    while start < len(text):
        end = min(start + longest, len(text))
        while end > start + 1 and text[start:end] not in known:
            end -= 1
        yield text[start:end]
        start = end


def check_tokens(tokens: Iterable[str]) -> Iterable[str]:
    """Refuse a string in place of its tokens: it would silently be taken letter by letter."""
    if isinstance(tokens, str):
        raise TypeError(f"expected a list of tokens, got the string {tokens[:40]!r}; tokenize it")
    return tokens


def normalize(text: str, lower: bool = False) -> str:
    """The text in NFC, in which equal-looking strings are equal."""
    if not isinstance(text, str):
        raise TypeError(f"a tokenizer takes one string, got {type(text).__name__}")
    return unicodedata.normalize("NFC", text.lower() if lower else text)


@cache
def _token_pattern() -> re.Pattern[str]:
    # \w leaves out combining marks, such as the vowel signs of Hindi and Thai.
    marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
    marks += "\u00ad\u200c\u200d"  # the soft hyphen and the joiners also sit inside words
    return re.compile(
        rf"""
        \w [\w{marks}]* (?: (?: ['-] | (?<=\d)[.,:](?=\d) ) \w [\w{marks}]* )*  # word or number
        | <(?:unk|eos|pad|/?s)>
        | [^\s\u200b\ufeff]  # any other sign, but for the two spaces of no width
          (?: \u200d\W | [{marks}\U0001f3fb-\U0001f3ff] )*  # the rest of an emoji
        """,
        re.VERBOSE,
    )
