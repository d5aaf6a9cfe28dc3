"""What it costs to move one word onto another: the Euclidean distance between their vectors."""

from collections.abc import Sequence

import numpy as np

from common.core.arrays import Array
from common.vectors import WordVectors

AT_ONCE = 1024  # pairs of nearly equal words whose differences are held in memory
ROWS = 256  # of a long pair's cost table, that are held at once
LONGEST = 1e15  # vector, so that its square fits a float32


def embed(words: Sequence[str], vectors: WordVectors, normalize: bool) -> Array:
    """The words' vectors in float64, scaled to unit length if `normalize`. (len(words), D)"""
    X = vectors.matrix.take([vectors.index[word] for word in words], axis=0).astype(np.float64)
    lengths = np.sqrt(squared_lengths(X))
    for word, length in zip(words, lengths.tolist()):
        if not length < LONGEST:
            raise ValueError(f"the vector of {word!r} has length {length:g}; at most {LONGEST:g}")
        if normalize and not length:
            raise ValueError(f"the vector of {word!r} is zero, so it cannot be scaled to length 1")
    if normalize:
        X *= 1 / lengths[:, None]
    return X


def squared_lengths(X: Array) -> Array:
    """(..., D) -> (...,)"""
    return (X[..., None, :] @ X[..., None])[..., 0, 0]


def cost_table(X: Array, Y: Array, xx: Array | None = None, yy: Array | None = None) -> Array:
    """c_ij = |x_i - y_j| = sqrt(|x_i|^2 + |y_j|^2 - 2 x_i . y_j), by one matrix product.

    X: (..., m, D), Y: (..., n, D) -> (..., m, n). xx, yy: their squared lengths, if known.
    """
    xx = (squared_lengths(X) if xx is None else xx)[..., :, None]
    yy = (squared_lengths(Y) if yy is None else yy)[..., None, :]
    squares = X @ Y.swapaxes(-1, -2)
    squares *= -2
    squares += xx
    squares += yy
    # For nearly equal vectors the terms cancel and leave their rounding error, which the root
    # magnifies: 1e-16 becomes 1e-8. Those few are measured directly, so equal words cost just 0.
    close = (squares <= 1e-6 * xx).ravel().nonzero()[0]
    m, n, D = *squares.shape[-2:], X.shape[-1]
    for start in range(0, len(close), AT_ONCE):
        cells = close[start : start + AT_ONCE]
        x = X.reshape(-1, D).take(cells // n, axis=0)
        y = Y.reshape(-1, D).take(cells // (m * n) * n + cells % n, axis=0)
        squares.put(cells, squared_lengths(x - y))
    return np.sqrt(squares, out=squares)


def least_costs(X: Array, Y: Array) -> tuple[Array, Array]:
    """The row minima (m,) and column minima (n,) of `cost_table(X, Y)`, which is never whole."""
    from_x, from_y = [], np.full(len(Y), np.inf)
    for start in range(0, len(X), ROWS):
        C = cost_table(X[start : start + ROWS], Y)
        from_x.append(C.min(axis=1))
        from_y = np.minimum(from_y, C.min(axis=0))
    return np.concatenate(from_x), from_y


class RoughCosts:
    """Costs from a whole vocabulary Y: (V, D), in float32 and never above the true ones.

    Lower costs can only lower a bound, so bounds may use these, at a third of the time. The sum
    in `cost_table` is here a single product, with the squares shrunk by more than it can round:

        c_ij^2 >= (-2 x_i, 1, shrink |x_i|^2) . (y_j, shrink |y_j|^2, 1)
    """

    def __init__(self, Y: Array) -> None:
        V, D = Y.shape
        self.shrink = 1 - (D + 8) * float(np.finfo(np.float32).eps)
        self.words = np.ones((V, D + 2), np.float32)
        self.words[:, :D], self.words[:, D] = Y, self.shrink * squared_lengths(Y)

    def table(self, X: Array) -> Array:
        """(m, D) -> (m, V)"""
        m, D = X.shape
        rows = np.ones((m, D + 2), np.float32)
        # 1e-30 is for the shortest vectors, whose squares lose more to underflow than to rounding.
        rows[:, :D], rows[:, -1] = -2 * X, self.shrink * squared_lengths(X) - 1e-30
        squares = rows @ self.words.T
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
