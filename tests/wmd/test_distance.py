"""Two documents: from their text to a number, a table and two figures."""

import math
import tracemalloc
import unicodedata

import numpy as np
import pytest

import wmd
from common.vectors import WordVectors
from wmd import centroid_distance, compare, relaxed_distance, synthetic, word_movers_distance
from wmd.compare_documents import PRINCE, ROYALS, D
from wmd.support.costs import RoughCosts, cost_table

PLANE = {"cat": (5, 0), "act": (0, 1), "dog": (4, 3), "the": (-1, 0), "Dog": (0, -2), "밥": (3, 4)}
VECTORS = WordVectors([*PLANE, "void", "broken"], [*PLANE.values(), (0, 0), (np.nan, 1)])


def random_vectors(V, D, seed=0):
    matrix = np.random.default_rng(seed).standard_normal((V, D)).astype(np.float32)
    return WordVectors([f"w{i}" for i in range(V)], matrix)


def test_strings_are_words_not_letters_and_the_output_names_the_scale():
    assert word_movers_distance("cat", "act", VECTORS) == pytest.approx(math.sqrt(2))
    assert word_movers_distance("cat", "act", VECTORS, normalize=False) == pytest.approx(26**0.5)
    assert "1.414214 (unit-length vectors)" in str(compare("cat", "act", VECTORS))
    assert "5.099020 (raw vectors)" in str(compare("cat", "act", VECTORS, normalize=False))


def test_the_same_words_in_any_order_or_form_are_at_just_zero():
    for other in ("dog; act, CAT!", ["act", "dog", "cat"], iter(["cat", "act", "dog"] * 7)):
        distance = word_movers_distance("cat act dog", other, VECTORS)
        assert type(distance) is float and distance == 0


def test_a_word_is_looked_up_as_typed_then_in_lower_case():
    bag = compare("Dog dog DOG Cat", "cat", VECTORS).a
    assert dict(zip(bag.words, bag.weights)) == {"Dog": 0.25, "dog": 0.5, "cat": 0.25}


def test_a_token_without_a_vector_falls_back_to_its_parts():
    vectors = WordVectors(["baker", "pilot", "hat", "owned", "영화", "관", "가"], np.eye(7))
    for a, b, share in [
        ("the baker's hat", "the pilot’s hat", 1 / 2),
        ("baker-owned hat", ["Pilot-owned", "hat"], 1 / 3),
        ("영화관", "영화가", 1 / 2),
    ]:
        assert word_movers_distance(a, b, vectors) == pytest.approx(share * math.sqrt(2))
    result = compare("baker-of-the-yak's yak-owner", "hat", vectors)
    assert result.a.words == ["baker"] and result.dropped == ["yak", "yak-owner"]


def test_decomposed_hangul_is_the_same_word():
    loose = unicodedata.normalize("NFD", "밥")
    assert compare([loose, "밥"], loose + "?", VECTORS).a.words == ["밥"]
    assert compare([loose, "cat"], "cat", VECTORS, stop_words=["밥"]).distance == 0


def test_stop_words_are_the_default_list_or_the_users_or_none():
    def kept(**options):
        return compare("The cat, the dog...", "act", VECTORS, **options).a.words

    assert kept() == ["cat", "dog"]
    assert kept(stop_words=None) == kept(stop_words=[]) == ["the", "cat", "dog"]
    assert kept(stop_words={"CAT"}) == ["the", "dog"]
    with pytest.raises(TypeError, match="list of words or None"):
        kept(stop_words="english")


def test_unknown_words_are_dropped_and_listed():
    result = compare("the cat kimchi", "act Zebra kimchi", VECTORS)
    assert result.dropped == ["kimchi", "Zebra"] and result.a.ignored == ["the"]
    assert result.distance == word_movers_distance("cat", "act", VECTORS)
    assert "no vector: kimchi, Zebra" in str(result)


@pytest.mark.parametrize("measure", [word_movers_distance, relaxed_distance, compare])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kimchi zebra", "second document has no word.*no vector for kimchi, zebra"),
        ("The!", "stop words or punctuation: The, !"),
        ("", "it is empty"),
        ("cat void", "'void' is zero"),
        ("broken", "'broken' has length nan"),
    ],
)
def test_a_document_that_cannot_be_compared_is_named(measure, text, message):
    with pytest.raises(ValueError, match=message):
        measure("cat", text, VECTORS)


def test_ids_in_place_of_words_are_refused():
    with pytest.raises(TypeError, match="holds 3"):
        word_movers_distance([3, 4], "cat", VECTORS)


def test_masses_on_two_words_one_apart():
    line = WordVectors(["x", "y"], [[0.0], [1.0]])
    result = compare("x x x y", "x y y y", line, normalize=False)
    assert result.distance == 0.5
    assert result.bounds == {"centroid": 0.5, "relaxed": 0, "capacity": 0.5}
    assert result.moves == [("x", "x", 0.25, 0), ("x", "y", 0.5, 1), ("y", "y", 0.25, 0)]


