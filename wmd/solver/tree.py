"""One step of the transportation simplex: swapping an edge of a spanning tree.

Rows are nodes 0 .. m - 1 and columns are nodes m .. m + n - 1, so that cell (i, j) of the cost
table is an edge between nodes i and m + j. Some cheapest plan uses only the edges of a tree, and
a tree fixes both its flows (by the masses) and its prices (u_i + v_j = c_ij on its edges).

When some rows hold exactly what some columns need, an edge carries nothing, a swap may move
nothing, and swaps could go round in circles. So ties are broken as if every row held a speck more
and sent it to the root. Then every swap lowers the cost, if only by specks, and no tree comes
twice (Cunningham 1976).

A swap touches a handful of nodes, one after another. That is work for plain lists: a single
NumPy call takes as long as walking ten edges.
"""

import math
from collections.abc import Iterable
from operator import mul
from typing import Any

NONE = -1  # in place of a node


class Tree:
    """A plan, as a spanning tree whose root is a column. Each list has an entry for each node.

    parent, depth:   the shape of the tree. Nodes with no mass stay outside it
    child, sibling:  a node's first child, and the next child of its parent
    flow, cost:      of the edge from the node to its parent; 0 where there is none
    price:           u for the rows, then v for the columns; 0 at the root
    """

    __slots__ = ("m", "parent", "depth", "child", "sibling", "flow", "cost", "price")

    def __init__(
        self,
        left: list[Any],
        cells: Iterable[tuple[int, int]],
        C: Any,
        m: int,
        rows: int,
        columns: int,
    ) -> None:
        """Start greedily: send through each of the `cells` in turn all that is `left` to send.

        left:           each node's mass, or None if it has none. It is used up
        cells:          every (row node, column node); C[i, j]: the costs
        rows, columns:  how many of each have mass
        """
        N, self.m = len(left), m
        self.parent = parent = [NONE] * N
        self.depth = depth = [0] * N
        self.child = child = [NONE] * N
        self.sibling = sibling = [NONE] * N
        self.flow = flow = [0.0] * N
        self.cost = cost = [0.0] * N
        self.price = price = [0.0] * N

        used_up = []
        for i, j in cells:
            if left[j] is None or left[i] is None:
                continue
            # The node with less left is used up, and becomes the other's child.
            if left[i] < left[j] or columns == 1:
                node, above, rows = i, j, rows - 1
            else:
                node, above, columns = j, i, columns - 1
            parent[node], flow[node], cost[node] = above, left[node], C[i, j - m]
            sibling[node], child[above] = child[above], node
            left[above] -= left[node]
            left[node] = None
            used_up.append(node)
            if not rows:
                break
        for node in reversed(used_up):  # parents before their children
            above = parent[node]
            price[node] = cost[node] - price[above]
            depth[node] = depth[above] + 1

    def total(self) -> float:
        """What the plan costs."""
        return sum(map(mul, self.flow, self.cost))

    def pivot(self, i: int, j: int, new_cost: float) -> None:
        """Bring in the edge from row node i to column node j, and drop the edge that it empties."""
        parent, depth, flow, m = self.parent, self.depth, self.flow, self.m

        # The new edge closes a cycle: climb from both its ends until they meet. Every node keeps
        # its total if the edges on the way lose and gain, in turn, what the new edge carries.
        # So it can carry as much as the thinnest losing edge. `<` and `<=` weigh the specks.
        a, b, sent = i, j, math.inf
        while a != b:
            if depth[a] > depth[b]:
                if a < m and flow[a] < sent:
                    emptied, sent = a, flow[a]
                a = parent[a]
            else:
                if b >= m and flow[b] <= sent:
                    emptied, sent = b, flow[b]
                b = parent[b]
        if sent:
            for node in (i, j):
                change = -sent
                while node != a:
                    flow[node] += change
                    node, change = parent[node], -change

        # The branch below the emptied edge now hangs from the new edge, which turns the edges
        # between the two upside down: each is handed on to the node that was its parent.
        child, sibling, cost, price = self.child, self.sibling, self.cost, self.price
        node, above = (i, j) if emptied < m else (j, i)
        top = node
        while above != emptied:
            old_parent, parent[node] = parent[node], above
            elder = child[old_parent]
            if elder == node:
                child[old_parent] = sibling[node]
            else:
                while sibling[elder] != node:
                    elder = sibling[elder]
                sibling[elder] = sibling[node]
            sibling[node], child[above] = child[above], node
            flow[node], sent = sent, flow[node]
            cost[node], new_cost = new_cost, cost[node]
            above, node = node, old_parent

        # Only that branch has new prices: solve u_i + v_j = c_ij down from its top.
        price[top] = cost[top] - price[parent[top]]
        depth[top] = depth[parent[top]] + 1
        branch = [top]
        for above in branch:
            node = child[above]
            while node != NONE:
                price[node] = cost[node] - price[above]
                depth[node] = depth[above] + 1
                branch.append(node)
                node = sibling[node]
