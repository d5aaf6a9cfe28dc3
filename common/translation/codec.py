"""One language's way from text to ids and back, for translators and language models.

    Mail info@example.org.  ->  ▁Mail ▁info @ example . org .

▁ stands for a space, as in SentencePiece, so decoding only has to put the pieces end to end.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain, pairwise
from typing import Any

from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.tokenizer import Tokenizer, detokenize, get_tokenizer, longest_first, normalize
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
        self.tokenize = get_tokenizer(unit, lower=False)
        self.vocabulary = Vocabulary(words, UNK)
        self._known = set(words) - set(SPECIALS)  # a typed "</s>" is text, not the end token
        self.merges, self.subwords = list(merges), Subwords(merges)
        self.unit, self.lower, self.reverse, self.full_stop = unit, lower, reverse, full_stop
        self.spacing, self.spell = spacing, spell
        self.marked = unit != "characters" and bool(marked or spacing or spell or merges)
        # Most chunks and words come many times.
        self._words_of, self._pieces_of = cache(self._split), cache(self._cut)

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
        codec = cls(words + alphabet, cutter.merges, **options)
        codec.subwords = cutter  # which remembers its cuts
        return codec

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments other than words and merges."""
        names = "unit", "lower", "reverse", "full_stop", "spacing", "spell", "marked"
        return {name: getattr(self, name) for name in names}

    def with_options(self, **options: Any) -> "Codec":
        """The same pieces, used in another way."""
        codec = type(self)(self.vocabulary.words, self.merges, **self.options | options)
        codec.subwords = self.subwords
        return codec

    def words(self, text: str) -> list[str]:
        """The text as whole words and signs, or as characters."""
        text = normalize(text, self.lower)
        if self.unit == "characters":
            words = list(text) if self.spacing else self.tokenize(text.strip())
        else:
            words = list(chain.from_iterable(map(self._words_of, self._chunks(text))))
        if self.full_stop and words and words[-1][-1].isalnum():
            words.append(WORD_START + "." if self.marked and not self.spacing else ".")
        return words

    def pieces(self, text: str) -> list[str]:
        """What the model reads, in the order in which it reads it."""
        pieces = self.words(text)
        if self.marked:
            pieces = list(chain.from_iterable(map(self._pieces_of, pieces)))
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

    def __reduce__(self) -> tuple[Any, ...]:  # for copy and pickle, which leave the caches out
        return partial(type(self), **self.options), (self.vocabulary.words, self.merges)

    def _chunks(self, text: str) -> list[str]:
        """The stretches that the tokenizer is given, one at a time."""
        if self.spacing:
            # With a space before it, a line's first word is the same piece as anywhere else.
            return _CHUNK.findall(re.sub(r"(?m)^(?=.)", " ", text))
        return [text.strip()] if callable(self.unit) else text.split()

    def _split(self, chunk: str) -> list[str]:
        """One chunk's words. With `spacing`, nothing is lost: " tea." -> ▁tea .

        A token that is not spelt as in the text, such as 하 and 었 for 했, then makes no cut.
        """
        if not self.spacing:
            tokens = self.tokenize(chunk)
            return [WORD_START + escape(token) for token in tokens] if self.marked else tokens
        straight, cuts = chunk.replace("’", "'"), [0]
        for token in self.tokenize(straight.strip()):
            if (start := straight.find(token, cuts[-1])) >= 0:
                cuts += [start, start + len(token)]
        inner = set(cuts) - {1} if chunk[0] == " " else set(cuts)  # the space joins its word
        words = (chunk[i:j] for i, j in pairwise(sorted({*inner, len(chunk)})))
        return [escape(word, space=WORD_START) for word in words]

    def _cut(self, word: str) -> list[str]:
        """One word's pieces."""
        pieces = self.subwords.cut(word) if self.merges else [word]
        if self.spell:
            return [part for piece in pieces for part in self._spell(piece)]
        return [UNK if self.spacing and piece in SPECIALS else piece for piece in pieces]

    def _spell(self, piece: str) -> Iterable[str]:
        """Cover a piece with known ones."""
        return [piece] if piece in self._known else longest_first(piece, self._known, LONGEST_PIECE)


def attach_clitics(text: str) -> str:
    """Undo a habit of tokenised corpora: "the kid 's table" -> "the kid's table"."""
    return re.sub(r"(?<=\w) (?='(?:s|t|d|m|re|ve|ll)\b)", "", text)
