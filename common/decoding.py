"""The one decoder: greedy, sampling and beam search, for translators and language models.

A model takes part through two methods:

    start(xs, lengths) -> state
    step(state, ids)   -> (scores, state)      ids: (N,), scores: (N, V)

A state is a dict of arrays, or of further dicts and lists, whose first axis is the batch. The
decoder drops and repeats rows as outputs end and branch, and may overwrite the scores. Two
entries have a meaning here:

    "source"      what no step changes, such as the encoder's output. All beams of one input
                  hold the same, so it stays in place when they are reordered.
    "alignment"   the last step's attention weights (N, ..., S), kept with `alignment=True`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array, Rng, as_rng, row_blocks
from common.core.tree import evaluating
from common.functions import softmax

State: TypeAlias = dict[str, Any]
Chooser: TypeAlias = Callable[[Array], Array]  # scores (N, V) -> ids (N,)

MAX_BEAM = 256  # time and memory grow with the beam, and outputs stop improving near 10


@dataclass
class Hypothesis:
    """One output.

    ids:       without the start and end ids
    alignment: attention weights (len(ids), ..., S), if they were asked for
    score:     log P(ids) / length^length_penalty, from a beam search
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
    """Choose at random from softmax(scores / temperature).

    top_k: only among the k likeliest ids
    top_p: then only among the fewest likeliest ids that hold this share of the probability
           (Holtzman et al., 2020): few where the model is sure, and many where it is not
    """
    if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
        raise ValueError(f"top_k must be a whole number of 1 or more, got {top_k}")
    if not 0 < temperature < math.inf:
        raise ValueError(f"temperature must be finite and above 0, got {temperature}")
    if top_p is not None and not 0 < top_p <= 1:
        raise ValueError(f"top_p must be above 0 and at most 1, got {top_p}")
    generator = as_rng(rng)

    def choose(scores: Array) -> Array:
        scores = scores - scores.max(axis=1, keepdims=True).astype(np.float64)
        if top_k is not None and top_k < scores.shape[1]:
            np.put_along_axis(scores, np.argpartition(-scores, top_k)[:, top_k:], -np.inf, 1)
        with np.errstate(over="ignore"):  # a tiny temperature sends all but the best to -inf
            p = softmax(scores / temperature)
        if top_p is not None:
            falling = np.sort(p)[:, ::-1]
            needed = falling.cumsum(axis=1) - falling < top_p  # the likelier ones fall short
            p[p < falling.min(axis=1, where=needed, initial=1, keepdims=True)] = 0
        running = p.cumsum(axis=1)
        return (running > generator.random((len(p), 1)) * running[:, -1:]).argmax(axis=1)

    return choose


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

    Each step yields the numbers of the outputs that still run, their new ids, and the state.
    """
    ids = np.atleast_1d(start_ids)
    owner = np.arange(len(ids))  # the output that each row belongs to
    steps_left = np.broadcast_to(max_length, ids.shape)
    live = steps_left > 0
    with evaluating(model):
        while live.any():
            if not live.all():
                state, ids, owner, steps_left = take_rows((state, ids, owner, steps_left), live)
            scores, state = model.step(state, ids)
            scores[:, list(skip_ids)] = -np.inf
            ids, steps_left = choose(scores), steps_left - 1
            yield owner, ids, state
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
    outputs: list[tuple[list[int], list[Array]]] = [([], []) for _ in np.atleast_1d(start_ids)]
    for owner, ids, now in stream(model, state, start_ids, max_length, end_id, choose, skip_ids):
        for row in np.flatnonzero(ids != end_id):
            written, weights = outputs[owner[row]]
            written.append(int(ids[row]))
            if alignment and "alignment" in now:
                weights.append(now["alignment"][row])
    return [Hypothesis(ids, np.array(weights) if weights else None) for ids, weights in outputs]


def beam_search(
    model: Any,
    state: State,
    start_ids: ArrayLike,
    max_length: ArrayLike,
    end_id: int | None,
    beam_size: int = 5,
    length_penalty: float = 1.0,
    skip_ids: Sequence[int] = (),
    alignment: bool = False,
) -> list[Hypothesis]:
    """The best hypothesis of `n_best` for each start id."""
    search = beam_size, length_penalty, skip_ids, alignment
    return [found[0] for found in n_best(model, state, start_ids, max_length, end_id, *search)]


def n_best(
    model: Any,
    state: State,
    start_ids: ArrayLike,
    max_length: ArrayLike,
    end_id: int | None,
    beam_size: int = 5,
    length_penalty: float = 1.0,
    skip_ids: Sequence[int] = (),
    alignment: bool = False,
) -> list[list[Hypothesis]]:
    """Follow the `beam_size` likeliest beginnings of each output. Returns them ended, best first.

        score = log P(ids) / length^length_penalty

    Every token lowers log P, so without the penalty short outputs would win. A hypothesis
    that ends keeps its place in the beam, which makes a beam of 1 the greedy search.
    """
    check_beam(beam_size, length_penalty)
    paths = np.reshape(start_ids, (-1, 1))  # each hypothesis so far, one a row
    N, limit = len(paths), np.broadcast_to(max_length, len(paths))
    found: list[list[Hypothesis]] = [[] for _ in range(N)]
    room = np.full(N, beam_size)  # the places in each beam that no ended hypothesis has taken
    owner, log_p, weights = np.arange(N), np.zeros(N), None
    state, paths, owner, log_p = take_rows((state, paths, owner, log_p), limit > 0)
    with evaluating(model):
        while len(paths):
            scores, state = model.step(state, paths[:, -1])
            parent, ids, log_p = _best_continuations(scores, log_p, owner, room, skip_ids)
            paths, output = np.column_stack([paths[parent], ids]), owner[parent]
            if alignment and "alignment" in state:
                new = state["alignment"][:, None]
                weights = (new if weights is None else np.hstack([weights, new]))[parent]

            length = paths.shape[1] - 1
            ended = (ids == end_id) | (length >= limit[output])
            for row in np.flatnonzero(ended):
                written = paths[row, 1 : -1 if ids[row] == end_id else None].tolist()
                seen = weights[row, : len(written)] if written and weights is not None else None
                score = float(log_p[row]) / length**length_penalty
                found[output[row]].append(Hypothesis(written, seen, score))
                room[output[row]] -= 1

            state = _reordered(state, parent[~ended], owner)
            paths, owner, log_p, weights = take_rows((paths, output, log_p, weights), ~ended)
    return [sorted(beam, key=lambda h: -(h.score or 0)) or [Hypothesis([])] for beam in found]


def check_beam(beam_size: int, length_penalty: float = 1.0) -> None:
    """Refuse the settings of a beam search that could not run."""
    if not (isinstance(beam_size, Integral) and 1 <= beam_size <= MAX_BEAM):
        raise ValueError(f"beam_size must be a whole number in 1 .. {MAX_BEAM}, got {beam_size}")
    if not 0 <= length_penalty <= 10:
        raise ValueError(f"length_penalty must be in 0 .. 10, got {length_penalty}")


def take_rows(state: Any, rows: Array) -> Any:
    """The same state for the chosen rows of the batch, in their order."""
    if isinstance(state, dict):
        return {name: take_rows(value, rows) for name, value in state.items()}
    if isinstance(state, list | tuple):
        return type(state)(take_rows(value, rows) for value in state)
    return state[rows] if isinstance(state, np.ndarray) else state


def _reordered(state: State, rows: Array, owner: Array) -> State:
    """`take_rows`, which leaves the source alone if every place keeps its owner."""
    stays = {"source"} if np.array_equal(owner[rows], owner) else set()
    return {name: part if name in stays else take_rows(part, rows) for name, part in state.items()}


def _best_continuations(
    scores: Array, log_p: Array, owner: Array, room: Array, skip_ids: Sequence[int]
) -> tuple[Array, Array, Array]:
    """All continuations of one output compete for the room that is left in its beam.

    Returns the winners: the row that each continues, its new id, and its log probability.
    """
    k = min(room[owner].max(), scores.shape[1])
    ids, next_log_p = _likeliest(scores, k, skip_ids)  # (rows, k)
    owner, log_p = owner.repeat(k), (log_p[:, None] + next_log_p).ravel()
    order = np.lexsort((-log_p, owner))  # by output, then likeliest first
    rank = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
    winners = order[(rank < room[owner[order]]) & np.isfinite(log_p[order])]
    return winners // k, ids.ravel()[winners], log_p[winners]


def _likeliest(scores: Array, k: int, skip_ids: Sequence[int]) -> tuple[Array, Array]:
    """The k likeliest ids of each row and their log probabilities, both (rows, k).

        log P(i) = score_i - log sum_j exp(score_j)

    The highest scores are the likeliest ids, so only the k that are chosen get normalised.
    """
    ids, log_p = np.empty((len(scores), k), np.intp), np.empty((len(scores), k))
    for rows in row_blocks(scores):
        block, each = scores[rows], np.arange(len(scores[rows]))
        block -= block[each, greedy(block), None]  # so that exp cannot overflow
        log_total = np.log(np.exp(block).sum(axis=1))
        block[:, list(skip_ids)] = -np.inf
        for i in range(k):  # for a narrow beam, k passes of argmax beat a partial sort
            ids[rows, i] = top = greedy(block)
            log_p[rows, i] = block[each, top] - log_total
            block[each, top] = -np.inf
    return ids, log_p
