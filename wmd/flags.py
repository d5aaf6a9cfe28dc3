"""The flags that say how a script turns words into points: which vectors, which stop words."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from common.datasets import fetch
from common.output.notices import notice
from common.scripts.cli import positive_int
from common.text import read_text
from common.tokenizer import tokenize
from common.vectors import WordVectors
from wmd import synthetic
from wmd.bags import STOP_WORDS, stop_set, tokens_of

PUBLIC_VECTORS = "google-news"


def add_word_flags(parser: argparse.ArgumentParser) -> None:
    """Add --vectors and the flags for reading it, --stop-words and --raw."""
    add = parser.add_argument_group("words").add_argument
    kinds = f"a word2vec, GloVe or fastText file, a word2vec run's folder, or {PUBLIC_VECTORS}"
    add("--vectors", metavar="FILE", help=kinds)
    add("--vectors-encoding", metavar="NAME", default="utf-8-sig", help="of that file")
    add("--limit", type=positive_int, metavar="N", help="read only its first N entries")
    add("--skip-bad", action="store_true", help="pass over its damaged entries")
    add("--stop-words", metavar="FILE", help="a file of words, english (the default) or none")
    add("--raw", action="store_true", help="do not scale the vectors to length 1")


def require_vectors(args: argparse.Namespace) -> None:
    """Refuse to read the user's documents with the lesson's few words."""
    if args.vectors is None:
        raise ValueError(
            f"your own documents need --vectors: a vector file, or {PUBLIC_VECTORS} "
            "(26,423 English words, downloaded once)"
        )


def chosen_vectors(args: argparse.Namespace, texts: Iterable[str] | None) -> WordVectors:
    """The vectors that the flags name. Of a file, only the words of `texts` are kept, if given."""
    if args.vectors is None:
        notice("No --vectors are given, so word2vec learns small ones from a synthetic corpus.")
        return synthetic.trained_vectors(args.seed)
    path = fetch(PUBLIC_VECTORS)["data"] if args.vectors == PUBLIC_VECTORS else Path(args.vectors)
    path = path / "vectors.bin" if path.is_dir() else path
    words = None
    if texts is not None:
        words = {token for text in texts for token in tokens_of(text)}
        words |= {word.lower() for word in words}
    try:
        return WordVectors.load(path, args.limit, words, args.vectors_encoding, args.skip_bad)
    except ValueError as error:  # here --encoding is the documents', and the two often differ
        raise ValueError(str(error).replace("--encoding", "--vectors-encoding")) from None


def chosen_stop_words(args: argparse.Namespace) -> frozenset[str]:
    """The stop words that --stop-words names. A file is split into words like any document."""
    if args.stop_words in (None, "english"):
        return STOP_WORDS
    if args.stop_words == "none":
        return stop_set(None)
    return stop_set(tokenize(read_text(args.stop_words, args.encoding)))
