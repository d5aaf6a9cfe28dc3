"""`params` agrees with a model's attributes, through assignments and copies."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from common.core.sharing import shared_groups
from common.core.tree import named_params, walk
from common.layers import Affine, Embedding, Layer, LayerNorm, MatMul, Tanh
from common.optimizer import SGD
from common.trainer import Trainer


class Stack(Layer):
    def __init__(self):
        super().__init__(gain=np.ones(2))
        self.blocks = [Affine.create(2, 2, rng=i) for i in range(2)]
        self.tanh = Tanh()
        self.last = LayerNorm.create(2)

    def name_for(self, place):
        return place.replace("blocks.", "block").replace("last", "norm")

    forward = backward = None


class Model(Layer):
    def __init__(self):
        super().__init__()
        self.first = self.add("first", Stack())
        self.second = self.add("second", Stack())

    forward = backward = None


class Tied(Layer):
    forward = backward = None

    def __init__(self, E):
        super().__init__()
        self.embed = Embedding(E)
        self.output = MatMul(E.T)


class TextbookTied(Layer):
    def __init__(self, E):
        self.embed, self.output = Embedding(E), MatMul(E.T)
        self.params = self.embed.params + self.output.params
        self.grads = self.embed.grads + self.output.grads


class TiedTwice(Tied):
    def __init__(self, E):
        super().__init__(E)
        self.inner = Tied(E)


def ids(arrays):
    return list(map(id, arrays))


def assert_agrees(model):
    """The lists hold exactly the weights that the attributes lead to, each beside its gradient."""
    pairs = [
        (id(W), id(dW))
        for _, layer in walk(model)
        for _, W, dW in zip(layer.names, layer.params, layer.grads)
    ]
    assert type(model.params) is type(model.grads) is list
    assert sorted(zip(ids(model.params), ids(model.grads), strict=True)) == sorted(pairs)


@pytest.mark.parametrize("read_first", [False, True])
def test_assignment_replaces_a_nested_layer_and_a_list_item(read_first):
    model, a, b = Model(), MatMul.create(2, 2), Affine.create(2, 2)
    if read_first:
        assert len(model.params) == 14
    model.second.last, model.second.blocks[0] = a, b
    assert ids(model.params[7:]) == ids(
        [model.second.params[0], *b.params, *model.second.blocks[1].params, *a.params]
    )
    weights = named_params(model)
    assert weights["second.norm.W"] is a.params[0] and weights["second.block0.b"] is b.params[1]
    assert_agrees(model)


def test_a_new_layer_on_the_same_arrays_brings_its_own_gradients():
    model = Model()
    assert_agrees(model)
    model.first.blocks[1] = Affine(*model.first.blocks[1].params)
    assert_agrees(model)


@pytest.mark.parametrize("seed", range(10))
def test_any_series_of_edits_leaves_params_true(seed):
    rng, model = np.random.default_rng(seed), Model()
    edits = [
        lambda s: s.blocks.append(Affine.create(2, 2)),
        lambda s: s.blocks.insert(0, MatMul.create(2, 2)),
        lambda s: s.blocks and s.blocks.pop(0),
        lambda s: s.blocks.reverse(),
        lambda s: setattr(s, "blocks", s.blocks[:1]),
        lambda s: setattr(s, "last", None),
        lambda s: setattr(s, "last", Stack()),
        lambda s: setattr(s, "tanh", LayerNorm.create(2)),
        lambda s: setattr(s, "extra", MatMul.create(2, 2)),
        lambda s: setattr(s, "alias", s.tanh),
        lambda s: setattr(model, "first", Stack()),
    ]
    for _ in range(12):
        edits[rng.integers(len(edits))]([model.first, model.second][rng.integers(2)])
        if rng.random() < 0.5:
            assert_agrees(model)
    assert_agrees(model)


def test_a_list_that_a_layer_sets_or_appends_to_stays():
    stack, leaf, u = Stack(), Layer(), np.ones(1)
    stack.params += [u]
    leaf.params.append(u)
    assert stack.params[-1] is u and len(stack.params) == 8 and leaf.params[0] is u


def test_add_gives_another_name_and_can_replace_what_had_it():
    model, a, b = Layer(), Affine.create(2, 2), MatMul.create(2, 2)
    model.layers = [model.add("only", a)]
    assert list(named_params(model)) == ["only.W", "only.b"]
    model.layers[0] = model.add("only", b)
    assert named_params(model) == {"only.W": b.params[0]}


def test_add_replaces_an_attribute_of_that_name_in_its_place():
    model, new = Layer(), MatMul.create(2, 2)
    model.first, model.second = Affine.create(2, 2), MatMul.create(2, 2)
    model.add("first", new)
    assert model.first is new and list(named_params(model)) == ["first.W", "second.W"]


def test_helpers_on_a_layers_own_weights_add_nothing_unless_they_are_added():
    layer = Layer(W=np.ones((2, 2)))
    layer.steps = [MatMul(*layer.params) for _ in range(3)]  # as the textbook's loops have them
    assert len(layer.params) == len(layer.grads) == 1
    layer.add("second_use", MatMul(*layer.params))
    assert len(layer.params) == len(layer.grads) == 2


def test_a_layer_needs_no_call_of_its_parents_constructor():
    class Bare(Layer):
        def __init__(self):
            self.affine = Affine.create(2, 2)

    assert list(named_params(Bare())) == ["affine.W", "affine.b"]


def test_one_layer_in_two_places_is_refused():
    model = Model()
    with pytest.raises(ValueError, match="'first' and 'again' are one Stack"):
        model.add("again", model.first)
    assert list(model.sublayers) == ["first", "second"]
    model.second.tanh = model.first.tanh
    with pytest.raises(ValueError, match="first' and 'second.tanh' are one Tanh"):
        Trainer(model, SGD()).fit([0], [0])


COPIES = [copy.deepcopy, *(lambda m, p=p: pickle.loads(pickle.dumps(m, p)) for p in (2, 4, 5))]


@pytest.mark.parametrize("duplicate", COPIES)
@pytest.mark.parametrize("kind", [Tied, TextbookTied, TiedTwice])
@pytest.mark.parametrize("V", [3, 500])  # NumPy unpickles large arrays in another way
def test_a_copy_of_a_tied_model_is_identical_and_tied(kind, duplicate, V):
    model = kind(np.random.default_rng(0).standard_normal((V, 2)))
    twin = duplicate(model)
    assert shared_groups(twin.params) == shared_groups(model.params)
    assert list(named_params(twin)) == list(named_params(model))
    twin.params[0][...] += 1
    for _, layer in walk(twin):
        if isinstance(layer, MatMul):
            assert_array_equal(layer.params[0].T, model.params[0] + 1)
    assert ids(twin.grads[:2]) == ids(twin.embed.grads + twin.output.grads)
    twin.output = MatMul.create(2, V)
    assert (twin.params[1] is twin.output.params[0]) == (kind is not TextbookTied)


def test_layers_in_nested_and_mixed_lists_are_found():
    layer = Layer()
    layer.pairs = [(Affine.create(2, 2), Tanh()), ("last", Affine.create(2, 3))]
    layer.optional = [None, LayerNorm.create(3)]
    assert list(layer.sublayers) == ["pairs.0.0", "pairs.0.1", "pairs.1.1", "optional.1"]
    assert len(layer.params) == len(layer.grads) == 6


def test_a_sublayer_needs_no_params():
    class Bare:
        forward = backward = None

    layer = Layer(W=np.ones(2))
    layer.bare = Bare()
    assert len(layer.params) == len(layer.grads) == 1


def test_a_sublayer_may_be_called_frozen():
    model = Layer()
    model.frozen = Affine.create(2, 3)
    assert [W.shape for W in model.params] == [(2, 3), (3,)]
