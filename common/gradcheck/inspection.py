"""Looking inside a model: its layers and weights, and what flows through them.

Both functions work on any object that follows the layer contract, and add no line to any layer.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from common.core.arrays import Array
from common.core.gradients import remove_duplicate
from common.core.sharing import distinct, shared_groups
from common.core.tree import children, walk
from common.gradcheck.sandbox import as_tuple, is_loss, random_douts, sandbox
from common.output.printing import format_table


def summary(model: Any) -> None:
    """Print the tree of layers, with the shape and count of their weights.

    A shared or tied weight is counted once, where it first appears.
    """
    labels = _labels(model)
    owned = [(path, name, W) for path, layer in walk(model) for name, W in _own_weights(layer)]
    cells: dict[str, list[str]] = {path: [] for path in labels}
    counts = dict.fromkeys(labels, 0)
    firsts = {i: group[0][0] for group in shared_groups([W for *_, W in owned]) for i, _ in group}
    for i, (path, name, W) in enumerate(owned):
        if firsts[i] == i:
            cells[path].append(f"{name} {W.shape}")
            counts[path] += W.size
        else:
            first = ".".join(filter(None, owned[firsts[i]][:2]))
            cells[path].append(f"{name} {W.shape} shared with {first}")

    total = f"{sum(counts.values()):,}"
    width = max(len(total), len("count"))
    rows = [
        (label, f"{counts[path]:>{width},}" if cells[path] else "", ", ".join(cells[path]))
        for path, label in labels.items()
    ]
    size = sum(W.nbytes for W in distinct([W for *_, W in owned]))
    print(format_table(rows, ["layer", "count", "weights"]))
    print(f"{total} weights, {size / 1e6:.1f} MB")


def trace(model: Any, *inputs: Any, depth: float = math.inf, **keywords: Any) -> None:
    """Run one forward and backward pass on a copy of `model`, and print what each layer saw.

    in, out:  the shapes at the layer's first call
    |dout|:   the norm of the gradient that reached its output, over all its calls
    |dW|:     the norm of the gradients of its weights

    The backward pass starts from 1 at a loss, and from random numbers at any other output.
    If a layer raises an error, the table up to that layer is printed first. `depth` limits
    the table to that many levels below the model.
    """
    with sandbox(model, inputs, keywords, dtype=None) as box:
        labels, layers = _labels(box.layer), dict(walk(box.layer))
        records = {path: _Record() for path in layers}
        for path, layer in layers.items():
            # A subclass, so that each step's copy of a cell is watched too.
            kind, record = type(layer), records[path]
            forward, backward = (
                record.watch_forward(kind.forward),
                record.watch_backward(kind.backward),
            )
            layer.__class__ = type(
                kind.__name__, (kind,), {"forward": forward, "backward": backward}
            )
        try:
            outputs = box.forward()
            box.backward(random_douts(outputs, np.random.default_rng(0)))
        finally:
            rows = [
                (labels[path], *record.cells(layers[path]))
                for path, record in records.items()
                if record.calls and (not path or path.count(".") < depth)
            ]
            print(format_table(rows, ["layer", "calls", "in", "out", "|dout|", "|dW|"]))
    if is_loss(outputs):
        print(f"loss {float(outputs[0]):.4f}")


@dataclass
class _Record:
    """What passed through one layer."""

    calls: int = 0
    inputs: str = ""
    outputs: str = "failed"
    dout_norm: float | None = None

    def watch_forward(self, forward: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*args: Any, **keywords: Any) -> Any:
            self.calls += 1
            if self.calls == 1:
                self.inputs = _shapes(a for a in (*args, *keywords.values()) if hasattr(a, "shape"))
            result = forward(*args, **keywords)
            if self.calls == 1:
                self.outputs = _shapes(as_tuple(result))
            return result

        return watched

    def watch_backward(self, backward: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(backward)  # keeps the signature, which says whether dout is wanted
        def watched(*douts: Any, **keywords: Any) -> Any:
            given = [d for d in (*douts, *keywords.values()) if isinstance(d, np.ndarray | Real)]
            self.dout_norm = math.hypot(self.dout_norm or 0, _norm(given or [1]))
            return backward(*douts, **keywords)

        return watched

    def cells(self, layer: Any) -> tuple[Any, ...]:
        if self.dout_norm is None:
            return self.calls, self.inputs, self.outputs
        grads = remove_duplicate(getattr(layer, "params", []), getattr(layer, "grads", []))[1]
        dW = f"{_norm(grads):.2e}" if grads else ""
        return self.calls, self.inputs, self.outputs, f"{self.dout_norm:.2e}", dW


def _labels(model: Any) -> dict[str, str]:
    """For each layer's dotted name, its line of the tree: indented, with its class."""
    labels, places = {}, {id(model): (0, "")}
    for path, layer in walk(model):
        depth, role = places[id(layer)]
        labels[path] = "  " * depth + role + type(layer).__name__
        places |= {id(child): (depth + 1, f"{name}: ") for name, child in children(layer).items()}
    return labels


def _own_weights(layer: Any) -> list[tuple[str, Array]]:
    """The weights of a layer that none of its children holds."""
    below = [id(W) for child in children(layer).values() for W in getattr(child, "params", [])]
    names, params = getattr(layer, "names", ()), getattr(layer, "params", [])
    own = len(params) - len(below)  # these come first, and a child may share one of them
    return [
        (names[i] if i < len(names) else f"params[{i}]", W)
        for i, W in enumerate(params)
        if i < min(own, len(names)) or id(W) not in below
    ]


def _shapes(values: Any) -> str:
    return " ".join(str(getattr(value, "shape", ())) for value in values if value is not None)


def _norm(arrays: list[Any]) -> float:
    return math.hypot(*(np.linalg.norm(np.asarray(array, np.float64)) for array in arrays))
