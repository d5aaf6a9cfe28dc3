"""Rotary positions (Su et al., 2021)."""

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_dout, check_even_width
from common.functions import as_floats
from common.layers.base import Layer


class RotaryPositions(Layer):
    """Turn each pair of columns, as a point in a plane, by an angle that grows with the position.

        x = [a, b],  the first d / 2 columns and the last
        angle[t, i] = (start + t) / base^(2i / d)
        y = [a cos(angle) - b sin(angle), a sin(angle) + b cos(angle)]

    x, y: (..., T, d)

    It is for queries and keys. When both are turned, their product depends only on how far apart
    they stand. The paper pairs neighbouring columns; Llama's files pair i with i + d / 2, as here.
    """

    def __init__(self, base: float = 10000.0) -> None:
        super().__init__()
        self.base = float(base)

    def forward(self, x: Array, start: int = 0) -> Array:
        x = as_floats(x)
        check_even_width(self, x)
        T, d = x.shape[-2:]
        position = np.arange(start, start + T)
        two_i = np.arange(0, d, 2)
        angle = position[:, None] / self.base ** (two_i / d)  # (T, d / 2)
        cos = np.cos(angle).astype(x.dtype)
        sin = np.sin(angle).astype(x.dtype)
        a, b = x[..., : d // 2], x[..., d // 2 :]
        self.cache = cos, sin, x.shape
        return np.concatenate((a * cos - b * sin, a * sin + b * cos), axis=-1)

    def backward(self, dout: Array) -> Array:
        cos, sin, shape = self.cache
        dy = check_dout(self, dout, cos, shape)
        dy_a, dy_b = np.split(dy, 2, axis=-1)
        da = dy_a * cos + dy_b * sin  # the same turn, backwards
        db = dy_b * cos - dy_a * sin
        return np.concatenate((da, db), axis=-1)
