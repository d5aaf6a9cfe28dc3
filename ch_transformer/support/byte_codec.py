"""GPT-2's tokenizer: byte-pair merges over the bytes of UTF-8, so that no text is unknown.

    I don't eat 밥  ->  I | Ġdon | 't | Ġeat | Ġë | ° | ¥

Each byte is written as one visible symbol, and Ġ is the space.
"""

import codecs
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.translation.subwords import Subwords
from common.vocabulary import Vocabulary

END_OF_TEXT = "<|endoftext|>"

# A byte that prints in Latin-1 is its own symbol. The others take the characters from 256 on.
_spare = map(chr, count(256))
SYMBOLS = [chr(b) if chr(b).isprintable() and b != 32 else next(_spare) for b in range(256)]
_BYTES = {symbol: b for b, symbol in enumerate(SYMBOLS)}

# OpenAI's pattern, for ASCII: a clitic; letters, digits or signs with a space before; white space.
_WORD = re.compile(
    r"'(?:s|t|re|ve|m|ll|d)| ?[A-Za-z]+| ?[0-9]+| ?[^\sA-Za-z0-9]+|\s+(?!\S)|\s+", re.ASCII
)


def split_words(text: str) -> list[str]:
    """Cut the text where no merge may cross.

    `re` lacks Unicode's classes of letters and numbers. So the pattern runs on a copy of the
    text in which an ASCII character of the same class stands in for every other character.
    """
    classes = "".join(map(_stand_in, text))
    return [text[match.start() : match.end()] for match in _WORD.finditer(classes)]


@cache
def _stand_in(character: str) -> str:
    if character.isascii():
        return character
    if character.isspace():
        return "\t"
    return {"L": "a", "N": "0"}.get(unicodedata.category(character)[0], "!")


class ByteCodec:
    """A `TextCodec` from GPT-2's two files: `words` as in vocab.json, `merges` as in merges.txt.

    As in `transformers`, the text is not normalised, and a typed <|endoftext|> is that token.
    """

    unit: Any = "subwords"
    never_ids: Sequence[int] = ()

    def __init__(self, words: Sequence[str], merges: Sequence[str]) -> None:
        self.vocabulary, self.subwords = Vocabulary(words), Subwords(merges)
        made = {END_OF_TEXT, *SYMBOLS, *(merge.replace(" ", "") for merge in merges)}
        if lacking := made.difference(words):
            raise ValueError(f"the vocabulary lacks the token {min(lacking)!r}")
        # Markers such as <pad>, and spare tokens, come from no merge. Two made tokens joined do.
        for word in (word for word in words if word not in made and word[:1] not in "<["):
            if any(word[:i] in made and word[i:] in made for i in range(len(word))):
                raise ValueError(f"no merge makes the token {word!r}, so some are missing")
        self.start_id = self.vocabulary[END_OF_TEXT]
        self.end_id: int | None = self.start_id
        self._pieces_of: dict[str, list[str]] = {}  # most words come many times

    def pieces(self, text: str) -> list[str]:
        """The tokens, as vocab.json spells them."""
        pieces = []
        for document in text.split(END_OF_TEXT):
            for word in split_words(document):
                if word not in self._pieces_of:
                    self._pieces_of[word] = self.subwords.merge(SYMBOLS[b] for b in word.encode())
                pieces += self._pieces_of[word]
            pieces.append(END_OF_TEXT)
        return pieces[:-1]

    def encode(self, text: str) -> Array:
        return self.vocabulary.encode(self.pieces(text))

    def decode(self, ids: ArrayLike) -> str:
        return "".join(self.write_out("", np.ravel(ids).tolist()))

    def bytes_of(self, token_id: int) -> bytes:
        """One token's bytes, which may be a part of a character."""
        return bytes(_BYTES.get(symbol, ord("?")) for symbol in self.vocabulary.words[token_id])

    def prompt_ids(self, prompt: str) -> list[int]:
        return self.encode(prompt).tolist() or [self.start_id]

    def unseen(self, text: str) -> list[str]:
        return []

    def write_out(self, prompt: str, ids: Iterable[int]) -> Iterator[str]:
        yield prompt
        # The bytes of an unfinished character wait for the next token.
        yield from codecs.iterdecode(map(self.bytes_of, ids), "utf-8", "replace")

    def stored(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        return {"bytes": True}, {"words": self.vocabulary.words, "merges": self.subwords.merges}
