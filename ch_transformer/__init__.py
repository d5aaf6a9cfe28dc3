"""The Transformer: attention without recurrence (Vaswani et al., 2017), and GPT, its decoder."""

from common import lazy_exports

_HOMES = {
    "fine_tune": "ch_transformer.fine_tune",
    "learn_gpt": "ch_transformer.train_gpt",
    "learn_translator": "ch_transformer.train_transformer",
}
__all__ = list(_HOMES)
__getattr__ = lazy_exports(__name__, _HOMES)
