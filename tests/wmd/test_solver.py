"""The solver and its bounds. The oracles are its own proof, brute force, and POT."""

import time
from itertools import permutations

import numpy as np
import pytest

from wmd import (
    Transport,
    capacity_bound,
    centroid_bound,
    price_bound,
    relaxed_bound,
    solve_transport,
)
from wmd.solver.tree import NONE, Tree
from wmd.support.costs import cost_table

KINDS = ("random", "equal masses", "counts", "tied costs", "all tied", "zero mass", "one row")


def problem(kind, rng, most=12):
    """(a, b, C). Every kind but the first is degenerate in its own way."""
    m, n = rng.integers(1, most + 1, 2)
    m = 1 if kind == "one row" else m
    n = m if kind in ("equal masses", "all tied") and rng.random() < 0.5 else n
    a, b, C = rng.random(m), rng.random(n), rng.random((m, n))
    if kind in ("equal masses", "all tied"):
        a, b = np.ones(m), np.ones(n)
    if kind in ("counts", "tied costs"):
        a, b = rng.integers(1, 4, m), rng.integers(1, 4, n)
    if kind in ("tied costs", "all tied"):
        C = rng.integers(0, 3, (m, n)) / 10
    if kind == "zero mass":
        a[1:] *= rng.random(m - 1) < 0.5
        b[:-1] *= rng.random(n - 1) < 0.5
    return a / a.sum(), b / b.sum(), C


def assert_proved(a, b, C, plan, tolerance=1e-12):
    """A legal plan that costs just what legal prices promise is optimal."""
    assert plan.flows.min() >= 0
    assert abs(plan.flows.sum(axis=1) - a).max() < tolerance
    assert abs(plan.flows.sum(axis=0) - b).max() < tolerance
    assert (plan.u[:, None] + plan.v - C).max() < tolerance
    assert abs((plan.flows * C).sum() - plan.total) < tolerance
    assert abs(a @ plan.u + b @ plan.v - plan.total) < tolerance


@pytest.mark.parametrize("kind", KINDS)
def test_the_prices_prove_the_plan_and_no_bound_is_above_it(kind):
    rng = np.random.default_rng(1)
    for most in [12] * 150 + [60] * 3:
        a, b, C = problem(kind, rng, most)
        plan = solve_transport(a, b, C)
        assert_proved(a, b, C, plan)
        assert np.count_nonzero(plan.flows) < len(a) + len(b)
        assert relaxed_bound(a, b, C) - 1e-12 <= capacity_bound(a, b, C) <= plan.total + 1e-12
        assert price_bound(a, b, C) <= plan.total + 1e-12


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_the_start_from_guessed_prices_ends_in_the_same_proof(kind, monkeypatch):
    monkeypatch.setattr("wmd.solver.first_plan.LARGE", 1)
    rng = np.random.default_rng(3)
    for unit in [1, 1e-100, 1e100] * 4:
        a, b, C = problem(kind, rng, 30)
        total, flows, u, v = solve_transport(a, b, unit * C)
        assert_proved(a, b, C, Transport(total / unit, flows, u / unit, v / unit))


def test_guessed_prices_save_most_of_the_swaps(monkeypatch):
    rng, swaps, pivot = np.random.default_rng(0), [], Tree.pivot
    (a, b), (X, Y) = rng.dirichlet([5] * 100, 2), rng.standard_normal((2, 100, 50))
    monkeypatch.setattr(Tree, "pivot", lambda *edge: swaps.append(edge) or pivot(*edge))
    guided = solve_transport(a, b, cost_table(X, Y)).total, len(swaps)
    monkeypatch.setattr("wmd.solver.first_plan.LARGE", 10**9)
    assert solve_transport(a, b, cost_table(X, Y)).total == pytest.approx(guided[0], rel=1e-12)
    assert guided[1] < (len(swaps) - guided[1]) / 2


@pytest.mark.peers
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_pot(kind):
    ot, rng = pytest.importorskip("ot"), np.random.default_rng(2)
    for most in [15] * 500 + [150] * 3:
        a, b, C = problem(kind, rng, most)
        assert abs(solve_transport(a, b, C).total - ot.emd2(a, b, C)) < 1e-9


def test_agrees_with_trying_every_way_to_move_five_coins():
    rng, orders = np.random.default_rng(3), np.array(list(permutations(range(5))))
    for _ in range(200):
        m, n = rng.integers(1, 6, 2)
        sources, targets = rng.integers(m, size=5), rng.integers(n, size=5)
        C = rng.integers(-3, 6, (m, n))
        plan = solve_transport(
            np.bincount(sources, minlength=m), np.bincount(targets, minlength=n), C
        )
        assert plan.total == pytest.approx(C[sources, targets[orders]].sum(axis=1).min(), abs=1e-12)


