"""Honest scores: splits that do not leak, and an accuracy with its count and interval."""

import itertools
import math
import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from common.core.arrays import Array, Rng, as_rng

Text = str | Sequence[str]  # as typed, or as tokens

Row = TypeVar("Row")
Z = 1.96  # standard deviations that hold 95% of a normal distribution

_SIGNS = re.compile(r"[\W_]+")


def copy_key(text: Text) -> str:
    """What a text shares with its near copies, which differ in case, spacing or punctuation.

        "Great film!", "great  film", ["GREAT", "film", "..."]  ->  "greatfilm"

    Emoji count, and so do the signs inside a number: 12+3 is no copy of 1+23.
    """
    text = unicodedata.normalize("NFKC", text if isinstance(text, str) else " ".join(text))

    def kept(signs: re.Match[str]) -> str:
        start, end = signs.span()
        if text[start - 1 : start].isdigit() and text[end : end + 1].isdigit():
            return signs[0].replace(" ", "") or " "
        return "".join(filter(_has_meaning, signs[0]))

    return _SIGNS.sub(kept, text).casefold() or "".join(text.split())


def overlap(held_out: Iterable[Text], train: Iterable[Text]) -> Array:
    """For each held-out text, whether the training texts have a near copy of it."""
    known = set(map(copy_key, train))
    return np.array([copy_key(text) in known for text in held_out], bool)


def split_by_key(
    keys: Iterable[Hashable],
    fractions: Sequence[float],
    rng: Rng = None,
    classes: Sequence[Hashable] | None = None,
) -> list[Array]:
    """Deal rows out at random, and return the row numbers of each split in rising order.

    Rows with equal keys stay on one side: a test sentence that was also trained on would measure
    memory, not learning. The fractions count rows, as nearly as the keys allow, and no split is
    left empty. Given the `classes` of the rows, each split gets its share of every class.

        train, test = split_by_key(map(copy_key, texts), (0.8, 0.2), rng=0)
    """
    if not math.isclose(sum(fractions), 1) or min(fractions) <= 0:
        raise ValueError(f"split fractions must be above 0 and add up to 1, got {fractions}")
    numbers: dict[Hashable, int] = {}
    group = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    groups, splits = len(numbers), len(fractions)
    if groups < splits:
        raise ValueError(f"{splits} splits need at least {splits} different examples, got {groups}")

    order = as_rng(rng).permutation(groups)
    if classes is not None:
        class_of = dict(zip(group.tolist(), classes))
        order = order[_spread_evenly([class_of[number] for number in order.tolist()])]
    rows_so_far = np.cumsum(np.bincount(group)[order])
    side = np.zeros(groups, np.int64)
    cut = 0
    for split, share in enumerate(np.cumsum(fractions[:-1]), 1):
        nearest = int(np.abs(rows_so_far - share * len(group)).argmin()) + 1
        cut = min(max(nearest, cut + 1), groups - (splits - split))  # a group for every split
        side[order[cut:]] = split
    return [np.flatnonzero(side[group] == split) for split in range(splits)]


def hold_out(
    rows: Sequence[Row],
    keys: Iterable[Hashable],
    shares: Mapping[str, float],
    rng: Rng,
    classes: Sequence[Hashable] | None = None,
) -> dict[str, list[Row]]:
    """`split_by_key` by name: a part for each of `shares`, such as "test", and "train" the rest."""
    fractions = 1 - sum(shares.values()), *shares.values()
    parts = zip(["train", *shares], split_by_key(keys, fractions, rng, classes))
    return {role: [rows[i] for i in chosen] for role, chosen in parts}


def accuracy_interval(right: int, count: int) -> tuple[float, float]:
    """The 95% interval of the accuracy right / count (Wilson, 1927). It is wide for few rows."""
    centre = right + Z**2 / 2
    spread = Z * math.sqrt(right * (count - right) / max(count, 1) + Z**2 / 4)
    return max((centre - spread) / (count + Z**2), 0), min((centre + spread) / (count + Z**2), 1)


def format_accuracy(right: int, count: int) -> str:
    """3, 3 -> "1.000 (3 of 3; 95% interval 0.438 to 1.000)"."""
    if not count:
        return "none (0 of 0)"
    low, high = accuracy_interval(right, count)
    return f"{right / count:.3f} ({right:,} of {count:,}; 95% interval {low:.3f} to {high:.3f})"


def _spread_evenly(classes: Sequence[Hashable]) -> Array:
    """An order in which the members of each class stand at equal distances."""
    sizes, ranks = Counter(classes), defaultdict[Hashable, Iterator[int]](itertools.count)
    return np.argsort([(next(ranks[name]) + 0.5) / sizes[name] for name in classes], kind="stable")


def _has_meaning(sign: str) -> bool:
    """True for an emoji or a vowel mark; False for punctuation and space."""
    return unicodedata.category(sign)[0] in "SM" and sign not in string.punctuation
