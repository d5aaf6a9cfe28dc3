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
_DIGIT_OR_REST = re.compile("[0-9]|[^0-9]+")
_LAST_SPACES = re.compile(r"(?<=\S) +\Z| \Z")  # of an indentation, only the last one


def split_words(text: str, digits: bool = False) -> list[str]:
    """Cut the text where no merge may cross. With `digits`, each of those is cut out first.

    `re` lacks Unicode's classes of letters and numbers. So the pattern runs on a copy of the
    text in which an ASCII character of the same class stands in for every other character.
    """
    classes = "".join(map(_stand_in, text))
    spans = [part.span() for part in _DIGIT_OR_REST.finditer(classes)] if digits else [()]
    return [text[m.start() : m.end()] for span in spans for m in _WORD.finditer(classes, *span)]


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
    So is any of `added`, the tokens that a fine-tuned model was given, such as <pad>.
    SmolLM2's tokenizer also cuts out `digits`, and has no token for a few rare bytes.
    """

    unit: Any = "subwords"
    never_ids: Sequence[int] = ()

    def __init__(
        self,
        words: Sequence[str],
        merges: Sequence[str],
        added: Sequence[str] = (),
        start: str = END_OF_TEXT,
        end: str = END_OF_TEXT,
        digits: bool = False,
    ) -> None:
        self.vocabulary, self.subwords, self.end = Vocabulary(words), Subwords(merges), end
        self.digits = digits
        self.added = sorted(
            {*added, *{END_OF_TEXT}.intersection(words)}, key=lambda t: (-len(t), t)
        )
        made = {start, end, *added, *SYMBOLS[32:127], *(merge.replace(" ", "") for merge in merges)}
        if lacking := made.difference(words):
            raise ValueError(f"the vocabulary lacks the token {min(lacking)!r}")
        made.update(SYMBOLS)
        # Markers such as <pad>, and spare tokens, come from no merge. Two made tokens joined do.
        for word in (word for word in words if word not in made and word[:1] not in "<["):
            if any(word[:i] in made and word[i:] in made for i in range(len(word))):
                raise ValueError(f"no merge makes the token {word!r}, so some are missing")
        self.start_id = self.vocabulary[start]
        self.end_id: int | None = self.vocabulary[end]
        self._whole = re.compile(f"({'|'.join(map(re.escape, self.added)) or '(?!)'})")
        self._pieces_of: dict[str, list[str]] = {}  # most words come many times

    def pieces(self, text: str, markers: bool = True) -> list[str]:
        """The tokens, as vocab.json spells them. Without `markers`, a typed one is mere text."""
        parts = self._whole.split(text) if markers else [text]  # text, an added token, text, ...
        pieces = []
        for part, token in zip(parts[::2], [*parts[1::2], ""]):
            for word in split_words(part, self.digits):
                if word not in self._pieces_of:
                    symbols = (SYMBOLS[b] for b in word.encode())
                    known = filter(self.vocabulary.__contains__, symbols)  # as `tokenizers` does
                    self._pieces_of[word] = self.subwords.merge(known)
                pieces += self._pieces_of[word]
            pieces.append(token)
        return pieces[:-1]

    def encode(self, text: str, markers: bool = True) -> Array:
        return self.vocabulary.encode(self.pieces(text, markers))

    def decode(self, ids: ArrayLike) -> str:
        return "".join(self.write_out("", np.ravel(ids).tolist()))

    def bytes_of(self, token_id: int) -> bytes:
        """One token's bytes, which may be a part of a character."""
        if (token := self.vocabulary.words[token_id]) in self.added:
            return token.encode()
        return bytes(_BYTES.get(symbol, ord("?")) for symbol in token)

    def prompt_ids(self, prompt: str) -> list[int]:
        # A space at the end belongs to the next word, which the model has yet to choose.
        return self.encode(_LAST_SPACES.sub("", prompt)).tolist() or [self.start_id]

    def unseen(self, text: str) -> list[str]:
        known = self.vocabulary
        return [c for c in dict.fromkeys(text) if any(SYMBOLS[b] not in known for b in c.encode())]

    def write_out(self, prompt: str, ids: Iterable[int]) -> Iterator[str]:
        yield prompt
        # The bytes of an unfinished character wait for the next token.
        texts = codecs.iterdecode(map(self.bytes_of, ids), "utf-8", "replace")
        if prompt.endswith(" "):
            yield next(texts, "").removeprefix(" ")
        yield from texts

    def stored(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        words = self.vocabulary.words
        settings = {"bytes": True, "ends": [words[self.start_id], self.end], "digits": self.digits}
        return settings, {"words": words, "merges": self.subwords.merges, "added": self.added}
