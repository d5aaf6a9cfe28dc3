"""One language's way from text to ids and back."""

import re
from collections.abc import Sequence
from typing import Any

from common.core.arrays import Array
from common.tokenizer import detokenize, get_tokenizer
from common.translation.subwords import Subwords
from common.vocabulary import END, PAD, START, UNK, Vocabulary

SPECIALS = (PAD, UNK, START, END)
PAD_ID, UNK_ID, START_ID, END_ID = range(len(SPECIALS))


class Codec:
    """text -> tokens -> pieces -> ids, and the reverse.

    words:     the vocabulary of pieces, `SPECIALS` first
    merges:    byte-pair merges that cut tokens into pieces; with none, a token is one piece
    unit:      the tokenizer: "words", "characters" or "spaces"
    lower:     whether case is dropped
    reverse:   whether the pieces are read backwards (Sutskever et al., 2014)
    full_stop: whether a text that ends in a word gets one. A model that has only read finished
               sentences does not know where to stop without it
    """

    def __init__(
        self,
        words: Sequence[str] = SPECIALS,
        merges: Sequence[str] = (),
        unit: str = "words",
        lower: bool = False,
        reverse: bool = False,
        full_stop: bool = False,
    ) -> None:
        self.vocabulary = Vocabulary(words, UNK)
        self.merges = list(merges)
        self.subwords = Subwords(self.merges) if self.merges else None
        self.unit, self.lower, self.reverse, self.full_stop = unit, lower, reverse, full_stop
        self.tokenize = get_tokenizer(unit, lower)

    @classmethod
    def learn(cls, texts: Sequence[str], subwords: int = 0, **options: Any) -> "Codec":
        """Learn up to `subwords` merges, then the vocabulary. `options` go to the constructor."""
        codec = cls(**options)
        if subwords and codec.unit != "characters":
            merges = Subwords.learn(list(map(codec.tokenize, texts)), subwords).merges
            codec = cls(merges=merges, **options)
        codec.vocabulary = Vocabulary.build(map(codec.pieces, texts), 1, None, SPECIALS, UNK)
        return codec

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments other than words and merges."""
        return {name: getattr(self, name) for name in ("unit", "lower", "reverse", "full_stop")}

    def pieces(self, text: str) -> list[str]:
        """What the model reads, in the order in which it reads it."""
        tokens = self.tokenize(text.strip())
        if self.full_stop and tokens and tokens[-1][-1].isalnum():
            tokens = [*tokens, "."]
        pieces = self.subwords.split(tokens) if self.subwords else tokens
        return pieces[::-1] if self.reverse else pieces

    def encode(self, text: str) -> Array:
        """The ids of `pieces`, without start or end token."""
        return self.vocabulary.encode(self.pieces(text))

    def tokens(self, pieces: list[str]) -> list[str]:
        """Join pieces into whole tokens again."""
        pieces = pieces[::-1] if self.reverse else pieces
        return self.subwords.join(pieces) if self.subwords else pieces

    def text(self, pieces: list[str]) -> str:
        """Join pieces into text as people write it."""
        tokens = self.tokens(pieces)
        return "".join(tokens) if self.unit == "characters" else attach_clitics(detokenize(tokens))

    def __len__(self) -> int:
        return len(self.vocabulary)


def attach_clitics(text: str) -> str:
    """Undo a habit of tokenised corpora: "the kid 's table" -> "the kid's table"."""
    return re.sub(r"(?<=\w) (?='(?:s|t|d|m|re|ve|ll)\b)", "", text)
