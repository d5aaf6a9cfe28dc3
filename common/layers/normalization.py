"""Layer normalisation (Ba et al., 2016), and RMSNorm (Zhang and Sennrich, 2019)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, as_rows
from common.core.checks import check_dout, check_input, check_positive, check_rank, check_shape
from common.layers.base import Layer


class LayerNorm(Layer):
    """Give each vector mean 0 and variance 1, then a learnt scale and shift.

        xhat = (x - mean(x)) / sigma,  sigma = sqrt(var(x) + eps)
        y = gamma * xhat + beta

    x, y: (..., D), gamma, beta: (D,). The variance divides by D, not by D - 1.
    """

    def __init__(self, gamma: Array, beta: Array, eps: float = 1e-5) -> None:
        super().__init__(gamma=gamma, beta=beta)
        check_rank(self, "gamma", gamma, "D")
        check_shape(self, "beta", beta, gamma.shape)
        self.eps = float(eps)

    @classmethod
    def create(cls, D: int, dtype: DTypeLike = np.float32) -> "LayerNorm":
        """A layer of width D that starts with scale 1 and shift 0."""
        check_positive("LayerNorm", D=D)
        return cls(np.ones(D, dtype), np.zeros(D, dtype))

    def forward(self, x: Array) -> Array:
        gamma, beta = self.params
        x = check_input(self, x, gamma)
        centred = x - x.mean(axis=-1, keepdims=True)
        var = (centred**2).mean(axis=-1, keepdims=True)
        sigma = np.sqrt(var + self.eps)
        xhat = centred / sigma
        self.cache = xhat, sigma
        return gamma * xhat + beta

    def backward(self, dout: Array) -> Array:
        gamma, beta = self.params
        dgamma, dbeta = self.grads
        xhat, sigma = self.cache
        dy = check_dout(self, dout, xhat)
        dbeta[...] = as_rows(dy).sum(axis=0)
        dgamma[...] = as_rows(dy * xhat).sum(axis=0)
        dxhat = dy * gamma
        # x reaches xhat by three paths: directly, through the mean and through the variance.
        # d mean / dx_j = 1 / D, and d sigma / dx_j = xhat_j / D. The 1 / D makes each sum a mean.
        through_mean = dxhat.mean(axis=-1, keepdims=True)
        through_var = xhat * (dxhat * xhat).mean(axis=-1, keepdims=True)
        return (dxhat - through_mean - through_var) / sigma


class RMSNorm(Layer):
    """`LayerNorm` without the mean and the shift: it only sets each vector's length.

        xhat = x / rms,  rms = sqrt(mean(x^2) + eps)
        y = gamma * xhat

    x, y: (..., D), gamma: (D,)
    """

    def __init__(self, gamma: Array, eps: float = 1e-5) -> None:
        super().__init__(gamma=gamma)
        check_rank(self, "gamma", gamma, "D")
        self.eps = float(eps)

    @classmethod
    def create(cls, D: int, dtype: DTypeLike = np.float32, eps: float = 1e-5) -> "RMSNorm":
        """A layer of width D that starts with scale 1."""
        check_positive("RMSNorm", D=D)
        return cls(np.ones(D, dtype), eps)

    def forward(self, x: Array) -> Array:
        (gamma,) = self.params
        x = check_input(self, x, gamma)
        mean_square = (x**2).mean(axis=-1, keepdims=True)
        rms = np.sqrt(mean_square + self.eps)
        xhat = x / rms
        self.cache = xhat, rms
        return gamma * xhat

    def backward(self, dout: Array) -> Array:
        (gamma,) = self.params
        (dgamma,) = self.grads
        xhat, rms = self.cache
        dy = check_dout(self, dout, xhat)
        dgamma[...] = as_rows(dy * xhat).sum(axis=0)
        dxhat = dy * gamma
        # x reaches xhat by two paths: directly, and through rms. d rms / dx_j = xhat_j / D.
        through_rms = xhat * (dxhat * xhat).mean(axis=-1, keepdims=True)
        return (dxhat - through_rms) / rms
