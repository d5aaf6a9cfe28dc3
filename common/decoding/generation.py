"""Writing one token at a time: each is chosen from the scores, and is then fed back in.

    for _ in range(max_length):
        scores, state = model.step(state, ids)
        ids = choose(scores)

`stream` is that loop, for a batch whose outputs end at different steps.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array, Rng, as_rng
from common.core.tree import evaluating
from common.functions import minus_max, softmax

State: TypeAlias = dict[str, Any]
Chooser: TypeAlias = Callable[[Array], Array]  # scores (N, V) -> ids (N,)


@dataclass
class Hypothesis:
    """One output.

    ids:       without the start and end ids
    alignment: attention weights (len(ids), ..., S), if they were asked for
    score:     from a beam search: log P, with a penalty for length
    """

    ids: list[int]
    alignment: Array | None = None
    score: float | None = None


def greedy(scores: Array) -> Array:
    """Choose the highest score of each row. (N, V) -> (N,)"""
    return scores.argmax(axis=1)


def sampler(
    temperature: float = 1.0, top_k: int | None = None, rng: Rng = None, top_p: float | None = None
) -> Chooser:
    """Choose at random from softmax(scores / temperature). A temperature of 0 is greedy.

    top_k: only among the k likeliest ids
    top_p: then only among the fewest likeliest ids that hold this share of the probability
           (Holtzman et al., 2020): few where the model is sure, and many where it is not
    """
    check_sampling(temperature, top_k, top_p)
    if temperature == 0:
        return greedy
    generator = as_rng(rng)

    def choose(scores: Array) -> Array:
        N, V = scores.shape
        scores = minus_max(scores.astype(np.float64), axis=1)
        if top_k is not None and top_k < V:
            others = np.argpartition(-scores, top_k)[:, top_k:]  # all ids but the k best
            np.put_along_axis(scores, others, -np.inf, axis=1)
        with np.errstate(over="ignore"):  # a tiny temperature sends all but the best to -inf
            p = softmax(scores / temperature)
        if top_p is not None:
            falling = np.sort(p)[:, ::-1]
            before = falling.cumsum(axis=1) - falling  # what the likelier ids hold together
            least = np.where(before < top_p, falling, 1).min(axis=1, keepdims=True)
            p[p < least] = 0

        # Lay the probabilities end to end, and see in which of them a random point falls.
        ends = p.cumsum(axis=1)
        point = generator.random((N, 1)) * ends[:, -1:]
        return (ends > point).argmax(axis=1)

    return choose


def penalised(choose: Chooser, penalty: float, prompt_ids: Sequence[int]) -> Chooser:
    """`choose` for one output, against repeating itself (Keskar et al., 2019).

    The score of each id in the prompt or in the output so far is divided by `penalty`, or
    multiplied by it if the score is negative. A penalty of 1 changes nothing.
    """
    if not 0 < penalty < math.inf:
        raise ValueError(f"repetition_penalty must be finite and above 0, got {penalty}")
    seen = list(prompt_ids)

    def choose_anew(scores: Array) -> Array:
        old = scores[:, seen]
        scores[:, seen] = np.where(old > 0, old / penalty, old * penalty)
        ids = choose(scores)
        seen.extend(ids.tolist())
        return ids

    return choose if penalty == 1 else choose_anew


def stream(
    model: Any,
    state: State,
    start_ids: ArrayLike,
    max_length: ArrayLike,
    end_id: int | None = None,
    choose: Chooser = greedy,
    skip_ids: Sequence[int] = (),
) -> Iterator[tuple[Array, Array, State]]:
    """Feed each chosen id back in, until `end_id` or `max_length` steps. Dropout is off.

    start_ids: (N,), max_length: one number or (N,), skip_ids: ids never to choose

    Each step yields which outputs still go on, their new ids, and the state.
    """
    ids = np.atleast_1d(start_ids)
    output_index = np.arange(len(ids))  # which output each row writes
    steps_left = np.broadcast_to(max_length, ids.shape)
    live = steps_left > 0  # for each row: whether its output goes on
    with evaluating(model):
        while live.any():
            if not live.all():  # drop the rows whose output has ended
                rows = np.flatnonzero(live)
                state = take_rows(state, rows)
                ids = ids[rows]
                output_index = output_index[rows]
                steps_left = steps_left[rows]
            scores, state = model.step(state, ids)
            scores[:, list(skip_ids)] = -np.inf
            ids = choose(scores)
            steps_left = steps_left - 1
            yield output_index, ids, state
            live = (ids != end_id) & (steps_left > 0)


def generate(
    model: Any,
    state: State,
    start_ids: ArrayLike,
    max_length: ArrayLike,
    end_id: int | None = None,
    choose: Chooser = greedy,
    skip_ids: Sequence[int] = (),
    alignment: bool = False,
) -> list[Hypothesis]:
    """Run `stream` to its end, and return one output for each start id."""
    N = np.size(start_ids)
    written: list[list[int]] = [[] for _ in range(N)]
    weights: list[list[Array]] = [[] for _ in range(N)]
    steps = stream(model, state, start_ids, max_length, end_id, choose, skip_ids)
    for output_index, ids, state in steps:
        for row, (n, new_id) in enumerate(zip(output_index.tolist(), ids.tolist())):
            if new_id == end_id:
                continue
            written[n].append(new_id)
            if alignment and "alignment" in state:
                weights[n].append(state["alignment"][row])
    return [Hypothesis(written[n], np.array(weights[n]) if weights[n] else None) for n in range(N)]


def take_rows(state: Any, rows: Array) -> Any:
    """The same state for the chosen rows of the batch, in their order."""
    if isinstance(state, dict):
        return {name: take_rows(value, rows) for name, value in state.items()}
    if isinstance(state, list | tuple):
        return type(state)(take_rows(value, rows) for value in state)
    return state[rows] if isinstance(state, np.ndarray) else state


def check_sampling(temperature: float, top_k: int | None, top_p: float | None) -> None:
    """Refuse settings with which nothing could be drawn."""
    if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
        raise ValueError(f"top_k must be a whole number of 1 or more, got {top_k}")
    if not 0 <= temperature < math.inf:
        raise ValueError(f"temperature must be finite, and 0 or more, got {temperature}")
    if top_p is not None and not 0 < top_p <= 1:
        raise ValueError(f"top_p must be above 0 and at most 1, got {top_p}")
