"""The one decoder: greedy, sampling and beam search, for translators and language models.

A model takes part through two methods:

    start(xs, lengths) -> state
    step(state, ids)   -> (scores, state)      ids: (N,), scores: (N, V)

A state is a dict of arrays, or of further dicts, whose first axis is the batch. The decoder
drops and repeats rows as outputs end and branch, and may overwrite the scores. If a step leaves
attention weights (N, S) under "alignment", the results carry them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array, Rng, as_rng, row_blocks
from common.core.checks import check_positive
from common.core.tree import evaluating
from common.functions import log_softmax, softmax

State: TypeAlias = dict[str, Any]
Chooser: TypeAlias = Callable[[Array], Array]  # scores (N, V) -> ids (N,)


@dataclass
class Hypothesis:
    """One output: its ids without the start and end ids, and attention weights (len(ids), S)."""

    ids: list[int]
    alignment: Array | None = None


def greedy(scores: Array) -> Array:
    """Choose the highest score of each row. (N, V) -> (N,)"""
    return scores.argmax(axis=1)


def sampler(temperature: float = 1.0, top_k: int | None = None, rng: Rng = None) -> Chooser:
    """Choose at random from softmax(scores / temperature), among the `top_k` highest."""
    check_positive("sampler", temperature=temperature, top_k=top_k)
    generator = as_rng(rng)

    def choose(scores: Array) -> Array:
        scores = scores.astype(np.float64)
        if top_k is not None and top_k < scores.shape[1]:
            np.put_along_axis(scores, np.argpartition(-scores, top_k)[:, top_k:], -np.inf, 1)
        running = softmax(scores / temperature).cumsum(axis=1)
        return (running > generator.random((len(scores), 1)) * running[:, -1:]).argmax(axis=1)

    return choose


def generate(
    model: Any,
    state: State,
    start_ids: ArrayLike,
    max_length: ArrayLike,
    end_id: int | None = None,
    choose: Chooser = greedy,
    skip_ids: Sequence[int] = (),
) -> list[Hypothesis]:
    """Feed each chosen id back in, until `end_id` or `max_length` steps. Dropout is off.

    start_ids: (N,), max_length: one number or (N,), skip_ids: ids never to choose
    """
    ids, limit, paths = _begin(start_ids, max_length, end_id)
    owner = np.arange(len(ids))  # the output that each live row belongs to
    live = np.flatnonzero(limit > 0)
    with evaluating(model):
        while len(live):
            if len(live) < len(ids):
                state, ids, owner = take_rows(state, live), ids[live], owner[live]
            scores, state = model.step(state, ids)
            ids = choose(_without(scores, skip_ids))
            paths.extend(live, ids, state.get("alignment"))
            ended = (ids == end_id) | (paths.length >= limit[owner])
            paths.finish(owner[ended], np.flatnonzero(ended))
            live = np.flatnonzero(~ended)
    return paths.hypotheses()


def beam_search(
    model: Any,
    state: State,
    start_ids: ArrayLike,
    max_length: ArrayLike,
    end_id: int | None,
    beam_size: int = 5,
    length_penalty: float = 1.0,
    skip_ids: Sequence[int] = (),
) -> list[Hypothesis]:
    """Follow the `beam_size` likeliest beginnings of each output, and return the best ending.

        score = log P(ids) / length^length_penalty

    Every token lowers log P, so without the penalty short outputs would win. A hypothesis
    that ends keeps its place in the beam, which makes a beam of 1 the greedy search.
    """
    check_positive("beam_search", beam_size=beam_size)
    if not 0 <= length_penalty <= 10:
        raise ValueError(f"beam_search: length_penalty must be in 0 .. 10, got {length_penalty}")
    ids, limit, paths = _begin(start_ids, max_length, end_id)
    room, best = np.full(len(ids), beam_size), np.full(len(ids), -np.inf)
    owner = parent = np.arange(len(ids))  # each row's output, and its row in the state
    log_p, live = np.zeros(len(ids)), np.flatnonzero(limit > 0)
    with evaluating(model):
        while len(live):
            scores, state = model.step(take_rows(state, parent[live]), ids[live])
            next_ids, next_log_p = _likeliest(scores, beam_size, skip_ids)  # (rows, k)

            # All continuations of one output compete for the room left in its beam.
            k = next_ids.shape[1]
            owner, log_p = owner[live].repeat(k), (log_p[live, None] + next_log_p).ravel()
            order = np.lexsort((-log_p, owner))  # by output, then likeliest first
            rank = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
            kept = order[(rank < room[owner[order]]) & np.isfinite(log_p[order])]
            parent, ids, owner, log_p = kept // k, next_ids.ravel()[kept], owner[kept], log_p[kept]
            paths.extend(live[parent], ids, take_rows(state.get("alignment"), parent))

            ended = (ids == end_id) | (paths.length >= limit[owner])
            score = log_p / paths.length**length_penalty
            for row in np.flatnonzero(ended):
                room[owner[row]] -= 1
                if score[row] > best[owner[row]]:
                    best[owner[row]] = score[row]
                    paths.finish(owner[row], row)
            live = np.flatnonzero(~ended)
    return paths.hypotheses()


def take_rows(state: Any, rows: Array) -> Any:
    """The same state for the chosen rows of the batch, in their order."""
    if isinstance(state, dict):
        return {name: take_rows(value, rows) for name, value in state.items()}
    return state[rows] if isinstance(state, np.ndarray) else state


class _Paths:
    """The ids chosen at every step, each with the row that it continues, for reading back."""

    def __init__(self, N: int, end_id: int | None) -> None:
        self.end_id, self.length = end_id, 0
        self.steps: list[tuple[list[int], list[int], Any]] = []
        self.last_length, self.last_row = np.zeros(N, np.intp), np.zeros(N, np.intp)

    def extend(self, previous_rows: Array, ids: Array, alignment: Array | None) -> None:
        self.steps.append((previous_rows.tolist(), ids.tolist(), alignment))
        self.length += 1

    def finish(self, outputs: Any, rows: Any) -> None:
        self.last_length[outputs], self.last_row[outputs] = self.length, rows

    def hypotheses(self) -> list[Hypothesis]:
        return list(map(self._read_back, self.last_length.tolist(), self.last_row.tolist()))

    def _read_back(self, length: int, row: int) -> Hypothesis:
        ids, weights = [], []
        for previous_rows, chosen, alignment in reversed(self.steps[:length]):
            if chosen[row] != self.end_id:
                ids.append(chosen[row])
                if alignment is not None:
                    weights.append(alignment[row])
            row = previous_rows[row]
        return Hypothesis(ids[::-1], np.array(weights[::-1]) if weights else None)


def _begin(
    start_ids: ArrayLike, max_length: ArrayLike, end_id: int | None
) -> tuple[Array, Array, _Paths]:
    ids = np.atleast_1d(start_ids)
    return ids, np.broadcast_to(max_length, ids.shape), _Paths(len(ids), end_id)


def _without(scores: Array, skip_ids: Sequence[int]) -> Array:
    scores[:, list(skip_ids)] = -np.inf
    return scores


def _likeliest(scores: Array, k: int, skip_ids: Sequence[int]) -> tuple[Array, Array]:
    """The k likeliest ids of each row and their log probabilities, both (rows, k)."""
    k = min(k, scores.shape[1])
    ids, log_p = np.empty((len(scores), k), np.intp), np.empty((len(scores), k))
    for rows in row_blocks(scores):
        block = _without(log_softmax(scores[rows]), skip_ids)
        each = np.arange(len(block))
        for i in range(k):  # for a narrow beam, k passes of argmax beat a partial sort
            ids[rows, i] = top = greedy(block)
            log_p[rows, i] = block[each, top]
            block[each, top] = -np.inf
    return ids, log_p
