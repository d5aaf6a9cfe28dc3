"""Finding the k smallest of many costly distances while computing only a few of them."""

import math
from collections.abc import Callable, Sequence

from common.core.arrays import Array
from wmd.distance import rounded

ForDocuments = Callable[[Array], Array]  # indices of documents -> a number for each

LOOK_AHEAD = 8  # until any can be ruled out, a stage looks at 8 for each that it hands on


class Hits(list[tuple[int, float]]):
    """[(index, distance), ...], nearest first.

    solved, avoided: how many documents' distances were computed, and how many were ruled out
    """

    solved = avoided = 0


def k_nearest(k: int, rough: Array, stages: Sequence[ForDocuments], slack: float) -> Hits:
    """A document whose lower bound is above the k-th best distance so far cannot be in the top k.

    rough:   (N,) a lower bound for every document; infinite for one that has no distance
    stages:  ever better and costlier lower bounds and, last, the distance itself. Each is asked
             only about the documents that the ones before it could not rule out
    slack:   more than any rounding error, so that a bound never rules out a tie
    """
    best: list[tuple[float, int]] = []
    solved: list[int] = []

    def sift(docs: Array, bounds: Array, stages: Sequence[ForDocuments]) -> None:
        if not stages:
            solved.append(len(docs))
            best[:] = sorted([*best, *zip(map(rounded, bounds.tolist()), docs.tolist())])[:k]
            return
        # The most promising go first: the sooner the limit falls, the more it rules out.
        order = bounds.argsort()
        docs, bounds = docs[order], bounds[order]
        done, step = 0, k * LOOK_AHEAD ** (len(stages) - 1)
        while True:
            limit = best[-1][0] + slack if len(best) == k else math.inf
            end = min(done + step, int(bounds.searchsorted(limit, side="right")))
            if end <= done:
                return
            sift(docs[done:end], stages[0](docs[done:end]), stages[1:])
            done, step = end, 1 + end // 2 if len(stages) == 1 else 4 * end

    usable = rough < math.inf
    sift(usable.nonzero()[0], rough[usable], stages)
    hits = Hits((doc, distance) for distance, doc in best)
    hits += [(doc, math.inf) for doc in (~usable).nonzero()[0][: k - len(hits)].tolist()]
    hits.solved, hits.avoided = sum(solved), len(rough) - sum(solved)
    return hits
