"""Putting the classes of `norm=`, `attention=` and `positions=` into a Transformer or a GPT."""

from typing import Any

from common.core.building import build
from common.core.tree import held_layers, walk

# The keyword that replaces a layer, by the last part of the layer's name.
KEYWORDS = {"norm": "norm", "self_attention.f": "attention", "position": "positions"}


def use_classes(
    model: Any, classes: dict[str, Any], D: int, num_heads: int, **options: Any
) -> None:
    """Replace each norm, self-attention and layer of positions that is not of the class asked for.

    options: rng, dtype, attention's dropout and the positions' max_length, if `create` takes them
    """
    only_for = {"dropout": "attention", "max_length": "positions"}
    for path, holder in list(walk(model)):
        for place, layer in held_layers(holder).items():
            name = f".{path}.{holder.name_for(place)}"
            for ending, keyword in KEYWORDS.items():
                if name.endswith(f".{ending}") and classes[keyword] is not type(layer):
                    sizes = (D, num_heads) if keyword == "attention" else (D,)
                    given = {k: options[k] for k in options if only_for.get(k, keyword) == keyword}
                    setattr(holder, place, build(keyword, classes[keyword], *sizes, **given))
