"""The distance between two documents, with everything that explains it."""

from dataclasses import dataclass
from typing import NamedTuple

from common.core.arrays import Array
from common.output.printing import format_table, listing
from common.vectors import WordVectors
from wmd.bounds import capacity_bound, centroid_bound, relaxed_bound
from wmd.distance import embed_pair, rounded
from wmd.solver.simplex import check_size, solve_transport
from wmd.support.bags import STOP_WORDS, Bag, Document, StopWords
from wmd.support.costs import cost_table

CRUMB = 1e-10  # a flow below this only makes up for the rounding of masses such as 1/3
MOST_ROWS = 30  # in the printed table


class Move(NamedTuple):
    """`mass` of the word `source` travels the distance `cost` to the word `target`."""

    source: str
    target: str
    mass: float
    cost: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """distance = sum_ij flows_ij costs_ij. It prints as a table.

    a, b:          the two bags: `.words`, `.weights`, and the dropped `.unknown` and `.ignored`
    costs, flows:  (m, n), from the words of a to the words of b
    bounds:        the lower bounds "centroid", "relaxed" and "capacity"
    normalized:    whether the vectors were scaled to length 1
    """

    distance: float
    a: Bag
    b: Bag
    costs: Array
    flows: Array
    bounds: dict[str, float]
    normalized: bool

    @property
    def weights(self) -> tuple[Array, Array]:
        """The masses of a's words (m,) and of b's words (n,)."""
        return self.a.weights, self.b.weights

    @property
    def dropped(self) -> list[str]:
        """The words of either document that have no vector."""
        return list(dict.fromkeys(self.a.unknown + self.b.unknown))

    @property
    def used(self) -> Array:
        """(m, n): True where mass flows."""
        return self.flows > CRUMB

    @property
    def moves(self) -> list[Move]:
        """The flows that are not zero, in the order of a's words."""
        return [
            Move(self.a.words[i], self.b.words[j], self.flows.item(i, j), self.costs.item(i, j))
            for i, j in zip(*self.used.nonzero())
        ]

    def __repr__(self) -> str:
        moves = self.moves
        rows: list[tuple] = [(*move, move.mass * move.cost) for move in moves[:MOST_ROWS]]
        if rest := moves[MOST_ROWS:]:
            mass, cost = sum(m.mass for m in rest), sum(m.mass * m.cost for m in rest)
            rows.append((f"({len(rest):,} more)", None, mass, None, cost))
        scale = "unit-length" if self.normalized else "raw"
        lines = [
            format_table(rows, ("from", "to", "mass", "distance", "mass x distance")),
            f"Word Mover's Distance: {self.distance:.6f} ({scale} vectors)",
            "Lower bounds: " + ", ".join(f"{name} {x:.6f}" for name, x in self.bounds.items()),
        ]
        if self.dropped:
            lines.append(f"Dropped, no vector: {listing(self.dropped, MOST_ROWS)}")
        if ignored := dict.fromkeys(self.a.ignored + self.b.ignored):
            words = listing(ignored, MOST_ROWS, between=" ")  # one of them may be a comma
            lines.append(f"Dropped, stop words and punctuation: {words}")
        return "\n".join(lines)


def compare(
    a: Document,
    b: Document,
    vectors: WordVectors,
    stop_words: StopWords = STOP_WORDS,
    normalize: bool = True,
) -> Comparison:
    """`word_movers_distance`, with its weights, costs, flows, lower bounds and dropped words."""
    first, second, X, Y = embed_pair(a, b, vectors, stop_words, normalize)
    check_size(len(X), len(Y))
    supply, demand, costs = first.weights, second.weights, cost_table(X, Y)
    plan = solve_transport(supply, demand, costs)
    distance = rounded(float(plan.total))
    bounds = {
        "centroid": rounded(float(centroid_bound(supply, demand, X, Y))),
        "relaxed": rounded(float(relaxed_bound(supply, demand, costs))),
        "capacity": rounded(float(capacity_bound(supply, demand, costs))),
    }
    return Comparison(distance, first, second, costs, plan.flows, bounds, normalize)