def test_a_padded_batch_equals_its_problems_one_by_one():
    rng = np.random.default_rng(4)
    problems = [problem(kind, rng, 8) for kind in KINDS * 25]  # more than are solved at once
    A, B, C = np.zeros((175, 8)), np.zeros((175, 8)), rng.random((175, 8, 8))
    for k, (a, b, costs) in enumerate(problems):
        A[k, : len(a)], B[k, : len(b)], C[k, : len(a), : len(b)] = a, b, costs
    before = [x.copy() for x in (A, B, C)]
    plans = solve_transport(A, B, C)
    for k, one in enumerate(problems):
        assert plans.total[k] == pytest.approx(solve_transport(*one).total, abs=1e-13)
        assert_proved(A[k], B[k], C[k], type(plans)(*(field[k] for field in plans)))
    for bound in (relaxed_bound, capacity_bound, price_bound):
        assert (bound(A, B, C) <= plans.total + 1e-12).all()
    assert all(map(np.array_equal, before, (A, B, C)))


# Distances between the words of the worked examples, measured on the GoogleNews vectors (Mikolov
# et al. 2013) at unit length. The columns of the first two: President, greets, press, Chicago.
GOOGLE_NEWS = {
    "Obama speaks media Illinois": [
        [1.174612, 1.364637, 1.32739, 1.263979],
        [1.320782, 0.9781, 1.203058, 1.369204],
        [1.324639, 1.331512, 0.89295, 1.384806],
        [1.364725, 1.40546, 1.438264, 0.897168],
    ],
    "band gave concert Japan": [
        [1.429976, 1.389896, 1.388467, 1.407261],
        [1.348465, 1.289574, 1.364759, 1.373478],
        [1.37375, 1.329922, 1.32766, 1.387276],
        [1.419511, 1.401167, 1.407417, 1.347202],
    ],
    "prince fearless guy, king brave man": [
        [0.876357, 1.26859, 1.199148],
        [1.313078, 0.945469, 1.257339],
        [1.241549, 1.274451, 0.957075],
    ],
    "prince fearless guy, queen beautiful woman": [
        [0.945082, 1.281799, 1.208392],
        [1.29679, 1.197863, 1.3138],
        [1.318173, 1.239711, 1.165972],
    ],
}


def test_the_five_worked_examples_give_gensims_distances():
    obama, band, king, queen = map(np.array, GOOGLE_NEWS.values())
    totals = [
        solve_transport(*(np.full(size, 1 / size) for size in C.shape), C).total
        for C in (obama, obama[[0, 1, 3]], band, king, queen)
    ]
    assert totals == pytest.approx([0.985708, 1.093196, 1.348603, 0.926300, 1.102973], abs=1e-5)


def test_the_minimum_is_not_nearest_first_filling():
    half, C = np.array([0.5, 0.5]), abs(np.array([[0], [3]]) - np.array([2, 5]))
    plan = solve_transport(half, half, C)
    assert plan.total == 2.0 and plan.flows.tolist() == [[0.5, 0], [0, 0.5]]
    assert relaxed_bound(half, half, C) == 1.5


def test_the_relaxed_bound_is_blind_to_masses_on_shared_words():
    a, b, C = np.array([0.75, 0.25]), np.array([0.25, 0.75]), 1 - np.eye(2)
    assert solve_transport(a, b, C).total == capacity_bound(a, b, C) == 0.5
    assert relaxed_bound(a, b, C) == 0


def test_each_bound_against_a_value_worked_by_hand():
    a, b, C = np.array([0.5, 0.5]), np.array([0.2, 0.8]), np.array([[1.0, 4.0], [2.0, 3.0]])
    assert relaxed_bound(a, b, C) == pytest.approx(0.2 * 1 + 0.8 * 3)
    assert capacity_bound(a, b, C) == pytest.approx(0.2 * 1 + 0.5 * 3 + 0.3 * 4)
    assert centroid_bound(a, b, np.array([[0, 0], [8, 0]]), np.array([[0, 15], [0, 0]])) == 5


