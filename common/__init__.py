"""Layers, optimizers, the trainer, and whatever two or more chapters need.

For the REPL: `from common import check_gradients, check_layer, compare_runs, summary, trace`.
"""

import sys
import warnings
from collections.abc import Callable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. It imports each name from its module on first use."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)

    return find


def call_module_as(function: Callable[..., Any]) -> None:
    """Let a call of the function's module be one of the function.

    It is for a function with its module's name, since an import makes `package.name` the module.
    """
    members = {"__call__": staticmethod(function)}
    sys.modules[function.__module__].__class__ = type("CallableModule", (ModuleType,), members)


def ignore_false_matmul_warnings(module: str) -> None:
    """NumPy 2.2 and 2.3 on Apple's M4 warn about products that are right.

    A product that really overflows leaves inf or nan behind, at which the trainer stops.
    """
    warnings.filterwarnings("ignore", ".* encountered in matmul", RuntimeWarning, module)


ignore_false_matmul_warnings(module=r"(common|ch03_word2vec|wmd|ch_\w+)\.")  # not the user's own

_HOMES = {
    "check_gradients": "common.gradcheck",
    "check_layer": "common.gradcheck",
    "compare_runs": "common.runs.comparison",
    "summary": "common.gradcheck",
    "trace": "common.gradcheck",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
