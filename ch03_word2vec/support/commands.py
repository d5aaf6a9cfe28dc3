"""The scripts' side of word2vec: flags, the text or the vectors that they name, and the report."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ch03_word2vec.support.learnt_vectors import LearntVectors
from ch03_word2vec.support.texts import CORPORA, column_lines, file_lines, public_lines
from ch03_word2vec.support.word_map import plot_word_map
from common.datasets import fetch
from common.output.plotting import plot_curves
from common.output.printing import format_table, notice
from common.scripts.cli import positive_int
from common.scripts.runs import Run
from common.vectors import WordVectors

PUBLIC_VECTORS = "google-news"
VECTOR_SOURCES = f"a word2vec, GloVe or fastText file, a word2vec run's folder, or {PUBLIC_VECTORS}"


def add_text_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `read_text_lines` reads."""
    group = parser.add_argument_group("data (default: the lesson's seven words)")
    source = group.add_mutually_exclusive_group().add_argument
    source(
        "--text", nargs="+", metavar="FILE", help="files or folders; a sentence or paragraph a line"
    )
    source("--data", choices=CORPORA, help="a public corpus, downloaded once")
    group.add_argument("--text-column", metavar="C", help="only this column, by name or number")


def read_text_lines(args: argparse.Namespace) -> Iterator[str]:
    """The lines that the flags name, read as they are needed."""
    if args.data and args.text_column:
        raise ValueError("--text-column is for --text, not for --data")
    if args.data:
        return public_lines(args.data)
    if args.text_column:
        return column_lines(args.text, args.text_column, args.encoding)
    return file_lines(args.text, args.encoding)


def report(run: Run, vectors: LearntVectors) -> None:
    """Save the vectors, print some words' neighbours, and draw them and the loss."""
    vectors.save(run.path("vectors.bin"), overwrite=True)  # `run` has checked that
    groups = [[word, *dict(vectors.most_similar(word))] for word in example_words(vectors.words)]
    print("\n" + format_table([(g[0], ", ".join(g[1:])) for g in groups], ["word", "nearest"]))
    history, title = vectors.history, f"Training loss of {type(vectors.model).__name__}"
    curves = {"training": (history.loss_steps, history.losses)}
    run.save_figure(plot_curves(curves, title, "step", "loss"), "loss")
    title = "Some words and the words nearest to them"
    run.save_figure(plot_word_map(vectors, [group[:4] for group in groups[:5]], title), "word_map")
    speed = vectors.text_size * history.epochs / history.seconds
    run.finish(history, words=vectors.text_size, vocabulary=len(vectors), words_per_second=speed)


def example_words(words: list[str]) -> list[str]:
    """Eight frequent words, though not the most frequent, such as "the" and "of"."""
    plain = [word for word in words if word.isalpha() and len(word) > 1] or words
    first, last = min(100, len(plain) // 10), min(800, len(plain) // 2)
    return list(dict.fromkeys(plain[i] for i in np.linspace(first, last, 8, dtype=int)))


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
