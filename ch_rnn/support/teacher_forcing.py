"""What a decoder is fed in training: the true tokens, or now and then its own guesses."""

from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.tree import evaluating
from common.decoding import greedy


class TeacherForcing:
    """Feed each true token with chance `ratio`, and else the model's guess (Bengio et al., 2015).

    No gradient passes through choosing a token, so the guesses can be made first, and the usual
    forward and backward passes then take them as given.
    """

    def __init__(self, ratio: float, rng: "np.random.Generator") -> None:
        if not 0 <= ratio <= 1:
            raise ValueError(f"teacher_forcing {ratio} is not in 0 .. 1")
        self.ratio, self.rng = ratio, rng

    def inputs(self, model: Any, xs: Array, lengths: Array | None, ys: Array) -> Array:
        """The decoder's inputs (N, T) for sources xs (N, S), given the true ones, ys (N, T)."""
        if self.ratio == 1 or not model.training:
            return ys
        ys, state = ys.astype(np.intp), model.start(xs, lengths)
        with evaluating(model):
            for t in range(1, ys.shape[1]):
                scores, state = model.step(state, ys[:, t - 1])
                forced = self.rng.random(len(ys)) < self.ratio
                ys[:, t] = np.where(forced, ys[:, t], greedy(scores))
        return ys
