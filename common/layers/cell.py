"""What the cells share beside their maths: new weights, cutting them into gates, and checks.

A cell with k gates keeps their weights side by side, so that one product serves them all:

    Wx: (D, kH), Wh: (H, kH), b: (kH,)
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_input, check_rank, check_shape, name_of


def cell_weights(D: int, H: int, k: int, rng: Rng, dtype: DTypeLike) -> tuple[Array, Array, Array]:
    """Random Wx and Wh, and a zero b."""
    rng = as_rng(rng)
    Wx = init_weight(rng, D, k * H, dtype=dtype)
    Wh = init_weight(rng, H, k * H, dtype=dtype)
    return Wx, Wh, np.zeros(k * H, dtype)


def split_gates(a: Array, k: int) -> list[Array]:
    """Cut a (..., kH) into k slices (..., H), one for each gate."""
    H = a.shape[-1] // k
    return [a[..., i * H : (i + 1) * H] for i in range(k)]


def check_weights(cell: object, Wx: Array, Wh: Array, b: Array, k: int) -> None:
    """Require the shapes of a cell with k gates."""
    check_rank(cell, "Wh", Wh, "HM")
    H = len(Wh)
    check_shape(cell, "Wh", Wh, (H, k * H))
    check_shape(cell, "Wx", Wx, (*Wx.shape[:1], k * H))
    check_shape(cell, "b", b, (k * H,))


def check_step(cell: Any, x: Array, **states: Array) -> list[Array]:
    """Return x (N, D) and each state (N, H), in the precision of the cell's weights."""
    Wx, Wh, *_ = cell.params
    check_rank(cell, "x", x, "ND")
    x = check_input(cell, x, Wx)
    return [x, *check_states(cell, (len(x), len(Wh)), Wh, **states)]


def check_states(owner: object, shape: tuple[int, ...], like: Array, **states: Any) -> list[Array]:
    """Return each state or gradient in this shape and `like`'s precision. None or 0 is zeros."""
    checked = []
    for name, state in states.items():
        if state is None or (np.ndim(state) == 0 and state == 0):
            checked.append(np.zeros(shape, like.dtype))
        else:
            check_shape(owner, name, state, shape)
            checked.append(check_input(owner, state, like, shape[-1]))
    return checked


def check_new_states(cell: object, new: Any, old: Sequence[Array]) -> list[Array]:
    """Return what a cell gave, h or (h, c, ...), as a list with as many states as it was given."""
    states = list(new) if isinstance(new, tuple | list) else [new]
    if len(states) != len(old):
        raise ValueError(f"{name_of(cell)} takes {len(old)} state(s), but gave back {len(states)}")
    return states
