"""Holding out a part of a running text, in whole lines or sentences."""

import re
from typing import Any

import numpy as np

from common.output.printing import notice
from common.splits import fingerprints, trained_by

LONGEST_LINE = 200  # characters; a longer line is several passages
PIECE = 1000  # characters that are held out in a row, at most: enough for context to count
CYCLE = 20  # of every so many pieces, one is for validation and one for the test
FEWEST_PIECES = 10  # with fewer, a held-out one would be missed more than its score is worth

_AFTER_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=[。！？])")
_WORDS = re.compile(r"(?s).{1,100}\S{0,30}\s*")


def passages(text: str) -> list[str]:
    """The lines. A long one is cut after each sentence, and a long sentence between words.

    End to end, they are the text again.
    """
    found: list[str] = []
    for line in re.findall(r".*\n|.+", text):
        for sentence in _AFTER_SENTENCE.split(line) if len(line) > LONGEST_LINE else [line]:
            found += _WORDS.findall(sentence) if len(sentence) > LONGEST_LINE else [sentence]
    return list(filter(None, found))


def hold_out_text(text: str, roles: list[str], init: Any) -> dict[str, str]:
    """5% of the text for each of the `roles`, and the rest under "train".

    The pieces come from all over the text: the end alone may be an index or a licence.
    """
    parts = passages(text)
    starts = np.cumsum([0, *map(len, parts)])[:-1]
    pieces, piece = np.unique(starts // max(1, min(PIECE, len(text) // CYCLE)), return_inverse=True)
    if len(pieces) < FEWEST_PIECES:
        notice(
            "All the text is used for training, and none is held out: that takes "
            f"{FEWEST_PIECES} lines or sentences."
        )
        return {"train": text}

    cycle = min(CYCLE, len(pieces))
    turns = {"valid": cycle // 2 - 1, "test": cycle - 1}
    role_of = np.full(len(parts), "train")
    for role in roles:
        role_of[piece % cycle == turns[role]] = role
    if init is not None:
        # What `init` was trained on is not held out. A line that this training has too, such as
        # "ROMEO:", stays where it is, and counts as repeated.
        marks = fingerprints(parts)
        known = np.setdiff1d(trained_by(init), marks[role_of == "train"])  # type: ignore[arg-type]
        role_of[np.isin(marks, known)] = "train"
    texts = {r: "".join(p for p, own in zip(parts, role_of) if own == r) for r in ("train", *roles)}
    texts["train"] = texts["train"].rstrip(" ").removesuffix("\n") + "\n"  # which starts a prompt
    return {role: part.rstrip(" ") for role, part in texts.items() if part.strip()}
