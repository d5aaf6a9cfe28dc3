"""Dropout (Srivastava et al., 2014)."""

import numpy as np

from common.core.arrays import Array, Rng, as_rng
from common.core.checks import check_dout, check_fraction
from common.functions import as_floats
from common.layers.base import Layer


class Dropout(Layer):
    """While training, zero a random share p of the numbers and scale up the rest.

        y = x * mask / (1 - p),  mask_i = 1 with probability 1 - p, or else 0

    x, y: any shape

    The expected output is x, so outside training the layer does nothing. `eval()` turns it
    off, and so does the textbook's `train_flg`, as an argument or as an attribute.
    """

    def __init__(self, dropout_ratio: float = 0.5, rng: Rng = None) -> None:
        super().__init__()
        self.dropout_ratio = check_fraction(self, "dropout_ratio", dropout_ratio)
        self.train_flg = True
        seed = as_rng(rng).integers(2**63)
        self.rng = np.random.Generator(np.random.SFC64(seed))  # NumPy's fastest random bits

    def forward(self, x: Array, train_flg: bool = True) -> Array:
        p = self.dropout_ratio
        x = as_floats(x)
        on = self.training and self.train_flg and train_flg
        if p == 0 or not on:
            self.cache = x, None
            return x
        mask = self.rng.random(x.shape, np.float32) >= p
        scale = mask.astype(x.dtype) / (1 - p)
        self.cache = x, scale
        return x * scale

    def backward(self, dout: Array) -> Array:
        x, scale = self.cache
        dy = check_dout(self, dout, x)
        if scale is None:
            return dy
        return dy * scale

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.dropout_ratio})"
