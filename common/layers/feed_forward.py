"""The position-wise feed-forward network (Vaswani et al., 2017, section 3.3)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng
from common.layers.activations import ReLU
from common.layers.base import Layer
from common.layers.dropout import Dropout
from common.layers.linear import Affine


class FeedForward(Layer):
    """The same small network at every position.

        h = activation(x W1 + b1)
        y = h W2 + b2

    x, y: (..., D), W1: (D, H), W2: (H, D)

    `activation` is a class: `ReLU` in the paper, `GELU` in GPT. `dropout` acts on h.
    """

    def __init__(
        self,
        W1: Array,
        b1: Array,
        W2: Array,
        b2: Array,
        dropout: float = 0.0,
        rng: Rng = None,
        activation: type = ReLU,
    ) -> None:
        super().__init__()
        self.widen = Affine(W1, b1)
        self.activation = activation()
        self.dropout = Dropout(dropout, rng)
        self.narrow = Affine(W2, b2)

    @classmethod
    def create(
        cls,
        D: int,
        H: int,
        dropout: float = 0.0,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
        activation: type = ReLU,
    ) -> "FeedForward":
        """A network of width D with H hidden units and random weights."""
        rng = as_rng(rng)
        W1, b1 = Affine.create(D, H, rng, dtype).params
        W2, b2 = Affine.create(H, D, rng, dtype).params
        return cls(W1, b1, W2, b2, dropout, rng, activation)

    def forward(self, x: Array) -> Array:
        h = self.widen.forward(x)  # (..., H)
        h = self.activation.forward(h)
        h = self.dropout.forward(h)
        return self.narrow.forward(h)

    def backward(self, dout: Array) -> Array:
        dh = self.narrow.backward(dout)
        dh = self.dropout.backward(dh)
        dh = self.activation.backward(dh)
        return self.widen.backward(dh)
