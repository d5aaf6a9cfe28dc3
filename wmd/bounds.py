"""Lower bounds: values that are never above the exact distance, and far cheaper to find.

a: (..., m) and b: (..., n) are masses with equal totals, and C: (..., m, n) holds the costs.
Every function takes one problem or a batch.

    centroid_bound <= exact        relaxed_bound <= capacity_bound <= exact
"""

import numpy as np

from common.core.arrays import Array
from wmd.solver.sinkhorn import guess_prices


def centroid_bound(a: Array, b: Array, X: Array, Y: Array) -> Array:
    """Word centroid distance (WCD): |sum_i a_i x_i - sum_j b_j y_j|.

    X: (..., m, D), Y: (..., n, D). Moving each word costs at least as much as moving their mean.
    """
    return np.linalg.norm((a[..., None, :] @ X - b[..., None, :] @ Y)[..., 0, :], axis=-1)


def relaxed_bound(a: Array, b: Array, C: Array) -> Array:
    """Relaxed WMD (RWMD): max(sum_i a_i min_j c_ij, sum_j b_j min_i c_ij).

    Every word moves whole to its nearest word, however full that is (Kusner et al. 2015).
    """
    return cost_to_nearest(a, b, row_minima(C), C.min(axis=-2))


def cost_to_nearest(a: Array, b: Array, from_a: Array, from_b: Array) -> Array:
    """`relaxed_bound`, given each word's least cost: from_a (..., m) and from_b (..., n)."""
    return np.maximum((a * from_a).sum(axis=-1), (b * from_b).sum(axis=-1))


def capacity_bound(a: Array, b: Array, C: Array) -> Array:
    """Iterative constrained transfers (ICT): the relaxed problem, but with T_ij <= b_j.

    Every word fills its nearest words in turn, each up to that word's weight, as if no other
    word were sending (Atasu and Mittelholzer 2019). The larger of the two directions counts.
    """
    return np.maximum(_fill_nearest(a, b, C), _fill_nearest(b, a, C.swapaxes(-1, -2)))


def _fill_nearest(a: Array, b: Array, C: Array) -> Array:
    nearest_first = C.argsort(axis=-1)
    room = np.take_along_axis(b[..., None, :], nearest_first, axis=-1)  # (..., m, n)
    sent_before = room.cumsum(axis=-1) - room
    sent = np.clip(a[..., None] - sent_before, 0, room)
    return (sent * np.take_along_axis(C, nearest_first, axis=-1)).sum(axis=(-2, -1))


def price_bound(a: Array, b: Array, C: Array) -> Array:
    """a . u + b . v, for prices with u_i + v_j <= c_ij in every cell.

    Any such prices give a bound, since sum_ij T_ij c_ij >= sum_ij T_ij (u_i + v_j) for every
    plan T. A guess at v is made legal by the two minima below, so a poor guess can only loosen
    the bound. This is the one that the search uses: on articles it is within about 1%.
    """
    u = row_minima(C - guess_prices(a, b, C))
    v = (C - u[..., None]).min(axis=-2)
    return (a * u).sum(axis=-1) + (b * v).sum(axis=-1)


def row_minima(C: Array) -> Array:
    """C.min(axis=-1). On short rows, NumPy finds the place of a minimum faster than its value."""
    places = C.argmin(axis=-1)
    return C.take(np.arange(0, C.size, C.shape[-1]).reshape(places.shape) + places)
