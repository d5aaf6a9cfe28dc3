"""The feed-forward network (Vaswani et al., 2017, section 3.3), and its gated form."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, init_weight
from common.functions import sigmoid
from common.layers.activations import ReLU
from common.layers.base import Layer
from common.layers.dropout import Dropout
from common.layers.linear import Affine, MatMul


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


class SwiGLU(Layer):
    """A feed-forward network in which one product is a gate for another (Shazeer, 2020).

        a = x Wg,  u = x Wu
        gate = a sigmoid(a)
        y = (gate * u) Wd

    x, y: (..., D), Wg, Wu: (D, H), Wd: (H, D)

    The function a sigmoid(a) is called Swish or SiLU. Like `GELU`, it is a smooth ReLU.
    """

    def __init__(self, Wg: Array, Wu: Array, Wd: Array) -> None:
        super().__init__()
        self.gate = MatMul(Wg)
        self.up = MatMul(Wu)
        self.down = MatMul(Wd)

    @classmethod
    def create(cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "SwiGLU":
        """A network of width D with H hidden units and random weights."""
        rng = as_rng(rng)
        Wg = init_weight(rng, D, H, dtype=dtype)
        Wu = init_weight(rng, D, H, dtype=dtype)
        Wd = init_weight(rng, H, D, dtype=dtype)
        return cls(Wg, Wu, Wd)

    def forward(self, x: Array) -> Array:
        a = self.gate.forward(x)  # (..., H)
        u = self.up.forward(x)
        s = sigmoid(a)
        gate = a * s
        self.cache = s, gate, u
        return self.down.forward(gate * u)

    def backward(self, dout: Array) -> Array:
        s, gate, u = self.cache
        dproduct = self.down.backward(dout)
        du = dproduct * gate
        dgate = dproduct * u
        da = dgate * (s + gate * (1 - s))  # the product rule: s + a s (1 - s)
        return self.gate.backward(da) + self.up.backward(du)  # x was used twice
