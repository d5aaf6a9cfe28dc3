"""Training, validation and test splits that do not leak."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from common.core.arrays import Array, Rng, as_rng


def split_by_key(
    keys: Iterable[Hashable], fractions: Sequence[float], rng: Rng = None
) -> list[Array]:
    """Deal rows out at random, and return the row numbers of each split in rising order.

    Rows with equal keys stay on one side: a test sentence that was also trained on would measure
    memory, not learning. The fractions count rows, as nearly as the keys allow, and no split is
    left empty.

        train, test = split_by_key(sentences, (0.8, 0.2), rng=0)
    """
    if not math.isclose(sum(fractions), 1) or min(fractions) <= 0:
        raise ValueError(f"split fractions must be above 0 and add up to 1, got {fractions}")
    numbers: dict[Hashable, int] = {}
    group = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
    groups, splits = len(numbers), len(fractions)
    if groups < splits:
        raise ValueError(f"{splits} splits need at least {splits} different examples, got {groups}")

    order = as_rng(rng).permutation(groups)
    rows_so_far = np.cumsum(np.bincount(group)[order])
    side = np.zeros(groups, np.int64)
    cut = 0
    for split, share in enumerate(np.cumsum(fractions[:-1]), 1):
        nearest = int(np.abs(rows_so_far - share * len(group)).argmin()) + 1
        cut = min(max(nearest, cut + 1), groups - (splits - split))  # a group for every split
        side[order[cut:]] = split
    return [np.flatnonzero(side[group] == split) for split in range(splits)]
