"""Sequence to sequence with attention: the textbook's dot product, and Bahdanau's model."""

from ch_attention import fast as fast  # importing it lists this chapter's shortcuts
from common import lazy_exports

__all__ = ["learn_translator"]
__getattr__ = lazy_exports(__name__, {"learn_translator": "ch_attention.train_attention"})
