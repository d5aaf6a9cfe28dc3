"""Activation functions: non-linear layers without weights."""

import math

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_dout
from common.functions import as_floats, relu, sigmoid, softmax, softmax_backward
from common.layers.base import Layer


class Sigmoid(Layer):
    """Map each number into (0, 1).

        y = 1 / (1 + exp(-x))

    x, y: any shape. `out` keeps y.
    """

    def forward(self, x: Array) -> Array:
        y = sigmoid(x)
        self.out = y
        self.cache = y
        return y

    def backward(self, dout: Array) -> Array:
        y = self.cache
        dy = check_dout(self, dout, y)
        return dy * y * (1 - y)


class Tanh(Layer):
    """Map each number into (-1, 1).

        y = tanh(x)

    x, y: any shape. `out` keeps y.
    """

    def forward(self, x: Array) -> Array:
        y = np.tanh(as_floats(x))
        self.out = y
        self.cache = y
        return y

    def backward(self, dout: Array) -> Array:
        y = self.cache
        dy = check_dout(self, dout, y)
        return dy * (1 - y**2)


class ReLU(Layer):
    """Keep the positive part.

        y = max(x, 0)

    x, y: any shape
    """

    def forward(self, x: Array) -> Array:
        y = relu(as_floats(x))
        self.cache = y
        return y

    def backward(self, dout: Array) -> Array:
        y = self.cache
        dy = check_dout(self, dout, y)
        return dy * (y > 0)


class GELU(Layer):
    """A smooth ReLU (Hendrycks and Gimpel, 2016), in the tanh form that GPT-2 uses.

        u = c (x + a x^3),  c = sqrt(2 / pi),  a = 0.044715
        gate = (1 + tanh(u)) / 2
        y = x * gate

    x, y: any shape. The gate is close to the chance that a standard normal number is below x.
    """

    a = 0.044715
    c = math.sqrt(2 / math.pi)

    def forward(self, x: Array) -> Array:
        a, c = self.a, self.c
        x = as_floats(x)
        u = (c + c * a * x**2) * x  # = c (x + a x^3). NumPy is quick at x**2, but slow at x**3
        gate = (1 + np.tanh(u)) * 0.5
        self.cache = x, gate
        return x * gate

    def backward(self, dout: Array) -> Array:
        a, c = self.a, self.c
        x, gate = self.cache
        dy = check_dout(self, dout, x)
        dgate_du = (1 - gate) * gate * 2  # = (1 - tanh(u)^2) / 2
        du_dx = c + 3 * c * a * x**2
        return (gate + x * dgate_du * du_dx) * dy  # the product rule


class Softmax(Layer):
    """Turn scores into probabilities along the last axis.

        y_i = exp(x_i) / sum_j exp(x_j)

    x, y: (..., V). `out` keeps y.
    """

    def forward(self, x: Array) -> Array:
        y = softmax(x)
        self.out = y
        self.cache = y
        return y

    def backward(self, dout: Array) -> Array:
        y = self.cache
        dy = check_dout(self, dout, y)
        return softmax_backward(y, dy)  # y * (dy - sum(y * dy))
