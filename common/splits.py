"""Honest scores: splits that do not leak, and an accuracy with its count and interval."""

import itertools
import math
import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np

from common.core.arrays import Array, Rng, as_rng
from common.output.printing import notice

Text = str | Sequence[str]  # as typed, or as tokens

Row = TypeVar("Row")
# Fewer validation examples are too noisy to pick the best epoch, so the last one is kept.
FEWEST_TO_PICK = 100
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


def fingerprints(texts: Iterable[Text]) -> Array:
    """A 64-bit hash of each text's `copy_key`. A model keeps those of its training texts."""
    keys = (copy_key(text).encode(errors="backslashreplace") for text in texts)
    return np.frombuffer(b"".join(blake2b(key, digest_size=8).digest() for key in keys), "<u8")


def trained_by(init: Any) -> Array | None:
    """The fingerprints of all that the model `init` was trained on. None if it cannot tell."""
    return fingerprints([]) if init is None else init.trained_on


def with_earlier(own: Array, init: Any) -> Array | None:
    """`trained_by(init)`, and the fingerprints of a further training's `own` texts."""
    earlier = trained_by(init)
    return None if earlier is None else np.union1d(own, earlier)


def has_copy(texts: Iterable[Text], own: Array, init: Any) -> Array:
    """For each text, whether this training or one before it is known to have a near copy of it."""
    known = with_earlier(own, init)
    return np.isin(fingerprints(texts), own if known is None else known)


def can_hold_out(init: Any, roles: Collection[str]) -> bool:
    """Whether texts can be held out that `init` never saw. If not, say so."""
    if roles and trained_by(init) is None:
        flags = " and ".join(f"--{role}" for role in roles)
        notice(
            "This model does not record what it was trained on, so nothing is held out: it may "
            f"have seen it. For a score, give data of your own with {flags}."
        )
        return False
    return bool(roles)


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
    return _deal(group, as_rng(rng).permutation(len(numbers)), fractions, classes)


def hold_out(
    rows: Sequence[Row],
    marks: Array,
    shares: Mapping[str, float],
    init: Any = None,
    classes: Sequence[Hashable] | None = None,
) -> dict[str, list[Row]]:
    """A part of the rows for each of `shares`, such as "test", and the rest under "train".

    marks:   the rows' `fingerprints`. They are as good as random, so they give the order of the
             deal: no seed is needed, and a few more rows leave the others where they were
    init:    the model to train further. A row that it was trained on is never held out
    """
    distinct, group = np.unique(marks, return_inverse=True)
    fractions = 1 - sum(shares.values()), *shares.values()
    _, *held_out = _deal(group, np.arange(len(distinct)), fractions, classes)
    is_new = ~np.isin(marks, trained_by(init))  # type: ignore[arg-type]
    parts = {role: chosen[is_new[chosen]] for role, chosen in zip(shares, held_out)}
    if not len(parts.get("test", [0])):
        notice("Nothing is scored: the model was trained on every row that would be its test.")
    parts["train"] = np.setdiff1d(np.arange(len(rows)), np.concatenate(list(parts.values())))
    return {role: [rows[i] for i in chosen] for role, chosen in parts.items()}


def _deal(
    group: Array, order: Array, fractions: Sequence[float], classes: Sequence[Hashable] | None
) -> list[Array]:
    """Give out the groups in this order. `group` has each row's."""
    groups, splits = len(order), len(fractions)
    if groups < splits:
        raise ValueError(f"{splits} splits need at least {splits} different examples, got {groups}")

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
