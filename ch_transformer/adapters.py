"""Putting LoRA into a trained model, and taking it out again.

add_lora(model, rank=8)      from now on, `model.params` holds only the adapters
...                          train it like any model
merge_lora(model)            an ordinary model again, with the corrections added in
"""

from collections.abc import Collection, Iterator
from typing import Any

from common.core.arrays import Rng, as_rng
from common.core.checks import check_positive
from common.core.sharing import distinct
from common.core.tree import held_layers, walk
from common.layers import Affine, LoRA, MatMul
from common.layers.lora import Frozen


def add_lora(
    model: Any, rank: int, where: Collection[str] = ("query", "value"), rng: Rng = None
) -> None:
    """Freeze every weight, and give an adapter to each product whose attribute is named in `where`.

    The model's answers do not change until it is trained. `model.frozen` lists its old weights.
    """
    check_positive("add_lora", rank=rank)
    rng = as_rng(rng)
    products = list(places_of(model, MatMul, Affine))
    if not any(name in where for _, name, _ in products):
        raise ValueError(f"add_lora: the model has no MatMul or Affine named {' or '.join(where)}")

    model.frozen = distinct(model.params)
    params, grads = [], []
    for holder, name, layer in products:
        W = layer.params[0]
        b = layer.params[1] if type(layer) is Affine else None
        new = LoRA.around(W, b, rank, rng) if name in where else Frozen(W, b)
        setattr(holder, name, new)
        params += new.params
        grads += new.grads
    model.params, model.grads = params, grads  # so the norms and the embedding are left out too


def merge_lora(model: Any) -> None:
    """Add each adapter into its matrix, and make all the weights trainable again."""
    for holder, name, layer in list(places_of(model, LoRA, Frozen)):
        W = layer.merged() if type(layer) is LoRA else layer.W
        setattr(holder, name, MatMul(W) if layer.b is None else Affine(W, layer.b))
    model.frozen = []
    model.params = model.grads = None  # `Layer` collects them from its parts again


def places_of(model: Any, *classes: type) -> Iterator[tuple[Any, str, Any]]:
    """(holder, attribute, layer) for each layer of exactly these classes."""
    for _, holder in walk(model):
        for name, layer in held_layers(holder).items():
            if type(layer) in classes and hasattr(holder, name):
                yield holder, name, layer
