"""A quick guess at the cheapest plan and its prices, by Sinkhorn's method.

It scales the rows and columns of K = exp(-C / blur) in turn to the sums a and b. The result is a
blurred plan. A column that had to be scaled up is in short supply, and blur log(scale) is its
price. Nothing exact rests on these guesses: a poor one costs only time.

a: (..., m) and b: (..., n) are the masses, and C: (..., m, n) holds the costs.
"""

import numpy as np

from common.core.arrays import Array

# (blur as a share of the costs' spread, steps). Less blur takes more steps to settle.
ROUGH = 0.4, 4
FINE = [(0.2, 12), (0.05, 40)]
PLAIN_STEPS, OVERSHOOT = 2, 1.7  # later steps go further than is needed, which settles sooner


def guess_prices(a: Array, b: Array, C: Array) -> Array:
    """Rough column prices v, (..., 1, n)."""
    (usual, spread), (share, steps) = _usual_and_spread(C), ROUGH
    return _prices(*_unshared(a, b, C), C - usual, share * spread, steps)[1]


def guess_reduced_costs(a: Array, b: Array, C: Array) -> Array:
    """c_ij - u_i - v_j for good prices, and so lowest in the cells of a cheap plan. (..., m, n)"""
    (a, b), (usual, spread), free = _unshared(a, b, C), _usual_and_spread(C), C == 0
    R = np.where(free, 0, (C - usual) / spread)
    R -= R.min(axis=-1, keepdims=True)
    R -= R.min(axis=-2, keepdims=True)
    for blur, steps in FINE:
        u, v = _prices(a, b, R, blur, steps)
        R -= u + v
    R[free] = R.min() - 1
    return R


def _prices(a: Array, b: Array, C: Array, blur: float, steps: int) -> tuple[Array, Array]:
    """u: (..., m, 1) and v: (..., 1, n), which are finite whatever happens on the way."""
    tiny = np.finfo(C.dtype).tiny ** 0.5
    most = -float(np.log(tiny)) * 2 / 3  # of an exponent, so that every product stays finite
    K = C / -blur
    np.exp(K.clip(-most, most, out=K), out=K)
    KT, columns = K.swapaxes(-1, -2), b
    with np.errstate(all="ignore"):
        for _ in range(PLAIN_STEPS):
            rows = a / (columns @ KT + tiny)
            columns = b / (rows @ K + tiny)
        for _ in range(steps - PLAIN_STEPS):
            rows *= (a / (rows * (columns @ KT) + tiny)) ** OVERSHOOT
            columns *= (b / (columns * (rows @ K) + tiny)) ** OVERSHOOT
    u, v = (blur * np.log(np.fmin(np.fmax(x, tiny**1.5), tiny**-1.5)) for x in (rows, columns))
    return u.swapaxes(-1, -2), v


def _unshared(a: Array, b: Array, C: Array) -> tuple[Array, Array]:
    """The masses that have to move, as rows. What two documents share stays where it is."""
    *batch, i, j = np.unravel_index(np.flatnonzero(C == 0), C.shape)
    a, b = (x.astype(np.result_type(C, np.float32)) for x in (a, b))
    shared = np.minimum(a[(*batch, i)], b[(*batch, j)])
    np.subtract.at(a, (*batch, i), shared)
    np.subtract.at(b, (*batch, j), shared)
    return np.maximum(a, 0)[..., None, :], np.maximum(b, 0)[..., None, :]


def _usual_and_spread(C: Array) -> tuple[float, float]:
    sample = C.ravel()[:: 1 + 2 * (C.size // 4096)]  # a few thousand cells show them
    usual = float(sample.mean())
    return usual, float(abs(sample - usual).mean()) or 1.0
