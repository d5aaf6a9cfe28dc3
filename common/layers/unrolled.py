"""The one loop over time, and backpropagation through time."""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import name_of
from common.core.tree import walk
from common.layers.packing import Steps


class Unrolled:
    """One cell, repeated for each step of a batch. Any cell of this form will do:

        cell.forward(x, h_prev, ...) -> h, ...
        cell.backward(dh, ...) -> dx, dh_prev, ...

    x: (K, D), hs: (K, H), state: a list of arrays (N, H). The first, h, is also the output

    K counts the real tokens, and `steps` says which of them each step reads (see `Packing`).
    So the cell never meets padding: its batch only gets smaller as sequences end.
    """

    def __init__(self, cell: Any, steps: Steps) -> None:
        self.cell, self.steps = cell, steps
        self.parts = [layer for _, layer in walk(cell)]  # the cell, and any layers inside it

    def forward(self, x: Array, state: list[Array]) -> tuple[Array, list[Array]]:
        """From the first state to hs and the last state."""
        self.input, self.caches = x, []
        hs = np.empty((len(x), state[0].shape[1]), x.dtype)
        for now, n in self.steps:
            new = as_list(self.cell.forward(x[now], *[array[:n] for array in state]))
            hs[now] = new[0]
            state = self.advance(state, new)
            self.remember()
        return hs, state

    def backward(self, dhs: Array, dstate: list[Array]) -> tuple[Array, list[Array]]:
        """From dhs and the last state's gradient to dx and the first state's gradient."""
        dx = np.empty_like(self.input)
        totals = [np.zeros(grad.shape, grad.dtype) for grad in self.cell.grads]
        for t, (now, n) in reversed(list(enumerate(self.steps))):
            self.recall(t)
            dh, *dothers = [array[:n] for array in dstate]
            dh = dh + dhs[now]  # h went both to the next step and to the output
            dx[now], *dprev = self.cell.backward(dh, *dothers)
            dstate = self.advance(dstate, dprev)
            for total, grad in zip(totals, self.cell.grads):
                total += grad  # every step used the same weights
        for total, grad in zip(totals, self.cell.grads):
            grad[...] = total
        return dx, dstate

    def advance(self, state: list[Array], new: list[Array]) -> list[Array]:
        """The new rows of the n sequences that took this step, above the old rows of the rest."""
        if len(new) != len(state):
            cell = name_of(self.cell)
            raise ValueError(f"{cell} takes {len(state)} state(s), but gave back {len(new)}")
        n = len(new[0])
        return new if n == len(state[0]) else [np.vstack((a, b[n:])) for a, b in zip(new, state)]

    def remember(self) -> None:
        """Note what the cell kept for `backward`, since the next step will overwrite it."""
        self.caches.append([vars(part).copy() for part in self.parts])

    def recall(self, t: int) -> None:
        """Put the cell back as step t left it."""
        for part, attributes in zip(self.parts, self.caches[t]):
            vars(part).update(attributes)


def as_list(state: Any) -> list[Array]:
    """What a cell returned, h or (h, c, ...), as a list."""
    return list(state) if isinstance(state, tuple | list) else [state]
