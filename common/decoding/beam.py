"""Beam search: follow several likely beginnings at once, where greedy search follows one.

At each step, every beginning in the beam is continued by its likeliest next ids. Of all those
longer beginnings, the likeliest stay. Each input has its own beam, and all share one batch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.tree import evaluating
from common.decoding.generation import Hypothesis, State, greedy, take_rows
from common.functions import minus_max

MAX_BEAM = 256  # time and memory grow with the beam, and outputs stop improving near 10
AT_ONCE = 250_000  # scores. So few stay in the CPU's cache, which is quicker


@dataclass(slots=True)
class Beginning:
    """An output that is still being written."""

    n: int  # which input it is for
    row: int  # its row in the model's state, which has read all its ids but the last
    ids: list[int]  # the start id, and all that was written
    log_p: float
    alignment: list[Array]  # the attention weights of each step, if they were asked for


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
    """For each input, the `beam_size` outputs that the search finds, best first.

    An output that ends keeps its place in the beam, which makes a beam of 1 the greedy search.
    """
    check_beam(beam_size, length_penalty)
    starts = np.ravel(start_ids).tolist()
    N = len(starts)
    limits = np.broadcast_to(max_length, N).tolist()
    ended: list[list[Hypothesis]] = [[] for _ in range(N)]
    beams = [Beginning(n, n, [starts[n]], 0.0, []) for n in range(N) if limits[n] > 0]
    inputs = list(range(N))  # which input each row of the state is for
    with evaluating(model):
        while beams:
            state = state_for(beams, state, inputs)
            inputs = [beginning.n for beginning in beams]
            last_ids = np.array([beginning.ids[-1] for beginning in beams])
            scores, state = model.step(state, last_ids)

            room = [beam_size - len(outputs) for outputs in ended]  # free places in each beam
            longer = []
            for log_p, row, new_id in continuations(beams, scores, beam_size, skip_ids):
                n = inputs[row]
                if room[n] == 0:
                    continue
                room[n] -= 1
                old = beams[row]
                new = Beginning(n, row, [*old.ids, new_id], log_p, old.alignment)
                if alignment and "alignment" in state:
                    new.alignment = [*old.alignment, state["alignment"][row]]
                if new_id == end_id or len(new.ids) > limits[n]:
                    ended[n].append(finished(new, end_id, length_penalty))
                else:
                    longer.append(new)
            beams = sorted(longer, key=lambda beginning: beginning.n)
    return [best_first(outputs) for outputs in ended]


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
    """The best output of `n_best` for each input."""
    search = beam_size, length_penalty, skip_ids, alignment
    found = n_best(model, state, start_ids, max_length, end_id, *search)
    return [outputs[0] for outputs in found]


def continuations(
    beams: list[Beginning], scores: Array, k: int, skip_ids: Sequence[int]
) -> Iterator[tuple[float, int, int]]:
    """The k best ways to go on from each beginning, likeliest first: (log P, its row, new id)."""
    parts = np.array_split(scores, 1 + scores.size // AT_ONCE)
    ids_of_parts, log_p_of_parts = zip(*[likeliest(part, k, skip_ids) for part in parts])
    ids = np.vstack(ids_of_parts)  # (rows, k)
    so_far = np.array([beginning.log_p for beginning in beams])
    log_p = so_far[:, None] + np.vstack(log_p_of_parts)  # (rows, k)

    rows, columns = np.nonzero(log_p > -np.inf)  # all that are possible
    log_p, ids = log_p[rows, columns], ids[rows, columns]
    order = np.argsort(-log_p, kind="stable")
    return zip(log_p[order].tolist(), rows[order].tolist(), ids[order].tolist())


def likeliest(scores: Array, k: int, skip_ids: Sequence[int]) -> tuple[Array, Array]:
    """The k likeliest ids of each row, and their log probabilities. Both are (rows, k).

    log P(i) = score_i - log sum_j exp(score_j)
    """
    scores = minus_max(scores, axis=1)
    log_total = np.log(np.exp(scores).sum(axis=1))
    scores[:, list(skip_ids)] = -np.inf
    rows = np.arange(len(scores))
    ids, log_ps = [], []
    for _ in range(min(k, scores.shape[1])):
        best = greedy(scores)
        ids.append(best)
        log_ps.append(scores[rows, best] - log_total)
        scores[rows, best] = -np.inf  # so that the next round finds the next best
    return np.transpose(ids), np.transpose(log_ps)


def state_for(beams: list[Beginning], state: State, inputs: list[int]) -> State:
    """A state with one row for each beginning. `inputs` says which input each old row was for."""
    rows = np.array([beginning.row for beginning in beams])
    same_inputs = inputs == [beginning.n for beginning in beams]
    new_state = {}
    for name, part in state.items():
        if name == "source" and same_inputs:
            new_state[name] = part  # all rows of one input have the same source: no need to copy
        else:
            new_state[name] = take_rows(part, rows)
    return new_state


def finished(beginning: Beginning, end_id: int | None, length_penalty: float) -> Hypothesis:
    """The output, without its start and end ids, and its score.

        score = log P / length^length_penalty,  where both count the end id

    Every token lowers log P, so without the penalty short outputs would win.
    """
    ids = beginning.ids[1:]
    score = beginning.log_p / len(ids) ** length_penalty
    if ids[-1] == end_id:
        ids.pop()
    alignment = beginning.alignment[: len(ids)]
    return Hypothesis(ids, np.array(alignment) if alignment else None, score)


def best_first(outputs: list[Any]) -> list[Hypothesis]:
    """The outputs in the order of their scores. If there are none, one empty output."""
    if not outputs:
        return [Hypothesis([])]
    return sorted(outputs, key=lambda output: output.score, reverse=True)


def check_beam(beam_size: int, length_penalty: float = 1.0) -> None:
    """Refuse the settings of a beam search that could not run."""
    if not (isinstance(beam_size, Integral) and 1 <= beam_size <= MAX_BEAM):
        raise ValueError(f"beam_size must be a whole number in 1 .. {MAX_BEAM}, got {beam_size}")
    if not 0 <= length_penalty <= 10:
        raise ValueError(f"length_penalty must be in 0 .. 10, got {length_penalty}")
