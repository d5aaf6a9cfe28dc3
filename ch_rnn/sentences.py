"""The lessons' data: a few fixed sentences, and small generators of synthetic ones."""

from itertools import product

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
