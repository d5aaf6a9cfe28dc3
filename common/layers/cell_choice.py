"""What a model's `cell=` may be, and the layer that it stands for."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Rng
from common.core.building import build
from common.layers.recurrent import TextbookRecurrent, TimeGRU, TimeRecurrent, TimeRNN
from common.layers.time_lstm import TimeLSTM

CellChoice: TypeAlias = str | type[Any]
CELLS: dict[str, type[TextbookRecurrent]] = {"rnn": TimeRNN, "lstm": TimeLSTM, "gru": TimeGRU}


def cell_class(cell: CellChoice) -> Any:
    """The one-step class for "rnn", "lstm" or "gru"; a class with `create` stands for itself."""
    for name, layer in CELLS.items():
        if cell in (name, layer):
            return layer.cell_class
    if not (isinstance(cell, type) and hasattr(cell, "create")):
        raise ValueError(
            f"cell must be one of {', '.join(CELLS)}, or a class with a classmethod "
            f"create(D, H, rng, dtype), got {cell!r}"
        )
    return cell


def time_layer(
    cell: CellChoice, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32, **options: Any
) -> TimeRecurrent:
    """A new layer over whole sequences, D -> H. `options` are `stateful` and `reverse`."""
    one_step = cell_class(cell)
    for layer in CELLS.values():
        if one_step is layer.cell_class:
            return layer.create(D, H, rng, dtype, **options)
    return TimeRecurrent(build("cell", one_step, D, H, rng=rng, dtype=dtype), D, H, **options)
