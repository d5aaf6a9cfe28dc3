"""RNN, LSTM and GRU: equations, gradients, padding and state."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common.gradcheck import check_gradients
from common.layers import (
    GRU,
    LSTM,
    RNN,
    Bidirectional,
    TimeBiLSTM,
    TimeGRU,
    TimeLSTM,
    TimeRNN,
)
from common.time_layers import time_layer
from tests.common.own_layers import DelayedRNN, PeepholeLSTM

N, T, D, H = 4, 5, 3, 2
LENGTHS = np.array([3, 5, 0, 1])
CELLS = {TimeRNN: RNN, TimeLSTM: LSTM, TimeGRU: GRU}
SEQUENCE_LAYERS = {
    **{c.__name__: lambda dtype, c=c: c.create(D, H, 0, dtype) for c in [*CELLS, TimeBiLSTM]},
    "reversed TimeLSTM": lambda dtype: TimeLSTM.create(D, H, 0, dtype, reverse=True),
    "two TimeRNN": lambda dtype: Bidirectional.of(TimeRNN, D, H, 0, dtype),
    "two TimeGRU": lambda dtype: Bidirectional.of(TimeGRU, D, H, 0, dtype),
    "peepholes": lambda dtype: time_layer(PeepholeLSTM, D, H, 0, dtype),
    "reversed peepholes": lambda dtype: time_layer(PeepholeLSTM, D, H, 0, dtype, reverse=True),
    "two with peepholes": lambda dtype: Bidirectional.of(PeepholeLSTM, D, H, 0, dtype),
    "sublayers and three states": lambda dtype: time_layer(DelayedRNN, D, H, 0, dtype),
}
each_cell = pytest.mark.parametrize("cell", CELLS)
each_layer = pytest.mark.parametrize("name", SEQUENCE_LAYERS)


def normal(*shape, seed=1):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def with_biases(layer):
    for i, b in enumerate(W for W in layer.params if W.ndim == 1):
        b[...] = normal(len(b), seed=i)
    return layer


def build(name, dtype=np.float64):
    return with_biases(SEQUENCE_LAYERS[name](dtype))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def by_the_equations(cell, params, xs):
    """One sentence (T, D), a gate at a time. Returns each named value at every step, (T, H)."""
    Wx, Wh, b = (np.split(array, array.shape[-1] // H, axis=-1) for array in params)
    h, c, steps = np.zeros(H), np.zeros(H), []
    for x in xs:
        a = [x @ Wx[k] + h @ Wh[k] + b[k] for k in range(len(b))]
        if cell is TimeRNN:
            h = np.tanh(a[0])
            steps.append({"h": h})
        elif cell is TimeLSTM:
            f, g, i, o = sigmoid(a[0]), np.tanh(a[1]), sigmoid(a[2]), sigmoid(a[3])
            c = f * c + g * i
            h = o * np.tanh(c)
            steps.append({"h": h, "forget": f, "candidate": g, "input": i, "output": o})
        else:
            z, r = sigmoid(a[0]), sigmoid(a[1])
            g = np.tanh(x @ Wx[2] + (r * h) @ Wh[2] + b[2])
            h = (1 - z) * h + z * g
            steps.append({"h": h, "update": z, "reset": r, "candidate": g})
    return {name: np.array([step[name] for step in steps]) for name in steps[0]}


def test_one_lstm_step_by_hand():
    # With no weights the biases set the gates: f = 3/4, g = 3/5, i = 1/2, o = 1/4.
    b = np.array([math.log(3), math.log(2), 0, -math.log(3)])
    h, c = LSTM(np.zeros((1, 4)), np.zeros((1, 4)), b).forward([[1]], [[1]], [[2]])
    assert_allclose([c.item(), h.item()], [1.8, math.tanh(1.8) / 4])


@each_cell
@pytest.mark.parametrize("reverse", [False, True])
def test_states_and_gates_follow_the_equations(cell, reverse):
    layer, xs = with_biases(cell.create(D, H, 0, np.float64, reverse=reverse)), normal(N, T, D)
    values = {"h": layer.forward(xs, LENGTHS), **layer.gates}
    way = -1 if reverse else 1
    for n in np.flatnonzero(LENGTHS):
        expected = by_the_equations(cell, layer.params, xs[n, : LENGTHS[n]][::way])
        assert values.keys() == expected.keys()
        for name, value in values.items():
            assert_allclose(value[n, : LENGTHS[n]][::way], expected[name], atol=1e-14)
        assert_allclose(layer.h[n], expected["h"][-1], atol=1e-14)


@each_cell
def test_a_loop_of_one_step_layers_is_the_sequence_layer(cell):
    layer = with_biases(cell.create(D, H, 0, np.float64, stateful=True))
    state = [normal(N, H, seed=k) for k in range(2 if cell is TimeLSTM else 1)]
    xs, dhs = normal(N, T, D), normal(N, T, H)
    layer.set_state(*state)
    hs, dxs = layer.forward(xs), layer.backward(dhs)

    steps = [CELLS[cell](*layer.params) for _ in range(T)]
    for t, step in enumerate(steps):
        out = step.forward(xs[:, t], *state)
        state = out if cell is TimeLSTM else [out]
        assert_allclose(state[0], hs[:, t])
    dstate = [0] * len(state)  # as the textbook starts its loop
    for t in reversed(range(T)):
        dx, *dstate = steps[t].backward(dhs[:, t] + dstate[0], *dstate[1:])
        assert_allclose(dx, dxs[:, t])
    assert_allclose(layer.get_state(), state)
    assert_allclose([layer.dh, layer.dc] if cell is TimeLSTM else [layer.dh], dstate)
    for k, grad in enumerate(layer.grads):
        assert_allclose(grad, sum(step.grads[k] for step in steps))


@pytest.mark.parametrize("cell", CELLS.values())
def test_gradients_of_one_step(cell):
    states = [normal(N, H, seed=k) for k in range(2 if cell is LSTM else 1)]
    report = check_gradients(with_biases(cell.create(D, H, 0, np.float64)), normal(N, D), *states)
    assert report.ok and len(report.arrays) == 4 + len(states), report


@each_layer
@pytest.mark.parametrize("lengths", [None, LENGTHS])
def test_gradients_of_a_sequence(name, lengths):
    layer = build(name)
    report = check_gradients(layer, normal(N, T, D), lengths)
    assert report.ok and len(report.arrays) == 1 + len(layer.params), report


class LastStates:
    """Shows the gradient checker a layer's last states in place of its outputs."""

    def __init__(self, layer):
        self.layer, self.params, self.grads = layer, layer.params, layer.grads

    def forward(self, xs):
        self.layer.forward(xs, LENGTHS)
        return (self.layer.h, self.layer.c) if hasattr(self.layer, "c") else self.layer.h

    def backward(self, *dlast):
        return self.layer.backward(None, *dlast)


