from itertools import product

import numpy as np
import pytest

from common.decoding import beam_search, generate, sampler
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
    for key, result in enumerate(search(model, start(*range(6)), [START] * 6, 5, None)):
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
    np.testing.assert_allclose(shares(top_k=2), [0, 0, 3 / 7, 4 / 7], atol=0.015)


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="temperature"):
        sampler(temperature=0)
    with pytest.raises(ValueError, match="beam_size"):
        beam_search(TableModel(0), start(0), [START], 3, END, beam_size=0)
