"""Cells and attention as learners write them, for the tests of the layers and of the models."""

import numpy as np

from common.core.arrays import as_rng, init_weight
from common.functions import sigmoid
from common.layers import Affine, Attention, Layer, LayerNorm, MatMul, Tanh


class PeepholeLSTM:
    """The textbook's form, with no base class: the gates also see the memory."""

    def __init__(self, Wx, Wh, b, p_f, p_i, p_o):
        self.params = [Wx, Wh, b, p_f, p_i, p_o]
        self.grads = [np.zeros_like(W) for W in self.params]

    @classmethod
    def create(cls, D, H, rng=None, dtype=np.float32):
        rng, shapes = as_rng(rng), [(D, 4 * H), (H, 4 * H), (4 * H,), (H,), (H,), (H,)]
        return cls(*(init_weight(rng, *shape, dtype=dtype) for shape in shapes))

    def forward(self, x, h_prev, c_prev):
        Wx, Wh, b, p_f, p_i, p_o = self.params
        a_f, a_g, a_i, a_o = np.split(x @ Wx + h_prev @ Wh + b, 4, axis=1)
        f, g, i = sigmoid(a_f + p_f * c_prev), np.tanh(a_g), sigmoid(a_i + p_i * c_prev)
        c = f * c_prev + g * i
        o = sigmoid(a_o + p_o * c)
        self.cache = x, h_prev, c_prev, f, g, i, o
        self.c = c
        return o * np.tanh(c), c

    def backward(self, dh, dc):
        Wx, Wh, b, p_f, p_i, p_o = self.params
        (x, h_prev, c_prev, f, g, i, o), c = self.cache, self.c
        da_o = dh * np.tanh(c) * o * (1 - o)
        dc = dc + dh * o * (1 - np.tanh(c) ** 2) + da_o * p_o
        da_f, da_i = dc * c_prev * f * (1 - f), dc * g * i * (1 - i)
        da = np.hstack((da_f, dc * i * (1 - g**2), da_i, da_o))
        sums = [d.sum(axis=0) for d in (da, da_f * c_prev, da_i * c_prev, da_o * c)]
        for grad, value in zip(self.grads, [x.T @ da, h_prev.T @ da, *sums]):
            grad[...] = value
        return da @ Wx.T, da @ Wh.T, dc * f + da_f * p_f + da_i * p_i


class DelayedRNN(Layer):
    """A cell made of layers, with three states: it reads the h of three steps before."""

    def __init__(self, D, H, rng, dtype):
        super().__init__()
        self.D = D
        self.affine = self.add("affine", Affine.create(D + H, H, rng, dtype))
        self.norm = self.add("norm", LayerNorm.create(H, dtype=dtype))
        self.tanh = self.add("tanh", Tanh())

    @classmethod
    def create(cls, D, H, rng=None, dtype=np.float32):
        return cls(D, H, rng, dtype)

    def forward(self, x, h_1, h_2, h_3):
        a = self.affine.forward(np.hstack((x, h_3)))
        return self.tanh.forward(a + self.norm.forward(h_1 + a)), h_1, h_2

    def backward(self, dh, dh_1, dh_2):
        dsum = self.tanh.backward(dh)
        dnormed = self.norm.backward(dsum)
        dx, dh_3 = np.split(self.affine.backward(dsum + dnormed), [self.D], axis=1)
        return dx, dh_1 + dnormed, dh_2, dh_3


class GeneralAttention(Layer):
    """Luong's score with a matrix, e_s = hs_s . (h W), for one query a sentence."""

    def __init__(self, W):
        super().__init__()
        self.turn = self.add("turn", MatMul(W))
        self.dot = self.add("dot", Attention())

    @classmethod
    def create(cls, M, H, rng=None, dtype=np.float32):
        return cls(init_weight(rng, H, M, dtype=dtype))

    def forward(self, hs, h, mask=None):
        c = self.dot.forward(hs, self.turn.forward(h), mask)
        self.attention_weight = self.dot.attention_weight
        return c

    def backward(self, dc):
        dhs, dturned = self.dot.backward(dc)
        return dhs, self.turn.backward(dturned)
