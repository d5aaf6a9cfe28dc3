"""Non-linear layers without weights."""

import numpy as np

from common.core.arrays import Array
from common.functions import as_floats, relu, sigmoid, softmax, softmax_backward
from common.layers.base import Layer


class Sigmoid(Layer):
    """Squash each number into (0, 1).

        y = 1 / (1 + exp(-x))

    x, y: any shape. `out` keeps y.
    """

    def forward(self, x: Array) -> Array:
        self.cache = self.out = sigmoid(x)
        return self.out

    def backward(self, dout: Array) -> Array:
        y = self.cache
        return dout * y * (1 - y)


class Tanh(Layer):
    """Squash each number into (-1, 1).

        y = tanh(x)

    x, y: any shape. `out` keeps y.
    """

    def forward(self, x: Array) -> Array:
        self.cache = self.out = np.tanh(as_floats(x))
        return self.out

    def backward(self, dout: Array) -> Array:
        y = self.cache
        return dout * (1 - y * y)


class ReLU(Layer):
    """Keep the positive part.

        y = max(x, 0)

    x, y: any shape
    """

    def forward(self, x: Array) -> Array:
        x = as_floats(x)
        self.cache = x > 0
        return relu(x)

    def backward(self, dout: Array) -> Array:
        positive = self.cache
        return dout * positive


class Softmax(Layer):
    """Turn scores into probabilities along the last axis.

        y_i = exp(x_i) / sum_j exp(x_j)

    x, y: (..., V). `out` keeps y.
    """

    def forward(self, x: Array) -> Array:
        self.cache = self.out = softmax(x)
        return self.out

    def backward(self, dout: Array) -> Array:
        return softmax_backward(self.cache, dout)
