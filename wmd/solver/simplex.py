"""The exact solver of the transportation problem, for one problem or many at once."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from common.core.arrays import Array
from wmd.solver.first_plan import cell_ranks, cells_in_order
from wmd.solver.tree import Tree

MAX_NODES = 4000  # rows plus columns
AT_ONCE = 72  # problems: enough to share NumPy's calls, and their trees still fit the cache
LARGEST = 1e150  # so that no sum or product overflows
USE_RELAXED = "use the relaxed distance (relaxed_distance, or method rwmd)"


class Transport(NamedTuple):
    """A cheapest plan, with its proof. For a batch, each field has a leading axis B.

    total: sum_ij flows_ij cost_ij
    flows: (m, n)
    u, v:  (m,), (n,) dual prices. Since u_i + v_j <= cost_ij in every cell, no plan costs less
           than supply . u + demand . v, and this plan costs just that.
    """

    total: Array
    flows: Array
    u: Array
    v: Array


def solve_transport(supply: ArrayLike, demand: ArrayLike, cost: ArrayLike) -> Transport:
    """Find the cheapest way to move `supply` onto `demand`, by the transportation simplex.

        minimise sum_ij T_ij cost_ij
        over T >= 0 with sum_j T_ij = supply_i and sum_i T_ij = demand_j

    supply: (m,), demand: (n,), cost: (m, n); or (B, m), (B, n), (B, m, n) for B problems at
    once, the smaller ones padded with zero mass. m + n is at most 4,000.
    """
    a, b, C = _check_problem(supply, demand, cost)
    if C.ndim == 2:
        return Transport(*(x[0] for x in _solve_exactly(a[None], b[None], C[None])))
    return _solve_exactly(a, b, C)


def least_cost(a: Array, b: Array, C: Array) -> Array:
    """Only the totals, (B,), of a batch whose masses sum to 1 and are known to be valid."""
    return np.array([tree.total() for tree in _cheapest_trees(a, b, C)])


def _cheapest_trees(a: Array, b: Array, C: Array) -> Iterator[Tree]:
    for start in range(0, len(C), AT_ONCE):
        part = slice(start, start + AT_ONCE)
        yield from _simplex(a[part], b[part], C[part])


def _simplex(a: Array, b: Array, C: Array) -> list[Tree]:
    """A cheapest tree for each problem. a: (B, m) and b: (B, n) sum to 1, C: (B, m, n).

    A cell with c_ij < u_i + v_j would lower the cost. Each round finds every row's best such
    cell, in all problems at once; a tree with none is optimal, and its prices are the proof.
    """
    trees, C = _greedy_trees(a, b, C)
    unsolved = trees
    while True:
        prices = chain.from_iterable([tree.price for tree in unsolved])
        improved = set()
        for t, i, j, cost, floor in _offers(C, np.fromiter(prices, float).reshape(len(C), -1)):
            tree = unsolved[t]
            if cost - tree.price[j] - tree.price[i] < floor:  # still, after the earlier pivots
                tree.pivot(i, j, cost)
                improved.add(t)
        if not improved:
            return trees
        if len(improved) < len(unsolved):
            unsolved, C = [unsolved[t] for t in improved], C.take(list(improved), axis=0)


def _offers(C: Array, price: Array) -> Iterable[tuple[int, int, int, float, float]]:
    """Each row's least c_ij - v_j - u_i, if it is below the floor. The largest saving comes first.

    Returns (problem, row node, column node, cost, floor).
    """
    B, m, n = C.shape
    # A price is a sum of up to m + n costs. A saving below its rounding error is no saving.
    floor = abs(price).max(axis=1, keepdims=True) * (-1e-15 * (m + n))
    less_v = C - price[:, None, m:]
    column = less_v.argmin(axis=2)
    cell = np.arange(0, C.size, n).reshape(B, m) + column
    reduced = less_v.take(cell) - price[:, :m]
    row = (reduced < floor).ravel().nonzero()[0]
    if not len(row):
        return ()
    row = row[reduced.take(row).argsort()]
    t, i = np.divmod(row, m)
    fields = t, i, column.take(row) + m, C.take(cell.take(row)), floor.take(t)
    return zip(*[x.tolist() for x in fields])


def _greedy_trees(a: Array, b: Array, C: Array) -> tuple[list[Tree], Array]:
    """First plans, which fill likely cells first; and C, infinite at the nodes with no mass."""
    B, m, n = C.shape
    mass, counts, ranks = _in_grains(a, b), [[m, n]] * B, cell_ranks(a, b, C)
    if not mass.all():  # such nodes stay outside the tree, so their cells must never enter
        inside = mass > 0
        closed = np.where(inside[:, :m, None] & inside[:, None, m:], 0, np.inf)
        C, ranks = C + closed, ranks + closed
        mass = np.where(inside, mass, np.array(None))
        counts = np.add.reduceat(inside, [0, m], axis=1, dtype=int).tolist()
    left = mass.tolist()
    return [
        Tree(masses, cells, costs.data, m, *count)
        for masses, cells, costs, count in zip(left, cells_in_order(ranks, left), C, counts)
    ], C


def _in_grains(a: Array, b: Array) -> Array:
    """The masses as multiples of 2^-52, with equal totals. (B, m), (B, n) -> (B, m + n)

    Such floats add and subtract without rounding, so an emptied edge holds just 0.
    """
    B, m = a.shape
    mass = np.concatenate([a, b], axis=1) + 1 - 1  # from 1 to 2, floats are 2^-52 apart
    totals = np.add.reduceat(mass, [0, m], axis=1)
    mass[np.arange(B), m + b.argmax(axis=1)] += totals[:, 0] - totals[:, 1]
    return mass


def _solve_exactly(a: Array, b: Array, C: Array) -> Transport:
    """Beside a price of 1e18 a saving of 6 is lost in rounding, so such costs are lowered.

    A plan that is cheapest under the lower costs, and uses none of them, is cheapest under C too.
    """
    plan = _solve_with_proof(a, b, C)
    for k in np.flatnonzero(_is_doubtful(plan, C)):
        ceiling = 1e4 * abs(plan.total[k]) / a[k].sum()
        lowered = np.minimum(C[k], ceiling)[None]
        again = _solve_with_proof(a[k, None], b[k, None], lowered)
        if _is_doubtful(again, lowered)[0] or _is_used(again.flows)[0][C[k] > ceiling].any():
            raise ValueError(
                f"the costs reach {abs(C[k]).max():g}, so rounding could hide a cheaper plan; "
                "forbid a move with a cost of about 10,000 times the others"
            )
        for field, value in zip(plan, again):
            field[k] = value[0]
    return plan


def _is_doubtful(plan: Transport, C: Array) -> Array:
    """(B,): whether the prices' rounding is over 1e-10, and a millionth of what a unit pays."""
    B, m, n = C.shape
    used = _is_used(plan.flows)
    prices = np.concatenate([plan.u * used.any(axis=2), plan.v * used.any(axis=1)], axis=1)
    rounding = 1e-15 * (m + n) * abs(prices).max(axis=1)
    paid = (used * plan.flows * abs(C)).sum(axis=(1, 2)) / plan.flows.sum(axis=(1, 2))
    is_free = (paid == 0) & (C >= 0).all(axis=(1, 2))
    return (rounding > np.maximum(1e-10, 1e-6 * paid)) & ~is_free


