"""Layer normalisation (Ba et al., 2016)."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, as_rows, sum_rows
from common.core.checks import check_input, check_positive, check_rank, check_shape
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
        xhat = x - _mean_product(x, np.ones_like(gamma))
        inverse_sigma = 1 / np.sqrt(_mean_product(xhat, xhat) + self.eps)  # (..., 1)
        xhat *= inverse_sigma
        self.cache = xhat, inverse_sigma
        y = xhat * gamma
        y += beta
        return y

    def backward(self, dout: Array) -> Array:
        xhat, inverse_sigma = self.cache
        gamma, (dgamma, dbeta) = self.params[0], self.grads
        check_shape(self, "dout", dout, xhat.shape)
        dout = check_input(self, dout, gamma)
        sum_rows(dout, out=dbeta)
        np.einsum("kd,kd->d", as_rows(dout), as_rows(xhat), out=dgamma)
        # x reaches y by three paths:  dx = (dxhat - mean(dxhat) - xhat mean(dxhat xhat)) / sigma
        dx = dout * gamma  # directly: this is dxhat
        through_variance = xhat * _mean_product(dx, xhat)
        dx -= _mean_product(dout, gamma)  # through the mean
        dx -= through_variance
        dx *= inverse_sigma
        return dx


def _mean_product(a: Array, b: Array) -> Array:
    """mean(a * b) over the last axis, as (..., 1). `mean` is slow on so short an axis."""
    total = as_rows(a) @ b if b.ndim == 1 else np.einsum("...d,...d->...", a, b)
    return total.reshape(*a.shape[:-1], 1) / a.shape[-1]
