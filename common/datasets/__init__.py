"""Public data sets by name."""

from common.datasets.cache import data_folder, fetch

__all__ = ["data_folder", "fetch"]
