"""Labelled data for the tagger and the classifier: checked, and cut into tokens."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ch_rnn.support.features import MAX_TOKENS, Tokens
from common.core.arrays import Array
from common.output.printing import listing, notice
from common.splits import Text
from common.tables import label_key
from common.tables.in_memory import as_list, check_present

Label = Any  # a string, a number or a bool
Rows = list[tuple[Text, list[Label]]]


class Example(NamedTuple):
    """A text, its tokens and its labels: one for each token, or a single one for the whole."""

    text: str
    tokens: Tokens
    labels: Sequence[Label]


def as_texts(name: str, column: Any) -> list[Text]:
    """A column whose cells are strings, or lists of tokens."""
    texts = as_list(name, column)
    for i, text in enumerate(texts):
        tokens = isinstance(text, list | tuple) and all(isinstance(t, str) for t in text)
        if not (tokens or isinstance(text, str)):
            _refuse(f"{name}[{i}]", text, "a string or a list of strings")
    return texts


def as_rows(data: Any, tags: bool, role: str) -> Rows:
    """Check the pair of columns (texts, labels), or (sentences, tags), and join them by row."""
    names = ("sentences", "tags") if tags else ("texts", "labels")
    if not (isinstance(data, tuple | list) and len(data) == 2):
        raise TypeError(f"{role} must be a pair of columns: ({', '.join(names)})")
    x, t = (name if role == "train" else f"{role} {name}" for name in names)
    texts, labels = as_texts(x, data[0]), as_list(t, data[1])
    if len(texts) != len(labels) or not texts:
        raise ValueError(f"there are {len(texts):,} {x} and {len(labels):,} {t}")
    rows = []
    for i, (text, cell) in enumerate(zip(texts, labels)):
        if tags:
            text, cell = (c.split() if isinstance(c, str) else c for c in (text, cell))
        row = as_list(f"{t}[{i}]", cell) if tags else [cell]
        if tags and len(row) != len(text):
            raise ValueError(f"{x}[{i}] has {len(text)} words, but {t}[{i}] has {len(row)} tags")
        for label in row:
            if not isinstance(label, str | int | float) or label != label or label == "":  # NaN
                _refuse(f"{t}[{i}]", label, "a string, a number or a bool")
        rows.append((text, row))
    if len({isinstance(label, str) for _, row in rows for label in row}) > 1:
        raise TypeError(f"{t} mix strings and numbers; make them all one or the other")
    return rows


def cut_rows(rows: Rows, cut: Callable[[Text], Tokens], role: str) -> list[Example]:
    """Cut each text into tokens. One with none, or too many, is skipped and counted."""
    examples = [Example(x if isinstance(x, str) else " ".join(x), cut(x), t) for x, t in rows]
    kept = [example for example in examples if 0 < len(example.tokens) <= MAX_TOKENS]
    long = [i for i, example in enumerate(examples, 1) if len(example.tokens) > MAX_TOKENS]
    too_long = f"over the limit of {MAX_TOKENS:,} tokens"
    if not kept:
        raise ValueError(f"every {role} text is empty or {too_long}")
    if long:
        notice(f"Skipped {len(long):,} {role} text(s) {too_long}; the first is text {long[0]:,}.")
    if empty := len(examples) - len(kept) - len(long):
        notice(f"Skipped {empty:,} {role} text(s) with no visible character.")
    return kept


def one_spelling(examples: list[Example]) -> list[Example]:
    """Make one class of "Pos" and "pos ", as a file does. A label with one spelling keeps it."""
    keys = {label: label_key(label) for label in label_counts(examples) if isinstance(label, str)}
    spellings = Counter(keys.values())
    merged = {label: key for label, key in keys.items() if spellings[key] > 1}
    if not merged:
        return examples
    return [e._replace(labels=[merged.get(label, label) for label in e.labels]) for e in examples]


def match_labels(
    examples: list[Example], known: Sequence[Label], names: Mapping[str, Label], role: str
) -> list[Example]:
    """Spell labels as the model does: a file's "1" is its 1.0, or what `names` calls that class."""
    ours = {label_key(label): label for label in known} | {label: label for label in known}
    matched = {
        label: ours.get(label, ours.get(label_key(names.get(str(label), label)), label))
        for label in label_counts(examples)
    }
    if strange := [str(label) for label in matched.values() if label not in ours]:
        problem = f"the {role} data has labels that the model lacks ({', '.join(strange[:5])})"
        if role == "train" or len(strange) == len(matched):
            raise ValueError(f"{problem}; its own are {', '.join(map(str, known[:20]))}")
        notice(f"Note: {problem}. They count as mistakes.")
    return [e._replace(labels=[matched[label] for label in e.labels]) for e in examples]


def label_counts(examples: Iterable[Example]) -> Counter[Label]:
    """How often each label occurs."""
    return Counter(label for example in examples for label in example.labels)


def describe(examples: Sequence[Example], most: int = 30) -> str:
    """The classes with their counts, and the first example: they show a wrong column at once."""
    counts, first = label_counts(examples), examples[0]
    classes = listing((f"{label} ({count:,})" for label, count in counts.most_common()), most)
    return (
        f"{len(counts):,} classes: {classes}\n"
        f"First example: {first.text[:80]!r} -> {' '.join(map(str, first.labels[:16]))}"
    )


def usual_labels(train: Sequence[Example], test: Sequence[Example], tags: bool) -> Array:
    """Whether a baseline is right: the commonest label, or each word's own commonest tag."""
    counts: dict[str, Counter[Label]] = defaultdict(Counter)
    for example in train if tags else ():
        for word, tag in zip(example.tokens, example.labels):
            counts[word][tag] += 1
    usual = {word: seen.most_common(1)[0][0] for word, seen in counts.items()}
    commonest = label_counts(train).most_common(1)[0][0]
    return np.array(
        [usual.get(w, commonest) == t for e in test for w, t in zip(e.tokens, e.labels)]
    )


def _refuse(name: str, cell: Any, wanted: str) -> NoReturn:
    check_present(name, cell)
    raise TypeError(f"{name} must be {wanted}, got {str(cell)[:40]} ({type(cell).__name__})")
