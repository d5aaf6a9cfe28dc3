"""What it costs to move one word onto another: the Euclidean distance between their vectors."""

from collections.abc import Sequence

import numpy as np

from common.arrays import Array
from common.vectors import WordVectors

AT_ONCE = 1024  # pairs of nearly equal words whose differences are held in memory


def embed(words: Sequence[str], vectors: WordVectors, normalize: bool) -> Array:
    """The words' vectors in float64, scaled to unit length if `normalize`. (len(words), D)"""
    X = np.array([vectors[word] for word in words], dtype=np.float64)
    lengths = np.sqrt(squared_lengths(X))
    usable = np.isfinite(lengths) & ((lengths > 0) | (not normalize))
    if not usable.all():
        row = usable.argmin()
        fault = "zero, so it cannot be scaled to length 1" if lengths[row] == 0 else "not finite"
        raise ValueError(f"the vector of {words[row]!r} is {fault}")
    if normalize:
        X /= lengths[:, None]
    return X


def squared_lengths(X: Array) -> Array:
    """(..., D) -> (...,)"""
    return np.einsum("...d,...d->...", X, X)


def cost_table(X: Array, Y: Array, xx: Array | None = None, yy: Array | None = None) -> Array:
    """c_ij = |x_i - y_j| = sqrt(|x_i|^2 + |y_j|^2 - 2 x_i . y_j), by one matrix product.

    X: (..., m, D), Y: (..., n, D) -> (..., m, n). xx, yy: their squared lengths, if known.
    """
    xx = squared_lengths(X) if xx is None else xx
    yy = squared_lengths(Y) if yy is None else yy
    squares = X @ Y.swapaxes(-1, -2)
    squares *= -2
    squares += xx[..., :, None]
    squares += yy[..., None, :]
    # For nearly equal vectors the terms cancel and leave their rounding error, which the root
    # magnifies: 1e-16 becomes 1e-8. Those few are measured directly, so equal words cost just 0.
    close = np.flatnonzero(squares <= 1e-6 * xx[..., :, None])
    for start in range(0, len(close), AT_ONCE):
        *batch, i, j = np.unravel_index(close[start : start + AT_ONCE], squares.shape)
        squares[(*batch, i, j)] = squared_lengths(X[(*batch, i)] - Y[(*batch, j)])
    return np.sqrt(squares, out=squares)
