"""The one mapping between words and ids."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.checks import check_ids, check_positive, check_rank, check_shape
from common.tokenizer import check_tokens

PAD, UNK, START, END = "<pad>", "<unk>", "<s>", "</s>"


class Vocabulary:
    """Words numbered from 0: `vocab[word]` is an id, and `vocab.words[id]` a word.

    unknown: the word that stands for every unseen word; with None, `encode` drops them
    counts:  (V,) how often each word occurred, filled in by `build` (otherwise zeros)
    """

    def __init__(
        self, words: Iterable[str], unknown: str | None = None, counts: ArrayLike | None = None
    ) -> None:
        self.words, self.unknown = list(words), unknown
        self.index = {word: i for i, word in enumerate(self.words)}
        self.counts = np.zeros(len(self), np.int64) if counts is None else np.asarray(counts)
        if len(self.index) < len(self.words):
            repeated = Counter(self.words).most_common(1)[0][0]
            raise ValueError(f"Vocabulary: the word {repeated!r} is listed more than once")
        if unknown is not None and unknown not in self.index:
            raise ValueError(f"Vocabulary: unknown={unknown!r} must be one of the words")
        check_shape(self, "counts", self.counts, (len(self),))

    @classmethod
    def build(
        cls,
        sentences: Iterable[Iterable[str]],
        min_count: int = 1,
        max_size: int | None = None,
        specials: Sequence[str] = (),
        unknown: str | None = None,
    ) -> "Vocabulary":
        """Count the tokens of `sentences` in one pass, and keep the frequent ones.

        The specials come first (then `unknown`, if it is not among them), and then the words from
        most to least frequent, ties in order of first appearance. `max_size` includes the
        specials. The words left out are counted as `unknown`.
        """
        check_positive("Vocabulary", min_count=min_count, max_size=max_size)
        counts = Counter(chain.from_iterable(map(check_tokens, sentences)))
        if not counts:
            raise ValueError("the text is empty: it has no words to make a vocabulary from")
        reserved = dict.fromkeys(specials if unknown is None else [*specials, unknown])
        if max_size is not None and max_size <= len(reserved):
            raise ValueError(f"a vocabulary of {max_size} has no room beside {list(reserved)}")
        frequent = [word for word, count in counts.items() if count >= min_count]
        if not frequent:
            raise ValueError(
                f"a minimum count of {min_count} leaves no words (the highest count is "
                f"{max(counts.values())}); lower it, or use more text"
            )
        frequent.sort(key=counts.__getitem__, reverse=True)
        words = list(dict.fromkeys([*reserved, *frequent]))[:max_size]
        vocab = cls(words, unknown, [counts[word] for word in words])
        if unknown is not None:
            vocab.counts[vocab[unknown]] += counts.total() - vocab.counts.sum()
        return vocab

    def encode(self, tokens: Iterable[str]) -> Array:
        """Tokens -> (T,) ids. An unseen token becomes `unknown`, or is dropped without one."""
        unseen = -1 if self.unknown is None else self.index[self.unknown]
        ids = np.fromiter(map(self.index.get, check_tokens(tokens), repeat(unseen)), np.int64)
        return ids[ids >= 0] if self.unknown is None else ids

    def decode(self, ids: ArrayLike) -> list[str]:
        """(T,) ids -> tokens."""
        if not np.size(ids):
            return []
        ids = check_ids(self, ids, len(self))
        check_rank(self, "ids", ids, "T")
        return [self.words[i] for i in ids.tolist()]

    def __getitem__(self, word: str) -> int:
        """The word's id. An unseen word gets that of `unknown`, or a KeyError without one."""
        return self.index[word if word in self.index or self.unknown is None else self.unknown]

    def __contains__(self, word: object) -> bool:
        return word in self.index

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        more = " ..." if len(self) > 8 else ""
        return f"Vocabulary({len(self):,} words: {' '.join(map(str, self.words[:8]))}{more})"
