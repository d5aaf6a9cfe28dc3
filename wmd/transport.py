"""The exact solver of the transportation problem, for one problem or many at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from common.arrays import Array
from wmd.tree import Tree

MAX_NODES = 4000  # rows plus columns
GRAINS = 2**49  # masses are whole numbers of grains, so that moving them never rounds
GRAIN = 2**13  # units in a grain: more than twice MAX_NODES
LARGEST = 1e150  # so that no sum or product overflows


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
    a, b, C = check_problem(supply, demand, cost)
    check_size(*C.shape[-2:])
    if C.ndim == 2:
        return Transport(*(x[0] for x in _solve_with_proof(a[None], b[None], C[None])))
    return _solve_with_proof(a, b, C)


def least_cost(a: Array, b: Array, C: Array) -> Array:
    """Only the totals, (B,), of a batch whose masses sum to 1 and are known to be valid."""
    return _flows_and_totals(_simplex(a, b, C))[1]


def _simplex(a: Array, b: Array, C: Array) -> list[Tree]:
    """A cheapest tree for each problem. a: (B, m) and b: (B, n) sum to 1, C: (B, m, n).

    A cell with c_ij < u_i + v_j would lower the cost. Each round finds every row's best such
    cell, in all problems at once; a tree with none is optimal, and its prices are the proof.
    """
    B, m, n = C.shape
    mass = _to_units(a, b)
    rows, columns = _cheap_cells_first(a, b, C)
    if not mass.all():  # cells of a node with no mass must never enter
        C = np.where(np.minimum(mass[:, :m, None], mass[:, None, m:]) > 0, C, np.inf)
    # A memoryview hands out plain Python numbers, and only those that are asked for.
    trees = [
        Tree(left, zip(rows[k].data, columns[k].data), C[k].data, m)
        for k, left in enumerate(mass.tolist())
    ]
    unsolved = trees
    while True:
        price = np.array([tree.price for tree in unsolved])
        # A price is a sum of up to m + n costs. A saving below its rounding error is no saving.
        floor = -1e-15 * (m + n) * abs(price).max(axis=1)
        offers = _best_cells(C, price, floor)
        floors, changed = floor.tolist(), set()
        for t, i, j, cost in offers:
            tree = unsolved[t]
            if cost - tree.price[i] - tree.price[j] < floors[t]:  # still, after earlier pivots
                tree.pivot(i, j, cost)
                changed.add(t)
        if not changed:
            return trees
        if len(changed) < len(unsolved):
            unsolved, C = [unsolved[t] for t in changed], C[list(changed)]


def _best_cells(C: Array, price: Array, floor: Array) -> Iterable[tuple[int, int, int, float]]:
    """Each row's least c_ij - u_i - v_j, if it is below the problem's floor.

    Returns (problem, row node, column node, cost), the largest saving first.
    """
    B, m, n = C.shape
    less_v = (C - price[:, None, m:]).reshape(B * m, n)
    column = less_v.argmin(axis=1)
    cell = np.arange(0, C.size, n) + column
    reduced = less_v.take(cell).reshape(B, m) - price[:, :m]
    row = (reduced < floor[:, None]).ravel().nonzero()[0]
    row = row[reduced.take(row).argsort()]
    return zip(*(x.tolist() for x in (*np.divmod(row, m), column[row] + m, C.take(cell[row]))))


def _cheap_cells_first(a: Array, b: Array, C: Array) -> tuple[Array, Array]:
    """The order for the greedy start, as row nodes and column nodes, each (B, m * n).

    Adding a constant to a row or a column changes no plan's rank. With their means taken out,
    "cheap" means cheap for this row and this column, which saves about 40% of the pivots.
    """
    B, m, n = C.shape
    order = (C - C @ b[:, :, None] - a[:, None] @ C).reshape(B, m * n).argsort()
    row = order // n
    return row, order - row * n + m


def _to_units(a: Array, b: Array) -> Array:
    """Masses as whole units, nudged so that the method must end. (B, m), (B, n) -> (B, m + n)

    When some rows hold exactly what some columns need, an edge carries nothing, a pivot may move
    nothing, and pivots can go round in circles. So each row gets one unit extra, far less than a
    grain, and the largest column takes them all. Then no such groups match, every pivot lowers
    the cost, and no tree comes twice.
    """
    B, m = a.shape
    units = np.rint(np.concatenate([a, b], axis=1) * GRAINS).astype(np.int64) * GRAIN
    supply, demand = units[:, :m], units[:, m:]
    supply += supply > 0
    demand[np.arange(B), b.argmax(axis=1)] += supply.sum(axis=1) - demand.sum(axis=1)
    return units


def _flows_and_totals(trees: list[Tree]) -> tuple[Array, Array]:
    """The mass on each node's edge (B, m + n), with the nudges rounded away, and the totals."""
    units = np.array([tree.flow for tree in trees], dtype=np.int64)
    moved = (units + GRAIN // 2) // GRAIN / GRAINS
    return moved, (moved * [tree.cost for tree in trees]).sum(axis=1)


def _solve_with_proof(a: Array, b: Array, C: Array) -> Transport:
    B, m, n = C.shape
    mass = a.sum(axis=1, keepdims=True)
    a, b = a / mass, b / b.sum(axis=1, keepdims=True)
    trees = _simplex(a, b, C)
    moved, total = _flows_and_totals(trees)
    k, node = moved.nonzero()
    parent = np.array([tree.parent for tree in trees])[k, node]
    flows = np.zeros((B, m, n))
    flows[k, np.minimum(node, parent), np.maximum(node, parent) - m] = (mass * moved)[k, node]

    # A node outside the tree gets the highest price that keeps u_i + v_j <= cost_ij.
    price = np.where(_to_units(a, b) > 0, [tree.price for tree in trees], -np.inf)
    u, v = price[:, :m], price[:, m:]
    u = np.where(u > -np.inf, u, (C - v[:, None]).min(axis=2))
    v = np.where(v > -np.inf, v, (C - u[:, :, None]).min(axis=1))
    return Transport(mass[:, 0] * total, flows, u, v)


def check_size(m: int, n: int) -> None:
    """Refuse a problem that would take minutes."""
    if m + n > MAX_NODES:
        raise ValueError(
            f"{m:,} against {n:,} distinct words is past the exact solver's limit of "
            f"{MAX_NODES:,} in all; use the relaxed distance (relaxed_distance, or method rwmd)"
        )


def check_problem(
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
