"""Optimizers: each turns gradients into an in-place change of the weights.

In the equations W is a weight, g its gradient, and lr the learning rate.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from common.core.arrays import Array, zeros_like
from common.core.checks import check_fraction, check_not_negative, check_step_shapes, name_of
from common.core.gradients import Gradient, remove_duplicate
from common.core.rows import RowGradient


class Optimizer:
    """The loop over the weights. A subclass gives the rule for one of them:

        step(W, g, ...)  changes W in place, and the arrays that it remembers for W

    `slots` is the number of those arrays. Each has W's shape, and starts at zero.
    """

    step: Callable[..., None]
    slots = 0

    def __init__(self, lr: float) -> None:
        check_not_negative(self, "the learning rate", lr)
        self.lr = lr
        self.steps = 0  # the updates so far
        self.memory: list[list[Array]] = []  # the remembered arrays of each weight

    def update(self, params: Sequence[Array], grads: Sequence[Gradient]) -> None:
        """Take one step. A shared or tied weight moves once, by the sum of its gradients."""
        params, grads = remove_duplicate(params, grads)
        self.prepare(params)
        check_step_shapes(self, params, grads, self.memory)
        self.steps += 1
        for W, g, memory in zip(params, grads, self.memory):
            self.apply(W, g, memory)

    def prepare(self, params: Sequence[Array]) -> None:
        """Make the memory, the first time."""
        if not any(self.memory):  # it holds no array yet
            self.memory = [[zeros_like(W) for _ in range(self.slots)] for W in params]

    def apply(self, W: Array, g: Gradient, memory: list[Array]) -> None:
        """Run the rule on W. If g holds only some rows, the other rows and their memory stay."""
        if not isinstance(g, RowGradient):
            self.step(W, g, *memory)
            return
        g_rows = g.sum_repeats()
        W_rows = W[g.ids]  # a copy, so it is written back below
        memory_rows = [array[g.ids] for array in memory]
        self.step(W_rows, g_rows, *memory_rows)
        W[g.ids] = W_rows
        for array, rows in zip(memory, memory_rows):
            array[g.ids] = rows

    def __repr__(self) -> str:
        return f"{name_of(self)}(lr={self.lr})"


class SGD(Optimizer):
    """Stochastic gradient descent.

    W <- W - lr g
    """

    def __init__(self, lr: float = 0.01) -> None:
        super().__init__(lr)

    def step(self, W: Array, g: Array) -> None:
        W -= self.lr * g


class Momentum(Optimizer):
    """Descent with a velocity that carries over from step to step.

    v <- momentum v - lr g
    W <- W + v
    """

    slots = 1

    def __init__(self, lr: float = 0.01, momentum: float = 0.9) -> None:
        super().__init__(lr)
        self.momentum = check_fraction(self, "momentum", momentum)

    def step(self, W: Array, g: Array, v: Array) -> None:
        v *= self.momentum
        v -= self.lr * g
        W += v


class Nesterov(Momentum):
    """Momentum that looks one step ahead (in the form of Bengio et al., 2013).

    v <- momentum v - lr g
    W <- W + momentum v - lr g
    """

    def step(self, W: Array, g: Array, v: Array) -> None:
        v *= self.momentum
        v -= self.lr * g
        W += self.momentum * v - self.lr * g


class AdaGrad(Optimizer):
    """Smaller steps for weights that have seen large gradients (Duchi et al., 2011).

    h <- h + g^2
    W <- W - lr g / (sqrt(h) + eps)
    """

    slots = 1

    def __init__(self, lr: float = 0.01, eps: float = 1e-7) -> None:
        super().__init__(lr)
        self.eps = eps

    def step(self, W: Array, g: Array, h: Array) -> None:
        h += g * g
        W -= self.lr * g / (np.sqrt(h) + self.eps)


class RMSprop(Optimizer):
    """AdaGrad that forgets old gradients.

    h <- decay_rate h + (1 - decay_rate) g^2
    W <- W - lr g / (sqrt(h) + eps)
    """

    slots = 1

    def __init__(self, lr: float = 0.01, decay_rate: float = 0.99, eps: float = 1e-7) -> None:
        super().__init__(lr)
        self.decay_rate = check_fraction(self, "decay_rate", decay_rate)
        self.eps = eps

    def step(self, W: Array, g: Array, h: Array) -> None:
        h *= self.decay_rate
        h += (1 - self.decay_rate) * g * g
        W -= self.lr * g / (np.sqrt(h) + self.eps)


class Adam(Optimizer):
    """Momentum and RMSprop together (Kingma and Ba, 2015).

        m <- beta1 m + (1 - beta1) g
        v <- beta2 v + (1 - beta2) g^2
        W <- W - lr_t m / (sqrt(v) + eps),  lr_t = lr sqrt(1 - beta2^t) / (1 - beta1^t)

    t counts the steps. m and v start at zero, so they are too small at first, and lr_t makes up
    for that.

    `weight_decay` multiplies each matrix by 1 - lr weight_decay at each step (AdamW). It leaves
    vectors, such as biases, alone.
    """

    slots = 2  # `Optimizer` keeps an m and a v for each W, and hands them to `step`

    def __init__(
        self,
        lr: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-7,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(lr)
        self.beta1 = check_fraction(self, "beta1", beta1)
        self.beta2 = check_fraction(self, "beta2", beta2)
        check_not_negative(self, "weight_decay", weight_decay)
        self.eps = eps
        self.weight_decay = weight_decay

    def step(self, W: Array, g: Array, m: Array, v: Array) -> None:
        m *= self.beta1
        m += (1 - self.beta1) * g
        v *= self.beta2
        v += (1 - self.beta2) * g * g
        if self.weight_decay and W.ndim > 1:
            W *= 1 - self.lr * self.weight_decay
        t = self.steps
        lr_t = self.lr * math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)
        W -= lr_t * m / (np.sqrt(v) + self.eps)
