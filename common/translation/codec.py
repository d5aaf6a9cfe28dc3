"""One language's way from text to ids and back, for translators and language models.

    Mail info@example.org.  ->  ▁Mail ▁info @ example . org .

▁ stands for a space, as in SentencePiece, so decoding only has to put the pieces end to end.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.tokenizer import Tokenizer, detokenize, get_tokenizer, normalize
from common.translation.subwords import LONGEST_PIECE, WORD_START, Subwords, escape, unescape
from common.vocabulary import END, PAD, START, UNK, Vocabulary

SPECIALS = (PAD, UNK, START, END)
PAD_ID, UNK_ID, START_ID, END_ID = range(len(SPECIALS))

# What stands between spaces, with one space before it; a line break; any other white space.
_CHUNK = re.compile(r" ?\S+|\n|[^\S\n]+?(?= \S)|[^\S\n]+")


class Codec:
    """text -> words -> pieces -> ids, and the reverse. `Codec.learn` makes a lossless one.

    words:     the vocabulary of pieces, `SPECIALS` first
    merges:    byte-pair merges that cut words into pieces; with none, a word is one piece
    unit:      the tokenizer: "words", "characters", "spaces" or your own function
    lower:     whether case is dropped
    reverse:   whether the pieces are read backwards (Sutskever et al., 2014)
    full_stop: whether a text that ends in a word gets one. A model that has only read finished
               sentences does not know where to stop without it
    spacing:   whether the pieces record all white space. Without it, "snow ." and "snow." are
               read alike, and `text` spaces the words by the usual rules
    spell:     whether a piece outside the vocabulary is spelt from smaller ones, so that only an
               unseen character is <unk>
    marked:    whether words start with ▁, so that none is taken for a marker. Spacing, spelling
               and merges all imply it
    """

    def __init__(
        self,
        words: Sequence[str] = SPECIALS,
        merges: Sequence[str] = (),
        unit: str | Tokenizer = "words",
        lower: bool = False,
        reverse: bool = False,
        full_stop: bool = False,
        spacing: bool = False,
        spell: bool = False,
        marked: bool = False,
    ) -> None:
        get_tokenizer(unit)  # refuses an unknown name
        self.vocabulary = Vocabulary(words, UNK)
        self.merges, self.subwords = list(merges), Subwords(merges)
        self.unit, self.lower, self.reverse, self.full_stop = unit, lower, reverse, full_stop
        self.spacing, self.spell = spacing, spell
        self.marked = unit != "characters" and bool(marked or spacing or spell or merges)
        self._words_of: dict[str, list[str]] = {}  # most chunks and words come many times
        self._pieces_of: dict[str, list[str]] = {}

    @classmethod
    def learn(
        cls,
        texts: Sequence[str],
        subwords: int = 0,
        min_count: int = 1,
        max_size: int | None = None,
        **options: Any,
    ) -> "Codec":
        """Learn up to `subwords` merges, then the vocabulary. `options` go to the constructor.

        Unless an option drops something, decode(encode(x)) == x for any NFC text x whose
        characters occur in `texts`. For that they all join the vocabulary, beyond `max_size`.
        """
        if isinstance(texts, str):
            raise TypeError("Codec.learn takes a list of texts; for one, give [text]")
        options = {"spacing": True, "spell": True, "marked": True, **options}
        plain = cls(**options)
        counts = Counter(chain.from_iterable(map(plain.words, texts)))
        cutter = Subwords.from_counts(counts, subwords if plain.marked else 0)
        pieces = (
            cutter.cut(word) * n if cutter.merges else [word] * n for word, n in counts.items()
        )
        words = Vocabulary.build(pieces, min_count, max_size, SPECIALS, UNK).words
        alphabet = sorted(set("".join(counts)) - set(words)) if plain.spell else []
        return cls(words + alphabet, cutter.merges, **options)

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments other than words and merges."""
        names = "unit", "lower", "reverse", "full_stop", "spacing", "spell", "marked"
        return {name: getattr(self, name) for name in names}

    def with_options(self, **options: Any) -> "Codec":
        """The same pieces, used in another way."""
        return Codec(self.vocabulary.words, self.merges, **self.options | options)

    def words(self, text: str) -> list[str]:
        """The text as whole words and signs, or as characters."""
        if not self.spacing:
            words = get_tokenizer(self.unit, self.lower)(normalize(text).strip())
            words = [WORD_START + escape(word) for word in words] if self.marked else words
        elif self.unit == "characters":
            words = list(normalize(text, self.lower))
        else:
            # With a space before it, a line's first word is the same piece as anywhere else.
            spaced = re.sub(r"(?m)^(?=.)", " ", normalize(text, self.lower))
            words = [word for chunk in _CHUNK.findall(spaced) for word in self._split(chunk)]
        if self.full_stop and words and words[-1][-1].isalnum():
            words.append(WORD_START + "." if self.marked and not self.spacing else ".")
        return words

    def pieces(self, text: str) -> list[str]:
        """What the model reads, in the order in which it reads it."""
        pieces = self.words(text)
        if self.marked:
            pieces = [piece for word in pieces for piece in self._cut(word)]
        return pieces[::-1] if self.reverse else pieces

    def encode(self, text: str) -> Array:
        """The ids of `pieces`, without start or end token."""
        return self.vocabulary.encode(self.pieces(text))

    def decode(self, ids: ArrayLike) -> str:
        """The inverse of `encode`."""
        return self.text(self.vocabulary.decode(ids))

    def tokens(self, pieces: list[str]) -> list[str]:
        """Join pieces into what stood between the spaces."""
        pieces = pieces[::-1] if self.reverse else pieces
        return self.subwords.join(pieces) if self.marked else pieces

    def text(self, pieces: list[str]) -> str:
        """The inverse of `pieces`."""
        if self.unit == "characters":
            return "".join(self.tokens(pieces))
        if not self.spacing:
            return attach_clitics(detokenize(self.tokens(pieces)))
        joined = "".join(pieces[::-1] if self.reverse else pieces)
        return re.sub(r"(?m)^ ", "", unescape(joined.replace(WORD_START, " ")))

    def unseen(self, text: str) -> list[str]:
        """What training never showed: characters or, for a codec without merges, whole words."""
        units = self.pieces(text) if self.merges else self.words(text)
        unseen = [unit for unit in units if unit not in self.vocabulary]
        return [unit.lstrip(WORD_START) or unit for unit in dict.fromkeys(unseen)]

    def __len__(self) -> int:
        return len(self.vocabulary)

    def _split(self, chunk: str) -> list[str]:
        """Cut a chunk where the tokenizer does, and lose nothing: " tea." -> ▁tea .

        A token that is not spelt as in the text, such as 하 and 었 for 했, makes no cut.
        """
        if chunk not in self._words_of:
            straight, cuts = chunk.replace("’", "'"), [0]
            for token in get_tokenizer(self.unit, lower=False)(straight.strip()):
                if (start := straight.find(token, cuts[-1])) >= 0:
                    cuts += [start, start + len(token)]
            inner = set(cuts) - {1} if chunk[0] == " " else set(cuts)  # the space joins its word
            words = (chunk[i:j] for i, j in pairwise(sorted({*inner, len(chunk)})))
            self._words_of[chunk] = [escape(word, space=WORD_START) for word in words]
        return self._words_of[chunk]

    def _cut(self, word: str) -> list[str]:
        """One word's pieces."""
        if word not in self._pieces_of:
            pieces = self.subwords.cut(word) if self.merges else [word]
            if self.spell:
                pieces = [part for piece in pieces for part in self._spell(piece)]
            elif self.spacing:
                pieces = [UNK if piece in SPECIALS else piece for piece in pieces]
            self._pieces_of[word] = pieces
        return self._pieces_of[word]

    def _spell(self, piece: str) -> Iterator[str]:
        """Cover a piece with the longest known ones. A typed "</s>" is text, not the end token."""
        start = 0
        while start < len(piece):
            ends = range(min(len(piece), start + LONGEST_PIECE), start, -1)
            parts = (piece[start:end] for end in (ends if start else [len(piece), *ends]))
            known = (part for part in parts if part in self.vocabulary and part not in SPECIALS)
            part = next(known, piece[start])
            yield part
            start += len(part)


def attach_clitics(text: str) -> str:
    """Undo a habit of tokenised corpora: "the kid 's table" -> "the kid's table"."""
    return re.sub(r"(?<=\w) (?='(?:s|t|d|m|re|ve|ll)\b)", "", text)
