"""The one loop over time, and backpropagation through time."""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import name_of
from common.core.tree import walk
from common.layers.packing import Packing


class Unrolled:
    """One cell, repeated for each step of a batch. Any cell of this form will do:

        cell.forward(x, h_prev, ...) -> h, ...
        cell.backward(dh, ...) -> dx, dh_prev, ...

    x: (K, D) from `packing.pack`, hs: (N, T, H), state: a list of arrays (N, H), h first

    The cell never meets padding: its batch only gets smaller as sequences end (see `Packing`).

    Each step overwrites what the step before kept for `backward`, so the loop remembers the
    attributes of `parts`: by default the cell, and every layer inside it.
    """

    def __init__(self, cell: Any, packing: Packing, parts: list[Any] | None = None) -> None:
        self.cell, self.packing = cell, packing
        self.parts = parts or [layer for _, layer in walk(cell)]

    def forward(self, x: Array, first: list[Array]) -> tuple[Array, list[Array]]:
        """From the first state to hs and the last state."""
        packing, self.x, self.caches = self.packing, x, []
        state = [array[packing.order] for array in first]
        hs = np.empty((len(x), state[0].shape[1]), x.dtype)
        for now, n in packing.steps:
            new = as_list(self.cell.forward(x[now], *[array[:n] for array in state]))
            hs[now] = new[0]
            state = self.advance(state, new)
            self.caches.append([attributes_of(part) for part in self.parts])
        return packing.unpack(hs), [array[packing.place] for array in state]

    def backward(self, dhs: Array, dlast: list[Array]) -> tuple[Array, list[Array]]:
        """From dhs and the last state's gradient to dx and the first state's gradient."""
        packing, dx = self.packing, np.empty_like(self.x)
        dhs, dstate = packing.pack(dhs), [array[packing.order] for array in dlast]
        totals = [np.zeros(grad.shape, grad.dtype) for grad in self.cell.grads]
        for (now, n), cache in zip(reversed(packing.steps), reversed(self.caches)):
            for part, attributes in zip(self.parts, cache):
                vars(part).update(attributes)  # the cell is again as this step left it
            dh, *dothers = [array[:n] for array in dstate]
            dh = dh + dhs[now]  # h went both to the next step and to the output
            dx[now], *dprev = self.cell.backward(dh, *dothers)
            dstate = self.advance(dstate, dprev)
            for total, grad in zip(totals, self.cell.grads):
                total += grad  # every step used the same weights
        for total, grad in zip(totals, self.cell.grads):
            grad[...] = total
        return dx, [array[packing.place] for array in dstate]

    def advance(self, state: list[Array], new: list[Array]) -> list[Array]:
        """The new rows of the n sequences that took this step, above the old rows of the rest."""
        if len(new) != len(state):
            cell = name_of(self.cell)
            raise ValueError(f"{cell} takes {len(state)} state(s), but gave back {len(new)}")
        n = len(new[0])
        return new if n == len(state[0]) else [np.vstack((a, b[n:])) for a, b in zip(new, state)]


def attributes_of(layer: Any) -> dict[str, Any]:
    """What the layer holds now. A dict is copied, since the next step may write into it."""
    return {name: x.copy() if type(x) is dict else x for name, x in vars(layer).items()}


def as_list(state: Any) -> list[Array]:
    """What a cell returned, h or (h, c, ...), as a list."""
    return list(state) if isinstance(state, tuple | list) else [state]
