"""The gradient of a large table, of which a batch touches only a few rows."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array


class RowGradient:
    """The gradient of a (V, D) table, held as the rows that a batch touched.

        dW[ids[i]] += rows[i], and every other row is zero

    Applying it costs nothing per vocabulary entry. `np.asarray(grad)` gives the whole dW.
    """

    def __init__(self, W: Array) -> None:
        self.shape = W.shape
        self.dtype = W.dtype
        self.set(np.empty(0, np.intp), W[:0])  # no rows yet

    def set(self, ids: Array, rows: Array) -> None:
        """Overwrite the gradient. ids: (...), rows: (..., D)"""
        V, D = self.shape
        self.ids = ids.reshape(-1)
        self.rows = rows.reshape(-1, D)
        self.summed = False

    def sum_repeats(self) -> Array:
        """Give each id one row, the sum of its rows, and return those."""
        if not self.summed:
            V, D = self.shape
            ids, places = np.unique(self.ids, return_inverse=True)  # self.ids = ids[places]
            rows = np.zeros((len(ids), D), self.dtype)
            add_rows(rows, places, self.rows)
            self.set(ids, rows)
            self.summed = True
        return self.rows

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        dW = np.zeros(self.shape, dtype or self.dtype)
        add_rows(dW, self.ids, self.rows)
        return dW

    def __repr__(self) -> str:
        return f"RowGradient({len(self.ids)} rows of {self.shape})"


def add_rows(table: Array, ids: Array, rows: Array) -> None:
    """table[ids[i]] += rows[i] for every i. table: (V, D), ids: (K,), rows: (K, D)"""
    if not table.flags.c_contiguous:  # a transposed table has no flat view
        np.add.at(table, ids, rows)
        return
    # The same, number by number: np.add.at is several times faster on flat arrays.
    V, D = table.shape
    places = ids.astype(np.intp)[:, None] * D + np.arange(D)
    np.add.at(table.reshape(-1), places.reshape(-1), rows.reshape(-1))
