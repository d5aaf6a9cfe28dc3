"""The one tokenizer, the one choice of a unit of text, and the one sentence splitter."""

from common.tokenizer.sentences import split_sentences
from common.tokenizer.units import choose_unit, lacks_spaces
from common.tokenizer.words import (
    Tokenizer,
    characters,
    check_tokens,
    detokenize,
    get_tokenizer,
    longest_first,
    normalize,
    tokenize,
)

__all__ = [
    "Tokenizer",
    "characters",
    "check_tokens",
    "choose_unit",
    "detokenize",
    "get_tokenizer",
    "lacks_spaces",
    "longest_first",
    "normalize",
    "split_sentences",
    "tokenize",
]
