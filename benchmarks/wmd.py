"""Word Mover's Distance beside gensim and POT, on the tweets and the BBC Sport articles.

Both sides get the same token lists: the words that have a GoogleNews vector, less the stop words
for the articles. gensim scales vectors in float32, so it agrees with us to about 1e-6.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row
from common.datasets import fetch
from common.tables import read_labelled
from common.vectors import WordVectors
from wmd import STOP_WORDS, DocumentIndex, word_movers_distance
from wmd.support.bags import is_ignored, tokens_of

Tokens = list[str]


@cache
def vectors() -> WordVectors:
    return WordVectors.load(fetch("google-news")["data"])


@cache
def keyed_vectors() -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors().matrix.shape[1])
    keyed.add_vectors(vectors().words, vectors().matrix)
    keyed.fill_norms()
    return keyed


@cache
def documents(name: str) -> list[Tokens]:
    texts, _ = read_labelled(fetch(name)["data"], "latin-1" if name == "bbcsport" else "utf-8")
    stop_words = STOP_WORDS if name == "bbcsport" else frozenset()
    docs = (
        [w for w in tokens_of(text.lower()) if w in vectors() and not is_ignored(w, stop_words)]
        for text in texts
    )
    return [doc for doc in docs if doc]


def draw_pairs(name: str, fewest: int, most: int, count: int, seed: int) -> np.ndarray:
    """(2, count) numbers of different documents, each with fewest .. most distinct words."""
    fitting = [d for d, doc in enumerate(documents(name)) if fewest <= len(set(doc)) <= most]
    rng = np.random.default_rng(seed)
    return np.array([rng.choice(fitting, 2, replace=False) for _ in range(count)]).T


def draw_queries(name: str, count: int, seed: int) -> tuple[list[Tokens], list[Tokens]]:
    """(queries, the other documents). The first query has the median number of distinct words."""
    docs = documents(name)
    chosen = np.random.default_rng(seed).choice(len(docs), count, replace=False).tolist()
    chosen.sort(key=lambda d: len(set(docs[d])))
    chosen.insert(0, chosen.pop(count // 2))
    return [docs[d] for d in chosen], [doc for d, doc in enumerate(docs) if d not in chosen]


@cache
def pot_bags(name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each document's weights and unit vectors, prepared before the clock starts."""
    bags = []
    for doc in documents(name):
        counts = Counter(doc)
        X = np.array([vectors()[word] for word in counts], dtype=np.float64)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        bags.append((np.array(list(counts.values())) / len(doc), X))
    return bags


def one_pair(label: str, *draw: Any) -> Row:
    def side(ours: bool) -> Callable[[], list[float]]:
        docs = documents(draw[0])
        pairs = [(docs[i], docs[j]) for i, j in draw_pairs(*draw).T]
        if ours:
            distance = partial(word_movers_distance, vectors=vectors(), stop_words=None)
        else:
            distance = keyed_vectors().wmdistance
        return lambda: [distance(a, b) for a, b in pairs]

    name = f"One call a pair, {draw[3]} pairs of {label} distinct words"
    ours, peer = partial(side, True), partial(side, False)
    return Row(name, ours, peer, "gensim", tolerance=1e-5)


def many_pairs(label: str, fewest: int, most: int, seed: int) -> Row:
    draw = partial(draw_pairs, "twitter", fewest, most, 2000, seed)

    def ours() -> Callable[[], np.ndarray]:
        return partial(DocumentIndex(documents("twitter"), vectors(), None).between, *draw())

    def peer() -> Callable[[], list[float]]:
        import ot
        from scipy.spatial.distance import cdist  # quicker than ot.dist at this size

        bags = pot_bags("twitter")
        pairs = [(*bags[i], *bags[j]) for i, j in draw().T]
        return lambda: [ot.emd2(a, b, cdist(X, Y), check_marginals=False) for a, X, b, Y in pairs]

    name = f"2,000 pairs of {label} at once, costs included"
    return Row(name, ours, peer, "POT", tolerance=1e-9)


def search(label: str, name: str, count: int, k: int, seed: int) -> Row:
    """We answer every query. gensim needs seconds for one, so it answers the median one."""

    def ours() -> Job:
        queries, docs = draw_queries(name, count, seed)
        index = DocumentIndex(docs, vectors(), None)
        return Job(partial(index.nearest_many, queries, k), lambda h: [d for _, d in h[0]])

    def peer() -> Callable[[], list[float]]:
        (query, *_), docs = draw_queries(name, count, seed)
        distance = keyed_vectors().wmdistance
        return lambda: sorted(distance(query, doc) for doc in docs)[:k]

    title = f"Exact {k}-NN, {count} queries among {label}"
    return Row(title, ours, peer, "gensim", tolerance=1e-5, peer_share=1 / count, rounds=2)


def rows(seed: int) -> list[Row]:
    return [
        search("the tweets", "twitter", 51, 5, seed),
        search("the articles", "bbcsport", 11, 5, seed),
        many_pairs("tweets of any length", 1, 100, seed),
        one_pair("10", "twitter", 10, 10, 200, seed),
        one_pair("about 117", "bbcsport", 107, 127, 20, seed),
    ]
