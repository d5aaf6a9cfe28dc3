"""The one decoder: greedy, sampling and beam search, for translators and language models.

A model takes part through two methods:

    start(xs, lengths) -> state
    step(state, ids)   -> (scores, state)      ids: (N,), scores: (N, V)

To translate ids xs (N, S) greedily, up to 20 tokens:

    state = model.start(xs, lengths)
    outputs = generate(model, state, start_ids=[start_id] * N, max_length=20, end_id=end_id)

A state is a dict of arrays, or of further dicts and lists, whose first axis is the batch. The
decoder drops and repeats rows as outputs end and branch, and may overwrite the scores. Two
entries have a meaning here:

    "source"      what depends on the input alone, such as the encoder's output. All beams of one
                  input hold the same, so it stays in place when they are reordered.
    "alignment"   the last step's attention weights (N, ..., S), kept with `alignment=True`.
"""

from common.decoding.beam import MAX_BEAM, beam_search, check_beam, n_best
from common.decoding.generation import (
    Chooser,
    Hypothesis,
    State,
    generate,
    greedy,
    penalised,
    sampler,
    stream,
    take_rows,
)

__all__ = [
    "MAX_BEAM",
    "Chooser",
    "Hypothesis",
    "State",
    "beam_search",
    "check_beam",
    "generate",
    "greedy",
    "n_best",
    "penalised",
    "sampler",
    "stream",
    "take_rows",
]
