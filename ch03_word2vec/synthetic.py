"""A synthetic corpus about twelve people, in which analogies have a known right answer.

A person is three traits, and each trait shows in other words of the sentence:

    she is the young princess who rules her palace
    he is the tired father who feeds his family
"""

from itertools import permutations, product

from ch03_word2vec.train_cbow import learn_vectors
from common.core.arrays import Rng, as_rng
from common.vectors import WordVectors

PRONOUNS = [("he", "his"), ("she", "her")]
AGES = [
    ["old", "grown", "wise", "tall", "kind", "happy", "tired"],
    ["young", "little", "tall", "kind", "happy", "tired"],
]
ROLES = [
    (["rules", "guards"], ["palace", "crown", "kingdom"]),
    (["paints", "sells"], ["bicycle", "boat", "hat"]),
    (["feeds", "hugs"], ["family", "cousin", "aunt"]),
]
NAMES = [
    "king",
    "queen",
    "prince",
    "princess",
    "man",
    "woman",
    "boy",
    "girl",
    "father",
    "mother",
    "son",
    "daughter",
]
PEOPLE = dict(zip(NAMES, product(range(3), range(2), range(2))))  # word: (role, age, pronouns)


def sentences(count: int, rng: Rng = None) -> list[list[str]]:
    """`count` random sentences, as lists of words."""
    rng = as_rng(rng)

    def pick(words: list[str]) -> str:
        return words[int(rng.random() * len(words))]

    def sentence(person: str) -> list[str]:
        role, age, pronouns = PEOPLE[person]
        (they, their), (verbs, things) = PRONOUNS[pronouns], ROLES[role]
        return [they, "is", "the", pick(AGES[age]), person, "who", pick(verbs), their, pick(things)]

    return [sentence(pick(NAMES)) for _ in range(count)]


def trained_vectors(rng: Rng = None) -> WordVectors:
    """Skip-gram vectors of this corpus, learnt in a fraction of a second."""
    rng = as_rng(rng)
    return learn_vectors(sentences(5000, rng), rng=rng, dimensions=16, epochs=10)


def scored_pairs() -> list[tuple[str, str, float]]:
    """Every two people, and the number of traits that they share."""
    pairs = ((a, b) for a, b in permutations(NAMES, 2) if a < b)
    return [(a, b, sum(x == y for x, y in zip(PEOPLE[a], PEOPLE[b]))) for a, b in pairs]


def questions() -> dict[str, list[list[str]]]:
    """Analogies a : b = c : d, by the trait in which a and b differ."""
    couples = {
        "he to she": zip(NAMES[0::2], NAMES[1::2]),
        "old to young": zip(NAMES[0::4] + NAMES[1::4], NAMES[2::4] + NAMES[3::4]),
    }
    return {k: [[*ab, *cd] for ab, cd in permutations(v, 2)] for k, v in couples.items()}
