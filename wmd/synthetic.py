"""A synthetic corpus on five topics, so that the lessons need no download.

A sentence takes a word from each row of its topic. Words of a row stand in the same places,
so word2vec learns that they are alike:

    president greets the press in chicago
    the prince is a fearless guy with the sword
"""

from ch03_word2vec.train_cbow import learn_vectors
from common.core.arrays import Rng, as_rng
from common.vectors import WordVectors

NEWS, TALE = "{} {} the {} in {}", "the {} is a {} {} with the {}"
TOPICS = {
    "politics": (
        NEWS,
        "president obama senator governor mayor minister",
        "greets speaks addresses meets briefs answers",
        "press media reporters voters journalists delegates",
        "chicago illinois washington ohio boston texas",
    ),
    "music": (
        NEWS,
        "band singer choir orchestra pianist quartet",
        "gave played performed recorded rehearsed sang",
        "concert song album show recital encore",
        "japan tokyo korea seoul osaka busan",
    ),
    "sport": (
        NEWS,
        "team striker champion club runner captain",
        "won lost reached hosted entered dominated",
        "match final race league tournament derby",
        "london spain madrid england lisbon rome",
    ),
    "kings": (
        TALE,
        "king prince lord knight duke emperor",
        "brave fearless bold daring valiant heroic",
        "man guy fellow lad gentleman chap",
        "sword shield armour lance helmet horse",
    ),
    "queens": (
        TALE,
        "queen princess lady duchess empress countess",
        "beautiful lovely graceful dazzling charming radiant",
        "woman girl maiden lass dame damsel",
        "crown throne sceptre robe jewels carriage",
    ),
}
COLUMNS = 6
HABIT = 0.5  # how often a word comes from the sentence's own column, so that no two are twins


def documents(count: int, rng: Rng = None, stray: float = 0.25) -> tuple[list[str], list[str]]:
    """(sentences, their topics). A share `stray` of the words comes from a random topic."""
    rng, names = as_rng(rng), list(TOPICS)

    def pick(usual: int, chance: float, choices: int) -> int:
        return usual if rng.random() < chance else int(rng.random() * choices)

    def sentence(topic: int) -> str:
        column = int(rng.random() * COLUMNS)
        rows = (TOPICS[names[pick(topic, 1 - stray, len(names))]][row] for row in range(1, 5))
        words = (row.split()[pick(column, HABIT, COLUMNS)] for row in rows)
        return TOPICS[names[topic]][0].format(*words)

    topics = rng.integers(len(names), size=count).tolist()
    return [sentence(topic) for topic in topics], [names[topic] for topic in topics]


def trained_vectors(rng: Rng = None) -> WordVectors:
    """Skip-gram vectors of this corpus, learnt in under a second."""
    rng = as_rng(rng)
    sentences, _ = documents(4000, rng, stray=0.05)
    return learn_vectors(map(str.split, sentences), rng=rng, dimensions=24, sample=0, epochs=5)
