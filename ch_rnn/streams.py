"""A language model's data: text files as long streams of tokens, cut into three parts."""

import sys
from collections.abc import Iterable, Mapping

from ch_rnn.text_model import EOS, split_line

PIECE = 500  # tokens in a held-out piece, at most: long enough for context to count
TURNS = {"valid": 9, "test": 19}  # of every CYCLE pieces, these are held out
CYCLE = 20


def token_streams(lines: Mapping[str, Iterable[str]], unit: str) -> dict[str, list[str]]:
    """The lines under "train", "valid" and "test", each as one stream with <eos> after a line.

    A missing part takes 5% of the training text, in pieces from all over it: the end alone may
    be an index or a licence, and would pick the wrong epoch.
    """
    streams = {role: _tokens(text, unit) for role, text in lines.items()}
    missing = {turn: role for role, turn in TURNS.items() if role not in streams}
    for role, tokens in streams.items():
        least = 2 * CYCLE if role == "train" and missing else 2
        if len(tokens) < least:
            raise ValueError(f"the {role} text has {len(tokens)} tokens, and needs {least} or more")
    whole, streams["train"] = streams["train"], []
    size = max(1, min(PIECE, len(whole) // CYCLE))
    for number, start in enumerate(range(0, len(whole), size)):
        role = missing.get(number % CYCLE, "train")
        streams.setdefault(role, []).extend(whole[start : start + size])
    return streams


def _tokens(lines: Iterable[str], unit: str) -> list[str]:
    # Interned, a word is stored once however often it occurs.
    return [sys.intern(t) for line in lines if line.strip() for t in (*split_line(line, unit), EOS)]
