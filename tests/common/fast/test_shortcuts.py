"""Each shortcut gives the numbers of the plain layer that it stands in for."""

import copy
import pickle
import re
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ch_transformer.adapters import add_lora
from common.core.tree import walk
from common.decoding import take_rows
from common.fast import losses, rowwise
from common.fast.copy import SHORTCUTS, FastCopy
from common.fast.cores import Threads
from common.fast.llama import Room
from common.fast.optimizer import InBlocks, faster_optimizer
from common.fast.packing import Packing
from common.layers import (
    Affine,
    AffineSoftmaxLoss,
    Embedding,
    LayerNorm,
    MatMul,
    RMSNorm,
    RotaryPositions,
    ScaledDotProductAttention,
    SoftmaxWithLoss,
    TimeAttention,
    TimeGRU,
    TimeLSTM,
    TimeRNN,
    causal_mask,
)
from common.layers.lora import Frozen
from common.muon import Muon, hidden_matrices
from common.optimizer import SGD, AdaGrad, Adam, Momentum, Nesterov, RMSprop
from common.trainer import Trainer
from tests.ch_transformer.tiny_llama import tiny_llama
from tests.common.toy_models import normal
from tests.release.models import MODELS as RELEASED


def llama(rng, dtype, rank=0):
    model = tiny_llama(seed=rng, dtype=dtype)
    if rank:
        add_lora(model, rank, rng=rng)
    return model


IDS = np.random.default_rng(0).integers(11, size=(2, 4, 5))
MODELS = RELEASED | {
    "Llama": (llama, tuple(IDS)),
    "LoRA": (partial(llama, rank=2), (IDS[0], np.where(IDS[1] > 5, IDS[1], -1))),
}

SEEDS = range(6)


def sizes(seed, count):
    return np.random.default_rng(seed).integers(1, 6, count).tolist()


def assert_alike(layer, *inputs, read=(), douts=(), passes=1):
    """Compare outputs, gradients and the attributes in `read`."""

    def numbers(layer):
        found = []
        for _ in range(passes):
            y = layer.forward(*inputs)
            dx = layer.backward(normal(*y.shape) if np.ndim(y) else 0.7, *douts)
            found += [y, *(dx if isinstance(dx, tuple) else [] if dx is None else [dx])]
            found += [np.array(x) for x in (*layer.grads, *(getattr(layer, a) for a in read))]
        return found

    for W in layer.params:
        W += 0.3 * normal(*W.shape)
    fast = FastCopy(copy.deepcopy(layer)).model
    assert type(fast) is not type(layer)
    for ours, plain in zip(numbers(fast), numbers(layer), strict=True):
        assert np.shape(ours) == np.shape(plain)
        assert_allclose(ours, plain, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [TimeRNN, TimeGRU, TimeLSTM])
def test_loops_with_padding_either_way_and_with_a_carried_state(kind, seed):
    N, T, D, H = sizes(seed, 4)
    layer = kind.create(D, H, seed, np.float64, stateful=seed % 3 > 0, reverse=seed % 2 > 0)
    lengths = np.random.default_rng(seed).integers(0, T + 1, N) * (seed < 5) if seed else None
    read = [prefix + name for name in layer.state_names for prefix in ("", "d")]
    douts = [normal(N, H, seed=i) for i in range(len(layer.state_names))]
    assert_alike(layer, normal(N, T, D), lengths, read=read, douts=douts, passes=2)


def test_packing_is_the_picture_in_its_docstring():
    xs = np.array([[11, 12, 0], [21, 22, 23], [31, 0, 0]])[..., None]
    packing, backwards = (Packing(np.array([2, 3, 1]), 3, reverse) for reverse in (False, True))
    assert packing.pack(xs).ravel().tolist() == [21, 11, 31, 22, 12, 23]
    assert backwards.pack(xs).ravel().tolist() == [23, 12, 31, 22, 11, 21]
    assert_array_equal(backwards.unpack(backwards.pack(xs)), xs)


