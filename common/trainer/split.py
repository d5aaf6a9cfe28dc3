"""Data parallelism: one batch, cut into parts, and a copy of the model for each part.

A loss is a mean over the batch's targets. If part k holds a share s_k of them, then

    loss = sum_k s_k loss_k,  and so  dW = sum_k s_k dW_k

Each part can therefore run the unchanged layers on a core of its own. Large models are trained
in the same way on many GPUs, where the sum is called an all-reduce. Here the copies even share
their weights in memory, so one update moves them all.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from common.batches import Batch
from common.core.arrays import Array
from common.core.gradients import Gradient, Group, add_up, gradients_of, scaled, shared_groups
from common.core.tree import walk
from common.layers import AffineSoftmaxLoss, SoftmaxWithLoss
from common.output.notices import notice
from common.resume import generators, state_names
from common.trainer.parallel import (
    Threads,
    advice,
    choose_workers,
    one_blas_thread,
    parts_for_step,
    shared_copy,
)

OURS = SoftmaxWithLoss, AffineSoftmaxLoss  # they have a `count` from their first forward pass on


class Split:
    """The gradients of `model`, worked out in `workers` parts. The model takes the first part."""

    def __init__(self, model: Any, workers: int | None) -> None:
        self.model, self.threads = model, Threads()
        self.workers: Any = None if workers is None else choose_workers(workers)
        self.advice = advice() if workers not in (None, 1) else ""
        self.side_by_side: bool | None = None  # the first batch tells
        self.close()

    def gradients(self, batch: Batch) -> tuple[float, list[Array], list[Gradient]]:
        """The whole batch's loss, the distinct weights, and the whole batch's gradient for each."""
        params = self.model.params
        self._prepare_copies(params, batch)
        parts = self._cut(batch)

        def forward_and_backward(k: int) -> tuple[float, float, list[Gradient]]:
            loss = float(self.models[k].forward(*parts[k]))
            self.models[k].backward()
            # A loss layer counts its targets, without the padding. Otherwise each row is one.
            counts = [layer.count for layer in self.layers[k] if hasattr(layer, "count")]
            return loss, counts[-1] if counts else len(parts[k][0]), self.models[k].grads

        with self._states_dealt(len(parts)):
            losses, counts, grads = zip(*self._run(forward_and_backward, len(parts)))
        shares = [float(count / (sum(counts) or 1)) for count in counts]

        def total(group: Group) -> Gradient:  # a group is all the uses of one weight
            terms = ((s, dW) for s, part in zip(shares, grads) for dW in gradients_of(group, part))
            return add_up([scaled(dW, s) for s, dW in terms])

        loss = sum(s * loss_k for s, loss_k in zip(shares, losses))
        return loss, [params[group[0][0]] for group in self.groups], self.map(total, self.groups)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """[function(item) for item in items], shared out over the workers."""
        return self.threads.map(function, items, self.workers or 1)

    def choose_for(self, batches: list[Batch]) -> None:
        """Choose the number of workers that suits steps on such batches."""
        self.workers = parts_for_step(self.model, batches, choose_workers(None))
        self.advice = advice() if parts_for_step(self.model, batches, 2) > 1 else ""

    def close(self) -> None:
        """End the threads and free the copies. A further step copies the model as it is then."""
        self.threads.close()
        self.models: list[Any] = []
        self.layers: list[list[Any]] = [[]]  # of each model
        self.copied: Any = None

    def _prepare_copies(self, params: list[Array], batch: Batch) -> None:
        def look() -> Any:  # changes if a layer is replaced, or dropout is switched
            return list(map(id, params)), [getattr(x, "training", None) for x in self.layers[0]]

        if self.workers is None:
            self.choose_for([batch])
        if self.copied != look():
            # Each copy draws its dropout masks from one generator of its own.
            self.sources = generators(self.model)
            self.rngs = [np.random.Generator(np.random.SFC64()) for _ in range(self.workers - 1)]
            swaps = [dict.fromkeys(map(id, self.sources), rng) for rng in self.rngs]
            self.models = [self.model, *(shared_copy(self.model, swap) for swap in swaps)]
            self.layers = [[layer for _, layer in walk(model)] for model in self.models]
            self.groups, self.copied = shared_groups(params), look()
        # Seeded from the model's own generator, the copies add nothing that resuming must store.
        for rng in self.rngs if self.sources else ():
            rng.bit_generator.state = np.random.SFC64(self.sources[0].integers(2**63)).state

    def _cut(self, batch: Batch) -> list[Batch]:
        """Deal out the rows of every array. Any other argument, such as None, goes to all."""
        N = len(batch[0])
        has_rows = [isinstance(x, list) or np.ndim(x) > 0 for x in batch]
        if any(cut and len(x) != N for x, cut in zip(batch, has_rows)):
            raise ValueError(f"to split a batch, each of its arrays needs {N} rows; use workers=1")
        # A loss that skips targets but keeps no count leaves the shares unknown.
        losses = (x for x in self.layers[0] if hasattr(x, "ignore_label"))
        skipped = [
            x.ignore_label for x in losses if not (isinstance(x, OURS) or hasattr(x, "count"))
        ]
        if any(np.any(x == label) for label in skipped for x in batch[1:]):
            return [batch]
        slices = _slices(N, min(len(self.models), N))
        return [tuple(x[rows] if cut else x for x, cut in zip(batch, has_rows)) for rows in slices]

    def _run(self, function: Callable[[int], Any], count: int) -> list[Any]:
        """Run the parts side by side, unless they would race for the numbers of `np.random`."""
        if self.side_by_side:
            return self.map(function, range(count))
        before = _global_random_state()
        with one_blas_thread():
            results = [function(k) for k in range(count)]
        if self.side_by_side is None:
            self.side_by_side = before == _global_random_state()
            if not self.side_by_side:
                notice(
                    "A layer draws from np.random, so the parts take turns to keep the result "
                    "repeatable. To use all cores, give it a generator: np.random.default_rng()."
                )
        return results

    @contextmanager
    def _states_dealt(self, count: int) -> Iterator[None]:
        """Give each copy its rows of the carried states, and join the new states afterwards."""
        twins = zip(*self.layers[:count])
        carried = [(layers, name) for layers in twins for name in state_names(layers[0])]
        states = [getattr(layers[0], name) for layers, name in carried]
        for (layers, name), state in zip(carried, states):
            for layer, rows in zip(layers, _slices(0 if state is None else len(state), count)):
                setattr(layer, name, None if state is None else state[rows])
        try:
            yield
            parts = [[getattr(layer, name) for layer in layers] for layers, name in carried]
            states = [None if each[0] is None else np.concatenate(each) for each in parts]
        finally:
            for (layers, name), state in zip(carried, states):
                setattr(layers[0], name, state)


def _slices(N: int, count: int) -> list[slice]:
    return [slice(N * k // count, N * (k + 1) // count) for k in range(count)]


def _global_random_state() -> Any:
    _, key, *position = np.random.get_state()
    return np.asarray(key).tobytes(), position
