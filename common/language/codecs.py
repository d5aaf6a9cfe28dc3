"""A language model's way from running text to ids, and from the ids that it writes to text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.tokenizer import detokenize, get_tokenizer, normalize
from common.translation.codec import SPECIALS, Codec
from common.vocabulary import UNK, Vocabulary

EOS = "<eos>"  # ends every line of a tokenised corpus


class TextCodec(Protocol):
    """What a `Writer` needs of a codec."""

    vocabulary: Vocabulary
    unit: Any
    start_id: int  # stands before a text, so that its first token has a probability too
    end_id: int | None  # ends the writing
    never_ids: Sequence[int]  # are not written

    def encode(self, text: str) -> Array:
        """The ids of a text with any number of lines."""

    def decode(self, ids: ArrayLike) -> str:
        """The text of these ids."""

    def prompt_ids(self, prompt: str) -> list[int]:
        """The one or more ids that the model reads before it writes."""

    def unseen(self, text: str) -> list[str]:
        """What the vocabulary lacks."""

    def write_out(self, prompt: str, ids: Iterable[int]) -> Iterator[str]:
        """The prompt, and then the text of `ids` as they come."""

    def stored(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        """The settings and the vocabularies for a `ModelCard`."""


class LayoutCodec(Codec):
    """The translators' lossless codec. Tabs, spaces and line breaks are tokens like any other."""

    end_id: int | None = None
    never_ids: Sequence[int] = range(len(SPECIALS))

    def __init__(self, *lists: Any, **options: Any) -> None:
        super().__init__(*lists, **options)
        self.start_id = self.vocabulary["\n"]

    def prompt_ids(self, prompt: str) -> list[int]:
        return [self.start_id, *self.encode(self._as_read(prompt)).tolist()]

    def write_out(self, prompt: str, ids: Iterable[int]) -> Iterator[str]:
        yield prompt
        # A piece's text depends on what is before it: at the start of a line, ▁ is no space.
        before = "\n" if prompt != self._as_read(prompt) or not prompt else prompt[-1]
        pieces = []
        for i in ids:
            pieces.append(self.vocabulary.words[i])
            if not (self.marked and pieces[-1].endswith("\\")):  # it may be half of an escape
                yield self.text(["\n" if before == "\n" else ".", *pieces])[1:]
                before, pieces = pieces[-1], []
        yield self.text(pieces)

    def stored(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        return {"codec": self.options}, {"words": self.vocabulary.words, "merges": self.merges}

    def _as_read(self, prompt: str) -> str:
        """A space at the end belongs to the next word, which the model has yet to choose."""
        return prompt.removesuffix(" ") if self.marked else prompt


class TokenCodec:
    """For corpora such as the Penn Treebank, whose published scores count bare tokens.

    <eos> ends each line, <unk> in the text is a rare word, and all other layout is dropped.
    """

    end_id: int | None = None

    def __init__(self, words: Sequence[str], unit: Any) -> None:
        self.vocabulary, self.unit = Vocabulary(words, UNK), unit
        self.split = get_tokenizer(unit, lower=unit == "words")
        self.start_id = self.vocabulary[EOS]
        self.never_ids: Sequence[int] = [self.vocabulary[UNK]]

    @classmethod
    def learn(cls, text: str, unit: Any, min_count: int, max_size: int) -> "TokenCodec":
        """Keep the frequent tokens of `text`."""
        tokens = cls([EOS, UNK], unit).tokens(text)
        return cls(Vocabulary.build([tokens], min_count, max_size, [EOS], UNK).words, unit)

    def tokens(self, text: str) -> Iterator[str]:
        """Each line's tokens, and <eos> for each line break that ends some."""
        *lines, last = normalize(text).split("\n")
        for line in filter(str.strip, lines):
            yield from (*self.split(line), EOS)
        yield from self.split(last)

    def encode(self, text: str) -> Array:
        return self.vocabulary.encode(self._known_tokens(text))

    def decode(self, ids: ArrayLike) -> str:
        return self._join(self.vocabulary.decode(ids))

    def prompt_ids(self, prompt: str) -> list[int]:
        return [self.start_id, *self.encode(prompt).tolist()]

    def unseen(self, text: str) -> list[str]:
        return list(dict.fromkeys(t for t in self._known_tokens(text) if t not in self.vocabulary))

    def write_out(self, prompt: str, ids: Iterable[int]) -> Iterator[str]:
        written = self.vocabulary.decode(list(ids))  # spacing a quote needs the whole line
        yield self._join([*self._known_tokens(prompt), *written]).rstrip("\n")

    def stored(self) -> tuple[dict[str, Any], dict[str, list[str]]]:
        return {"unit": self.unit}, {"words": self.vocabulary.words}

    def _known_tokens(self, text: str) -> Iterator[str]:
        """The Penn Treebank has "the" but not "The"."""
        known = self.vocabulary
        return (t if t in known or t.lower() not in known else t.lower() for t in self.tokens(text))

    def _join(self, tokens: Iterable[str]) -> str:
        lines: list[list[str]] = [[]]
        for token in tokens:
            if token == EOS:
                lines.append([])
            else:
                lines[-1].append(token)
        join: Any = {"words": detokenize, "characters": "".join}.get(self.unit, " ".join)
        return "\n".join(map(join, lines))


def unknown_charge(codec: TextCodec, text: str, ids: Array) -> float:
    """What to multiply the perplexity of `ids` by, so that <unk> does not flatter it.

    To predict <unk> only says that some other word comes. Naming it counts as a blind guess among
    V. A <unk> that a tokenised corpus spells out is a token like any other.
    """
    vocabulary = codec.vocabulary
    if not (vocabulary.unknown and len(ids)):
        return 1.0
    written = text.count(UNK) if isinstance(codec, TokenCodec) else 0
    unknown = max(int((ids == vocabulary[UNK]).sum()) - written, 0)
    return len(vocabulary) ** (unknown / len(ids))


def stored_codec(settings: Mapping[str, Any], lists: Mapping[str, list[str]]) -> TextCodec:
    """The inverse of `stored`."""
    if "codec" in settings:
        return LayoutCodec(lists["words"], lists["merges"], **settings["codec"])
    return TokenCodec(lists["words"], settings["unit"])
