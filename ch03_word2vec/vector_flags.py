"""The flags with which a script takes a vector file."""

import argparse
from pathlib import Path

from ch03_word2vec import synthetic
from common.output.notices import notice
from common.scripts.cli import positive_int
from common.vectors import WordVectors


def add_vector_flags(parser: argparse.ArgumentParser, limit: int | None = None) -> None:
    """Add the optional argument VECTORS, --limit and --skip-bad."""
    add = parser.add_argument
    add("vectors", nargs="?", help="a word2vec, GloVe or fastText file, or a run's folder")
    add("--limit", type=positive_int, default=limit, help="read only the file's first entries")
    add("--skip-bad", action="store_true", help="pass over damaged entries of the file")


def chosen_vectors(args: argparse.Namespace) -> WordVectors:
    """The vectors that the flags name or, with none, those of the synthetic corpus."""
    if args.vectors is None:
        notice("No vector file is given, so these vectors are learnt from a synthetic corpus.")
        return synthetic.trained_vectors(args.seed)
    path = Path(args.vectors)
    path = path / "vectors.bin" if path.is_dir() else path
    return WordVectors.load(path, args.limit, encoding=args.encoding, skip_bad=args.skip_bad)
