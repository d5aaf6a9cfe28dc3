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

        h = the cell's new h, in the rows that have a token
        h = h_prev, in the others

    rows: (N,) booleans, True for the sequences that have a token at this step

    Both passes take and return the same as the cell's: one state h, or several such as h and c.
    """

    def __init__(self, cell: Any, rows: Array) -> None:
        self.cell = cell
        self.rows = rows

    def forward(self, x: Array, *states: Array) -> Any:
        self.x = x
        before = [state[self.rows] for state in states]
        after = self.cell.forward(x[self.rows], *before)
        after = check_new_states(self.cell, after, before)  # a list, also if it is only h
        new_states = self.put_back(after, states)
        return new_states[0] if len(new_states) == 1 else new_states

    def backward(self, *dstates: Array) -> tuple[Array, ...]:
        d_after = [dstate[self.rows] for dstate in dstates]
        dx_of_rows, *d_before = self.cell.backward(*d_after)
        d_before = check_new_states(self.cell, d_before, d_after)
        dx = np.zeros_like(self.x)
        dx[self.rows] = dx_of_rows
        dstates_before = self.put_back(d_before, dstates)  # a kept state hands its gradient on
        return dx, *dstates_before

    def put_back(self, results: list[Array], states: tuple[Array, ...]) -> list[Array]:
        """Copies of the states (N, H), with the cell's results in the rows that it ran on."""
        copies = [state.copy() for state in states]
        for copy, result in zip(copies, results):
            copy[self.rows] = result
        return copies

    @property
    def grads(self) -> list[Array]:
        """The cell's."""
        return self.cell.grads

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