def test_it_is_a_metric_and_every_interface_agrees():
    vectors, rng = random_vectors(30, 6), np.random.default_rng(1)
    for _ in range(40):
        a, b, c = (rng.choice(vectors.words, rng.integers(1, 15)).tolist() for _ in range(3))
        result = compare(a, b, vectors)
        assert result.distance == word_movers_distance(a, b, vectors)
        assert result.distance == pytest.approx(word_movers_distance(b, a, vectors))
        assert result.distance == pytest.approx((result.flows * result.costs).sum())
        assert result.bounds["relaxed"] == pytest.approx(relaxed_distance(a, b, vectors))
        assert result.bounds["centroid"] == centroid_distance(a, b, vectors)
        detour = word_movers_distance(a, c, vectors) + word_movers_distance(c, b, vectors)
        assert max(result.bounds.values()) - 1e-10 <= result.distance <= detour + 1e-10


@pytest.mark.peers
@pytest.mark.parametrize("normalize", [True, False])
def test_agrees_with_gensim(normalize):
    pytest.importorskip("ot")
    vectors, rng = random_vectors(40, 20), np.random.default_rng(2)
    keyed = pytest.importorskip("gensim.models").KeyedVectors(20)
    keyed.add_vectors(vectors.words, vectors.matrix)
    for _ in range(50):
        a, b = ([*rng.choice(vectors.words, rng.integers(1, 30)), "unknown"] for _ in range(2))
        ours = word_movers_distance(a, b, vectors, normalize=normalize)
        assert ours == pytest.approx(keyed.wmdistance(a, b, norm=normalize), abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_worked_examples_on_the_lessons_vectors(seed):
    vectors = synthetic.trained_vectors(seed)
    first, band, short = (compare(text, D[0], vectors) for text in D[1:])
    assert first.distance < short.distance < band.distance
    pairs = "obama president", "speaks greets", "media press", "illinois chicago"
    assert [f"{move.source} {move.target} {move.mass}" for move in first.moves] == [
        f"{pair} 0.25" for pair in pairs
    ]
    assert [weights.tolist() for weights in short.weights] == [[1 / 3] * 3, [1 / 4] * 4]
    assert short.used.sum(axis=1).min() >= 2  # a third does not fit into a quarter
    king, queen = (word_movers_distance(PRINCE, text, vectors) for text in ROYALS)
    assert king < queen


@pytest.mark.parametrize("scale", [1e-25, 1e-3, 1, 1e12])
@pytest.mark.parametrize("offset", [0, 1000])
def test_costs_are_right_for_near_twins_and_rough_costs_never_above_them(scale, offset):
    rng = np.random.default_rng(3)
    X = offset + rng.standard_normal((20, 30))
    X, Y = scale * X, scale * np.concatenate([X, X + 1e-9, X + 1e-2, -X])
    true = np.linalg.norm(X[:, None] - Y, axis=2)
    np.testing.assert_allclose(cost_table(X, Y), true, rtol=1e-9)
    np.testing.assert_allclose(cost_table(np.stack([X, X[::-1]]), np.stack([Y, Y]))[1], true[::-1])
    rough = RoughCosts(Y).table(X)
    assert (rough <= true).all()
    assert (true - rough).max() < 0.01 * true.max() + 1e-15


def test_a_pair_past_the_limit_is_refused_and_the_relaxed_distance_takes_it():
    vectors = random_vectors(4100, 4)
    a, b = vectors.words[:2100], vectors.words[2100:]
    tracemalloc.start()
    for measure in (word_movers_distance, compare):
        with pytest.raises(ValueError, match="2,100 against 2,000.*relaxed_distance"):
            measure(a, b, vectors)
    relaxed = relaxed_distance(a, b, vectors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2100 * 2000 * 8 / 2  # the cost table is never whole
    C = cost_table(*np.split(vectors.unit(slice(None)).astype(float), [2100]))
    assert relaxed == pytest.approx(max(C.min(axis=0).mean(), C.min(axis=1).mean()), abs=1e-6)


def test_a_long_comparison_prints_and_draws_a_part_and_says_so():
    vectors = random_vectors(90, 5)
    result = compare(vectors.words[:40], vectors.words[40:], vectors)
    assert f"({len(result.moves) - 30} more)" in str(result)
    (ax,) = wmd.plot_flows(result).axes
    assert len(ax.lines) == 30 and f"of {len(result.moves)}" in ax.get_xlabel()
    assert len(wmd.plot_costs(result).axes[0].collections[0].get_offsets()) == len(result.moves)


@pytest.mark.parametrize("distance", [word_movers_distance, relaxed_distance, centroid_distance])
def test_words_without_a_vector_are_named(distance, capsys):
    assert distance("the cat is superb", "the cat is dreadful", VECTORS) == 0
    wmd.DocumentIndex(["cat superb"], VECTORS).nearest("dog dreadful", 1)
    assert capsys.readouterr().err.splitlines() == [
        "Dropped, no vector: superb, dreadful",
        "Dropped from the documents, no vector: superb",
        "Dropped from the query, no vector: dreadful",
    ]
