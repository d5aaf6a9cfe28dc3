"""Byte-pair subwords (Sennrich, Haddow and Birch, 2016).

Start from single characters, and merge the most frequent pair of neighbours again and again.
Frequent words end as one piece, and an unseen word is spelled from smaller ones:

    the skateboarders  ->  ▁the ▁skate board ers

▁ marks the start of a word, as in SentencePiece; the paper marks its end.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise

from common.fast.long_words import merge_long
from common.tokenizer import check_tokens

Pair = tuple[str, str]

WORD_START = "▁"
LONGEST_PIECE = 64  # characters; keeps the work on an endless "word" proportional to its length

_UNESCAPES = {"\\\\": "\\", "\\_": WORD_START, "\\s": " "}


class Subwords:
    """Cuts tokens into pieces and joins them again: `join(split(tokens)) == tokens`.

    merges: in the order learned, each the two pieces with a space between, such as "▁t he"
    """

    def __init__(self, merges: Sequence[str]) -> None:
        self.merges = list(merges)
        self._ranks: dict[Pair, int] = {}
        self._known: dict[str, list[str]] = {}  # word -> pieces; most words come many times
        for rank, merge in enumerate(self.merges):
            left, _, right = merge.partition(" ")
            if not left or not right or " " in right:
                raise ValueError(f"Subwords: the merge {merge!r} is not two pieces and a space")
            self._ranks.setdefault((left, right), rank)

    @classmethod
    def learn(cls, token_lists: Iterable[Sequence[str]], merges: int) -> "Subwords":
        """Learn up to `merges` merges, and stop early when no pair occurs twice."""
        tokens = Counter(chain.from_iterable(map(check_tokens, token_lists)))
        return cls.from_counts({WORD_START + escape(t): n for t, n in tokens.items()}, merges)

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], merges: int) -> "Subwords":
        """As `learn`, from the counts of words that are already marked, such as "▁the"."""
        if merges < 0:
            raise ValueError(f"Subwords: the number of merges must be 0 or more, got {merges}")
        words = ((list(run), count) for word, count in counts.items() for run in _runs(word))
        return cls([" ".join(pair) for pair in islice(_best_pairs(words), merges)])

    def split(self, tokens: Iterable[str]) -> list[str]:
        """Tokens -> pieces."""
        words = (WORD_START + escape(token) for token in check_tokens(tokens))
        return list(chain.from_iterable(map(self.cut, words)))

    def join(self, pieces: Iterable[str]) -> list[str]:
        """Pieces -> tokens. Any order of pieces is accepted, since a model may write anything."""
        first, *tokens = "".join(pieces).split(WORD_START)
        return [unescape(token) for token in ([first, *tokens] if first else tokens)]

    def cut(self, word: str) -> list[str]:
        """The pieces of one marked word."""
        if word not in self._known:
            self._known[word] = [piece for run in _runs(word) for piece in self.merge(run)]
        return self._known[word]

    def merge(self, symbols: Iterable[str]) -> list[str]:
        """Replay the merges that apply to these symbols, earliest first: l o w -> lo w -> low"""
        pieces = list(symbols)
        if len(pieces) > LONGEST_PIECE:  # only GPT-2's tokenizer leaves so long a word whole
            return merge_long("".join(pieces), self._ranks)
        while pairs := self._ranks.keys() & pairwise(pieces):
            pieces = _merge(pieces, min(pairs, key=self._ranks.__getitem__))
        return pieces

    def __repr__(self) -> str:
        return f"Subwords({len(self.merges):,} merges)"


def _best_pairs(counted: Iterable[tuple[list[str], int]]) -> Iterator[Pair]:
    """Yield the most frequent pair in (word, count)s, merge it, and repeat. Ties go by spelling.

    Nothing is counted afresh: a merge changes only the words that hold its pair.
    """
    words = list(counted)
    counts: defaultdict[Pair, int] = defaultdict(int)
    holders: defaultdict[Pair, set[int]] = defaultdict(set)
    for i, (word, count) in enumerate(words):
        for pair in pairwise(word):
            counts[pair] += count
            holders[pair].add(i)
    heap = sorted((-count, pair) for pair, count in counts.items())
    while heap:
        priority, best = heapq.heappop(heap)
        if counts[best] != -priority:  # the count has fallen since it was pushed
            heapq.heappush(heap, (-counts[best], best))
            continue
        if counts[best] < 2:
            return
        yield best
        piece, risen = "".join(best), set()
        for i in holders.pop(best):
            word, count = words[i]
            merged = _merge(word, best)
            if len(merged) == len(word):  # an earlier merge took the pair apart
                continue
            words[i] = merged, count
            for pair in pairwise(word):
                counts[pair] -= count
            for pair in pairwise(merged):
                counts[pair] += count
                if piece in pair:
                    holders[pair].add(i)
                    risen.add(pair)
        for pair in risen:
            heapq.heappush(heap, (-counts[pair], pair))


def _merge(word: list[str], pair: Pair) -> list[str]:
    """[b, a, n, a, n, a], (a, n) -> [b, an, an, a]"""
    left, right = pair
    merged: list[str] = []
    for piece in word:
        if piece == right and merged and merged[-1] == left:
            merged[-1] += right
        else:
            merged.append(piece)
    return merged


def _runs(word: str) -> list[str]:
    """The stretches that no piece may cross: only one, for any real word."""
    return [word[i : i + LONGEST_PIECE] for i in range(0, len(word), LONGEST_PIECE)]


def escape(text: str, space: str = "\\s") -> str:
    """Write a text's own ▁ and spaces in another way, so that it comes back exactly."""
    return text.replace("\\", "\\\\").replace(WORD_START, "\\_").replace(" ", space)


def unescape(text: str) -> str:
    """The inverse of `escape`."""
    if "\\" not in text:
        return text
    return re.sub(r"\\.", lambda match: _UNESCAPES.get(match[0], match[0]), text)
