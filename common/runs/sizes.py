"""Building a model without drawing its weights: to count them, or to read them from a file."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

MOST_WEIGHTS = 100_000_000  # with their gradients and Adam's memory, 1.6 GB
WIDEST, DEEPEST = 4096, 48


class Undrawn(np.random.Generator):
    """A generator that starts weights at zero, and raises OverflowError after `most` of them.

    Drawing GPT-2's 124 million would take longer than reading them, and far more memory.
    """

    def __init__(self, most: float = math.inf) -> None:
        super().__init__(np.random.PCG64(0))
        self.left = most

    def standard_normal(self, size: Any = None, *_: Any, **__: Any) -> Any:
        weights = np.broadcast_to(np.float32(0), size or ())  # as yet without memory
        self.left -= weights.size
        if self.left < 0:
            raise OverflowError
        return np.zeros(weights.shape, np.float32)


def check_size(model_class: Callable[..., Any], design: Mapping[str, Any]) -> None:
    """Refuse the constructor's arguments `design` if they would make too many weights."""
    try:
        model_class(**design, rng=Undrawn(MOST_WEIGHTS))
    except OverflowError:
        sizes = ", ".join(f"{name} {x:,}" for name, x in design.items() if type(x) is int)
        raise ValueError(
            f"the model's weights are over the limit of {MOST_WEIGHTS:,}; lower one of {sizes}"
        ) from None
