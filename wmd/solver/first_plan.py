"""The order in which the solver's first plan fills the cells. The better, the fewer swaps follow.

Cell (i, j) of an (m, n) table is the edge between nodes i and m + j, as in `tree`.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from common.core.arrays import Array
from wmd.solver.sinkhorn import guess_reduced_costs

STRETCH = 1500  # cells that are read one by one
LARGE = 5000  # cells; on a smaller table, guessing the prices costs more than it saves

Cell = tuple[int, int]
Masses = list[float | None]  # of each node; None once the plan has used it up


def cell_ranks(a: Array, b: Array, C: Array) -> Array:
    """(B, m, n): low for the cells that a cheap plan is likely to use.

    Adding a constant to a row or a column changes no plan's rank, so "cheap" should mean cheap
    for this row and this column. Their means are a first guess at those constants, prices a better.
    """
    if C[0].size >= LARGE:
        return guess_reduced_costs(a, b, C)
    return C - C @ b[:, :, None] - a[:, None] @ C


def cells_in_order(ranks: Array, left: list[Masses]) -> Iterator[Iterator[Cell]]:
    """The cells of each table, the likely ones first."""
    B, m, n = ranks.shape
    if m * n >= LARGE:
        return map(chain, map(_likely_tree, ranks), map(_open_cells, ranks, left))
    if m * n > STRETCH:
        return map(_open_cells, ranks, left)
    order = ranks.reshape(B, m * n).argsort()
    rows = order // n
    # A memoryview hands out plain Python numbers, and only those that are asked for.
    return (zip(i.data, j.data) for i, j in zip(rows, order - rows * n + m))


def _open_cells(ranks: Array, left: Masses) -> Iterator[Cell]:
    """After each stretch, NumPy drops the cells of nodes with nothing `left`."""
    m = len(ranks)
    while True:  # the plan stops asking once all is sent
        nodes = np.flatnonzero([mass is not None for mass in left])
        rows, columns = nodes[nodes < m], nodes[nodes >= m]
        order = ranks.take(rows, axis=0).take(columns - m, axis=1).ravel().argsort()
        i, j = np.divmod(order[: STRETCH // 4 + len(order) // 8], len(columns))
        yield from zip(rows.take(i).data, columns.take(j).data)


def _likely_tree(ranks: Array) -> Iterator[Cell]:
    """A tree of the likeliest cells. With good prices, it is most of the cheapest plan's."""
    m, n = ranks.shape
    count = min(2 * (m + n), m * n - 1)
    best = np.flatnonzero(ranks <= np.partition(ranks.ravel(), count)[count])
    i, j = np.divmod(best[ranks.take(best).argsort()[:count]], n)
    return _leaves_first(_spanning_forest(zip(i.tolist(), (j + m).tolist()), m + n))


def _spanning_forest(edges: Iterator[Cell], nodes: int) -> list[set[int]]:
    """Each node's neighbours, after taking every edge that closes no cycle (Kruskal's method)."""
    neighbours: list[set[int]] = [set() for _ in range(nodes)]
    group = [[node] for node in range(nodes)]
    for i, j in edges:
        if group[i] is not group[j]:
            neighbours[i].add(j)
            neighbours[j].add(i)
            small, large = sorted((group[i], group[j]), key=len)
            large += small
            for node in small:
                group[node] = large
    return neighbours


def _leaves_first(neighbours: list[set[int]]) -> Iterator[Cell]:
    """The edges from the leaves inward. A leaf has one edge, so all its mass must take that."""
    leaves = [node for node, others in enumerate(neighbours) if len(others) == 1]
    for leaf in leaves:
        if neighbours[leaf]:
            other = neighbours[leaf].pop()
            neighbours[other].remove(leaf)
            if len(neighbours[other]) == 1:
                leaves.append(other)
            yield (leaf, other) if leaf < other else (other, leaf)
