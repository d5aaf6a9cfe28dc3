"""Putting the classes of `norm=`, `attention=` and `positions=` into a Transformer or a GPT."""

from typing import Any

from common.core.building import build
from common.core.tree import held_layers, walk

# The keyword that replaces a layer, by the end of the layer's name in saved files.
KEYWORDS = {"norm": "norm", "self_attention.f": "attention", "position": "positions"}
ONLY_FOR = {"dropout": "attention", "max_length": "positions"}


def use_classes(
    model: Any, given: Any, defaults: Any, D: int, num_heads: int, **options: Any
) -> None:
    """Replace each norm, self-attention and layer of positions for which a class was chosen.

    given, defaults: a class for each of the three. None or a default replaces nothing, so that a
                     layer that was edited into the model's source stays
    options:         rng, dtype, attention's dropout and the positions' max_length, for `create`
    """
    places = [(path, x, place) for path, x in walk(model) for place in held_layers(x)]
    for (ending, keyword), kind, default in zip(KEYWORDS.items(), given, defaults):
        if kind in (None, default):
            continue
        sizes = (D, num_heads) if keyword == "attention" else (D,)
        wanted = {k: options[k] for k in options if ONLY_FOR.get(k, keyword) == keyword}
        for path, holder, place in places:
            if f".{path}.{holder.name_for(place)}".endswith(f".{ending}"):
                setattr(holder, place, build(keyword, kind, *sizes, **wanted))
