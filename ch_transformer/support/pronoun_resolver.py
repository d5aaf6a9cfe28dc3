"""A synthetic task that needs a link between two words, and an encoder that learns it.

the animal didn't cross the street because it was too tired  ->  animal
the animal didn't cross the street because it was too wide   ->  street
"""

from itertools import product

import numpy as np

from ch_transformer.stacks import Encoder
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.tree import evaluating
from common.layers import AffineSoftmaxLoss, Layer

CREATURES = (
    "animal dog cat horse cow fox deer goat sheep pig duck hen rabbit mouse bear wolf frog "
    "turtle lion tiger zebra camel donkey monkey"
)
PLACES = (
    "street road river bridge field lake valley desert square highway canal stream forest "
    "beach swamp yard park avenue meadow pond creek plain track lane"
)
ABOUT_CREATURES = ("tired", "scared", "hungry", "lazy")
ABOUT_PLACES = ("wide", "steep", "muddy", "crowded")
PRONOUN_AT = 7


def sentence(creature: str, place: str, adjective: str) -> list[str]:
    """The words of one example."""
    return f"the {creature} didn't cross the {place} because it was too {adjective}".split()


def synthetic_examples() -> list[tuple[list[str], str]]:
    """Every sentence of the task, with the noun that its "it" stands for."""
    choices = product(CREATURES.split(), PLACES.split(), ABOUT_CREATURES + ABOUT_PLACES)
    return [(sentence(c, p, a), c if a in ABOUT_CREATURES else p) for c, p, a in choices]


class PronounResolver(Layer):
    """Name the noun from one encoder block's output at "it".

        loss = cross-entropy of softmax(Encoder(xs)[:, PRONOUN_AT] E^T + b) against t

    xs: (N, S) ids, t: (N,) ids. "it" is the same word at the same place in every sentence, so
    all that its output knows has come through attention.
    """

    def __init__(self, V: int, D: int, num_heads: int, rng: Rng = None) -> None:
        super().__init__()
        rng = as_rng(rng)
        E = init_weight(rng, V, D, scale=D**-0.5)
        self.encoder = Encoder(
            E, 1, 0.1, rng, num_heads=num_heads, d_ff=8, inner_dropout=0.2, norm_first=True
        )
        self.output = AffineSoftmaxLoss(E.T, np.zeros(V, E.dtype))

    def predict(self, xs: Array) -> Array:
        """The score of each word as the noun, with dropout off. (N, V)"""
        with evaluating(self):
            return self.output.scores(self.encoder.forward(xs)[:, PRONOUN_AT])

    def forward(self, xs: Array, t: Array) -> float:
        targets = np.full(xs.shape, self.output.ignore_label)
        targets[:, PRONOUN_AT] = t
        return self.output.forward(self.encoder.forward(xs), targets)

    def backward(self, dout: float = 1) -> None:
        self.encoder.backward(self.output.backward(dout))
