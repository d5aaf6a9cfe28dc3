"""Before and after `learn_vectors` in a script: reading the text, and showing the result."""

import argparse
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ch03_word2vec.support.learnt_vectors import LearntVectors
from ch03_word2vec.support.texts import TOKENISED, column_lines, file_lines, public_lines
from ch03_word2vec.support.word_map import plot_word_map
from ch03_word2vec.training import RECIPE
from common.output.notices import notice
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.scripts.cli import flag_values
from common.scripts.runs import Run
from common.tokenizer import choose_unit, get_tokenizer

FIRST_LINES = 5000  # from which the unit is chosen
SHORT_TEXT = 200_000  # words


def read_sentences(
    args: argparse.Namespace, init: str | Path | None
) -> tuple[Iterator[list[str]], dict[str, Any]]:
    """The tokens of each line that the flags name, and the settings for `learn_vectors`."""
    if args.data:
        lines = public_lines(args.data)
    elif args.text_column:
        lines = column_lines(args.text, args.text_column, args.encoding)
    else:
        lines = file_lines(args.text, args.encoding)
    first, keep_case = list(islice(lines, FIRST_LINES)), args.keep_case
    start = None if init is None else LearntVectors.start_from(init)
    unit, why = choose_unit(first, ("words", "subwords"), args.unit)
    if args.unit is None and args.data in TOKENISED:
        unit, why = "spaces", "Unit: words, as the corpus has cut them"
    elif args.unit is None and start:
        unit = start.settings["unit"]
        why = f"Unit: {unit}, as in {init}"
    if start:
        keep_case = keep_case or any(word != word.lower() for word in start.words)
    print(why, flush=True)
    tokenizer = get_tokenizer("spaces" if unit == "spaces" else "words", lower=not keep_case)
    settings = flag_values(args, RECIPE) | {"unit": unit, "init": start, "workers": args.workers}
    lines = chain(first, lines)
    if unit != "spaces":  # in a table such as NSMC's, an id or a label is no neighbour of the text
        lines = (cell for line in lines for cell in line.split("\t"))
    return map(tokenizer, lines), settings


def report(run: Run, vectors: LearntVectors) -> None:
    """Save the vectors, print some words' neighbours, and draw them and the loss."""
    vectors.save(run.path("vectors.bin"))
    groups = [[word, *dict(vectors.most_similar(word))] for word in example_words(vectors.words)]
    print("\n" + format_table([(g[0], ", ".join(g[1:])) for g in groups], ["word", "nearest"]))
    if vectors.text_size < SHORT_TEXT:
        fewer = ", and --min-count 2 keeps more words" if vectors.settings["min_count"] > 2 else ""
        notice(
            f"\nThis text is short, so only its frequent words get good vectors. More text helps "
            f"most (a million words or so; --text takes several files){fewer}."
        )
    history, title = vectors.history, f"Training loss of {type(vectors.model).__name__}"
    curves = {"training": (history.loss_steps, history.losses)}
    run.save_figure(plot_curves(curves, title, "step", "loss"), "loss")
    title = "Some words and their nearest neighbours"
    run.save_figure(plot_word_map(vectors, [group[:4] for group in groups], title), "word_map")
    speed = vectors.text_size * history.epochs / history.seconds
    run.finish(history, words=vectors.text_size, vocabulary=len(vectors), words_per_second=speed)


def example_words(words: list[str], count: int = 8) -> list[str]:
    """Frequent words, though not the most frequent, which are words such as "the" and "of"."""
    plain = [word for word in words if word.isalpha() and len(word) > 1] or words
    first, last = min(100, len(plain) // 10), min(800, len(plain) // 2)
    return list(dict.fromkeys(plain[i] for i in np.linspace(first, last, count, dtype=int)))
