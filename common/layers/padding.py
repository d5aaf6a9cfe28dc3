"""Sequences of different lengths in one batch. The short ones end in padding, which no cell reads.

I    like  it   .        lengths = [4, 2]
Yes  .     pad  pad
"""

from typing import Any

import numpy as np

from common.core.arrays import Array, length_mask
from common.layers.cell import check_new_states


class SkipPadding:
    """A cell for one step at which some sequences have ended. Those keep their state.

    rows: (N,) booleans, True for the sequences that have a token at this step

    Both passes take and return the same as the cell's: one state h, or several such as h and c.
    """

    def __init__(self, cell: Any, rows: Array) -> None:
        self.cell = cell
        self.rows = rows
        self.grads = cell.grads

    def forward(self, x: Array, *states: Array) -> Any:
        self.x = x
        old = [state[self.rows] for state in states]
        new = self.cell.forward(x[self.rows], *old)
        merged = self.merge(states, new)
        return merged[0] if len(merged) == 1 else merged

    def backward(self, *dstates: Array) -> tuple[Array, ...]:
        dnew = [dstate[self.rows] for dstate in dstates]
        dx = np.zeros_like(self.x)
        dx[self.rows], *dold = self.cell.backward(*dnew)
        return dx, *self.merge(dstates, dold)  # a state that was kept hands its gradient on

    def merge(self, wholes: tuple[Array, ...], parts: Any) -> list[Array]:
        """Copies of the arrays for the whole batch, with the cell's results in `rows`."""
        merged = [whole.copy() for whole in wholes]
        for whole, part in zip(merged, check_new_states(self.cell, parts, wholes)):
            whole[self.rows] = part
        return merged

    @property
    def gates(self) -> dict[str, Array]:
        """The cell's gates, with zeros for the sequences that have ended."""
        gates = {}
        for name, gate in getattr(self.cell, "gates", {}).items():
            gates[name] = np.zeros((len(self.rows), gate.shape[1]), gate.dtype)
            gates[name][self.rows] = gate
        return gates


def zero_padding(xs: Array, lengths: Array) -> Array:
    """xs (N, T, D) with zeros after the end of each sequence."""
    N, T, D = xs.shape
    real = length_mask(lengths, T)
    return np.where(real[:, :, None], xs, 0)
