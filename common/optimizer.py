"""Optimizers: each turns gradients into an in-place change of the weights.

In the equations W is a weight, g its gradient, and lr the learning rate.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from common.core.arrays import CACHE_BLOCK, Array, row_blocks, scatter_add
from common.core.checks import check_fraction, check_shape, name_of
from common.core.gradients import Gradient, Map, RowGradient, remove_duplicate

Job: TypeAlias = tuple[Array, Gradient, list[Array]]  # weights, their gradient and their memory


class Optimizer:
    """The loop over the weights. A subclass gives `step`, the rule for one array."""

    slots = 0  # how many arrays the rule remembers for each weight

    def __init__(self, lr: float) -> None:
        if not 0 <= lr < math.inf:
            raise ValueError(f"{name_of(self)}: the learning rate must be 0 or more, got {lr}")
        self.lr = lr
        self.steps = 0
        self.memory: list[list[Array]] = []

    def update(self, params: Sequence[Array], grads: Sequence[Gradient], each: Map = map) -> None:
        """Take one step. A shared or tied weight moves once, by the sum of its gradients."""
        params, grads = remove_duplicate(params, grads)
        self.prepare(params)
        for param, grad in zip(params, grads):
            check_shape(self, "a gradient", grad, param.shape)
        self.steps += 1
        jobs = [job for arrays in zip(params, grads, self.memory) for job in self.cut(*arrays)]
        jobs.sort(key=lambda job: -job[0].size)  # on several cores, the longest must start first
        list(each(lambda job: self.apply(*job), jobs))

    def prepare(self, params: Sequence[Array]) -> None:
        """Start the memory at zero for these distinct weights, unless it exists already."""
        if not self.memory or not self.slots:
            self.memory = [[np.zeros_like(W) for _ in range(self.slots)] for W in params]
        elif [memory[0].shape for memory in self.memory] != [W.shape for W in params]:
            raise ValueError(f"{name_of(self)} remembers other weights; make one for each model")

    def cut(self, W: Array, g: Gradient, memory: list[Array]) -> list[Job]:
        """Cut a large weight into blocks that stay in the cache between the rule's passes."""
        if W.size <= CACHE_BLOCK or isinstance(g, RowGradient):
            return [(W, g, memory)]
        if W.flags.f_contiguous:
            W, g, memory = W.T, g.T, [array.T for array in memory]
        return [(W[rows], g[rows], [array[rows] for array in memory]) for rows in row_blocks(W)]

    def apply(self, W: Array, g: Gradient, memory: list[Array]) -> None:
        """Run the rule. A `RowGradient` moves only its own rows: the others' memory waits."""
        if not isinstance(g, RowGradient):
            self.step(W, np.asarray(g), *memory)
            return
        g_rows = g.sum_repeats()
        for block in row_blocks(g_rows):
            ids = g.ids[block]
            W_rows, *memory_rows = touched = [array.take(ids, axis=0) for array in (W, *memory)]
            self.step(W_rows, g_rows[block], *memory_rows)
            for array, rows in zip((W, *memory), touched):
                array[ids] = rows

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        """Change W and its memory in place."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{name_of(self)}(lr={self.lr})"


def shares_out(optimizer: Any) -> bool:
    """Whether this optimizer's `update` is the one above, which can use several cores."""
    return getattr(optimizer.update, "__func__", None) is Optimizer.update


class SGD(Optimizer):
    """Stochastic gradient descent.

    W <- W - lr g
    """

    def __init__(self, lr: float = 0.01) -> None:
        super().__init__(lr)

    def apply(self, W: Array, g: Gradient, memory: list[Array]) -> None:
        if isinstance(g, RowGradient):  # an untouched row has g = 0 and stays where it is
            scatter_add(W, g.ids, -float(self.lr) * g.rows)
        else:
            super().apply(W, g, memory)

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        W -= float(self.lr) * g


class Momentum(Optimizer):
    """Descent with a velocity that carries over from step to step.

    v <- momentum v - lr g
    W <- W + v
    """

    slots = 1

    def __init__(self, lr: float = 0.01, momentum: float = 0.9) -> None:
        super().__init__(lr)
        self.momentum = check_fraction(self, "momentum", momentum)

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        (v,) = memory
        v *= self.momentum
        v -= float(self.lr) * g
        W += v


class Nesterov(Momentum):
    """Momentum that looks one step ahead (in the form of Bengio et al., 2013).

    v <- momentum v - lr g
    W <- W + momentum v - lr g
    """

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        (v,) = memory
        descent = float(self.lr) * g
        v *= self.momentum
        v -= descent
        W += self.momentum * v - descent


class AdaGrad(Optimizer):
    """Smaller steps for weights that have seen large gradients (Duchi et al., 2011).

    h <- h + g^2
    W <- W - lr g / (sqrt(h) + eps)
    """

    slots = 1

    def __init__(self, lr: float = 0.01, eps: float = 1e-7) -> None:
        super().__init__(lr)
        self.eps = eps

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        (h,) = memory
        h += g * g
        W -= float(self.lr) * g / (np.sqrt(h) + self.eps)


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

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        (h,) = memory
        h *= self.decay_rate
        h += (1 - self.decay_rate) * g * g
        W -= float(self.lr) * g / (np.sqrt(h) + self.eps)


class Adam(Optimizer):
    """Momentum and RMSprop together (Kingma and Ba, 2015).

        m <- beta1 m + (1 - beta1) g
        v <- beta2 v + (1 - beta2) g^2
        W <- W - lr_t m / (sqrt(v) + eps),  lr_t = lr sqrt(1 - beta2^t) / (1 - beta1^t)

    m and v start at zero, and lr_t undoes that bias. `weight_decay` also shrinks each matrix
    by the factor 1 - lr weight_decay at each step (AdamW); biases and gains are left alone.
    """

    slots = 2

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
        if not 0 <= weight_decay < math.inf:
            raise ValueError(f"{name_of(self)}: weight_decay must be 0 or more, got {weight_decay}")
        self.eps, self.weight_decay = eps, weight_decay

    def step(self, W: Array, g: Array, /, *memory: Array) -> None:
        m, v = memory
        lr, t = float(self.lr), self.steps
        m *= self.beta1
        m += (1 - self.beta1) * g
        v *= self.beta2
        v += (1 - self.beta2) * g * g
        if self.weight_decay and W.ndim > 1:
            W *= 1 - lr * self.weight_decay
        lr_t = lr * math.sqrt(1 - self.beta2**t) / (1 - self.beta1**t)
        W -= lr_t * m / (np.sqrt(v) + self.eps)
