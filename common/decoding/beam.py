"""Beam search: follow several likely beginnings at once, where greedy search follows one."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.tree import evaluating
from common.decoding.generation import Hypothesis, State, greedy, take_rows
from common.fast.blocks import row_blocks

MAX_BEAM = 256  # time and memory grow with the beam, and outputs stop improving near 10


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