def _is_used(flows: Array) -> Array:
    return flows > 1e-13 * flows.sum(axis=(1, 2), keepdims=True)  # less is left by rounding


def _solve_with_proof(a: Array, b: Array, C: Array) -> Transport:
    B, m, n = C.shape
    mass = a.sum(axis=1, keepdims=True)
    a, b = a / mass, b / b.sum(axis=1, keepdims=True)
    trees = list(_cheapest_trees(a, b, C))
    moved = mass * [tree.flow for tree in trees]  # (B, m + n), on each node's edge
    k, node = moved.nonzero()
    parent = np.array([tree.parent for tree in trees])[k, node]
    flows = np.zeros((B, m, n))
    flows[k, np.minimum(node, parent), np.maximum(node, parent) - m] = moved[k, node]

    # A node outside the tree gets the highest price that keeps u_i + v_j <= cost_ij.
    price = np.where(_in_grains(a, b) > 0, [tree.price for tree in trees], -np.inf)
    u, v = price[:, :m], price[:, m:]
    u = np.where(u > -np.inf, u, (C - v[:, None]).min(axis=2))
    v = np.where(v > -np.inf, v, (C - u[:, :, None]).min(axis=1))
    return Transport(mass[:, 0] * [tree.total() for tree in trees], flows, u, v)


def check_size(m: int, n: int, where: str = "", remedy: str = USE_RELAXED) -> None:
    """Refuse a problem past the limit, before any time or memory is spent on it."""
    if m + n > MAX_NODES:
        raise ValueError(
            f"{where}{m:,} against {n:,} distinct words is past the exact solver's limit of "
            f"{MAX_NODES:,} in all; {remedy}"
        )


def _check_problem(
    supply: ArrayLike, demand: ArrayLike, cost: ArrayLike
) -> tuple[Array, Array, Array]:
    """Return a transportation problem, or a batch of them, as float64 arrays."""
    a, b, C = (np.asarray(x, dtype=np.float64) for x in (supply, demand, cost))
    fits = C.ndim in (2, 3) and a.shape == C.shape[:-1] and b.shape == C.shape[:-2] + C.shape[-1:]
    if not fits or not C.size:
        raise ValueError(
            f"supply {a.shape}, demand {b.shape} and cost {C.shape} must have the shapes (m,), "
            "(n,) and (m, n), or (B, m), (B, n) and (B, m, n), with no size 0"
        )
    check_size(*C.shape[-2:])
    for name, x in (("supply", a), ("demand", b), ("cost", C)):
        if not (usable := abs(x) < LARGEST).all():
            raise ValueError(f"{name} holds {x[~usable][0]}; numbers must lie within ±{LARGEST:g}")
    if min(a.min(), b.min()) < 0:
        raise ValueError(f"a mass cannot be negative, got {min(a.min(), b.min())}")
    has, needs = np.atleast_1d(a.sum(axis=-1), b.sum(axis=-1))
    wrong = (abs(has - needs) > 1e-6 * has) | (has == 0)  # lets float32 masses through
    if wrong.any():
        raise ValueError(
            f"supply sums to {has[wrong][0]} and demand to {needs[wrong][0]}; "
            "the totals must be equal and above 0"
        )
    return a, b, C