@pytest.mark.parametrize("seed", SEEDS)
def test_layers_that_treat_each_row_alike(seed):
    *leading, D, M = sizes(seed, 2 + seed % 3)
    assert_alike(Affine.create(D, M, seed, np.float64), normal(*leading, D))
    assert_alike(MatMul.create(D, M, seed, np.float64), normal(*leading, D))
    assert_alike(LayerNorm.create(D + 1, np.float64), normal(*leading, D + 1))
    assert_alike(RMSNorm.create(D, np.float64), normal(*leading, D))
    assert_alike(RotaryPositions(30), normal(*leading, M, 2 * D), seed)
    ids = np.random.default_rng(seed).integers(M, size=leading)
    assert_alike(Embedding.create(M, D, seed, np.float64, sparse=seed > 3), ids)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("size", [1, 30])  # large scores could overflow
def test_attention_with_masks_that_hide_whole_rows(seed, size):
    N, T, S, D = sizes(seed, 4)
    Q, K, V = size * normal(N, T, D), size * normal(N, S, D, seed=1), normal(N, S, D, seed=2)
    mask = normal(N, T, S) > -0.3 if seed else None
    layer, read = ScaledDotProductAttention(0.3 * (seed % 2), seed), ["attention_weight"]
    assert_alike(layer, Q, K, V, mask, read=read)
    assert_alike(layer, Q, Q, Q, causal_mask(T), read=read)
    assert_alike(TimeAttention(), K, Q, normal(N, S) > -0.3, read=["attention_weights"])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("size", [1, 30])
