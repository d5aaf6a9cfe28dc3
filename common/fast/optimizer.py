"""The optimizer's own rule, on blocks that stay in the cache, and on several cores.

A rule makes about ten passes over a weight. A large weight is cut into blocks of rows, so that all
passes but the first find their numbers in the cache. Small weights, for which the passes cost more
than their numbers, are joined into one block.
"""

import copy
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_step_shapes
from common.core.rows import RowGradient
from common.fast import guard
from common.fast.blocks import CACHE_BLOCK, row_blocks
from common.fast.copy import definitions, functions_in
from common.fast.cores import Threads
from common.muon import Muon
from common.optimizer import SGD, AdaGrad, Adam, Momentum, Nesterov, RMSprop

RULES = SGD, Momentum, Nesterov, AdaGrad, RMSprop, Adam, Muon  # any other class runs as written
SMALL = 32  # a weight is small if this many of it fit in a block


class InBlocks:
    """Stands in for an optimizer's `update`, for weights that are listed once each."""

    def __init__(self, optimizer: Any, workers: int, threads: Threads, size: int = CACHE_BLOCK):
        self.optimizer, self.workers, self.threads, self.size = optimizer, workers, threads, size
        self.planned_for: list[Any] = []
        self.code = definitions([optimizer])
        self.tested = functions_in(self.code)

    def update(self, params: Sequence[Array], grads: Sequence[Any]) -> None:
        optimizer = self.optimizer
        if not (guard.same(self.tested, functions_in(self.code)) and guard.can_copy([optimizer])):
            return optimizer.update(params, grads)  # it was edited after the test
        optimizer.prepare(params)
        if not guard.same(self.planned_for, [*params, *chain(*optimizer.memory)]):
            check_step_shapes(optimizer, params, grads, optimizer.memory)
            self.plan(params, grads)
        optimizer.steps += 1
        jobs = [job for i in self.alone for job in self.cut(params[i], grads[i], i)]
        jobs.sort(key=lambda job: -job[0].size)  # on several cores, the longest must start first
        self.threads.map(lambda job: optimizer.apply(*job), jobs, self.workers)
        for joined in self.joined:
            joined.apply(optimizer, params, grads)

    def plan(self, params: Sequence[Array], grads: Sequence[Any]) -> None:
        """Choose which weights to join. Weight decay tells vectors from matrices, so they part."""
        self.alone: list[int] = []
        groups: dict[Any, list[int]] = {}
        for i, (W, g) in enumerate(zip(params, grads)):
            if W.size * SMALL > self.size or self.needs_whole(W, g):
                self.alone.append(i)
            else:
                groups.setdefault((W.ndim, W.dtype), []).append(i)
        memory = self.optimizer.memory
        self.joined = [Joined(places, params, memory) for places in groups.values()]
        self.planned_for = [*params, *chain(*memory)]

    def needs_whole(self, W: Array, g: Any) -> bool:
        """Whether the rule must see this weight as it is: Muon's, and that for touched rows."""
        muon = isinstance(self.optimizer, Muon) and self.optimizer.is_matrix(W)
        return muon or isinstance(g, RowGradient)

    def cut(self, W: Array, g: Any, place: int) -> list[Any]:
        """The arguments of `apply` for each block of a weight."""
        memory = self.optimizer.memory[place]
        if W.size <= self.size or self.needs_whole(W, g):
            return [(W, g, memory)]
        if W.flags.f_contiguous:
            W, g, memory = W.T, g.T, [array.T for array in memory]
        return [(W[rows], g[rows], [a[rows] for a in memory]) for rows in row_blocks(W, self.size)]


class Joined:
    """Small weights as one row. What the optimizer remembers for each moves into that row."""

    def __init__(self, places: list[int], params: Sequence[Array], memory: list[list[Array]]):
        first = params[places[0]]
        wholes = np.empty((2 + len(memory[0]), sum(params[i].size for i in places)), first.dtype)
        self.W, self.g, *self.memory = (np.array(x, copy=False, ndmin=first.ndim) for x in wholes)
        self.parts, end = [], 0
        for i in places:
            start, end = end, end + params[i].size
            W, g, *remembered = (whole[start:end].reshape(params[i].shape) for whole in wholes)
            for new, old in zip(remembered, memory[i]):
                new[...] = old
            memory[i] = remembered
            self.parts.append((i, W, g))

    def apply(self, optimizer: Any, params: Sequence[Array], grads: Sequence[Any]) -> None:
        """Run the rule once for all of them."""
        for i, W, g in self.parts:
            W[...], g[...] = params[i], grads[i]
        optimizer.apply(self.W, self.g, self.memory)
        for i, W, _ in self.parts:
            params[i][...] = W


def faster_optimizer(optimizer: Any, workers: int, threads: Threads) -> Any:
    """`InBlocks`, if two steps on small random weights are the same both ways."""
    if type(optimizer) not in RULES or not guard.can_copy([optimizer]):
        return optimizer

    def two_steps(in_blocks: bool) -> list[Array]:
        trial, rng = copy.copy(optimizer), np.random.default_rng(0)
        trial.memory, trial.lr = [], 0.1
        runner = InBlocks(trial, 1, threads, size=6 * SMALL) if in_blocks else trial
        params = [rng.standard_normal(shape) for shape in [(3,), (30, 9), (2, 2), (5,), (3, 2)]]
        starts = [W.copy() for W in params]
        for _ in range(2):
            runner.update(params, [rng.standard_normal(W.shape) for W in params])
        return [W - start for W, start in zip(params, starts)]

    if guard.agree(guard.attempt(two_steps, False), guard.attempt(two_steps, True)):
        return InBlocks(optimizer, workers, threads)
    return optimizer
