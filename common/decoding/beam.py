"""Beam search: follow several likely prefixes at once, where greedy search follows one.

`Beam` is the search for one input. `n_best` runs one for each input, with all their prefixes in
one batch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from common.core.tree import evaluating
from common.decoding.generation import Hypothesis, State, greedy, take_rows
from common.fast.blocks import in_row_blocks
from common.functions import minus_max

MAX_BEAM = 256  # time and memory grow with the beam, and outputs stop improving near 10


@dataclass(slots=True)
class Prefix:
    """An output that is still being written."""

    ids: list[int]  # the start id, and all that was written
    log_p: float  # the log of its probability: the sum of those of its ids
    row: int  # its row in the last step's batch. A new prefix has the row of the one it grew from
    alignment: list[Array]  # the attention weights of each step, if they were asked for


class Beam:
    """The `size` likeliest outputs for one input: some still growing, and some ended.

    An output that has ended keeps its place, which makes a beam of size 1 the greedy search.
    """

    def __init__(self, first: Prefix, size: int, max_length: int, end_id: int | None) -> None:
        self.size = size
        self.max_length = max_length
        self.end_id = end_id
        self.growing = [first] if max_length > 0 else []
        self.ended: list[Prefix] = []

    def advance(self, next_ids: list[list[int]], next_log_ps: list[list[float]]) -> None:
        """Continue each prefix by each of its row's next ids, and keep the likeliest results."""
        candidates = []
        for old in self.growing:
            for new_id, log_p in zip(next_ids[old.row], next_log_ps[old.row]):
                if math.isfinite(log_p):  # an id that is impossible has -inf
                    candidates.append((old.log_p + log_p, old, new_id))
        candidates.sort(key=itemgetter(0), reverse=True)  # by log_p, the highest first

        room = self.size - len(self.ended)
        self.growing = []
        for log_p, old, new_id in candidates[:room]:
            new = Prefix([*old.ids, new_id], log_p, old.row, old.alignment)
            if new_id == self.end_id or len(new.ids) > self.max_length:
                self.ended.append(new)
            else:
                self.growing.append(new)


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
    """For each input, the `beam_size` outputs that the search finds, best first."""
    check_beam(beam_size, length_penalty)
    starts = np.ravel(start_ids).tolist()
    max_lengths = np.broadcast_to(max_length, len(starts)).tolist()
    beams = []
    for n, start_id in enumerate(starts):
        first = Prefix([start_id], log_p=0.0, row=n, alignment=[])
        beams.append(Beam(first, beam_size, max_lengths[n], end_id))

    owners = list(beams)  # the beam that each row of the state belongs to
    with evaluating(model):
        while any(beam.growing for beam in beams):
            # Each prefix gets a row of its own: a copy of the row that it grew from.
            growing = [prefix for beam in beams for prefix in beam.growing]
            parent_rows = np.array([prefix.row for prefix in growing])
            state, owners = rows_for(beams, parent_rows, state, owners)  # take_rows(state, ...)

            last_ids = np.array([prefix.ids[-1] for prefix in growing])
            scores, state = model.step(state, last_ids)
            for row, prefix in enumerate(growing):
                prefix.row = row
                if alignment and "alignment" in state:
                    prefix.alignment = [*prefix.alignment, state["alignment"][row]]

            next_ids, next_log_ps = likeliest(scores, beam_size, skip_ids)
            for beam in beams:
                beam.advance(next_ids, next_log_ps)
    return [best_first(beam, length_penalty) for beam in beams]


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
    found = n_best(
        model, state, start_ids, max_length, end_id, beam_size, length_penalty, skip_ids, alignment
    )
    return [outputs[0] for outputs in found]


@in_row_blocks  # the same result, sooner
def likeliest(scores: Array, k: int, skip_ids: Sequence[int]) -> tuple[Any, Any]:
    """The k likeliest ids of each row, and their log probabilities: two lists of lists.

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
    return np.transpose(ids).tolist(), np.transpose(log_ps).tolist()


def rows_for(
    beams: list[Beam], rows: Array, state: State, owners: list[Beam]
) -> tuple[State, list[Beam]]:
    """`take_rows(state, rows)`, and the new owners. If those stay, the source is not copied."""
    new_owners = [beam for beam in beams for _ in beam.growing]
    new_state = {}
    for name, part in state.items():
        if name == "source" and new_owners == owners:
            new_state[name] = part  # all rows of one input have the same source: no need to copy
        else:
            new_state[name] = take_rows(part, rows)
    return new_state, new_owners


def best_first(beam: Beam, length_penalty: float) -> list[Hypothesis]:
    """A beam's outputs without their start and end ids, in the order of their scores.

        score = log P / length^length_penalty,  where both count the end id

    Every token lowers log P, so without the penalty short outputs would win.
    """
    outputs = []
    for ended in beam.ended:
        ids = ended.ids[1:]
        score = ended.log_p / len(ids) ** length_penalty
        if ids[-1] == beam.end_id:
            ids.pop()
        weights = ended.alignment[: len(ids)]
        outputs.append(Hypothesis(ids, np.array(weights) if weights else None, score))
    outputs.sort(key=lambda output: output.score or 0, reverse=True)
    return outputs or [Hypothesis([])]


def check_beam(beam_size: int, length_penalty: float = 1.0) -> None:
    """Refuse the settings of a beam search that could not run."""
    if not (isinstance(beam_size, Integral) and 1 <= beam_size <= MAX_BEAM):
        raise ValueError(f"beam_size must be a whole number in 1 .. {MAX_BEAM}, got {beam_size}")
    if not 0 <= length_penalty <= 10:
        raise ValueError(f"length_penalty must be in 0 .. 10, got {length_penalty}")
