"""One step of the transportation simplex: swapping an edge of a spanning tree.

Rows are nodes 0 .. m - 1 and columns are nodes m .. m + n - 1, so that cell (i, j) of the cost
table is an edge between nodes i and m + j. Some cheapest plan uses only the edges of a tree, and
a tree fixes both its flows (by the masses) and its prices (u_i + v_j = c_ij on its edges).

A swap touches a handful of nodes, one after another. That is work for plain lists: a single
NumPy call takes as long as walking ten edges.
"""

from collections.abc import Iterable
from typing import Any


class Tree:
    """A plan, as a spanning tree. Each list has an entry for each node.

    parent, children, depth: the shape of the tree. Nodes with no mass stay outside it
    flow, cost:              of the edge from the node to its parent; 0 where there is none
    price:                   u for the rows, then v for the columns; 0 at the root
    """

    def __init__(self, left: list[int], cells: Iterable[tuple[int, int]], C: Any, m: int) -> None:
        """Start greedily: send through each of the `cells` in turn all that is `left` to send.

        left: each node's mass, which is used up; cells: (row node, column node); C[i, j]: costs
        """
        N = len(left)
        self.m = m
        self.parent = parent = [0] * N
        self.children: list[list[int]] = [[] for _ in left]
        self.flow = flow = [0] * N
        self.cost = cost = [0.0] * N
        self.depth, self.price = [0] * N, [0.0] * N

        edges = N - left.count(0) - 1
        for i, j in cells:
            if left[i] and left[j]:
                # The node with less left is used up, and becomes the other's child.
                child, above = (i, j) if left[i] < left[j] else (j, i)
                parent[child], flow[child], cost[child] = above, left[child], C[i, j - m]
                self.children[above].append(child)
                left[above] -= left[child]
                left[child] = 0
                edges -= 1
                if not edges:
                    break
        self._set_prices(self.children[above].copy())  # the last node left is the root

    def pivot(self, i: int, j: int, new_cost: float) -> None:
        """Bring in the edge from row node i to column node j, and drop the edge that it empties."""
        parent, children, depth, m = self.parent, self.children, self.depth, self.m
        flow, cost = self.flow, self.cost

        # The new edge closes a cycle: climb from both its ends until they meet. Every node keeps
        # its total if the edges on the way lose and gain, in turn, what the new edge carries.
        losing: list[int] = []
        gaining: list[int] = []
        a, b = i, j
        while a != b:
            if depth[a] > depth[b]:
                (losing if a < m else gaining).append(a)
                a = parent[a]
            else:
                (gaining if b < m else losing).append(b)
                b = parent[b]

        # Send as much as possible: until the thinnest of the losing edges is empty.
        emptied = losing[0]
        for node in losing:
            if flow[node] < flow[emptied]:
                emptied = node
        new_flow = flow[emptied]
        for node in losing:
            flow[node] -= new_flow
        for node in gaining:
            flow[node] += new_flow

        # The branch below the emptied edge now hangs from the new edge, which turns the edges
        # between the two upside down: each is handed on to the node that was its parent.
        top, above = (i, j) if emptied < m else (j, i)
        node = top
        while above != emptied:
            old_parent, parent[node] = parent[node], above
            children[old_parent].remove(node)
            children[above].append(node)
            flow[node], new_flow = new_flow, flow[node]
            cost[node], new_cost = new_cost, cost[node]
            above, node = node, old_parent
        self._set_prices([top])

    def _set_prices(self, nodes: list[int]) -> None:
        """Solve u_i + v_j = c_ij down from these nodes, whose parents have their prices."""
        parent, children, depth = self.parent, self.children, self.depth
        cost, price = self.cost, self.price
        for node in nodes:
            above = parent[node]
            price[node] = cost[node] - price[above]
            depth[node] = depth[above] + 1
            nodes += children[node]  # the loop goes on through them
