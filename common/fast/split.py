"""Data parallelism: one batch, cut into parts, and a copy of the model for each part.

A loss is a mean over the batch's targets. If part k holds a share s_k of them, then

    loss = sum_k s_k loss_k,  and so  dW = sum_k s_k dW_k

Each part can therefore run on a core of its own. Large models are trained in the same way on many
GPUs, where the sum is called an all-reduce. Here the copies even share their weights in memory, so
one update moves them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from common.batches import Batch
from common.core.copies import shared_copy
from common.core.gradients import Gradient, add_up, gradients_of, scale
from common.core.sharing import Group, distinct, shared_groups
from common.core.tree import walk
from common.fast.cores import Threads
from common.resume import generators, state_names


class Split:
    """A model whose passes run in `workers` parts. The given model takes the first part.

    `forward` runs both passes. `grads` then has one gradient for each distinct weight.
    """

    def __init__(self, model: Any, workers: int, threads: Threads) -> None:
        self.workers, self.threads = workers, threads
        self.sources = generators(model) if workers > 1 else []
        self.models, self.rngs = [model], []
        for _ in range(workers - 1):  # each copy draws its dropout masks from one new generator
            self.rngs += [type(source)(np.random.SFC64()) for source in self.sources[:1]]
            swap = {id(source): self.rngs[-1] for source in self.sources}
            self.models.append(shared_copy(model, swap))
        self.layers = [[layer for _, layer in walk(part)] for part in self.models]
        self.counted = False  # whether the last step's shares came from one loss's `count`

        params = model.params
        self.groups = shared_groups(params)
        self.params = distinct(params)

    def forward(self, *batch: Any) -> float:
        N = len(batch[0])
        cuts = slices(N, min(self.workers, N))
        # Seeded from the model's own generator, the copies add nothing that resuming must store.
        for rng in self.rngs:
            rng.bit_generator.state = np.random.SFC64(self.sources[0].integers(2**63)).state

        def both_passes(k: int) -> tuple[float, list[Gradient], list[int]]:
            loss = float(self.models[k].forward(*rows_of(batch, cuts[k])))
            self.models[k].backward()
            attributes = (getattr(layer, "__dict__", {}) for layer in self.layers[k])
            return loss, self.models[k].grads, [a["count"] for a in attributes if "count" in a]

        with self._states_dealt(len(cuts)):
            losses, grads, counts = zip(*self.map(both_passes, range(len(cuts))))
        self.counted = len(counts[0]) == 1
        sizes = [count[-1] if count else cut.stop - cut.start for count, cut in zip(counts, cuts)]
        shares = [float(size / (sum(sizes) or 1)) for size in sizes]

        def total(group: Group) -> Gradient:  # a group is all the uses of one weight
            terms = []
            for share, part in zip(shares, grads):
                for grad in gradients_of(group, part):
                    scale(grad, share)
                    terms.append(grad)
            return add_up(terms, in_place=True)

        self.grads = self.map(total, self.groups)
        return sum(share * loss for share, loss in zip(shares, losses))

    def backward(self) -> None:
        """`forward` has done it, so that no thread waited for another in between."""

    def map(self, function: Any, items: Any) -> list[Any]:
        """[function(item) for item in items], shared out over the workers."""
        return self.threads.map(function, items, self.workers)

    @contextmanager
    def _states_dealt(self, count: int) -> Iterator[None]:
        """Give each copy its rows of the carried states, and join the new states afterwards."""
        twins = zip(*self.layers[:count])
        carried = [(layers, name) for layers in twins for name in state_names(layers[0])]
        states = [getattr(layers[0], name) for layers, name in carried]
        for (layers, name), state in zip(carried, states):
            for layer, rows in zip(layers, slices(0 if state is None else len(state), count)):
                setattr(layer, name, None if state is None else state[rows])
        try:
            yield
            parts = [[getattr(layer, name) for layer in layers] for layers, name in carried]
            states = [None if each[0] is None else np.concatenate(each) for each in parts]
        finally:
            for (layers, name), state in zip(carried, states):
                setattr(layers[0], name, state)


def rows_of(batch: Batch, rows: Any) -> Batch:
    """Some rows of each argument that has one for each example. Any other, such as None, stays."""
    N = len(batch[0])

    def cut(x: Any) -> Any:
        if isinstance(x, list) and len(x) == N:
            return [x[i] for i in np.arange(N)[rows]]
        return x[rows] if isinstance(x, np.ndarray) and x.shape[:1] == (N,) else x

    return tuple(map(cut, batch))


def slices(N: int, count: int) -> list[slice]:
    """N rows in `count` parts of nearly equal size."""
    return [slice(N * k // count, N * (k + 1) // count) for k in range(count)]
