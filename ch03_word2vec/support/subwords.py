"""Subwords for Korean, and for the scripts that put no space between words.

Whole words fail on them: 영화, 영화를 and 영화는 would be three unrelated entries, and a Chinese
sentence one. The subwords carry no marker, so `split_token` needs nothing but a vector file to
cut a new text as the training text was cut.
"""

import re
from collections import Counter
from collections.abc import Container, Mapping
from itertools import accumulate

from common.translation.subwords import Subwords
from common.vectors.pieces import JOINED_RUN, parts_of, split_token

SAMPLE = 200_000  # characters of the most frequent runs, from which the merges are learnt
CHARACTERS_A_MERGE = 25  # so up to 8,000 merges, and few for a short text


def learn_subwords(tokens: Mapping[str, int], min_count: int) -> Counter[str]:
    """The counts of the subwords, from those of the tokens. Other scripts' words stay whole."""
    runs: Counter[str] = Counter()
    entries = set()
    for token, count in tokens.items():
        for part in parts_of(token) if JOINED_RUN.search(token) else [token]:
            if JOINED_RUN.match(part):
                runs[part] += count
            else:
                entries.add(part)
    entries.update("".join(runs))  # any run can be spelt from its characters

    sizes = accumulate(len(run) for run, _ in runs.most_common())
    sample = dict(item for item, size in zip(runs.most_common(), sizes) if size <= SAMPLE)
    merges = Subwords.from_counts(sample, len("".join(sample)) // CHARACTERS_A_MERGE).merges
    used = _count_pieces(sample, {merge.replace(" ", "") for merge in merges} | entries)
    entries.update(p for p, n in used.items() if n >= min_count and not _is_inflected(p, used))
    return _count_pieces(tokens, entries)


def _is_inflected(piece: str, counts: Counter[str]) -> bool:
    """Whether a Korean piece is a more frequent one and an ending, as 영화를 is 영화 and 를.

    Merging by frequency alone would keep every common inflection as an entry of its own.
    """
    stems = (piece[:end] for end in range(2, len(piece)))
    return bool(re.match("[가-힣]", piece)) and any(counts[stem] > counts[piece] for stem in stems)


def _count_pieces(tokens: Mapping[str, int], entries: Container[str]) -> Counter[str]:
    pieces: Counter[str] = Counter()
    for token, count in tokens.items():
        for piece in split_token(token, entries):
            pieces[piece] += count
    return pieces
