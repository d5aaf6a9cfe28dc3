"""Byte-pair subwords (Sennrich, Haddow and Birch, 2016).

Start from single characters, and merge the most frequent pair of neighbours again and again.
Frequent words end as one piece, and an unseen word is spelled from smaller ones:

    the skateboarders  ->  ▁the ▁skate board ers

▁ marks the start of a word, as in SentencePiece; the paper marks its end.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from common.tokenizer import check_tokens

Pair = tuple[str, str]

WORD_START = "▁"
LONGEST_PIECE = 64  # characters; keeps the work on an endless "word" proportional to its length

# A token's own ▁ or space is written as an escape, so that every token comes back exactly.
_ESCAPES = {"\\": "\\\\", WORD_START: "\\_", " ": "\\s"}
_ESCAPE = str.maketrans(_ESCAPES)
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}


class Subwords:
    """Cuts tokens into pieces and joins them again: `join(split(tokens)) == tokens`.

    merges: in the order learned, each the two pieces with a space between, such as "▁t he"
    """

    def __init__(self, merges: Sequence[str]) -> None:
        self.merges = list(merges)
        self._ranks: dict[Pair, int] = {}
        self._known: dict[str, list[str]] = {}  # token -> pieces; most tokens come many times
        for rank, merge in enumerate(self.merges):
            left, _, right = merge.partition(" ")
            if not left or not right or " " in right:
                raise ValueError(f"Subwords: the merge {merge!r} is not two pieces and a space")
            self._ranks.setdefault((left, right), rank)

    @classmethod
    def learn(cls, token_lists: Iterable[Sequence[str]], merges: int) -> "Subwords":
        """Learn up to `merges` merges, and stop early when no pair occurs twice."""
        if merges < 0:
            raise ValueError(f"Subwords: the number of merges must be 0 or more, got {merges}")
        tokens = Counter(chain.from_iterable(map(check_tokens, token_lists)))
        words = [(word, count) for token, count in tokens.items() for word in _spell(token)]
        return cls([" ".join(pair) for pair in islice(_best_pairs(words), merges)])

    def split(self, tokens: Iterable[str]) -> list[str]:
        """Tokens -> pieces."""
        pieces = []
        for token in check_tokens(tokens):
            if token not in self._known:
                self._known[token] = [piece for word in _spell(token) for piece in self._cut(word)]
            pieces += self._known[token]
        return pieces

    def join(self, pieces: Iterable[str]) -> list[str]:
        """Pieces -> tokens. Any order of pieces is accepted, since a model may write anything."""
        first, *tokens = "".join(pieces).split(WORD_START)
        return [_unescape(token) for token in ([first, *tokens] if first else tokens)]

    def _cut(self, word: list[str]) -> list[str]:
        """Replay the merges that apply to this word, earliest first."""
        while pairs := self._ranks.keys() & pairwise(word):
            word = _merge(word, min(pairs, key=self._ranks.__getitem__))
        return word

    def __repr__(self) -> str:
        return f"Subwords({len(self.merges):,} merges)"


def _best_pairs(words: list[tuple[list[str], int]]) -> Iterator[Pair]:
    """Yield the most frequent pair in (word, count)s, merge it, and repeat. Ties go by spelling.

    Nothing is counted afresh: a merge changes only the words that hold its pair.
    """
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


def _spell(token: str) -> list[list[str]]:
    """The characters of ▁token, in runs that no piece may cross (one run, for any real word)."""
    text = WORD_START + token.translate(_ESCAPE)
    return [list(text[i : i + LONGEST_PIECE]) for i in range(0, len(text), LONGEST_PIECE)]


def _unescape(token: str) -> str:
    if "\\" not in token:
        return token
    return re.sub(r"\\.", lambda match: _UNESCAPES.get(match[0], match[0]), token)
