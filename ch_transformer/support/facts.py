"""A synthetic world for the lesson of fine_tune.py: made-up names, and two facts about each."""

from itertools import product
from typing import NamedTuple

import numpy as np

from common.translation.pairs import Pair

NAMES = ["".join(sounds) for sounds in product("bdkmnrst", "aiou", ["la", "mi", "no"])]
CITIES = ["seoul", "busan", "paris", "lima", "cairo", "oslo"]
FOODS = ["rice", "bread", "soup", "fish", "beans", "cheese"]
STATEMENTS = [
    "{name} lives in {city}",
    "{name} eats {food}",
    "the home of {name} is {city}",
    "the food of {name} is {food}",
    "we met {name} in {city}",
    "we gave {name} some {food}",
]
QUESTIONS = {"city": "{asker} asks where {name} lives", "food": "{asker} asks what {name} eats"}
LINES = 3000


class World(NamedTuple):
    """`text` states every fact, but answers no question. The `test` pairs ask about other names."""

    text: str
    pairs: list[Pair]
    test: list[Pair]


def make_world(seed: int) -> World:
    """The text to pretrain on, and the pairs to fine-tune and to test on."""
    rng = np.random.default_rng(seed)
    people = [{"name": x, "city": rng.choice(CITIES), "food": rng.choice(FOODS)} for x in NAMES]
    held_out = people[::3]
    others = [person for person in people if person not in held_out]

    def statement() -> str:
        return rng.choice(STATEMENTS).format(**people[rng.integers(len(people))])

    def pairs_about(group: list[dict]) -> list[Pair]:
        return [
            (question.format(asker=rng.choice(NAMES), **person), str(person[fact]))
            for person in group
            for fact, question in QUESTIONS.items()
        ]

    lines = [f"{statement()} and {statement()}" for _ in range(LINES)]
    # As on the web, a question is often followed by more questions.
    for place in rng.integers(LINES, size=LINES // 30):
        asked = pairs_about([others[i] for i in rng.integers(len(others), size=2)])
        lines[place] += "".join(f"\n{question}" for question, _ in asked)
    return World("\n".join(lines), pairs_about(others), pairs_about(held_out))
