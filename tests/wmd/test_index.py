"""Search must give just what brute force gives, with less work and little memory."""

import math
import tracemalloc

import numpy as np
import pytest

from common.vectors import WordVectors
from wmd import DocumentIndex, centroid_distance, relaxed_distance, word_movers_distance

BRUTE_FORCE = {"wmd": word_movers_distance, "rwmd": relaxed_distance, "wcd": centroid_distance}


def collection(V, count, longest, seed=0, D=8, offset=0.0, scale=1.0):
    """(vectors, documents) with a few common words, as in real text."""
    rng = np.random.default_rng(seed)
    words = [f"w{i}" for i in range(V)]
    matrix = (scale * (offset + rng.standard_normal((V, D)))).astype(np.float32)
    ids = (V * rng.random((count, longest)) ** 2).astype(int).tolist()
    lengths = rng.integers(1, longest + 1, count)
    return WordVectors(words, matrix), [[words[i] for i in row[:n]] for row, n in zip(ids, lengths)]


def assert_same_hits(hits, distances, k):
    expected = sorted(enumerate(distances), key=lambda hit: hit[1])[:k]
    assert [d for d, _ in hits] == [d for d, _ in expected]
    assert [x for _, x in hits] == pytest.approx([x for _, x in expected], rel=1e-10, abs=0)


@pytest.mark.parametrize("method", BRUTE_FORCE)
@pytest.mark.parametrize(
    ("shape", "normalize"),
    [
        ({"V": 200, "count": 150, "longest": 12}, True),
        ({"V": 500, "count": 30, "longest": 100, "D": 40}, True),
        ({"V": 60, "count": 60, "longest": 8, "offset": 300}, False),  # too fine for float32
        ({"V": 60, "count": 60, "longest": 8, "scale": 1e-9}, False),
    ],
)
def test_search_equals_brute_force(method, shape, normalize):
    vectors, docs = collection(**shape)
    queries, docs = docs[:3], docs[3:]
    index = DocumentIndex(docs, vectors, normalize=normalize)
    for query, hits in zip(queries, index.nearest_many(queries, 4, method)):
        distances = [BRUTE_FORCE[method](query, doc, vectors, normalize=normalize) for doc in docs]
        assert_same_hits(hits, distances, 4)
        for k in (1, len(docs) + 5):
            assert_same_hits(index.nearest(query, k, method), distances, k)


@pytest.mark.parametrize("method", BRUTE_FORCE)
def test_the_hits_depend_neither_on_the_workers_nor_on_the_other_queries(method):
    vectors, docs = collection(V=300, count=60, longest=60)
    index, queries = DocumentIndex(docs[12:], vectors), [["zebra"], *docs[:12], []]
    alone = [[], *(index.nearest(query, 3, method) for query in docs[:12]), []]
    for workers in (1, 3, 8):
        assert index.nearest_many(queries, 3, method, workers) == alone
    assert index.nearest_many([], 3, method) == [] and index.nearest_many([[]], 3, method) == [[]]


def test_equal_distances_go_by_index():
    vectors, docs = collection(V=5, count=120, longest=4)  # full of copies and reorderings
    index = DocumentIndex(docs, vectors)
    for query in docs[:6]:
        distances = [word_movers_distance(query, doc, vectors) for doc in docs]
        for k in (1, 7, 40):
            assert_same_hits(index.nearest(query, k), distances, k)


def test_most_solves_are_avoided_and_counted():
    vectors, docs = collection(V=2000, count=1001, longest=30)
    hits = DocumentIndex(docs[1:], vectors).nearest(docs[0], 5)
    assert 5 <= hits.solved < 50 and hits.solved + hits.avoided == 1000


@pytest.mark.parametrize("method", BRUTE_FORCE)
def test_all_pairs_and_chosen_pairs(method):
    vectors, docs = collection(V=400, count=10, longest=90, D=300)
    index = DocumentIndex(docs, vectors)
    expected = np.array([[BRUTE_FORCE[method](a, b, vectors) for b in docs] for a in docs])
    np.testing.assert_allclose(index.pairwise(method), expected, atol=1e-10)
    first, second = np.random.default_rng(1).integers(10, size=(2, 30))
    np.testing.assert_allclose(
        index.between(first, second, method), expected[first, second], 0, 1e-10
    )


@pytest.mark.parametrize("method", BRUTE_FORCE)
def test_a_document_with_no_known_word_is_reported_and_ranked_last(method, capsys):
    vectors, _ = collection(V=5, count=1, longest=1)
    index = DocumentIndex(["kimchi", "w1 w2", "", "w0", "the"], vectors)
    assert index.empty == [0, 2, 4] and "3 of 5 documents" in capsys.readouterr().err
    hits, none = index.nearest_many(["w0", "zebra"], 4, method)
    assert [d for d, _ in hits] == [3, 1, 0, 2] and hits[2][1] == math.inf
    assert none == [] and "1 of 2 queries" in capsys.readouterr().err
    assert np.isinf(index.pairwise(method)[1]).tolist() == [True, False, True, False, True]


@pytest.mark.thorough
def test_thirty_thousand_documents_take_memory_for_their_words_only():
    vectors, docs = collection(V=20_000, count=30_000, longest=8)
    tracemalloc.start()
    index = DocumentIndex(docs, vectors)
    hits = index.nearest(docs[-1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert hits[0][1] == 0 and hits.solved < 300
    assert peak < 250 * sum(map(len, docs))  # 34 MB; a V x V table would be 3,200


def test_a_document_past_the_limit_is_named_and_the_relaxed_distance_takes_it():
    vectors, _ = collection(V=4000, count=1, longest=1)
    index = DocumentIndex([["w1"], vectors.words], vectors, names=["note.txt", "book.txt"])
    with pytest.raises(ValueError, match="book.txt: 2 against 4,000.*rwmd"):
        index.nearest("w1 w2")
    for job in (index.pairwise, lambda: index.between(0, 1)):
        with pytest.raises(ValueError, match="limit of 4,000"):
            job()
    assert len(index.nearest("w1 w2", method="rwmd")) == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda index: index.nearest("kimchi"), ValueError, "query.*no vector for kimchi"),
        (lambda index: index.nearest("w0", 0), ValueError, "k must be"),
        (lambda index: index.nearest("w0", 2.5), ValueError, "k must be"),
        (lambda index: index.nearest("w0", method="emd"), ValueError, "choose wmd, rwmd, wcd"),
        (lambda index: index.nearest_many("w0 w1"), TypeError, "list of queries"),
        (lambda index: index.between([0], [-1]), ValueError, "id -1 is outside"),
        (lambda index: index.between([0, 1], [1]), ValueError, "shape"),
        (lambda index: DocumentIndex("w0 w1", index.vectors), TypeError, "list of documents"),
        (lambda index: DocumentIndex(["kimchi"], index.vectors), ValueError, "for kimchi"),
        (lambda index: DocumentIndex([], index.vectors), ValueError, "none of the 0"),
        (lambda index: DocumentIndex(["w0"], index.vectors, names=[]), ValueError, "0 names"),
        (lambda i: DocumentIndex([["w0"]] * 17_000, i.vectors).pairwise(), ValueError, "2 GB"),
    ],
)
def test_a_mistake_is_named(call, error, message):
    vectors, docs = collection(V=5, count=3, longest=3)
    with pytest.raises(error, match=message):
        call(DocumentIndex(docs, vectors))
