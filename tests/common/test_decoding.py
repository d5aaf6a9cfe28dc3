from itertools import islice, product

import numpy as np
import pytest

from common.decoding import MAX_BEAM, beam_search, generate, n_best, sampler, stream
from common.layers import Dropout, Layer

V, START, END = 4, 0, 1


class TableModel(Layer):
    """Scores depend on the sentence and on the whole output so far, through a running hash."""

    def __init__(self, seed):
        super().__init__()
        self.table = 1.5 * np.random.default_rng(seed).standard_normal((997, V))
        self.dropout = self.add("dropout", Dropout(0.5, rng=0))

    def forward(self): ...
    def backward(self): ...

    def step(self, state, ids):
        key = (state["inner"]["key"] * 31 + ids + 1) % 997
        return self.dropout.forward(self.table[key]), {
            "inner": {"key": key},
            "alignment": key[:, None],
        }


def start(*keys):
    return {"inner": {"key": np.array(keys)}}


def walk(model, key, ids):
    """The log probability of ids, and the key behind each of them."""
    total, keys = 0.0, []
    for previous, chosen in zip([START, *ids], ids):
        key = (key * 31 + previous + 1) % 997
        total += model.table[key, chosen] - np.log(np.exp(model.table[key]).sum())
        keys.append(key)
    return total, keys


def exhaustive(model, key, limit, penalty):
    outputs = [
        ids
        for length in range(1, limit + 1)
        for ids in product(range(V), repeat=length)
        if END not in ids[:-1] and (ids[-1] == END or length == limit)
    ]
    best = max(outputs, key=lambda ids: walk(model, key, ids)[0] / len(ids) ** penalty)
    return [i for i in best if i != END]


@pytest.mark.parametrize("seed", range(4))
def test_greedy_takes_the_best_id_at_each_step_and_equals_a_beam_of_one(seed):
    model, limits = TableModel(seed), np.arange(12) % 7
    problem = model, start(*range(12)), np.full(12, START), limits, END
    results = generate(*problem)
    assert [h.ids for h in beam_search(*problem, beam_size=1)] == [h.ids for h in results]
    for key, result in enumerate(results):
        chosen = [*result.ids, END][: limits[key]]
        assert model.table[walk(model, key, chosen)[1]].argmax(axis=1).tolist() == chosen
    assert model.dropout.training


@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.0])
def test_a_wide_beam_equals_exhaustive_search(penalty):
    model = TableModel(1)
    results = beam_search(model, start(*range(8)), np.full(8, START), 4, END, V**4, penalty)
    assert [h.ids for h in results] == [exhaustive(model, key, 4, penalty) for key in range(8)]


@pytest.mark.parametrize("beam", [2, 3])
def test_a_sentence_decodes_the_same_alone_and_in_a_batch(beam):
    model, limits = TableModel(2), np.arange(10) % 6 + 1
    together = beam_search(model, start(*range(10)), np.full(10, START), limits, END, beam)
    for key, result in enumerate(together):
        assert beam_search(model, start(key), [START], limits[key], END, beam)[0].ids == result.ids


@pytest.mark.parametrize("search", [generate, beam_search])
def test_the_alignment_follows_the_winning_path(search):
    model = TableModel(3)
    for key, result in enumerate(
        search(model, start(*range(6)), [START] * 6, 5, None, alignment=True)
    ):
        assert result.alignment[:, 0].tolist() == walk(model, key, result.ids)[1]


@pytest.mark.parametrize("search", [generate, beam_search])
def test_skipped_ids_never_appear(search):
    results = search(TableModel(0), start(*range(9)), [START] * 9, 6, None, skip_ids=(0, 2))
    assert {i for result in results for i in result.ids} == {1, 3}


