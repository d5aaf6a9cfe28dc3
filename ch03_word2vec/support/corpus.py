"""A text as one array of word ids, read in a single pass."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import Any

import numpy as np

from ch03_word2vec.support.subwords import learn_subwords
from common.core.arrays import Array
from common.output.printing import notice
from common.tokenizer import choose_unit, get_tokenizer
from common.vectors import split_token
from common.vocabulary import Vocabulary

MORE_WORDS = "use more text, or lower the minimum count (--min-count)"
SHORT_TEXT = 200_000  # words
FIRST_LINES = 5000  # from which the unit is chosen
SAFE_COUNT = 10  # subsampling's threshold is never below this many occurrences


def as_tokens(sentences: Any, unit: Any, lower: bool) -> tuple[Iterator[Any], Any, str]:
    """Each sentence as a list of tokens; the unit, chosen if it was None; and a line on why.

    A string is cut into words, in lower case if `lower`. A list of tokens stays as it is.
    """
    is_table = isinstance(sentences, Mapping) or hasattr(sentences, "columns")
    if is_table or isinstance(sentences, str) or not isinstance(sentences, Iterable):
        raise TypeError(
            f"sentences must be strings or lists of tokens, got {type(sentences).__name__}"
        )
    rest = map(_checked, count(), sentences)
    first = list(islice(rest, FIRST_LINES))
    texts = (x if isinstance(x, str) else " ".join(map(str, x)) for x in first)
    chosen, why = choose_unit(texts, ("words", "subwords"), unit)
    tokenize = get_tokenizer("words" if chosen in ("subwords", "characters") else chosen, lower)

    def token_lists() -> Iterator[Any]:
        for sentence in chain(first, rest):
            if not isinstance(sentence, str):
                yield sentence
            elif chosen == "spaces":
                yield tokenize(sentence)
            else:  # in a table such as NSMC's, an id or a label is no neighbour of the text
                yield from map(tokenize, sentence.split("\t"))

    return token_lists(), chosen, why


class Corpus:
    """The sentences without their rare words, at 8 bytes a word.

    unit:   "subwords" and "characters" cut the tokens further; otherwise each is a word
    words:  a vocabulary to keep to, in place of the words seen at least `min_count` times

    vocab:  the words, most frequent first
    ids:    (T,) the id of each remaining word, in the order of the text
    lines:  (T,) the number of the sentence that each stands in
    size:   the number of words read, rare ones included
    """

    def __init__(
        self,
        sentences: Iterable[Sequence[str]],
        min_count: int = 5,
        unit: str = "words",
        words: list[str] | None = None,
    ) -> None:
        tokens, text, lines = _number_tokens(sentences)
        if unit == "subwords":
            words = words or _frequent(learn_subwords(_counts(tokens, text), min_count), min_count)
            entries = set(words)
            tokens, text, lines = _cut([split_token(t, entries) for t in tokens], text, lines)
        elif unit == "characters":
            tokens, text, lines = _cut([list("".join(t.split())) for t in tokens], text, lines)
        self.vocab = Vocabulary(words or _frequent(_counts(tokens, text), min_count))

        ids = np.array([self.vocab.index.get(token, -1) for token in tokens], np.int32).take(text)
        known = ids >= 0
        if not known.any():
            raise ValueError("no word of the text is in the vocabulary that init keeps")
        self.ids, self.lines, self.size = ids[known], lines[known], len(ids)
        self.vocab.counts = np.bincount(self.ids, minlength=len(self.vocab))

    def keep_chances(self, sample: float) -> Array:
        """(V,) the chance that an occurrence of each word takes part in an epoch.

            keep = min(1, sqrt(t / count) + t / count),  t = sample T

        The millionth "the" teaches little. This is the rule of word2vec.c and gensim, but for a
        floor on t, without which a short text would lose most of its words. 0 keeps every word.
        """
        ratio = max((sample or 1) * len(self.ids), SAFE_COUNT) / np.maximum(self.vocab.counts, 1)
        return np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32)

    def mention_if_short(self, min_count: int, verbose: bool) -> None:
        """Say why a short text gives few vectors, and poor ones."""
        if self.size < SHORT_TEXT and (verbose or len(self.ids) < self.size):
            fewer = ", and --min-count 2 keeps more words" if min_count > 2 else ""
            notice(
                f"This text is short: {len(self.vocab):,} words get vectors, and only the frequent "
                f"ones get good ones. More text helps most (a million words or so){fewer}."
            )

    def check_window(self, window: int) -> None:
        """Refuse a text from which this window can learn nothing, and say what to change."""
        if window >= len(self.ids):
            raise ValueError(
                f"a window of {window} is wider than the text, which has {len(self.ids)} words "
                f"that are in the vocabulary; lower --window, {MORE_WORDS}"
            )
        if np.all(self.lines[1:] != self.lines[:-1]):
            raise ValueError(
                "no line has two words that are in the vocabulary, so no word has a neighbour; "
                f"put a sentence on each line, cut unspaced text with the unit subwords, "
                f"{MORE_WORDS}"
            )

    def __str__(self) -> str:
        return (
            f"{self.size:,} tokens. The {len(self.vocab):,} distinct ones in the vocabulary make "
            f"up {len(self.ids) / self.size:.0%} of the text."
        )


def _checked(i: int, sentence: Any) -> Any:
    if not hasattr(sentence, "__len__"):  # such as the NaN of an empty cell
        raise TypeError(f"sentences[{i}] is {sentence!r}, not a string or a list of tokens")
    return sentence


def _number_tokens(sentences: Iterable[Sequence[str]]) -> tuple[list[str], Array, Array]:
    """The distinct tokens; the text (T,) as places in that list; and each token's line (T,).

    The final ids depend on the counts. These provisional ones spare a second reading, and
    keeping the text in memory as strings.
    """
    numbers: dict[str, int] = defaultdict(count().__next__)
    lengths = array("i")

    def measured(sentence: Sequence[str]) -> Iterable[str]:
        lengths.append(len(sentence))
        return sentence

    tokens = chain.from_iterable(map(measured, sentences))
    text = np.fromiter(map(numbers.__getitem__, tokens), np.int32)
    if not numbers:
        raise ValueError("the text is empty: it has no words to learn from")
    for token in numbers:
        if not isinstance(token, str):
            raise TypeError(f"sentences must be lists of strings, but one holds {token!r}")
    return list(map(str, numbers)), text, np.arange(len(lengths), dtype=np.int32).repeat(lengths)


def _cut(pieces: list[list[str]], text: Array, lines: Array) -> tuple[list[str], Array, Array]:
    """`_number_tokens` for the text in which each token i has become `pieces[i]`."""
    distinct, flat, _ = _number_tokens(pieces)
    sizes = np.array([len(token) for token in pieces])
    repeats = sizes[text]
    # From a piece's place in the new text to its place in `flat`.
    shift = sizes.cumsum()[text] - repeats.cumsum()
    return distinct, flat[np.arange(repeats.sum()) + shift.repeat(repeats)], lines.repeat(repeats)


def _counts(tokens: list[str], text: Array) -> Counter[str]:
    return Counter(dict(zip(tokens, np.bincount(text).tolist())))


def _frequent(counts: Counter[str], min_count: int) -> list[str]:
    words = [word for word, count in counts.items() if count >= min_count]
    if len(words) < 2:
        raise ValueError(
            f"a minimum count of {min_count} leaves {len(words)} of the text's {len(counts):,} "
            f"distinct words, and word2vec needs 2 or more; {MORE_WORDS}"
        )
    return sorted(words, key=counts.__getitem__, reverse=True)
