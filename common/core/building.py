"""Taking in classes that the caller wrote."""

import inspect
from functools import lru_cache
from typing import Any

_signature = lru_cache(inspect.signature)


def build(argument: str, kind: Any, *sizes: int, **options: Any) -> Any:
    """`kind.create(*sizes, **options)`, without the options that this `create` does not take.

    A class without weights needs no `create`, and is called with nothing.
    """
    if not (isinstance(kind, type) and hasattr(kind, "forward") and hasattr(kind, "backward")):
        raise TypeError(f"{argument} must be a class with forward and backward, got {kind!r}")
    make, sizes = (kind.create, sizes) if hasattr(kind, "create") else (kind, ())
    signature = inspect.signature(make)
    if kind is make or not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        options = {name: value for name, value in options.items() if name in signature.parameters}
    try:
        signature.bind(*sizes, **options)
    except TypeError as error:
        raise TypeError(
            f"{argument}: {kind.__name__} needs a classmethod `create` that takes the same sizes "
            f"as the stock layer's ({error})"
        ) from None
    return make(*sizes, **options)


def forward_takes(layer: Any, name: str) -> bool:
    """Whether the layer's `forward` has a parameter of this name."""
    function = getattr(layer.forward, "__func__", layer.forward)
    return name in _signature(function).parameters


def state_names_of(cell: Any) -> tuple[str, ...]:
    """A name for each state that the cell's `forward` takes after x: "h", "c", "state3", ..."""
    arguments = inspect.signature(cell.forward).parameters.values()
    plain = [a for a in arguments if a.kind <= a.POSITIONAL_OR_KEYWORD]
    count = sum(a.default is a.empty or a.default is None for a in plain) - 1
    if count < 1 or hasattr(cell, "first_state"):
        raise TypeError(
            f"{type(cell).__name__} is no one-step cell: its forward must name x and then each "
            "state, as in forward(self, x, h_prev) or forward(self, x, h_prev, c_prev)"
        )
    return ("h", "c", *(f"state{i}" for i in range(3, count + 1)))[:count]
