"""Synthetic stories whose last word depends on a name long before."""

import numpy as np

from common.core.arrays import Array

DEEDS = "walked cooked read sang slept ran ate swam wrote drove danced smiled"
STORY_WORDS = ["John", "Jane", *DEEDS.split()]
PRONOUNS = ["he", "she"]
SWITCH = 4  # the position at which Jane may enter


def stories(distance: int, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Stories that start with John and may switch to Jane, `distance` words before the end.

        John cooked read sang Jane slept walked ... ran   ->   she

    Returns ids (count, 5 + distance) in STORY_WORDS, and answers (count,) in PRONOUNS.
    """
    john, jane, first_deed = 0, 1, 2
    xs = rng.integers(first_deed, len(STORY_WORDS), (count, SWITCH + 1 + distance))
    switches = rng.integers(2, size=count)
    xs[:, 0] = john
    xs[switches == 1, SWITCH] = jane
    return xs, switches