@each_layer
def test_gradients_of_the_last_states(name):
    report = check_gradients(LastStates(build(name)), normal(N, T, D))
    assert report.ok, report


@each_layer
def test_padding_changes_nothing_even_if_it_is_nan(name):
    layer, xs = build(name), normal(N, T, D)
    dhs = normal(*layer.forward(xs).shape)
    padding = np.arange(T) >= LENGTHS[:, None]
    xs[padding] = dhs[padding] = np.nan
    hs, dxs, last = layer.forward(xs, LENGTHS), layer.backward(dhs), layer.h
    assert not hs[padding].any() and not dxs[padding].any()

    left = [grad.copy() for grad in layer.grads]
    for n, length in enumerate(LENGTHS):
        alone = np.s_[n : n + 1, :length]
        assert_allclose(layer.forward(xs[alone]), hs[alone], atol=1e-14)
        assert_allclose(layer.backward(dhs[alone]), dxs[alone], atol=1e-14)
        assert_allclose(layer.h[0], last[n], atol=1e-14)
        left = [rest - grad for rest, grad in zip(left, layer.grads)]
    assert all(abs(rest).max() < 1e-13 for rest in left)


@each_layer
def test_the_contract_in_float32(name):
    layer, xs = build(name, np.float32), normal(N, T, D).astype(np.float32)
    xs.flags.writeable, arrays = False, list(layer.grads)
    hs = layer.forward(xs, LENGTHS)
    hs.flags.writeable = False
    first = [layer.backward(hs), *(grad.copy() for grad in layer.grads)]
    for before, after in zip(first, [layer.backward(hs), *layer.grads]):
        assert_array_equal(before, after)
    assert all(a is b for a, b in zip(arrays, layer.grads))
    assert {array.dtype for array in (hs, layer.h, layer.dh, *first)} == {np.dtype(np.float32)}


