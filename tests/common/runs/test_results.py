"""What every training function shares: results, and comparing them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pytest

import common
from ch_rnn.seq2seq import Seq2seq
from ch_transformer import learn_translator
from common.checkpoint import ModelCard, read_model, save_model
from common.layers import Affine, Layer, LayerNorm, MultiHeadAttention, ReLU, Tanh
from common.muon import Muon
from common.resume import Checkpoints
from common.runs.result import Result
from common.runs.settings import BaseSettings, choose_optimizer, fixed, setting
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


@dataclass(frozen=True)
class Settings(BaseSettings):
    epochs: int = setting(3, "passes")
    lr: float = setting(0.1, "the rate")
    activation: Any = fixed("tanh", "or a class", ["tanh"])


def learn_toy(x, t, init=None, checkpoints=None, **changes):
    init = Toy.start_from(init, changes)
    s = Settings().changed(changes, init)
    toy = init or Toy(s.activation)
    toy.record(s, checkpoints, x, t)
    trainer = Trainer(toy.model, choose_optimizer("adam", toy.model, s.lr), 0, False)
    options = {"validate": lambda: toy.model.forward(x, t), "checkpoints": checkpoints}
    trainer.fit(x, t, s.epochs, metric="loss", **options)
    toy.history = trainer.history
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
