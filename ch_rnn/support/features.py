"""How the tagger and the classifier see a text: as tokens, each with a few features.

    tokens     "Googling"  ->  googling
    spelling   "Googling"  ->  googling, shape Xx, starts g, starts go, ends ng, ends ing, ...
    pairs      "not good"  ->  (not, "start + not"), (good, "not + good")

A word never seen in training still has a known ending, and that often gives away its tag.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby

from common.core.arrays import Array, pad
from common.tokenizer import Tokenizer, get_tokenizer, tokenize
from common.vectors import split_token
from common.vocabulary import UNK, Vocabulary

Tokens = Sequence[str]

MAX_TOKENS = 5000  # in one text: a batch is padded to its longest, and BPTT keeps every step
MOST_PARTS = 16  # of one token, such as the four of U.S.

_CLITIC = r"n['’]t|['’](?:s|m|d|re|ve|ll)"
_LOOSE_CLITIC = re.compile(rf"(?<=\w) (?=(?:{_CLITIC})\b)", re.IGNORECASE)
_WORD_AND_CLITIC = re.compile(rf"(.+)({_CLITIC})", re.IGNORECASE)
_ADDRESS = re.compile(r"(?a)(\b(?:https?://|www\.)\S*[\w/]|(?<![\w.+-])[\w.+-]+@[\w.-]*\w)")
_WHOLE = re.compile(rf"{_ADDRESS.pattern}|{_CLITIC}", re.IGNORECASE)
# Data that keeps one run of such a family whole would keep the others, if it had them.
_ALIKE = [
    {f"{title} ." for title in ("Dr", "Mr", "Mrs", "Ms", "Prof", "St", "Mt", "Capt", "Sgt")},
    {" ".join(["X ."] * letters) for letters in (2, 3, 4, 5)},  # U.S. and U.S.A.
]


class Cutter:
    """Cuts a text into tokens, capitals kept.

    unit:         "words", "subwords", "characters", "spaces" or your own function
    joins:        from `learn_joins`, for a model that was trained on lists of tokens
    subwords:     for that unit, the pieces that a word is cut into, longest first
    keeps_lists:  take a list of tokens as it is, as a tagger must. `joins` implies it
    """

    def __init__(
        self,
        unit: str | Tokenizer,
        joins: Iterable[str] | None = None,
        subwords: Iterable[str] = (),
        keeps_lists: bool = False,
    ) -> None:
        self.unit, self.subwords = unit, set(subwords)
        self.keeps_lists = keeps_lists or joins is not None
        self.joins = None if joins is None else set(joins)

    def __call__(self, text: str | Tokens) -> list[str]:
        if isinstance(text, str):
            return self._cut(text)
        if self.unit == "characters":
            raise TypeError("this model reads characters: give it strings, not lists of words")
        if self.keeps_lists or callable(self.unit):
            return [unicodedata.normalize("NFC", token) for token in text]
        return self._cut(" ".join(text))  # the model learnt from our cuts, and these may be others

    def _cut(self, text: str) -> list[str]:
        if self.unit not in ("words", "subwords"):
            tokens = get_tokenizer(self.unit, lower=False)(text.strip())
            if callable(self.unit) and not all(isinstance(token, str) for token in tokens):
                raise TypeError(f"unit must return strings, got {str(tokens)[:60]}")
            return tokens
        text = _LOOSE_CLITIC.sub("", text)
        if self.joins is None:
            words = _words(text)
        else:
            words = [word for chunk in text.split() for word in _join(_parts(chunk), self.joins)]
        if self.unit == "words":
            return words
        return [piece for word in words for piece in split_token(word, self.subwords)]


def learn_joins(sentences: Iterable[Tokens]) -> list[str]:
    """The runs of parts that these sentences keep as one token more often than not.

    A run is listed as it is spelt, such as "Dr ." for Dr., or as an outline, which also
    covers new tokens: "X . X ." stands for U.S. and U.K.
    """
    tokens = list(chain.from_iterable(sentences))
    joins: set[str] = set()
    for view in (str, _outline):
        seen_as = {token: tuple(map(view, _parts(token))) for token in set(tokens)}
        runs = [seen_as[token] for token in tokens]
        whole = Counter(run for run in runs if len(run) > 1)
        firsts = {run[0] for run in whole}
        starts = (i for i, run in enumerate(runs) if run and run[0] in firsts)
        spans = chain.from_iterable(accumulate(runs[i : i + 5]) for i in starts)
        anyhow = Counter(filter(whole.__contains__, spans))  # as one token, or as up to five
        joins.update(" ".join(run) for run, count in whole.items() if 2 * count > anyhow[run])
    return sorted(joins.union(*(family for family in _ALIKE if family & joins)))


def _words(text: str) -> list[str]:
    """Words and signs. The English treebanks write didn't as did n't, so that is cut too."""
    words: list[str] = []
    for word in tokenize(text, lower=False):
        halves = _WORD_AND_CLITIC.fullmatch(word) if "'" in word else None
        words += halves.groups() if halves else [word]
    return words


def _parts(chunk: str) -> list[str]:
    """The finest cut of a text without spaces: also at hyphens and apostrophes."""
    if chunk.isalnum() or _WHOLE.fullmatch(chunk):
        return [chunk]
    parts = []
    for stretch in _ADDRESS.split(chunk):
        for word in [stretch] if _WHOLE.fullmatch(stretch) else _words(stretch):
            parts += [word] if _WHOLE.fullmatch(word) else re.split("([-'])", word)
    return [part for part in parts if part]


def _join(parts: list[str], joins: set[str]) -> Iterator[str]:
    """From the left, the longest run of parts that is listed in `joins`."""
    start, outlines = 0, [_outline(part) for part in parts]
    while start < len(parts):
        for end in range(min(start + MOST_PARTS, len(parts)), start, -1):  # ends at a single part
            if " ".join(parts[start:end]) in joins or " ".join(outlines[start:end]) in joins:
                break
        yield "".join(parts[start:end])
        start = end


@lru_cache(maxsize=1 << 16)
def _outline(part: str) -> str:
    return _shape(part) + ("+" if len(part) > 1 else "")


def _shape(token: str) -> str:
    return "".join(kind for kind, _ in groupby(map(_kind, token)))


def _kind(letter: str) -> str:
    if letter.isalpha():
        return "X" if letter.isupper() else "x" if letter.islower() else "가"
    return "9" if letter.isdigit() else letter


@lru_cache(maxsize=1 << 16)
def spelling(token: str) -> tuple[str, ...]:
    """The word, its shape, and its first and last letters."""
    word = token.lower()
    letters = unicodedata.normalize("NFD", word)  # 간 is ㄱ ㅏ ㄴ, and that last ㄴ is a suffix
    return (
        word,
        f"shape {_shape(token)}",
        f"last letter {letters[-1:]}",
        *(f"starts {n} {word[:n]}" for n in (1, 2, 3, 4)),
        *(f"ends {n} {word[-n:]}" for n in (1, 2, 3, 4)),
    )


def _pairs(sentence: Tokens) -> Iterator[str]:
    before = "start"
    for token in map(str.lower, sentence):
        yield from (token, f"{before} + {token}")
        before = token


# Each gives the same number of features, F, for every token of a sentence.
FEATURES: dict[str, Callable[[Tokens], Iterator[str]]] = {
    "tokens": lambda sentence: map(str.lower, sentence),
    "spelling": lambda sentence: chain.from_iterable(map(spelling, sentence)),
    "pairs": _pairs,
}


class Features:
    """Tokens to feature ids. `kind` is a key of FEATURES; id 0 is any unseen feature."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self.kind, self.vocab = kind, Vocabulary(names, UNK)
        self.F = len(list(FEATURES[kind](["a"])))

    @classmethod
    def build(cls, kind: str, sentences: Iterable[Tokens], min_count: int = 1) -> "Features":
        """Number the features that occur at least `min_count` times."""
        return cls(kind, Vocabulary.build(map(FEATURES[kind], sentences), min_count, unknown=UNK))

    def encode(self, sentence: Tokens) -> Array:
        """T tokens -> (T, F) ids."""
        if len(sentence) > MAX_TOKENS:
            raise ValueError(
                f"the text that starts {' '.join(sentence[:8])[:40]!r} has {len(sentence):,} "
                f"tokens, and the limit is {MAX_TOKENS:,}; split it into shorter ones"
            )
        return self.vocab.encode(FEATURES[self.kind](sentence)).reshape(-1, self.F)

    def stack(self, encoded: Sequence[Array]) -> tuple[Array, Array]:
        """N results of `encode` -> ids (N, T, F), padded with 0, and lengths (N,)."""
        ids, sizes = pad([sentence.ravel() for sentence in encoded])
        return ids.reshape(len(ids), -1, self.F), sizes // self.F
