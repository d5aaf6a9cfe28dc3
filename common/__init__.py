"""Layers, optimizers, the trainer, and whatever two or more chapters need.

For the REPL: `from common import check_gradients, summary, trace`.
"""

from importlib import import_module
from typing import Any

__all__ = ["check_gradients", "summary", "trace"]

_HOMES = {"check_gradients": "gradcheck", "summary": "gradcheck", "trace": "gradcheck"}


def __getattr__(name: str) -> Any:
    """Import these three on first use, so that no script waits for them."""
    if name not in _HOMES:
        raise AttributeError(f"module 'common' has no attribute {name!r}")
    return getattr(import_module(f"common.{_HOMES[name]}"), name)
