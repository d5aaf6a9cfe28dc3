"""The distance between two documents, as a number."""

from common.core.arrays import Array
from common.vectors import WordVectors
from wmd.bounds import centroid_bound, cost_to_nearest
from wmd.solver.simplex import check_size, least_cost
from wmd.support.bags import (
    STOP_WORDS,
    Bag,
    Document,
    StopWords,
    make_bag,
    mention_dropped,
    stop_set,
)
from wmd.support.costs import cost_table, embed, least_costs


def word_movers_distance(
    a: Document,
    b: Document,
    vectors: WordVectors,
    stop_words: StopWords = STOP_WORDS,
    normalize: bool = True,
) -> float:
    """The least total of mass x distance that moves the words of a onto the words of b.

        WMD = min sum_ij T_ij |x_i - y_j|   over T >= 0 with row sums a and column sums b

    a, b:        strings or lists of tokens. A word's mass is its share of its document. A word
                 with no vector, as typed or in lower case, falls back to its parts (baker's,
                 baker-owned, 영화관에서) or is dropped, and a notice names it
    stop_words:  dropped in any case, like punctuation. A short English list; None keeps all
    normalize:   scale every vector to length 1 first

    Kusner et al. 2015, "From Word Embeddings To Document Distances".
    """
    first, second, X, Y = embed_pair(a, b, vectors, stop_words, normalize)
    mention_dropped([first, second])
    check_size(len(X), len(Y))
    C = cost_table(X, Y)
    return rounded(least_cost(first.weights[None], second.weights[None], C[None]).item())


def relaxed_distance(
    a: Document,
    b: Document,
    vectors: WordVectors,
    stop_words: StopWords = STOP_WORDS,
    normalize: bool = True,
) -> float:
    """`relaxed_bound` for two documents of any length: a lower bound on `word_movers_distance`."""
    first, second, X, Y = embed_pair(a, b, vectors, stop_words, normalize)
    mention_dropped([first, second])
    from_a, from_b = least_costs(X, Y)
    return rounded(float(cost_to_nearest(first.weights, second.weights, from_a, from_b)))


def centroid_distance(
    a: Document,
    b: Document,
    vectors: WordVectors,
    stop_words: StopWords = STOP_WORDS,
    normalize: bool = True,
) -> float:
    """`centroid_bound` for two documents: the distance between their mean vectors."""
    first, second, X, Y = embed_pair(a, b, vectors, stop_words, normalize)
    mention_dropped([first, second])
    return rounded(float(centroid_bound(first.weights, second.weights, X, Y)))


def embed_pair(
    a: Document, b: Document, vectors: WordVectors, stop_words: StopWords, normalize: bool
) -> tuple[Bag, Bag, Array, Array]:
    """The two bags, and their words' vectors X: (m, D) and Y: (n, D)."""
    stop = stop_set(stop_words)
    first = make_bag(a, vectors, stop).require_words("the first document")
    second = make_bag(b, vectors, stop).require_words("the second document")
    both = embed(first.words + second.words, vectors, normalize)
    return first, second, both[: len(first.words)], both[len(first.words) :]


def rounded(distance: float) -> float:
    """To 11 digits, so that equal distances tie whatever order their terms were summed in."""
    return float(f"{distance:.11g}")
