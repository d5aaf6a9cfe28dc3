"""Classes such as a learner writes for `norm=` and `attention=`."""

import numpy as np

from common.layers import Layer, MultiHeadAttention, ScaledDotProductAttention


class Scale(Layer):
    """y = gamma x, with a `create` that takes less than LayerNorm's would."""

    @classmethod
    def create(cls, D):
        return cls(gamma=np.ones(D))

    def forward(self, x):
        self.cache = x
        return self.params[0] * x

    def backward(self, dy):
        self.grads[0][...] = (dy * self.cache).sum(axis=(0, 1))
        return self.params[0] * dy


def rotate(x, start, sign=1):
    """Turn each pair of columns by its position's angle."""
    angle = sign * np.arange(start, start + x.shape[-2])[:, None]
    a, b = np.split(x, 2, axis=-1)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)


class Rotary(ScaledDotProductAttention):
    def forward(self, Q, K, V, mask=None):
        self.start = K.shape[-2] - Q.shape[-2]
        return super().forward(rotate(Q, self.start), rotate(K, 0), V, mask)

    def backward(self, dout):
        dQ, dK, dV = super().backward(dout)
        return rotate(dQ, self.start, -1), rotate(dK, 0, -1), dV


class RotaryAttention(MultiHeadAttention):
    """Only the inner attention differs, so the key/value cache applies."""

    def __init__(self, *args):
        super().__init__(*args)
        self.attention = Rotary()


class TurnedInput(MultiHeadAttention):
    """A `forward` of its own that depends on positions, and knows of no cache."""

    def forward(self, x, mask=None):
        return super().forward(rotate(x, 0), mask=mask)

    def backward(self, dout):
        return rotate(super().backward(dout), 0, -1)
