"""The flags of the two training scripts, and those with which a script takes a vector file."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from ch03_word2vec.support.texts import CORPORA
from ch03_word2vec.training import UNITS
from common.datasets import fetch
from common.output.notices import notice
from common.scripts.cli import finite_number, positive_int, script_parser
from common.vectors import WordVectors

CORPUS_ONLY = ("min_count", "negatives", "sample", "unit", "text_column", "keep_case", "init")
PUBLIC_VECTORS = "google-news"
VECTOR_SOURCES = f"a word2vec, GloVe or fastText file, a word2vec run's folder, or {PUBLIC_VECTORS}"


def parse_training_flags(
    doc: str | None, script: str, argv: list[str] | None
) -> argparse.Namespace:
    """Read the flags, and refuse those that would do nothing."""
    parser = script_parser(doc, f"python ch03_word2vec/{script}.py --text book.txt", trains=True)
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--text", nargs="+", metavar="FILE", help="files or folders; a sentence or paragraph a line"
    )
    source("--data", choices=CORPORA, help="a public corpus, downloaded once")
    add = parser.add_argument
    add("--dimensions", type=positive_int, help="numbers in a vector (default: 100; lesson 5)")
    add("--window", type=positive_int, help="neighbours on each side (default: 5; lesson 1)")
    add(
        "--lr",
        type=finite_number,
        help="learning rate (default: CBOW 0.2, skip-gram 0.07; lesson 0.001)",
    )
    add = parser.add_argument_group("options for a real corpus").add_argument
    add("--min-count", type=positive_int, help="rarer words are left out (default: 5)")
    add("--negatives", type=positive_int, help="random words for each true one (default: 5)")
    add(
        "--sample",
        type=finite_number,
        help="thin out words above this share; 0: none (default: 0.001)",
    )
    add("--unit", "--tokenizer", choices=UNITS, help="of the text (default: chosen from it)")
    add("--text-column", metavar="C", help="read only this column of --text, by name or number")
    add("--keep-case", action="store_true", default=None, help="do not lower-case --text")
    add("--init", metavar="RUN", help="go on training this run's vectors, with its vocabulary")

    args = parser.parse_args(argv)
    if args.data and (args.keep_case or args.text_column):
        parser.error("--keep-case and --text-column are for --text, not for --data")
    for name in () if args.text or args.data or args.resume else CORPUS_ONLY:
        if getattr(args, name) is not None:
            parser.error(f"--{name.replace('_', '-')} needs --text or --data")
    return args


def add_reading_flags(add: Callable[..., Any], limit: int | None = None) -> None:
    """Add --limit and --skip-bad."""
    add("--limit", type=positive_int, default=limit, help="read only the first vectors of the file")
    add("--skip-bad", action="store_true", help="pass over the file's damaged entries")


def chosen_vectors(
    args: argparse.Namespace,
    lesson: Callable[[int], WordVectors],
    encoding: str,
    words: Iterable[str] | None = None,
) -> WordVectors:
    """The vectors that the flags name or, with none, `lesson(seed)`. `words` are those to keep."""
    if args.vectors is None:
        notice("No vectors are given, so word2vec learns small ones from a synthetic corpus.")
        return lesson(args.seed)
    path = fetch(PUBLIC_VECTORS)["data"] if args.vectors == PUBLIC_VECTORS else args.vectors
    return WordVectors.load(path, args.limit, words, encoding, args.skip_bad)
