"""Lists of (source, target) pairs, as callers give them."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, TypeAlias

from common.output.printing import notice
from common.tables.headers import TARGET_NAMES
from common.tables.in_memory import as_list, check_present
from common.tokenizer import normalize
from common.translation.translation import MAX_PIECES

Pair: TypeAlias = tuple[str, str]


def checked_pairs(pairs: Any, name: str) -> list[Pair]:
    """A list of pairs, an (N, 2) array or a table of two columns, as pairs of strings in NFC."""
    columns = list(getattr(pairs, "columns", ()))
    if len(columns) == 2 and str(columns[0]).lower() in TARGET_NAMES | {"label"}:
        pairs = pairs[columns[::-1]]
    rows = pairs.to_numpy() if hasattr(pairs, "to_numpy") else pairs
    checked = []
    for i, row in enumerate(as_list(name, rows)):
        sides = row if isinstance(row, list | tuple) else ()
        if len(sides) != 2 or not all(isinstance(side, str) for side in sides):
            check_present(f"a side of {name}[{i}]", *sides)
            raise TypeError(
                f"{name} must hold (source, target) pairs of strings, but row {i} is "
                f"{repr(row)[:80]}; for two lists, give zip(sources, targets)"
            )
        checked.append((normalize(sides[0]).strip(), normalize(sides[1]).strip()))
    return checked


def within_limit(pairs: Sequence[Pair], fits: Sequence[bool], split: str) -> list[Pair]:
    """The pairs that fit. The others are counted in a notice."""
    if not all(fits):
        notice(
            f"Left out {len(pairs) - sum(fits):,} of {len(pairs):,} {split} pairs, with a side "
            f"that is empty or longer than {MAX_PIECES} tokens."
        )
    return list(compress(pairs, fits))


def references_by_source(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    """Each source once, with all its different targets."""
    references: dict[str, list[str]] = {}
    for source, target in dict.fromkeys(pairs):
        references.setdefault(source, []).append(target)
    return references
