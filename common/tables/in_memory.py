"""Columns as Python callers give them: lists, arrays and pandas columns."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np


def as_list(name: str, column: Any) -> list[Any]:
    """The cells as plain Python values. An (N, 1) array is a column too."""
    tabular = isinstance(column, str | bytes | Mapping | Set) or hasattr(column, "columns")
    if tabular or not isinstance(column, Iterable):
        raise TypeError(f"{name} must be a list or a column, got {type(column).__name__}")
    if isinstance(column, np.ndarray) and column.shape[1:] == (1,):
        column = column[:, 0]
    return [cell.tolist() if hasattr(cell, "tolist") else cell for cell in column]


def check_present(name: str, *cells: Any) -> None:
    """Refuse what pandas and NumPy put in an empty cell."""
    for cell in cells:
        if repr(cell) in ("None", "nan", "<NA>", "NaT", "''"):
            raise ValueError(
                f"{name} is missing ({cell!r}); drop such rows, as pandas' dropna() does"
            )
