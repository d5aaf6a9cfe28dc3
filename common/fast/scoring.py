"""Shortcuts for scoring and decoding, behind the same guard as those for training."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from common.fast import guard
from common.fast.copy import FastCopy, definitions, functions_in
from common.layers import AffineSoftmaxLoss, SoftmaxWithLoss

TOLERANCE = 5e-5  # tighter than in training, where the gradients make an edit plain
LOSSES = AffineSoftmaxLoss, SoftmaxWithLoss
_verdicts: WeakKeyDictionary[Any, tuple[list[Any], bool]] = WeakKeyDictionary()


def for_scoring(model: Any, few_rows: Callable[[Any], Sequence[Any]], loss: bool = False) -> Any:
    """A faster copy of the model, if `few_rows` gives the same numbers on both. Or else the model.

    Call it with dropout off. `loss` says that the job needs the model's loss, and not only scores.
    A verdict stands until the model's code or weights change, so a short job pays for it once.
    """
    copy = FastCopy(model, leave=() if loss else LOSSES)
    if copy.model is model or not guard.can_copy(copy.originals):
        return model
    weights = [W for layer in copy.originals for W in getattr(layer, "own_params", ())]
    code = [loss, *functions_in(definitions(copy.originals))]
    code += [W.item(-1) for W in weights]  # an edit that a new model hides can show once it learns
    tested: list[Any] = []
    agreed = False
    with suppress(KeyError, TypeError):  # not every object can be a key
        tested, agreed = _verdicts[model]
    if code != tested:
        plain = guard.attempt(few_rows, model)
        if plain is None:
            return model
        agreed = guard.agree(plain, guard.attempt(few_rows, copy.model), TOLERANCE)
        with suppress(TypeError):
            _verdicts[model] = code, agreed
    if not agreed:
        guard.say_once(model, "its plain layers")
    return copy.model if agreed else model