@each_layer
def test_huge_inputs_saturate_without_a_warning(name):
    layer = build(name, np.float32)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        hs = layer.forward(1e6 * normal(N, T, D).astype(np.float32))
        assert abs(hs).max() <= 1 and np.isfinite(layer.backward(hs)).all()


def test_bidirectional_puts_the_rightward_half_first():
    layer, xs = build("TimeBiLSTM"), normal(N, T, D)
    rightward = TimeLSTM(*layer.params[:3]).forward(xs)
    leftward = TimeLSTM(*layer.params[3:]).forward(xs[:, ::-1])[:, ::-1]
    assert_allclose(layer.forward(xs), np.concatenate([rightward, leftward], axis=-1))
    assert_allclose(layer.h, np.concatenate([rightward[:, -1], leftward[:, 0]], axis=-1))


@each_cell
def test_a_stateful_layer_reads_on_until_it_is_reset(cell):
    layer, xs = cell.create(D, H, 0, np.float64, stateful=True), normal(N, T, D)
    whole = cell(*layer.params).forward(xs)
    assert_allclose(layer.forward(xs[:, :2]), whole[:, :2])
    state = layer.get_state()
    for _ in range(2):  # going on does not spoil a state that was taken
        layer.set_state(*state)
        assert_allclose(layer.forward(xs[:, 2:]), whole[:, 2:])
    layer.reset_state()
    assert_allclose(layer.forward(xs[:1]), whole[:1])


@each_cell
def test_only_a_stateful_layer_uses_a_set_state(cell):
    layer, xs = cell.create(D, H, 0, np.float64), normal(N, T, D)
    from_zeros = layer.forward(xs)
    layer.set_state(normal(N, H))
    assert_array_equal(layer.forward(xs), from_zeros)


def test_setting_h_alone_clears_the_memory():
    layer, xs = TimeLSTM.create(D, H, 0, np.float64, stateful=True), normal(N, T, D)
    layer.forward(xs)
    layer.set_state(h := normal(N, H))
    expected, _ = LSTM(*layer.params).forward(xs[:, 0], h, np.zeros((N, H)))
    assert_allclose(layer.forward(xs)[:, 0], expected)


@each_cell
def test_mistakes_name_the_layer_and_the_cause(cell):
    layer, xs = cell.create(D, H, 0, np.float64, stateful=True), normal(N, T, D)

    def refused(call, *arguments, cause, error=ValueError):
        with pytest.raises(error, match=f"{cell.__name__}: .*{cause}"):
            call(*arguments)

    refused(layer.backward, normal(N, T, H), cause="before forward")
    refused(getattr, layer, "gates", cause="before forward")
    refused(layer.forward, xs[0], cause=r"not \(N, T, D\)")
    refused(layer.forward, xs[..., :2], cause="last axis must be 3")
    refused(layer.forward, xs.astype(np.float32), cause="float32", error=TypeError)
    refused(layer.forward, xs, [1, 2, 3, 6], cause=r"0 \.\. 5")
    refused(layer.forward, xs, [1, 2], cause="lengths has shape")
    layer.forward(xs)
    refused(layer.backward, normal(N, T, D), cause="dhs has shape")
    refused(layer.forward, xs[:2], cause="batch of 4.*2 rows.*reset_state")
    with pytest.raises(ValueError, match=f"{CELLS[cell].__name__}: Wh has shape"):
        cell(layer.params[0], normal(H, 7), layer.params[2])
