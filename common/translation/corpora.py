"""Sentence pairs in three splits: the lesson's, a named public set, or the user's own."""

import html
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from typing import Any, TypeAlias

from common.datasets import fetch
from common.output.notices import notice
from common.splits import copy_key, split_by_key
from common.tables import read_pairs, read_parallel
from common.text import read_lines
from common.tokenizer import Tokenizer, tokenize
from common.translation.codec import attach_clitics
from common.translation.pairs import Pair
from common.translation.phrasebook import EXAMPLES, synthetic_pairs

Given: TypeAlias = tuple[list[Pair], list[Pair] | None, list[Pair] | None]  # pairs, valid, test

FEWEST_TO_SPLIT = 50  # sources; below this, held-out sentences would say nothing
MOST_VALID, MOST_TEST = 1000, 5000  # sources; more would only slow the scoring down

# How each named set is cut up and scored, whatever the model. `Corpus` explains the settings.
TEXT_RECIPES: dict[str, dict[str, Any]] = {
    "lesson": {"unit": "words", "metric": "accuracy"},
    "addition": {"unit": "characters", "metric": "accuracy"},
    "date": {"unit": "characters", "metric": "accuracy"},
    "kor-eng": {"subwords": 1000},
    "fra-eng": {"subwords": 4000},
    "multi30k-de-en": {"subwords": 3000, "metric": "bleu", "tokenized": True},
    "multi30k-en-de": {"subwords": 4000, "metric": "bleu", "tokenized": True},
}


@dataclass
class Corpus:
    """Pairs (source, target), and how they are cut up and scored. None leaves it to the data.

    unit:      "words", "subwords", "characters" or a tokenizer function, for both languages
               unless `source_unit` or `target_unit` says otherwise
    subwords:  the number of byte-pair merges for each language; 0 keeps whole words
    keep_case: whether the source keeps its capitals. The target always does
    tokenized: the targets come as published tokens, "a kid 's toy .", and are scored as they are
    metric:    what picks the best epoch: "bleu", "chrf" or "accuracy" (exact matches)
    """

    train: list[Pair]
    valid: list[Pair]
    test: list[Pair]
    unit: str | Tokenizer | None = None
    source_unit: str | Tokenizer | None = None
    target_unit: str | Tokenizer | None = None
    subwords: int | None = None
    keep_case: bool = False
    tokenized: bool = False
    metric: str = "chrf"


TEXT = {f.name: f.default for f in fields(Corpus) if f.default is not MISSING}


def named_pairs(name: str) -> Given:
    """The pairs of one of `TEXT_RECIPES`, downloaded if need be, and its own splits if it has any.

    The Tatoeba sets translate from English.
    """
    if name == "lesson":
        corpus = split_corpus(synthetic_pairs())
        # A set phrase has no look-alikes to learn from, so it is always trained on.
        return corpus.train + EXAMPLES * 4, corpus.valid, corpus.test
    if name.startswith("multi30k-"):
        files, (source, target) = fetch("multi30k"), name.split("-")[1:]
        train, valid, test = (
            [
                (attach_clitics(html.unescape(s)), html.unescape(t))
                for s, t in read_parallel(files[f"{split}.{source}"], files[f"{split}.{target}"])
            ]
            for split in ("train", "valid", "test")
        )
        return train, valid, test
    path = fetch(name)["data"]
    if name in ("addition", "date"):  # lines such as "16+75  _91  "
        halves = (line.partition("_") for line in read_lines(path))
        return [(question.strip(), answer.strip()) for question, _, answer in halves], None, None
    return read_pairs(path, source_column=1, target_column=2), None, None


def named_corpus(name: str) -> Corpus:
    """`named_pairs`, split and with the set's own settings."""
    return split_corpus(*named_pairs(name), **TEXT_RECIPES[name])


def split_corpus(
    pairs: list[Pair],
    valid: list[Pair] | None = None,
    test: list[Pair] | None = None,
    key: Callable[[str], str] = copy_key,
    **options: Any,
) -> Corpus:
    """Hold out up to a tenth each for whichever of `valid` and `test` is None.

    Sources with one `key` stay on one side. The split has its own seed, so that every model is
    tested on the same sentences. `options` go to `Corpus`.
    """
    splits = {"train": pairs, "valid": valid or [], "test": test or []}
    limits = ("valid", valid, MOST_VALID), ("test", test, MOST_TEST)
    if missing := {role: most for role, given, most in limits if given is None}:
        keys = [key(source) for source, _ in pairs]
        sources = len(set(keys))
        if sources >= FEWEST_TO_SPLIT:
            shares = [min(0.1, most / sources) for most in missing.values()]
            dealt = split_by_key(keys, (1 - sum(shares), *shares), rng=0)
            for role, rows in zip(["train", *missing], dealt):
                splits[role] = [pairs[i] for i in rows]
        elif test is None and pairs:
            notice(
                f"All pairs are used for training and nothing is scored: a test set takes "
                f"{FEWEST_TO_SPLIT} different sources, and these have {sources}."
            )
    return Corpus(splits["train"], splits["valid"], splits["test"], **options)


def format_1_key(source: str) -> str:
    """What the run of a format 1 model was split by. Resumed, it must not meet its test pairs."""
    return " ".join(tokenize(source)).removesuffix(" .")