def test_sampling_follows_the_tempered_and_truncated_distribution():
    scores = np.log(np.tile([0.1, 0.2, 0.3, 0.4], (20_000, 1)))

    def shares(**options):
        return np.bincount(sampler(rng=0, **options)(scores), minlength=4) / len(scores)

    np.testing.assert_allclose(shares(), [0.1, 0.2, 0.3, 0.4], atol=0.015)
    np.testing.assert_allclose(shares(temperature=0.5), np.array([1, 4, 9, 16]) / 30, atol=0.015)
    np.testing.assert_allclose(shares(temperature=0), [0, 0, 0, 1])
    np.testing.assert_allclose(shares(top_k=2), [0, 0, 3 / 7, 4 / 7], atol=0.015)


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="temperature"):
        sampler(temperature=-1)
    with pytest.raises(ValueError, match="beam_size"):
        beam_search(TableModel(0), start(0), [START], 3, END, beam_size=0)


@pytest.mark.parametrize(
    "settings", [{"temperature": np.inf}, {"temperature": np.nan}, {"top_p": 0}, {"top_p": 1.5}]
)
def test_sampling_settings_past_their_limits_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        sampler(**settings)


def test_a_beam_past_the_limit_is_refused_before_any_step():
    with pytest.raises(ValueError, match=f"beam_size .* {MAX_BEAM}"):
        beam_search(None, start(0), [START], 3, END, beam_size=100_000)


@pytest.mark.filterwarnings("error")
def test_top_p_keeps_the_fewest_ids_that_reach_it():
    scores = np.log(np.tile([0.3, 0.1, 0.4, 0.2], (500, 1)))

    def drawn(**options):
        return set(sampler(rng=0, **options)(scores).tolist())

    assert [drawn(top_p=p) for p in (0.1, 0.5, 0.8, 1)] == [{2}, {0, 2}, {0, 2, 3}, {0, 1, 2, 3}]
    assert drawn(top_k=2, top_p=0.5) == {2}  # 4/7 of what top-k leaves
    assert drawn(temperature=1e-320) == {2}


def test_the_n_best_are_distinct_ranked_and_carry_their_scores():
    model = TableModel(1)
    for key, found in enumerate(n_best(model, start(*range(5)), [START] * 5, 6, END, 4, 0.7)):
        paths = [[*h.ids, END][:6] for h in found]
        expected = [walk(model, key, path)[0] / len(path) ** 0.7 for path in paths]
        np.testing.assert_allclose([h.score for h in found], expected)
        assert expected == sorted(expected, reverse=True) and len(set(map(tuple, paths))) == 4
        assert all(h.alignment is None for h in found)


def test_a_stream_gives_each_id_before_it_computes_the_next():
    model = TableModel(0)
    (whole,) = generate(model, start(3), [START], 5)
    endless = stream(model, start(3), [START], 10**12)
    assert [int(ids[0]) for _, ids, _ in islice(endless, 5)] == whole.ids
    endless.close()
    assert model.dropout.training


def test_the_source_follows_its_rows_and_is_not_copied_when_beams_are_reordered():
    sources = []

    class Reader(TableModel):
        def step(self, state, ids):
            assert (state["source"] == state["copy"][0]).all()
            sources.append(state["source"])
            scores, after = super().step(state, ids)
            return scores, {**state, **after}

    state = {**start(0, 1, 2), "source": np.arange(3), "copy": [np.arange(3)]}
    beam_search(Reader(0), state, [START] * 3, [4, 7, 7], None, beam_size=3)
    assert sources[1] is sources[3] and sources[4] is sources[6] and len(sources[4]) == 6


@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:invalid value")
def test_a_prefix_that_nothing_can_follow_leaves_the_beam():
    model = TableModel(0)
    model.table[(START + 1) * 31 + 2 + 1] = -np.inf  # after id 2, for the key 0
    (outputs,) = n_best(model, start(0), [START], 2, END, beam_size=V * V)
    assert len(outputs) == 1 + 2 * V and all(np.isfinite(output.score) for output in outputs)
