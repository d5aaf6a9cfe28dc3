"""The textbook's base class for whole models."""

from pathlib import Path

from common.checkpoint import read_model, save_model
from common.layers.base import Layer


class BaseModel(Layer):
    """A layer that can store its weights. The default file is `<ClassName>.npz`."""

    def save_params(self, file_name: str | Path | None = None) -> None:
        """Write the exact weights, by name."""
        save_model(file_name or f"{type(self).__name__}.npz", self)

    def load_params(self, file_name: str | Path | None = None) -> None:
        """Read weights in place. If any does not fit, none is replaced."""
        read_model(file_name or f"{type(self).__name__}.npz").load_into(self)
