"""What every training function shares: settings, limits, results, and comparing them."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import common
from ch_rnn.seq2seq import Seq2seq
from ch_transformer import learn_translator
from common.checkpoint import ModelCard, read_model, save_model
from common.layers import Affine, Layer, LayerNorm, MultiHeadAttention, ReLU, Tanh
from common.muon import Muon
from common.resume import Checkpoints
from common.runs.result import Result
from common.runs.settings import (
    check_model_size,
    choose_optimizer,
    choose_recipe,
    merge_settings,
)
from common.trainer import Trainer
from tests.common.toy_models import Chain, classifier, same_weights, three_classes

RECIPE = {"epochs": 3, "lr": 0.1, "activation": "tanh"}
STORED = Path(__file__).parents[2] / "release" / "v0_1_0"


class Swish(Tanh):
    pass


class Toy(Result):
    kinds = ("toy",)

    def __init__(self, activation, rng=0):
        stock = classifier(rng).sublayers
        super().__init__(
            Chain(**stock | {"tanh": Tanh() if activation == "tanh" else activation()})
        )
        self.activation = activation

    def to_card(self):
        return ModelCard("toy", {"model": {"activation": self.activation}})

    @classmethod
    def from_saved(cls, saved, *classes):
        return cls(saved.card.settings["model"]["activation"], rng=1)


def learn_toy(x, t, init=None, checkpoints=None, **settings):
    settings = merge_settings("learn_toy", RECIPE, settings, {"activation": ["tanh"]})
    toy = Toy.start_from(init) if init else Toy(settings["activation"])
    if checkpoints:
        checkpoints.describe(toy.to_card(), settings, x, t)
    trainer = Trainer(toy.model, choose_optimizer("adam", toy.model, settings["lr"]), 0, False)
    options = {"validate": lambda: toy.model.forward(x, t), "checkpoints": checkpoints}
    trainer.fit(x, t, settings["epochs"], metric="loss", **options)
    toy.settings, toy.history = settings, trainer.history
    return toy


def test_a_result_comes_back_whole_and_is_replaced_only_on_request():
    toy = learn_toy(*three_classes())
    toy.save("내 모델")
    loaded = Toy.load("내 모델")
    assert same_weights(loaded.model, toy.model)
    assert (loaded.settings, loaded.history) == (RECIPE, toy.history)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        Toy("tanh").save("내 모델")
    assert same_weights(Toy.load(Toy("tanh").save("내 모델", True)).model, classifier())


def test_init_leaves_the_callers_result_as_it_was():
    first = Toy("tanh")
    further = learn_toy(*three_classes(), init=first)
    assert same_weights(first.model, classifier()) and not same_weights(further.model, first.model)
    assert same_weights(learn_toy(*three_classes(), init=first.save("a")).model, further.model)
    with pytest.raises(TypeError, match="init must be a Toy"):
        learn_toy(*three_classes(), init=first.model)


def test_a_class_is_stored_as_a_name_and_only_the_caller_can_supply_it():
    learn_toy(*three_classes(), activation=Swish).save("own")
    with pytest.raises(ValueError, match=r"built with Swish.*load\(folder, Swish\)"):
        Toy.load("own")
    loaded = Toy.load("own", ReLU, Swish)
    assert loaded.settings["activation"] is type(loaded.model.sublayers["tanh"]) is Swish


def test_a_layer_of_the_library_need_not_be_supplied_but_its_namesake_must():
    assert Toy.load(Toy(ReLU).save("stock")).activation is ReLU
    namesake = type("ReLU", (ReLU,), {})
    with pytest.raises(ValueError, match="built with ReLU"):
        Toy.load(Toy(namesake).save("own"))
    assert Toy.load("own", namesake).activation is namesake


def test_an_object_that_can_be_called_is_supplied_as_a_function_is():
    make = partial(Swish)
    assert Toy.load(Toy(make).save("own"), make).activation is make


@pytest.mark.parametrize("kind", [ReLU, type("Tanh", (Tanh,), {})])
def test_a_changed_layer_without_weights_never_loads_as_the_stock_one(kind):
    toy = Toy(kind)
    toy.activation = "tanh"
    with pytest.raises(ValueError, match=f"layer tanh is {kind.__name__}.* and Tanh in the model"):
        Toy.load(toy.save("changed"))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (lambda: Swish(), "layer encoder.norm is Swish"),
        (lambda: LayerNorm(*LayerNorm.create(8).params, eps=0.5), "encoder.norm.eps is 0.5"),
    ],
)
def test_a_model_with_an_assigned_layer_loads_only_with_that_layer(new, message):
    def edit(model):
        model.encoder.norm = new()

    translator = learn_translator([("a b", "c d")] * 4, d_model=8, epochs=1, rng=0, verbose=False)
    edit(translator.model)
    with pytest.raises(ValueError, match=f"{message}.*edit="):
        translator.load(translator.save("changed"))
    assert same_weights(translator.load("changed", edit=edit).model, translator.model)


def test_another_number_of_heads_is_refused_though_every_shape_fits():
    save_model("two.npz", MultiHeadAttention.create(8, 2))
    with pytest.raises(ValueError, match="num_heads is 2 in the file and 4 in the model"):
        read_model("two.npz").load_into(MultiHeadAttention.create(8, 4))


def test_a_model_saved_over_a_run_takes_neither_its_scores_nor_its_state():
    learn_toy(*three_classes(), checkpoints=Checkpoints("run"))
    Path("run/metrics.json").write_text('{"test_accuracy": 0.25}')
    learn_toy(*three_classes(), lr=0.01).save("run", overwrite=True)
    assert "test accuracy" not in common.compare_runs("run").rows[0]
    assert not Path("run/model.resume.npz").exists()


def test_one_layer_twice_in_a_plain_list_is_refused_before_training():
    model, relu = classifier(), ReLU()
    model.layers = [relu, Tanh(), relu]
    with pytest.raises(ValueError, match="'layers.0' and 'layers.2' are one ReLU"):
        Trainer(model, choose_optimizer("sgd", model, 0.1), verbose=False).fit(*three_classes(), 1)


def test_resuming_after_a_label_changed_is_refused():
    x, t = three_classes()
    learn_toy(x, t, checkpoints=Checkpoints("run"))
    assert learn_toy(x, t, "run", Checkpoints("run", resume=True), epochs=4).history.epochs == 4
    t[7] = (t[7] + 1) % 3
    with pytest.raises(ValueError, match="trained on other data"):
        learn_toy(x, t, "run", Checkpoints("run", resume=True), epochs=5)


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("epochs", 0, "a whole number of 1 or more"),
        ("epochs", 2.5, "a whole number"),
        ("epochs", True, "a whole number"),
        ("warmup", -1, "a whole number of 0 or more"),
        ("hidden_size", 6000, "within the limit of 4096"),
        ("encoder_blocks", 100_000, "within the limit of 48"),
        ("lr", float("inf"), "a finite number above 0"),
        ("lr", "0.1", "a finite number"),
        ("weight_decay", float("nan"), "a finite number of 0 or more"),
        ("dropout", 1, "at least 0 and below 1"),
        ("tied", "no", "True or False"),
        ("optimizer", "Adam", "one of sgd, adam, muon"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    recipe = {"epochs": None, "warmup": 9, "hidden_size": 8, "encoder_blocks": 2, "lr": 0.1}
    recipe.update(tied=True, weight_decay=0.0, dropout=0.1, optimizer="adam")
    with pytest.raises(ValueError, match=f"learn: {name} must be {message}"):
        merge_settings("learn", recipe, {name: value})


def test_settings_override_a_recipe_and_unknown_names_are_refused():
    merged = merge_settings("learn", RECIPE, {"epochs": np.int64(5), "lr": None})
    assert json.dumps(merged) == json.dumps(RECIPE | {"epochs": 5})
    with pytest.raises(TypeError, match="no setting 'epoch'; it has epochs"):
        merge_settings("learn", RECIPE, {"epoch": 5})
    with pytest.raises(ValueError, match="recipe must be one of small, got 'tiny'"):
        choose_recipe("learn", {"small": RECIPE}, "tiny")
    with pytest.raises(ValueError, match="over the limit of 100,000,000.*hidden_size 4,000"):
        check_model_size("learn", 2e8, hidden_size=4000)


def test_muon_leaves_embeddings_and_any_output_layer_to_adam():
    model = Seq2seq(9, 3, 5, rng=0)
    muon = choose_optimizer("muon", model, 0.1)
    assert isinstance(muon, Muon)
    assert [W.shape for W in muon.matrices] == 2 * [(3, 20), (5, 20)]
    with pytest.raises(ValueError, match="weight_decay needs"):
        choose_optimizer("sgd", model, 0.1, 0.1)


def test_a_layer_that_params_lacks_is_mentioned(capsys):
    class ByHand(Layer):
        def __init__(self):
            self.inner = classifier()
            self.params, self.grads = self.inner.params, self.inner.grads
            self.forward, self.backward = self.inner.forward, self.inner.backward
            self.spare = Affine.create(2, 2)

    model = ByHand()
    Trainer(model, choose_optimizer("sgd", model, 0.1), verbose=False).fit(*three_classes(), 1)
    assert "spare has weights that are not in the model's params" in capsys.readouterr().err


def test_results_and_folders_are_compared_in_one_table_and_one_figure():
    slow = learn_toy(*three_classes(), lr=0.0002, checkpoints=Checkpoints("slow"))
    Path("slow/metrics.json").write_text('{"test_accuracy": 0.25, "test_notes": []}')
    own = learn_toy(*three_classes(), activation=Swish)
    own.history.test = {"accuracy": 0.75}
    comparison = common.compare_runs({"$slow$": "slow", "own": own})

    first, second = comparison.rows
    assert (first["lr"], first["activation"], second["activation"]) == ("0.0002", "tanh", "Swish")
    assert (first["test accuracy"], second["test accuracy"]) == (0.25, 0.75)
    assert first["best validation loss"] == min(slow.history.scores)
    header, _, row, _ = str(comparison).splitlines()
    assert header.split()[:3] == ["run", "lr", "activation"] and row.startswith("$slow$")
    curves = [list(line.get_ydata()) for line in comparison.figure.axes[1].lines]
    assert curves == [slow.history.scores, own.history.scores]

    assert [row["run"] for row in common.compare_runs([slow, own]).rows] == ["run 1", "run 2"]
    with pytest.raises(ValueError, match="needs results or run folders"):
        common.compare_runs()
    with pytest.raises(TypeError, match="run 2 is a Chain"):
        common.compare_runs(slow, own.model)


def test_runs_of_format_1_are_compared_too():
    rows = common.compare_runs(STORED / "transformer", STORED / "language-tied").rows
    assert [round(row["best validation score"], 1) for row in rows] == [23.3, 7.5]


def test_a_function_is_no_name_of_an_optimizer():
    with pytest.raises(ValueError, match="learn_toy: optimizer must be one of"):
        merge_settings("learn_toy", {"optimizer": "adam"}, {"optimizer": len})
