"""The optimizer's own rule, on blocks that stay in the cache, and on several cores.

A rule makes about ten passes over a weight. A large weight is cut into blocks of rows, so that all
passes but the first find their numbers in the cache. Biases, for which the passes cost more than
their numbers, are joined into one block.
"""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_step_shapes
from common.core.rows import RowGradient
from common.fast import guard
from common.fast.blocks import CACHE_BLOCK, row_blocks
from common.fast.cores import Threads
from common.optimizer import Optimizer


class InBlocks:
    """Stands in for an optimizer's `update`, for weights that are listed once each."""

    def __init__(self, optimizer: Any, workers: int, threads: Threads, size: int = CACHE_BLOCK):
        self.optimizer, self.workers, self.threads, self.size = optimizer, workers, threads, size

    def update(self, params: Sequence[Array], grads: Sequence[Any]) -> None:
        optimizer = self.optimizer
        optimizer.prepare(params)
        check_step_shapes(optimizer, params, grads, optimizer.memory)
        optimizer.steps += 1
        jobs, vectors = [], []
        for W, g, memory in zip(params, grads, optimizer.memory):
            if W.ndim == 1 and W.dtype == params[0].dtype:
                vectors.append((W, g, *memory))
            else:
                jobs += self.cut(W, g, memory)
        jobs.sort(key=lambda job: -job[0].size)  # on several cores, the longest must start first
        self.threads.map(lambda job: optimizer.apply(*job), jobs, self.workers)
        if vectors:
            self.apply_joined(vectors)

    def apply_joined(self, vectors: list[tuple[Array, ...]]) -> None:
        """Run the rule once for many (W, g, *memory)."""
        W, g, *memory = map(np.concatenate, zip(*vectors))
        self.optimizer.apply(W, g, memory)
        end = 0
        for W_part, _, *memory_parts in vectors:
            start, end = end, end + len(W_part)
            for part, whole in zip([W_part, *memory_parts], [W, *memory]):
                part[...] = whole[start:end]

    def cut(self, W: Array, g: Any, memory: list[Array]) -> list[Any]:
        """The arguments of `apply` for each block of a weight."""
        whole = id(W) in getattr(self.optimizer, "matrices", ())  # Muon's rule needs all of it
        if whole or W.size <= self.size or isinstance(g, RowGradient):
            return [(W, g, memory)]
        if W.flags.f_contiguous:
            W, g, memory = W.T, g.T, [array.T for array in memory]
        return [(W[rows], g[rows], [a[rows] for a in memory]) for rows in row_blocks(W, self.size)]


def faster_optimizer(optimizer: Any, workers: int, threads: Threads) -> Any:
    """`InBlocks`, if two steps on small random weights are the same both ways."""
    own_loop = getattr(optimizer.update, "__func__", None) is not Optimizer.update
    if own_loop or not guard.can_copy([optimizer]):
        return optimizer

    def two_steps(in_blocks: bool) -> list[Array]:
        trial, rng = copy.copy(optimizer), np.random.default_rng(0)
        trial.memory, trial.lr = [], 0.1
        runner = InBlocks(trial, 1, threads, size=8) if in_blocks else trial
        params = [rng.standard_normal(shape) for shape in [(3,), (6, 4), (2, 2), (12,)]]
        starts = [W.copy() for W in params]
        for _ in range(2):
            runner.update(params, [rng.standard_normal(W.shape) for W in params])
        return [W - start for W, start in zip(params, starts)]

    if guard.agree(guard.attempt(two_steps, False), guard.attempt(two_steps, True)):
        return InBlocks(optimizer, workers, threads)
    return optimizer