def test_the_price_bound_is_far_tighter_than_the_relaxed_one():
    rng = np.random.default_rng(5)
    X, Y = rng.standard_normal((2, 80, 50))
    a, C = np.full(80, 1 / 80), np.linalg.norm(X[:, None] - Y, axis=2)
    exact = solve_transport(a, a, C).total
    assert 0 <= exact - price_bound(a, a, C) < (exact - relaxed_bound(a, a, C)) / 3


@pytest.mark.parametrize("levels", [1, 2, 5])
def test_equal_masses_and_equal_costs_end(levels):
    a, C = np.full(120, 1 / 120), np.random.default_rng(6).integers(levels, size=(120, 120)) + 0.1
    assert_proved(a, a, C, solve_transport(a, a, C))


@pytest.mark.parametrize("kind", ["equal masses", "counts", "all tied"])
def test_only_rows_hang_from_empty_edges_which_is_why_no_tree_comes_twice(kind, monkeypatch):
    pivot, thinnest = Tree.pivot, []

    def watched(tree, *edge):
        pivot(tree, *edge)
        columns = range(tree.m, len(tree.flow))
        thinnest.append(min(tree.flow[j] for j in columns if tree.parent[j] != NONE))

    monkeypatch.setattr(Tree, "pivot", watched)
    rng = np.random.default_rng(7)
    for _ in range(100):
        solve_transport(*problem(kind, rng, 16))
    assert len(thinnest) > 100 and min(thinnest) > 0


@pytest.mark.parametrize(("mass", "unit"), [(1e-30, 1e40), (1e9, 1e-25), (7, -1)])
def test_the_answer_does_not_depend_on_the_units(mass, unit):
    a, b, C = problem("counts", np.random.default_rng(8))
    expected = mass * abs(unit) * solve_transport(a, b, np.sign(unit) * C).total
    assert solve_transport(mass * a, mass * b, unit * C).total == pytest.approx(expected, 1e-12, 0)


def test_a_huge_cost_forbids_a_cell_without_blurring_the_rest():
    rng = np.random.default_rng(9)
    for _ in range(50):
        a, C, banned = np.full(8, 1 / 8), rng.random((8, 8)), rng.random((8, 8)) < 0.3
        np.fill_diagonal(banned, False)
        mild, harsh = (solve_transport(a, a, np.where(banned, M, C)).total for M in (100, 1e9))
        assert harsh == pytest.approx(mild, abs=1e-5)


def test_takes_float32_and_any_memory_layout():
    a, b, C = problem("random", np.random.default_rng(10))
    plan = solve_transport(b.astype(np.float32), a.astype(np.float32), C.T)
    assert plan.total == pytest.approx(solve_transport(a, b, C).total, abs=1e-6)
    assert relaxed_bound(b, a, C.T) == relaxed_bound(a, b, C)


@pytest.mark.parametrize(
    ("supply", "demand", "cost", "message"),
    [
        ([1], [0.5, 0.5], [[1], [2]], r"supply \(1,\), demand \(2,\) and cost \(2, 1\)"),
        ([], [], np.zeros((0, 0)), "no size 0"),
        ([1], [2], [[1]], "supply sums to 1.0 and demand to 2.0"),
        ([0], [0], [[1]], "above 0"),
        ([2, -1], [1], [[1], [1]], "negative, got -1"),
        ([1], [1], [[np.nan]], "cost holds nan"),
        ([np.inf], [1], [[1]], "supply holds inf"),
    ],
)
def test_a_bad_problem_is_named(supply, demand, cost, message):
    with pytest.raises(ValueError, match=message):
        solve_transport(supply, demand, cost)


def test_a_problem_past_the_limit_is_refused_before_its_costs_are_read():
    ones, start = np.ones(100_000), time.process_time()
    with pytest.raises(ValueError, match="limit of 4,000.*relaxed"):
        solve_transport(ones, ones, np.broadcast_to(1.0, (100_000, 100_000)))
    assert time.process_time() - start < 1


@pytest.mark.parametrize("seed", range(40))
def test_a_huge_cost_forbids_a_move_without_hiding_the_cheapest_plan(seed):
    rng = np.random.default_rng(seed)
    C = np.where(rng.random((4, 4)) < 0.4, 10.0 ** rng.integers(6, 30), rng.integers(0, 10, (4, 4)))
    best = min(C[range(4), order].sum() for order in map(list, permutations(range(4))))
    assert solve_transport([1] * 4, [1] * 4, C).total == pytest.approx(best)
    B = 1e18
    assert solve_transport(
        [1] * 3, [1] * 3, [[1, 2, B], [2, 9, B], [B, B, 5]]
    ).total == pytest.approx(9)
