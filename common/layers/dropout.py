"""Dropout (Srivastava et al., 2014)."""

import math

import numpy as np

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_fraction
from common.functions import as_floats
from common.layers.base import Layer

LEVELS = 1 << 16  # each number draws 16 random bits


class Dropout(Layer):
    """While training, zero a random share p of the numbers and scale up the rest.

        y = x * mask / (1 - p),  mask_i = 1 with probability 1 - p

    x, y: any shape

    The expected output is x, so outside training the layer does nothing. `eval()` turns it
    off, and so does the textbook's `train_flg`, as an argument or as an attribute.
    """

    def __init__(self, dropout_ratio: float = 0.5, rng: Rng = None) -> None:
        super().__init__()
        self.dropout_ratio = check_fraction(self, "dropout_ratio", dropout_ratio)
        self.train_flg = True
        # SFC64 is the fastest of NumPy's sources of raw bits.
        self.rng = np.random.Generator(np.random.SFC64(as_rng(rng).integers(2**63)))

    def forward(self, x: Array, train_flg: bool = True) -> Array:
        x, p = as_floats(x), self.dropout_ratio
        if not (p and train_flg and self.train_flg and self.training):
            self.cache = (None,)
            return x
        mask = (self._draw(x.shape) >= int(p * LEVELS)).astype(x.dtype)
        mask *= 1 / (1 - p)
        self.cache = (mask,)
        return x * mask

    def backward(self, dout: Array) -> Array:
        (mask,) = self.cache
        return dout if mask is None else dout * mask

    def _draw(self, shape: tuple[int, ...]) -> Array:
        """Uniform integers below LEVELS. One 64-bit draw serves four numbers."""
        size = math.prod(shape)
        bits = self.rng.bit_generator.random_raw(size // 4 + 1)
        return bits.view(np.uint16)[:size].reshape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dropout_ratio})"
