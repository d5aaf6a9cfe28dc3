"""The settings of a training. Each is declared once, as a field of a dataclass:

    @dataclass(frozen=True)
    class Settings(TrainingSettings):
        num_heads: int = fixed(4, "attention heads")

Its check, its flag `--num-heads` and its place in a saved model follow from that line.
A recipe is an instance of the class, so it may replace the 4.
"""

import argparse
import math
from collections.abc import Collection, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from common.muon import Muon, hidden_matrices
from common.optimizer import SGD, Adam, Optimizer
from common.output.printing import notice

LESSONS = "settings (the defaults shown are the lesson's; other data has a recipe of its own)"

ABOVE_0 = math.ulp(0.0)  # the smallest positive float, as a `low` that leaves out 0

S = TypeVar("S", bound="BaseSettings")


def setting(
    default: Any,
    help: str,
    choices: Collection[str] = (),
    low: float | None = None,
    high: float = math.inf,
    flags: Collection[str] | None = None,
    init: str | None = None,
) -> Any:
    """Declare a setting. A default of None leaves it to the data, as `help` should say.

    choices:    the names that it may be. One of type `Any` may also be a class or a function
    low, high:  the limits of a number. By default an int starts at 1, and a float at 0
    flags:      in place of the flag that has its name; () for none
    init:       what a model that is trained further does with it: see `kept` and `fixed`
    """
    rules = {"help": help, "choices": choices, "low": low, "high": high}
    return field(default=default, metadata=rules | {"flags": flags, "init": init})


# A model that is trained further (`init`) brings its own value for these two kinds of setting.
kept = partial(setting, init="keeps")  # you may give another
fixed = partial(setting, init="fixes")  # it shapes the weights or the vocabulary


@dataclass(frozen=True)
class BaseSettings:
    """What all settings can do."""

    def __post_init__(self) -> None:
        for f in fields(self):
            if not f.metadata or f.type not in (bool, int, float, str, dict, Any):
                raise TypeError(
                    f"declare {f.name} as bool, int, float, str, dict or Any, and with "
                    "setting(...), kept(...) or fixed(...)"
                )
            value = getattr(self, f.name)
            if value is not None and (need := _unmet(f, value)):
                raise ValueError(f"{f.name} must be {need}, got {value!r}")

    def changed(self: S, changes: Mapping[str, Any], init: Any = None) -> S:
        """The one order: this recipe, then what `init` brings, then the caller's `changes`.

        A change to None is no change.
        """
        known = {f.name: f for f in fields(self)}
        values = self._brought_by(init) if init is not None else {}
        for name, value in changes.items():
            if name not in known:
                raise TypeError(f"there is no setting {name!r}; there are {', '.join(known)}")
            if value is None:
                continue
            value = value.item() if isinstance(value, np.generic) else value
            if known[name].metadata["init"] == "fixes" and values.get(name, value) != value:
                raise ValueError(f"init has {name} {values[name]}, which cannot change")
            values[name] = value
        return replace(self, **values)

    def retuned(
        self: S, adjustments: Mapping[str, Any], changes: Mapping[str, Any], init: Any
    ) -> S:
        """Put `adjustments` into this recipe, then do as `changed`. Say which took effect."""
        asked, s = self.changed(changes, init), replace(self, **adjustments).changed(changes, init)
        if moved := [f"{k} is {x}" for k, x in vars(s).items() if x != getattr(asked, k)]:
            notice(f"To suit your settings, {' and '.join(moved)}, unless you give another.")
        return s

    def only_kept(self) -> dict[str, Any]:
        """The values of the `kept` settings, such as dropout."""
        names = [f.name for f in fields(self) if f.metadata["init"] == "keeps"]
        return {name: getattr(self, name) for name in names}

    def add_flags(self, parser: argparse.ArgumentParser, title: str = LESSONS) -> None:
        """Add a flag for each setting. This recipe's values only appear in the help.

        A flag that is not given is None, so that the recipe for the data can fill it in.
        """
        group = parser.add_argument_group(title)
        for f in fields(self):
            flags, value = f.metadata["flags"], getattr(self, f.name)
            flags = ["--" + f.name.replace("_", "-")] if flags is None else flags
            text = f.metadata["help"] + ("" if value is None else f" (default: {value})")
            if flags:
                group.add_argument(*flags, dest=f.name, help=text, **_flag_form(f))

    @classmethod
    def given_in(cls, args: argparse.Namespace) -> dict[str, Any]:
        """The values of the flags that `add_flags` made."""
        return {f.name: getattr(args, f.name) for f in fields(cls) if hasattr(args, f.name)}

    def _brought_by(self, init: Any) -> dict[str, Any]:
        stored = init.design | init.settings  # GPT-2 has a design, but was not trained here
        names = [f.name for f in fields(self) if f.metadata["init"]]
        return {name: stored[name] for name in names if name in stored}


