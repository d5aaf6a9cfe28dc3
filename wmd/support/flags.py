"""The flags that say how a script turns words into points: which vectors, which stop words."""

import argparse
from collections.abc import Iterable

from ch03_word2vec.support.commands import (
    PUBLIC_VECTORS,
    VECTOR_SOURCES,
    add_reading_flags,
    chosen_vectors,
)
from common.text import ENCODING, read_text
from common.tokenizer import tokenize
from common.vectors import WordVectors, possible_pieces
from wmd import synthetic
from wmd.support.bags import STOP_WORDS, stop_set, tokens_of


def add_word_flags(parser: argparse.ArgumentParser) -> None:
    """Add --vectors and the flags for reading it, --stop-words and --raw."""
    add = parser.add_argument_group("words").add_argument
    add("--vectors", metavar="FILE", help=VECTOR_SOURCES)
    add("--vectors-encoding", metavar="NAME", default=ENCODING, help="of that file")
    add_reading_flags(add)
    add("--stop-words", metavar="FILE", help="a file of words, english (the default) or none")
    add("--raw", action="store_true", help="do not scale the vectors to length 1")


def require_vectors(args: argparse.Namespace) -> None:
    """Refuse to read the user's documents with the lesson's few words."""
    if args.vectors is None:
        raise ValueError(
            f"your own documents need --vectors: a vector file, or {PUBLIC_VECTORS} "
            "(26,423 English words, downloaded once)"
        )


def vectors_for(args: argparse.Namespace, texts: Iterable[str] | None) -> WordVectors:
    """`chosen_vectors`, with only the entries that `texts` can use. None keeps all."""
    tokens = (token for text in texts or () for token in tokens_of(text))
    words = None if texts is None else possible_pieces(tokens)
    try:
        return chosen_vectors(args, synthetic.trained_vectors, args.vectors_encoding, words)
    except ValueError as error:  # here --encoding is the documents', and the two often differ
        raise ValueError(str(error).replace("--encoding", "--vectors-encoding")) from None


def chosen_stop_words(args: argparse.Namespace) -> frozenset[str]:
    """The stop words that --stop-words names. A file is split into words like any document."""
    if args.stop_words in (None, "english"):
        return STOP_WORDS
    if args.stop_words == "none":
        return stop_set(None)
    return stop_set(tokenize(read_text(args.stop_words, args.encoding)))
