"""A recurrent language model with its vocabulary."""

from ch_rnn.rnnlm import LanguageModel
from common.checkpoint import SavedModel
from common.language.codecs import stored_codec
from common.language.writer import Writer


class TextModel(Writer):
    """A trained `LanguageModel` that writes and scores text."""

    kinds = ("language-model",)

    @classmethod
    def from_saved(cls, saved: SavedModel, *classes: type) -> "TextModel":
        design = saved.card.settings["model"]
        codec = stored_codec(saved.card.settings, saved.card.vocabularies)
        return cls(LanguageModel(**design, rng=0), codec, design)