@dataclass(frozen=True)
class TrainingSettings(BaseSettings):
    """The settings of every model but word2vec's."""

    epochs: int = setting(None, "passes over the data; if unset, enough for both of the next two")
    least_epochs: int = setting(10, "the fewest epochs")
    least_steps: int = setting(0, "the fewest steps, so that a small file gets more epochs", low=0)
    batch_size: int = setting(32, "sequences in a step")
    optimizer: str = setting("adam", "the update rule", ("sgd", "adam", "muon"))
    lr: float = setting(0.01, "the learning rate, which the schedule scales", low=ABOVE_0)
    warmup: int = setting(20, "steps in which the rate rises", low=0)
    hold: float = setting(0.0, "share of the run before the rate starts to fall to 0", high=1)
    weight_decay: float = setting(0.1, "as in AdamW")
    max_grad: float = setting(1.0, "gradients are clipped to this norm", low=ABOVE_0)
    dropout: float = kept(0.1, "share of numbers dropped", high=0.99)

    def epochs_for(self, steps_an_epoch: int) -> int:
        """`epochs`, or else enough for both `least_epochs` and `least_steps`."""
        return self.epochs or max(self.least_epochs, math.ceil(self.least_steps / steps_an_epoch))


def choose_recipe(recipes: Mapping[str, S], name: str) -> S:
    """The recipe of this name."""
    if name not in list(recipes):
        raise ValueError(f"recipe must be one of {', '.join(recipes)}, got {name!r}")
    return recipes[name]


def choose_optimizer(
    name: str, model: Any, lr: float, weight_decay: float = 0.0, beta2: float = 0.98
) -> Optimizer:
    """SGD, Adam or Muon. Muon takes the model's hidden matrices, and leaves the rest to Adam."""
    if name == "muon":
        return Muon(hidden_matrices(model), lr, beta2=beta2, weight_decay=weight_decay)
    if name == "adam":
        return Adam(lr, beta2=beta2, weight_decay=weight_decay)
    if weight_decay:
        raise ValueError("weight_decay needs the optimizer adam or muon; for sgd, give 0")
    return SGD(lr)


def _unmet(f: Field, value: Any) -> str | None:
    """What this value should have been, or None if it will do."""
    kind, choices = cast(type, f.type), list(f.metadata["choices"])
    if kind is bool:
        return None if isinstance(value, bool) else "True or False"
    if kind in (int, float):
        low, high = f.metadata["low"], f.metadata["high"]
        if low is None:
            low = 1 if kind is int else 0
        if type(value) in (int, kind) and low <= value <= high and value != math.inf:
            return None
        limits = f"of {low} or more" if high == math.inf else f"from {low} to the limit of {high}"
        limits = "above 0" if low == ABOVE_0 else limits
        return f"a {'whole' if kind is int else 'finite'} number {limits}"
    if kind in (str, dict) and not choices:
        return None if isinstance(value, kind) else f"a {kind.__name__}"
    if value in choices or (kind is Any and callable(value)):
        return None
    return f"one of {', '.join(choices)}" if choices else "a class"


def _flag_form(f: Field) -> dict[str, Any]:
    """How argparse reads the flag."""

    def number(text: str) -> Any:
        value = cast(type, f.type)(text)
        if need := _unmet(f, value):
            raise argparse.ArgumentTypeError(f"{text} is not {need}")
        return value

    if f.type is bool:
        return {"action": argparse.BooleanOptionalAction}
    if f.type in (int, float):
        return {"type": number, "metavar": "N" if f.type is int else "X"}
    return {"choices": list(f.metadata["choices"]) or None}