def test_attention_in_blocks_outside_training(seed, size, monkeypatch):
    monkeypatch.setattr(rowwise, "LONG", 1)
    monkeypatch.setattr(rowwise, "BLOCK", 2)
    N, T, start, D = sizes(seed, 4)
    Q, K, V = size * normal(N, 2, T, D), *(normal(N, 2, start + T, D, seed=i) for i in (1, 2))
    layer = ScaledDotProductAttention()
    layer.eval()
    for mask in None, causal_mask(T, start), normal(N, 1, T, start + T) > -0.3:
        assert_alike(layer, Q, size * K, V, mask)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_frozen_output_layer_scores_only_the_targets(seed):
    N, T, H, V = sizes(seed, 4)
    layer = AffineSoftmaxLoss(normal(H, V), None)
    layer.affine = Frozen(normal(H, V))
    assert_alike(layer, normal(N, T, H), np.random.default_rng(seed).integers(-1, V, (N, T)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("size", [1, 15, 500])  # mild, in need of a shift, and past any shift
@pytest.mark.parametrize("training", [True, False])
def test_losses_with_padding_smoothing_and_many_blocks(seed, size, training, monkeypatch):
    monkeypatch.setattr(losses, "CACHE_BLOCK", 1)
    (N, T, H), V, smoothing = sizes(seed, 3), 600, 0.1 * (seed % 2)
    ts = np.random.default_rng(seed).integers(V, size=(N, T))
    ts[normal(N, T) > (1 if seed else -9)] = -1
    assert_alike(SoftmaxWithLoss(smoothing), size * normal(N, T, V), ts, read=["count", "y"])
    W, b = normal(V, H).T if seed > 2 else normal(H, V), normal(V) if seed % 3 else None
    layer = AffineSoftmaxLoss(W, b, smoothing)
    layer.train(training)
    assert_alike(layer, size * normal(N, T, H), ts, passes=2)
    assert_alike(layer, size * normal(N, T, H), np.eye(V)[ts])


@pytest.mark.parametrize("name", MODELS)
def test_whole_models(name):
    build, batch = MODELS[name]
    plain, fast = (build(rng=0, dtype=np.float64) for _ in range(2))
    fast = FastCopy(fast).model
    assert fast.forward(*batch) == pytest.approx(plain.forward(*batch), rel=1e-10)
    plain.backward(), fast.backward()
    for ours, expected in zip(fast.grads, plain.grads, strict=True):
        assert_allclose(np.asarray(ours), np.asarray(expected), atol=1e-11)


@pytest.mark.parametrize("rank", [0, 2])
def test_llamas_steps_leave_every_earlier_state_as_it_was(rank, monkeypatch):
    monkeypatch.setattr(Room, "SPARE", 3)
    plain = llama(0, np.float64, rank)
    plain.eval()
    fast, rng = FastCopy(plain).model, np.random.default_rng(0)
    states = [(plain.start(IDS[0, :, :1]), fast.start(IDS[0, :, :1]))]
    for _ in range(
        60
    ):  # go on from a recent state, with its rows as they are or as beams have them
        pair, rows = states[-1 - rng.integers(min(3, len(states)))], rng.integers(4, size=4)
        pair = [take_rows(state, rows) for state in pair] if rng.random() < 0.2 else pair
        ids = rng.integers(11, size=4)
        (expected, first), (found, second) = plain.step(pair[0], ids), fast.step(pair[1], ids)
        assert_allclose(found, expected, atol=1e-11)
        states.append((first, second))


def test_every_shortcut_serves_a_model():
    listed = {kind for by_inside in SHORTCUTS.values() for kind in by_inside.values()}
    copies = [FastCopy(build(rng=0, dtype=np.float32)).model for build, _ in MODELS.values()]
    assert listed <= {type(layer) for model in copies for _, layer in walk(model)}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", [name for name in MODELS if not re.search("own|CBOW|Skip", name)])
def test_the_guard_lets_the_shipped_models_through(name, workers, capsys):
    build, batch = MODELS[name]
    trainer = Trainer(build(rng=0, dtype=np.float32), SGD(), workers=workers)
    trainer.step(batch)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("size", [8, 300, 3000])  # all are cut; some are joined; all are joined
@pytest.mark.parametrize("kind", [SGD, Momentum, Nesterov, AdaGrad, RMSprop, Adam, Muon])
def test_an_optimizer_in_blocks(kind, size):
    def trained(in_blocks):
        params = [normal(3), normal(7, 5), normal(6, 4).T, normal(9), normal(2, 3, 4), normal(1)]
        params += [normal(2, 3), normal(3).astype(np.float32)]
        optimizer = Muon(params[1:2], weight_decay=0.1) if kind is Muon else kind()
        assert isinstance(faster_optimizer(optimizer, 1, Threads()), InBlocks)
        fast = InBlocks(optimizer, 3, Threads(), size) if in_blocks else optimizer
        for seed, runner in enumerate([optimizer, fast, fast, optimizer, fast]):  # one memory
            runner.update(params, [normal(*W.shape, seed=seed).astype(W.dtype) for W in params])
            params[0] += 1  # a change from outside counts
        return [*params, *(array for memory in optimizer.memory for array in memory)]

    for ours, plain in zip(trained(True), trained(False)):
        assert_array_equal(ours, plain)


def test_a_rule_of_ones_own_class_runs_as_written():
    class Frozen(SGD):  # no trial on other weights could find this
        def apply(self, W, g, memory):
            if W.shape != (4, 4):
                super().apply(W, g, memory)

    optimizer = Frozen()
    assert faster_optimizer(optimizer, 1, Threads()) is optimizer


@pytest.mark.parametrize("kind", [Adam, Muon])
@pytest.mark.parametrize("copied", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_trainer_that_is_copied_between_two_steps_learns_the_same(kind, copied):
    model, batch = MODELS["Rnnlm"][0](rng=0), MODELS["Rnnlm"][1]
    trainer = Trainer(model, Muon(hidden_matrices(model), 0.1) if kind is Muon else Adam(0.1))
    trainer.step(batch)
    twin = copied(trainer)
    for _ in range(3):
        assert twin.step(batch) == pytest.approx(trainer.step(batch))


@pytest.mark.parametrize("method", ["update", "apply", "step"])
@pytest.mark.parametrize("of_class", [False, True])
def test_a_method_that_is_replaced_between_two_steps_takes_effect(method, of_class, monkeypatch):
    model, batch = MODELS["Rnnlm"][0](rng=0), MODELS["Rnnlm"][1]
    trainer = Trainer(model, SGD())
    trainer.step(batch)
    seen = []
    owner = SGD if of_class else trainer.optimizer
    monkeypatch.setattr(owner, method, lambda *arguments: seen.append(arguments[of_class]))
    trainer.step(batch)
    weights = seen[0] if method == "update" else seen
    assert list(map(id, weights)) == list(map(id, model.params))


def test_a_rule_that_looks_at_the_whole_weight_runs_as_written(monkeypatch):
    def normalised(self, W, g):
        W -= self.lr * g / np.linalg.norm(g)

    monkeypatch.setattr(SGD, "step", normalised)
    optimizer = SGD()
    assert faster_optimizer(optimizer, 1, Threads()) is optimizer
