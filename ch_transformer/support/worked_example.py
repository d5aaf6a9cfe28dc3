"""The sentence that the step-by-step lessons follow, and how they print an array."""

from collections.abc import Sequence

import numpy as np

from common.core.arrays import Array
from common.output.printing import format_table

WORDS = ["I", "study", "at", "school"]
FEATURES = ["noun", "verb", "preposition", "place"]
# Word vectors set by hand, one feature a column. A trained model's columns have no names.
X = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]], np.float32)


def show(
    title: str, x: Array, columns: Sequence[str] | None = None, words: Sequence[str] = WORDS
) -> None:
    """Print a step with the shape of its result, and that matrix with one row for each word."""
    rows = [(word, *row) for word, row in zip(words, x.reshape(x.shape[-2:]).tolist())]
    print(f"\n{title}  {x.shape}\n{format_table(rows, ['', *columns] if columns else None)}")


def strongest(A: Array, queries: Sequence[str] = WORDS, keys: Sequence[str] = WORDS) -> str:
    """Where each row of the attention weights A peaks, as in "I -> study 0.77"."""
    return ", ".join(f"{q} -> {keys[a.argmax()]} {a.max():.2f}" for q, a in zip(queries, A))
