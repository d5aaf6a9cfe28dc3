"""What the `Trainer` runs in place of a model and its optimizer, when that gives their numbers."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np

from common.batches import Batch
from common.core.gradients import add_up, gradients_of
from common.core.sharing import distinct, shared_groups
from common.core.tree import layers_in, walk
from common.fast import guard
from common.fast.copy import FastCopy, definitions, functions_in
from common.fast.cores import Threads, advice, choose_workers, workers_for_step
from common.fast.optimizer import faster_optimizer
from common.fast.split import Split

PLAIN = (False, 1)  # a way to train: whether layers are replaced, and the number of parts
FIRST_RETEST = 10  # steps, and then ten times as many: an edit may show only in a trained model


class Shortcuts:
    """Finds the fastest way to train a model that passes the guard, and keeps it while it holds."""

    def __init__(self, workers: int | None) -> None:
        self.workers = None if workers is None else choose_workers(workers)
        self.advice = advice() if workers not in (None, 1) else ""
        self.threads = Threads()
        self.steps, self.retest_at = 0, FIRST_RETEST
        self.way = PLAIN
        self.tested: list[Any] = []  # the code and the weights on which `way` passed
        self.original: Any = None  # the model
        self.model: Any = None  # its stand-in
        self.optimizer: Any = None  # the optimizer, and its stand-in

    def choose_workers(self, model: Any, batches: Iterable[Batch]) -> None:
        """Choose the number of workers that suits steps on such batches."""
        wanted = workers_for_step(model, list(islice(batches, 16)))
        self.workers = min(wanted, choose_workers(None)) if wanted > 1 else 1
        self.advice = advice() if wanted > 1 else ""

    def stand_ins(self, model: Any, optimizer: Any, batch: Batch) -> tuple[Any, Any]:
        """The model and the optimizer to use for a step on this batch."""
        if self.workers is None:
            self.choose_workers(model, [batch])
        self.steps += 1
        if self.steps == self.retest_at:
            self.retest_at *= 10
            self.tested = []
        refused = self.model is model  # then nothing is left that a change could spoil
        if self.original is not model or not (refused or self._still_holds()):
            self._choose(model, batch)
        if self.optimizer is None or self.optimizer[0] is not optimizer:
            self.optimizer = optimizer, faster_optimizer(optimizer, self.way[1], self.threads)
        return self.model, self.optimizer[1]

    def close(self) -> None:
        """End the threads and free the copies."""
        self.threads.close()
        self.original = self.model = self.optimizer = None

    def __reduce__(self) -> tuple[Any, ...]:  # a copied trainer makes stand-ins of its own
        return Shortcuts, (None,), {"workers": self.workers}

    def _still_holds(self) -> bool:
        return bool(self.tested) and self.model.untouched()

    def _choose(self, model: Any, batch: Batch) -> None:
        self.original, self.model, before = None, None, self.way
        if not guard.same(self.tested, code_of(model)):
            self.way, once_is_enough = self._test(model, batch)
            self.tested = code_of(model) if once_is_enough and self.way != PLAIN else []
        if self.way != before:
            self.optimizer = None
        self.model = model if self.way == PLAIN else StandIn(model, *self.way, self.threads)
        self.original = model

    def _test(self, model: Any, batch: Batch) -> tuple[tuple[bool, int], bool]:
        """The first way that agrees with the plain code, and whether one test is enough for it."""
        copy = FastCopy(model)
        any_layers, workers = copy.model is not model, self.workers or 1
        ways = dict.fromkeys([(any_layers, workers), (any_layers, 1), (False, workers)])
        ways.pop(PLAIN, None)
        if not ways:
            return PLAIN, True

        trials: list[Any] = []

        def numbers(layers: bool, parts: int) -> list[Any]:
            def stand_in(trial: Any) -> Any:
                if (layers, parts) == PLAIN:
                    return trial
                trials.append(StandIn(trial, layers, min(parts, 2), self.threads))
                return trials[-1]

            before = global_random_state()
            found = guard.loss_and_gradients(model, batch, stand_in)
            if parts > 1 and before != global_random_state():
                raise ValueError("the parts would race for the numbers of np.random")
            return found

        plain = guard.attempt(numbers, False, 1) if guard.can_copy(copy.originals) else None
        if plain is None:
            if workers > 1:
                guard.say_once(model, "on one worker", why="no shortcut could be tested on")
            return PLAIN, True
        for i, way in enumerate(ways):
            if guard.agree(plain, guard.attempt(numbers, *way)):
                if i > 0:
                    self._say(model, way)
                # Without exactly one `count`, other padding could give other shares.
                return way, way[1] == 1 or (trials[-1].split.counted and len(batch[0]) > 1)
        self._say(model, PLAIN)
        return PLAIN, True

    def _say(self, model: Any, way: tuple[bool, int]) -> None:
        layers, parts = way
        runs = "on one worker" if layers else "its plain layers"
        if not layers and parts < (self.workers or 1):
            runs += " on one worker"
        guard.say_once(model, runs)


class StandIn:
    """A `FastCopy` of a model, its `Split`, or both."""

    def __init__(self, model: Any, layers: bool, parts: int, threads: Threads) -> None:
        self.copy = FastCopy(model, leave=() if layers else (object,))
        self.split: Any = Split(self.copy.model, parts, threads) if parts > 1 else None
        self.all_grads, params = self.copy.model.grads, model.params
        self.groups = shared_groups(params)
        self.params = distinct(params)

        inside = [layer for _, layer in walk(model) if hasattr(layer, "__dict__")]
        values = [x for layer in inside for x in vars(layer).values()]
        lists = [x for x in values if isinstance(x, list) and layers_in(x, "")]
        dicts = [x.values() for x in values if isinstance(x, dict)]
        self.watched = [*(vars(x).values() for x in inside), *lists, *dicts]
        self.seen = list(chain(*self.watched))
        self.code = definitions(inside)
        self.code_seen = list(chain(*self.code))

    def untouched(self) -> bool:
        """Whether nothing has touched the model or its classes since the last step."""
        layers, code = list(chain(*self.watched)), list(chain(*self.code))
        return guard.same(self.seen, layers) and guard.same(self.code_seen, code)

    def forward(self, *batch: Any) -> float:
        self.seen = []  # or it would keep the last step's caches alive
        return (self.split or self.copy.model).forward(*batch)

    def backward(self) -> None:
        if self.split:
            self.grads = self.split.grads
        else:
            self.copy.model.backward()
            self.grads = [
                self.all_grads[group[0][0]]
                if len(group) == 1
                else add_up(gradients_of(group, self.all_grads), in_place=True)
                for group in self.groups
            ]
        self.copy.hand_back()
        self.seen = list(chain(*self.watched))


def code_of(model: Any) -> list[Any]:
    """The functions and the weights that a model is made of."""
    views = definitions(layer for _, layer in walk(model))
    return [*functions_in(views), *model.params]


def global_random_state() -> Any:
    """A value that changes with every draw from `np.random`."""
    _, key, *position = np.random.get_state()
    return np.asarray(key).tobytes(), position
