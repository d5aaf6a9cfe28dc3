"""Checking a layer, and looking inside a model."""

from common.gradcheck.check import check_gradients
from common.gradcheck.contract import check_layer
from common.gradcheck.inspection import summary, trace

__all__ = ["check_gradients", "check_layer", "summary", "trace"]
