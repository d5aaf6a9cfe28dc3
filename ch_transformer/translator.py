"""What `learn_translator` returns."""

from ch_transformer.transformer import Transformer
from common.translation.translator import Translator


class TransformerTranslator(Translator):
    """A `Translator` whose `load` knows the Transformer."""

    models = (Transformer,)
