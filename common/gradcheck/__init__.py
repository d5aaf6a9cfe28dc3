"""Checking a layer, and looking inside a model."""

from common.gradcheck.check import check_gradients
from common.gradcheck.inspection import summary, trace

__all__ = ["check_gradients", "summary", "trace"]
