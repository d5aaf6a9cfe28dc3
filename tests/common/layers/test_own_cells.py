"""A learner's cell, or subclass, in the loops over time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from common.core.tree import named_params
from common.gradcheck import check_gradients
from common.layers import (
    LSTM,
    RNN,
    Affine,
    Bidirectional,
    TimeLSTM,
    TimeRecurrent,
    TimeRNN,
)
from common.time_layers import time_layer
from tests.common.layers.test_recurrent_layers import (
    LENGTHS,
    D,
    H,
    N,
    T,
    build,
    each_cell,
    normal,
    with_biases,
)
from tests.common.own_layers import DelayedRNN, PeepholeLSTM


def results(layer):
    hs = layer.forward(normal(N, T, D), LENGTHS)
    dxs = layer.backward(normal(N, T, H), normal(N, H), normal(N, H, seed=2))
    return hs, dxs, layer.h, layer.c, layer.dh, layer.dc, *layer.grads[:3]


@pytest.mark.parametrize("reverse", [False, True])
def test_the_loop_for_any_cell_is_the_lstms_and_so_are_shut_peepholes(reverse):
    fast = with_biases(TimeLSTM.create(D, H, 0, np.float64, reverse=reverse))
    for cell in LSTM(*fast.params), PeepholeLSTM(*fast.params, *np.zeros((3, H))):
        for a, b in zip(results(fast), results(TimeRecurrent(cell, D, H, reverse=reverse))):
            assert_allclose(a, b, atol=1e-14)


def test_a_cell_put_in_the_lstms_place_is_the_one_that_runs():
    layer, cell = build("TimeLSTM"), PeepholeLSTM.create(D, H, 0, np.float64)
    layer.cell = cell
    assert len(layer.params) == 6
    for a, b in zip(results(layer), results(build("TimeLSTM"))):
        assert not np.allclose(a, b)
    assert_array_equal(results(layer)[0], results(TimeRecurrent(cell, D, H))[0])


def test_every_state_of_a_learners_cell_is_carried():
    layer, xs = time_layer(DelayedRNN, D, H, 0, np.float64, stateful=True), normal(N, T, D)
    whole, state = layer.forward(xs), layer.get_state()
    layer.reset_state()
    for t in range(T):
        assert_allclose(layer.forward(xs[:, t : t + 1])[:, 0], whole[:, t])
    assert len(state) == 3
    assert_allclose(layer.get_state(), state)


def test_the_steps_share_one_set_of_gradients_so_a_long_text_takes_no_more():
    layer = build("TimeGRU")
    layer.forward(normal(N, T, D))
    cells = [cell for _, cell in layer.cache[-1]]
    assert len(set(map(id, cells))) == T
    assert all(cell.grads[0] is layer.grads[0] for cell in cells)


class RunningSum:
    params = grads = ()

    def forward(self, x, h_prev):
        return h_prev + x

    def backward(self, dh):
        return dh, dh


def test_a_cell_needs_no_weights():
    layer, xs = TimeRecurrent(RunningSum(), D, D), normal(N, T, D)
    assert_allclose(layer.forward(xs), xs.cumsum(axis=1))
    assert check_gradients(layer, xs, LENGTHS).ok


def test_a_cell_that_forgets_a_state_is_named():
    class Forgetful(RunningSum):
        def forward(self, x, h_prev, c_prev):
            return h_prev + x

    with pytest.raises(ValueError, match=r"Forgetful takes 2 state\(s\), but gave back 1"):
        TimeRecurrent(Forgetful(), D, D).forward(normal(N, T, D))


def test_wrong_ways_to_choose_layers():
    with pytest.raises(ValueError, match="rnn, lstm, gru"):
        time_layer("LSTM", D, H)
    with pytest.raises(ValueError, match=r"create\(D, H, rng, dtype\), got .*RunningSum"):
        time_layer(RunningSum, D, H)
    with pytest.raises(TypeError, match="Affine is no one-step cell"):
        time_layer(Affine, D, H)
    with pytest.raises(ValueError, match="reverse=True"):
        Bidirectional(TimeRNN.create(D, H), TimeRNN.create(D, H))


def test_a_cell_may_keep_its_values_in_one_dict_and_create_may_take_only_sizes():
    class Notebook:
        def __init__(self, W):
            self.params, self.grads, self.kept = [W], [np.zeros_like(W)], {}

        @classmethod
        def create(cls, D, H):
            return cls(np.random.default_rng(0).standard_normal((D + H, H)))

        def forward(self, x, h_prev):
            self.kept["both"] = np.hstack((x, h_prev))
            self.kept["h"] = np.tanh(self.kept["both"] @ self.params[0])
            return self.kept["h"]

        def backward(self, dh):
            da = dh * (1 - self.kept["h"] ** 2)
            self.grads[0][...] = self.kept["both"].T @ da
            return np.split(da @ self.params[0].T, [-dh.shape[1]], axis=1)

    xs = np.random.default_rng(1).standard_normal((3, 4, 2))
    assert check_gradients(time_layer(Notebook, 2, 3), xs, np.array([4, 1, 3])).ok


@each_cell
@pytest.mark.parametrize("added", [False, True])
def test_a_subclass_with_a_layer_of_its_own(cell, added):
    class Projected(cell):
        def forward(self, xs, lengths=None):
            return self.affine.forward(super().forward(xs, lengths))

        def backward(self, dout):
            return super().backward(self.affine.backward(dout))

    layer, affine = Projected.create(D, H, 0, np.float64), Affine.create(H, 2, 0, np.float64)
    layer.affine = layer.add("affine", affine) if added else affine
    assert list(named_params(layer)) == ["Wx", "Wh", "b", "affine.W", "affine.b"]
    assert check_gradients(layer, normal(N, T, D), LENGTHS).ok


def test_a_cell_that_makes_new_gradient_arrays_is_summed_with_padding_too():
    class Rebinding(RNN):
        def backward(self, dh_next):
            self.grads = [np.empty_like(W) for W in self.params]
            return super().backward(dh_next)

    stock = TimeRNN.create(D, H, 0, np.float64)
    own = TimeRecurrent(Rebinding(*stock.params), D, H)
    for layer in stock, own:
        layer.backward(layer.forward(normal(N, T, D), LENGTHS))
    assert_allclose(own.grads[0], stock.grads[0])
