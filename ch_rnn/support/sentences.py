"""Synthetic data for the lessons on tagging, sentiment and the LSTM's gates."""

from itertools import product

import numpy as np

from common.core.arrays import Array, Rng, as_rng

# The generators below never give these four, so the lessons' verdicts on them are not recall.
GOOGLE_SENTENCES = ["I work at google", "I google at work"]
TRAFFIC_SENTENCES = ["traffic ticket fines", "traffic is fine"]

DEEDS = "walked cooked read sang slept ran ate swam wrote drove danced smiled"
STORY_WORDS = ["John", "Jane", *DEEDS.split()]
PRONOUNS = ["he", "she"]
SWITCH = 4  # the position at which Jane may enter


def tagged_sentences(rng: Rng = None, count: int = 600) -> tuple[list[list[str]], ...]:
    """(sentences, tags), such as "we often fish near the park". Every verb is also a noun."""
    either = ["work", "google", "fish", "park", "play", "study", "shop", "train"]
    slots = [  # tag, words, the chance that the slot is filled
        ("pronoun", ["I", "you", "we", "they"], 1),
        ("adverb", ["often", "never", "always"], 0.4),
        ("verb", either, 1),
        ("preposition", ["at", "near", "after", "before"], 1),
        ("determiner", ["the", "this"], 0.4),
        ("noun", either, 1),
    ]
    sentences: list[list[str]] = []
    tags, rng = [], as_rng(rng)
    while len(sentences) < count:
        filled = [(str(rng.choice(words)), tag) for tag, words, p in slots if rng.random() < p]
        words = [word for word, _ in filled]
        if " ".join(words) not in GOOGLE_SENTENCES:
            sentences.append(words)
            tags.append([tag for _, tag in filled])
    return sentences, tags


def mood_sentences(rng: Rng = None) -> tuple[list[str], list[str]]:
    """(texts, labels), such as "parking is not fine" and unhappy, in a random order."""
    topics = ["traffic", "parking", "train", "bus", "airline", "concert", "museum", "cinema"]
    adjectives = {"happy": ["fine", "good", "great"], "unhappy": ["bad", "awful", "slow"]}
    nouns = {"happy": ["discounts", "prizes", "gifts"], "unhappy": ["fines", "delays", "fees"]}
    moods = {}
    for topic, (mood, opposite) in product(topics, [("happy", "unhappy"), ("unhappy", "happy")]):
        for verb, adjective in product(["is", "was"], adjectives[mood]):
            moods[f"{topic} {verb} {adjective}"] = mood
            moods[f"{topic} {verb} not {adjective}"] = opposite  # no one word settles the label
        for thing, noun in product(["ticket", "pass", "card"], nouns[mood]):
            moods[f"{topic} {thing} {noun}"] = mood
    texts = (
        as_rng(rng).permutation([text for text in moods if text not in TRAFFIC_SENTENCES]).tolist()
    )
    return texts, [moods[text] for text in texts]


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
