"""The lessons' synthetic text: a small grammar, whose best possible perplexity is known."""

from itertools import product

import numpy as np

from common.core.arrays import Rng, as_rng

# The verb agrees with the first noun, whatever the number of the noun in between.
AGREEMENT_SENTENCES = [
    f"the {noun}{plural} {place} the {thing}{other} {verb}{'' if plural else 's'} ."
    for noun, plural, place, thing, other, verb in product(
        ["dog", "cat", "bird", "horse"],
        ["", "s"],
        ["near", "behind", "under"],
        ["tree", "car", "wall", "window"],
        ["", "s"],
        ["sleep", "run", "eat", "wait"],
    )
]
# Every sentence is equally likely, and has the same number of tokens with its line's end.
BEST_PERPLEXITY = len(AGREEMENT_SENTENCES) ** (1 / (len(AGREEMENT_SENTENCES[0].split()) + 1))


def agreement_text(rng: Rng) -> dict[str, str]:
    """Texts of AGREEMENT_SENTENCES for "train", "valid" and "test", which share no line."""
    rng = as_rng(rng)
    valid, test, train = np.split(rng.permutation(AGREEMENT_SENTENCES), [100, 200])
    draws = {"train": (train, 3000), "valid": (valid, 300), "test": (test, 500)}
    return {
        role: "\n".join(rng.choice(pool, count)) + "\n" for role, (pool, count) in draws.items()
    }


def grammatical_share(text: str) -> float:
    """The share of a text's finished lines that are sentences of the grammar."""
    sentences = {sentence.replace(" ", "") for sentence in AGREEMENT_SENTENCES}
    lines = text.replace(" ", "").split("\n")[:-1]
    return sum(line in sentences for line in lines) / max(1, len(lines))
