"""Muon (Jordan et al., 2024): an optimizer that treats a weight matrix as a matrix."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.gradients import Gradient
from common.core.sharing import distinct
from common.core.tree import walk
from common.layers import AffineSoftmaxLoss, Embedding, LearntPositions
from common.optimizer import Adam

# s -> a s + b s^3 + c s^5 is steep at 0 and keeps s near 1 once it is there.
QUINTIC = 3.4445, -4.7750, 2.0315
ROUNDS = 4
ADAM_SIZE = 0.2  # the usual root mean square of Adam's step, so that one rate suits both rules


def orthogonalize(G: Array) -> Array:
    """U S V^T -> about U V^T: the same directions, each with a strength near 1.

    X <- a X + (b A + c A^2) X,  A = X X^T,  applies `QUINTIC` to every singular value, with
    matrix products alone (a Newton-Schulz iteration).
    """
    if G.shape[0] > G.shape[1]:  # A is smaller the other way round
        return orthogonalize(G.T).T
    a, b, c = QUINTIC
    X = G / (float(np.linalg.norm(G)) + 1e-12)  # now no singular value exceeds 1
    for _ in range(ROUNDS):
        A = X @ X.T
        X = a * X + (b * A + c * (A @ A.T)) @ X  # A^T = A, and NumPy halves the work for A A^T
    return X


def hidden_matrices(model: Any) -> list[Array]:
    """A model's weight matrices, without its embeddings and its output layer.

    Those have a row or column for each word or position. The output layer comes last in `params`.
    """
    kinds = Embedding, LearntPositions, AffineSoftmaxLoss
    tables = [W for _, layer in walk(model) if isinstance(layer, kinds) for W in layer.params[:1]]
    tables += [W for W in model.params if W.ndim == 2][-1:]
    matrices = [W for W in distinct(model.params) if W.ndim == 2]
    return [W for W in matrices if not any(np.may_share_memory(W, table) for table in tables)]


class Muon(Adam):
    """Momentum, orthogonalised, for the given matrices, and Adam for all other weights.

        m <- beta1 m + g
        W <- W - lr 0.2 sqrt(max(rows, columns)) orthogonalize(g + beta1 m)

    A few directions dominate a matrix's gradient. Giving the rare ones an equal share makes a
    step more expensive than Adam's, but a model needs far fewer steps.
    Use `Muon(hidden_matrices(model))`.

    This is a variant. The original has 5 rounds, a momentum of 0.95 and the scale
    sqrt(max(1, rows / columns)).
    """

    def __init__(self, matrices: Sequence[Array], lr: float = 0.005, **adam: float) -> None:
        super().__init__(lr, **adam)
        self.matrices = list(matrices)

    def is_matrix(self, W: Array) -> bool:
        """Whether W is one of the given matrices."""
        return any(W is matrix for matrix in self.matrices)

    def apply(self, W: Array, g: Gradient, memory: list[Array]) -> None:
        if not self.is_matrix(W):
            super().apply(W, g, memory)  # Adam
            return
        m = memory[0]
        g = np.asarray(g)
        m *= self.beta1
        m += g
        direction = orthogonalize(g + self.beta1 * m)
        W *= 1 - self.lr * self.weight_decay
        W -= self.lr * ADAM_SIZE * math.sqrt(max(W.shape)) * direction
