"""Sentence pairs in three splits: the lesson's, a named public set, or the user's own."""

import html
from typing import Any, TypeAlias

from common.datasets import fetch
from common.output.printing import notice
from common.resume import Checkpoints
from common.splits import can_hold_out, fingerprints, hold_out
from common.tables import read_pairs, read_parallel
from common.text import read_lines
from common.translation.codec import attach_clitics
from common.translation.pairs import Pair, checked_pairs
from common.translation.phrasebook import EXAMPLES, synthetic_pairs

Given: TypeAlias = tuple[list[Pair], list[Pair] | None, list[Pair] | None]  # pairs, valid, test
Parts: TypeAlias = dict[str, list[Pair]]  # "train", "valid" and "test"

FEWEST_TO_SPLIT = 50  # sources; below this, held-out sentences would say nothing
MOST_HELD_OUT = {"valid": 1000, "test": 5000}  # sources; more would only slow the scoring down

# How each named set is cut up and scored, whatever the model. `PairSettings` explains the settings.
TEXT_SETTINGS: dict[str, dict[str, Any]] = {
    "lesson": {"subwords": 0, "metric": "accuracy"},
    "addition": {"unit": "characters", "metric": "accuracy"},
    "date": {"unit": "characters", "metric": "accuracy"},
    "kor-eng": {"subwords": 1000},
    "fra-eng": {"subwords": 4000},
    "multi30k-de-en": {"subwords": 3000, "metric": "bleu", "tokenized": True},
    "multi30k-en-de": {"subwords": 4000, "metric": "bleu", "tokenized": True},
}


def named_pairs(name: str) -> Given:
    """The pairs of one of `TEXT_SETTINGS`, downloaded if need be, and its own splits if it has any.

    The Tatoeba sets translate from English.
    """
    if name == "lesson":
        parts = split_pairs(synthetic_pairs())
        # A set phrase has no look-alikes to learn from, so it is always trained on.
        return parts["train"] + EXAMPLES * 4, parts["valid"], parts["test"]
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


def split_pairs(
    pairs: Any,
    valid: Any = None,
    test: Any = None,
    init: Any = None,
    checkpoints: Checkpoints | None = None,
) -> Parts:
    """Check the pairs, and hold out up to a tenth each for whichever of the other two is None.

    Near copies of a source stay on one side, and every model is tested on the same sentences.
    A source that the translator `init` was trained on is never held out.
    """
    train, parts, missing = checked_pairs(pairs, "pairs"), {}, []
    for role, given in ("valid", valid), ("test", test):
        parts[role] = [] if given is None else checked_pairs(given, role)
        missing += [role] if given is None else []
    if not train:
        raise ValueError("there are 0 sentence pairs to train on")
    parts["train"] = train
    if missing and (former := checkpoints and checkpoints.former_split()):
        return parts | former(train, missing, None)
    if not can_hold_out(init, missing):
        return parts

    marks = fingerprints(source for source, _ in train)
    if (sources := len(set(marks.tolist()))) >= FEWEST_TO_SPLIT:
        shares = {role: min(0.1, MOST_HELD_OUT[role] / sources) for role in missing}
        return parts | hold_out(train, marks, shares, init)
    if test is None:
        notice(
            f"All pairs are used for training and nothing is scored: a test set takes "
            f"{FEWEST_TO_SPLIT} different sources, and these have {sources}."
        )
    return parts
