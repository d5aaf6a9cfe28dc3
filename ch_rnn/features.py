"""What the tagger and the classifier know about a token: a few strings, each with a vector.

    tokens     "Googling"  ->  googling
    spelling   "Googling"  ->  googling, shape Xx, starts g, starts go, ends ng, ends ing, ...
    pairs      "not good"  ->  (not, "start + not"), (good, "not + good")

A word never seen in training still has a known ending, and that often gives away its tag.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby

from common.core.arrays import Array, pad
from common.tokenizer import get_tokenizer, tokenize
from common.vocabulary import UNK, Vocabulary

Tokens = Sequence[str]

MAX_TOKENS = 5000  # in one sentence: a batch is padded to its longest, and BPTT keeps every step

_CLITIC = r"n['’]t|['’](?:s|m|d|re|ve|ll)"
_LOOSE_CLITIC = re.compile(rf"(?<=\w) (?=(?:{_CLITIC})\b)", re.IGNORECASE)
_WORD_AND_CLITIC = re.compile(rf"(.+)({_CLITIC})", re.IGNORECASE)


def split_text(text: str, unit: str) -> list[str]:
    """A text's tokens, capitals kept. unit: "words", "characters" or "spaces"

    The English treebanks write didn't as did n't, so "words" cuts both spellings that way.
    """
    if unit != "words":
        return get_tokenizer(unit, lower=False)(text.strip())
    tokens: list[str] = []
    for token in tokenize(_LOOSE_CLITIC.sub("", text), lower=False):
        parts = _WORD_AND_CLITIC.fullmatch(token) if "'" in token else None
        tokens += parts.groups() if parts else [token]
    return tokens


@lru_cache(maxsize=1 << 16)
def spelling(token: str) -> tuple[str, ...]:
    """The word, its shape, and its first and last letters."""
    word = token.lower()
    letters = unicodedata.normalize("NFD", word)  # 간 is ㄱ ㅏ ㄴ, and that last ㄴ is a suffix
    return (
        word,
        f"shape {''.join(kind for kind, _ in groupby(map(_kind, token)))}",
        f"last letter {letters[-1:]}",
        *(f"starts {n} {word[:n]}" for n in (1, 2, 3, 4)),
        *(f"ends {n} {word[-n:]}" for n in (1, 2, 3, 4)),
    )


def _tokens(sentence: Tokens) -> Iterator[str]:
    return map(str.lower, sentence)


def _spellings(sentence: Tokens) -> Iterator[str]:
    return chain.from_iterable(map(spelling, sentence))


def _pairs(sentence: Tokens) -> Iterator[str]:
    before = "start"
    for token in _tokens(sentence):
        yield from (token, f"{before} + {token}")
        before = token


# Each gives the same number of features, F, for every token of a sentence.
FEATURES: dict[str, Callable[[Tokens], Iterator[str]]] = {
    "tokens": _tokens,
    "spelling": _spellings,
    "pairs": _pairs,
}


class Features:
    """Sentences to feature ids. `kind` is a key of FEATURES; id 0 is any unseen feature."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self.kind, self.vocab = kind, Vocabulary(names, UNK)
        self.F = len(list(FEATURES[kind](["a"])))

    @classmethod
    def build(cls, kind: str, sentences: Iterable[Tokens], min_count: int = 1) -> "Features":
        """Number the features that occur at least `min_count` times."""
        return cls(kind, Vocabulary.build(map(FEATURES[kind], sentences), min_count, unknown=UNK))

    def encode(self, sentence: Tokens) -> Array:
        """T tokens -> (T, F) ids."""
        check_length(sentence)
        return self.vocab.encode(FEATURES[self.kind](sentence)).reshape(-1, self.F)

    def stack(self, encoded: Sequence[Array]) -> tuple[Array, Array]:
        """N results of `encode` -> ids (N, T, F), padded with 0, and lengths (N,)."""
        ids, sizes = pad([sentence.ravel() for sentence in encoded])
        return ids.reshape(len(ids), -1, self.F), sizes // self.F


def check_length(sentence: Tokens) -> None:
    """Refuse a sentence of more than MAX_TOKENS."""
    if len(sentence) > MAX_TOKENS:
        raise ValueError(
            f"the text that starts {' '.join(sentence[:8])[:40]!r} has {len(sentence):,} tokens, "
            f"and the limit is {MAX_TOKENS:,}; split it into shorter ones"
        )


def _kind(letter: str) -> str:
    if letter.isalpha():
        return "X" if letter.isupper() else "x" if letter.islower() else "가"
    return "9" if letter.isdigit() else letter
