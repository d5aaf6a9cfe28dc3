"""Classify documents by their nearest neighbours: WMD and its bounds against counting words.

Each split chooses k on validation documents and is scored on test documents; near copies of
a text stay on one side. With no arguments: synthetic documents.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import argparse
import time
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from common.datasets import fetch
from common.output.plotting import new_figure
from common.output.printing import format_table, listing, notice, shortened
from common.runs.progress import format_duration
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.data_flags import add_column_flags
from common.scripts.runs import Run
from common.splits import accuracy_interval
from common.tables import read_labelled
from common.vectors import WordVectors
from wmd import synthetic
from wmd.solver.simplex import check_size
from wmd.support.bags import sift
from wmd.support.counting import CountIndex
from wmd.support.flags import (
    PUBLIC_VECTORS,
    add_word_flags,
    chosen_stop_words,
    require_vectors,
    vectors_for,
)
from wmd.support.index import METHODS, DocumentIndex
from wmd.support.knn import Classifier, Score, Search, Split, copy_keys, make_splits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RECIPES = {
    "twitter": {"vectors": PUBLIC_VECTORS, "stop_words": "none"},  # the paper keeps them too
    "bbcsport": {"vectors": PUBLIC_VECTORS},
}
ENCODINGS = {"twitter": "utf-8", "bbcsport": "latin-1"}
COUNTS = {"bow": "bag of words", "tfidf": "TF-IDF"}


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    """The flags, with a public set's recipe filled in."""
    parser = script_parser(__doc__, "python wmd/classify_documents.py --data twitter", workers=True)
    add, methods = parser.add_argument, [*METHODS, *COUNTS]
    source = parser.add_mutually_exclusive_group().add_argument
    source("documents", nargs="?", help="a table of texts and labels, or a folder for each class")
    source("--data", choices=list(RECIPES), help="a public set, with the GoogleNews vectors")
    add_column_flags(add)
    add("--splits", type=positive_int, default=5, help="random splits to average over")
    add("--skip", choices=methods, action="append", default=[], help="leave this method out")
    add_word_flags(parser)
    args = parser.parse_args(argv)
    if set(args.skip) == set(methods):
        parser.error("--skip leaves no method")
    for name, value in RECIPES.get(args.data, {}).items():
        setattr(args, name, getattr(args, name) or value)
    return args


def read_documents(args: argparse.Namespace) -> tuple[str, list[str], list[str]]:
    """(a name for the data, texts, labels)"""
    if args.data:
        return args.data, *read_labelled(fetch(args.data)["data"], ENCODINGS[args.data])
    if args.documents is None:
        return "synthetic sentences", *synthetic.documents(150, args.seed)
    require_vectors(args)
    texts, labels = read_labelled(
        args.documents, args.encoding, args.text_column, args.label_column, verbose=True
    )
    if len(set(labels)) < 2:
        raise ValueError(f"{args.documents}: every text has the label {labels[0]!r}")
    return Path(args.documents).name, texts, labels


def by_moving(vectors: WordVectors, normalize: bool, method: str, workers: int | None) -> Search:
    """Neighbours by WMD or one of its bounds."""
    return lambda docs, queries, k: DocumentIndex(docs, vectors, None, normalize).nearest_many(
        queries, k, method, workers
    )


def by_counting(idf: bool) -> Search:
    """Neighbours by bag of words or TF-IDF."""
    return lambda docs, queries, k: CountIndex(docs, idf).nearest_many(queries, k)


def score_all(name: str, classifier: Classifier, splits: list[Split]) -> list[Score]:
    """Score each split, and say how far a slow method has got."""
    scores, start = [], time.perf_counter()
    for done, split in enumerate(splits, 1):
        scores.append(classifier.score(split))
        if (seconds := time.perf_counter() - start) > 5:
            notice(f"{name}: split {done} of {len(splits)} after {format_duration(seconds)}")
    return scores


def report(scores: dict[str, list[Score]], guessing: float, data: str) -> "Figure":
    """Print the table, and draw each method's error with a dot for each split."""
    errors = 100 * np.array([[score.error for score in row] for row in scores.values()])
    rows = []
    for (name, row), error in zip(scores.items(), errors):
        # The splits share their documents, so together they prove little more than one does.
        count = round(np.mean([score.tested for score in row]))
        wrong = round(error.mean() * count / 100)
        low, high = accuracy_interval(wrong, count)
        ks, seconds = " ".join(f"{s.k:2}" for s in row), np.mean([s.seconds for s in row])
        cells = f"{error.mean():4.1f} +/- {error.std():.1f}", f"{wrong:,} of {count:,}"
        rows.append((name, *cells, f"{100 * low:4.1f} to {100 * high:.1f}", ks, 1000 * seconds))
    header = ["method", "test error %", "wrong", "95% interval", "chosen k", "CPU ms a query"]
    print("\n" + format_table(rows, header))
    print(f"\nAlways answering the commonest label is wrong {guessing:.1%} of the time.")
    print("+/- is the standard deviation over the splits; count and interval are a mean split's.")

    figure, ax = new_figure(size=(7, 1.4 + 0.35 * len(scores)))
    places = np.arange(len(scores))
    ax.barh(places, errors.mean(axis=1), tick_label=list(scores), alpha=0.5)
    ax.plot(errors, places, "k.", markersize=4)
    ax.invert_yaxis()
    xlabel = "test error in %; lower is better\n(a dot for each way to split the data)"
    ax.set(title=f"Voting by the nearest documents, on {data}", xlabel=xlabel, ylabel="method")
    return figure


def classify(args: argparse.Namespace, run: Run) -> None:
    """Read the documents, and score every method on the same splits."""
    start = time.process_time()
    data, texts, labels = read_documents(args)
    stop_words, vectors = chosen_stop_words(args), vectors_for(args, texts)
    words = [sift(text, vectors, stop_words)[0] for text in texts]
    every = [[word.lower() for word in doc] for doc in words]
    known = [[word for word in doc if word in vectors.index] for doc in words]
    if not any(known):
        raise ValueError(f"no word of {data} has a vector in {args.vectors}")
    if "wmd" not in args.skip:
        m, n = sorted(len(set(doc)) for doc in known)[-2:]
        check_size(m, n, "the two longest documents: ", remedy="add --skip wmd")
    splits = make_splits(keys := copy_keys(texts, every), args.splits, args.seed)

    covered = sum(map(len, known)) / sum(map(len, every))
    classes = Counter(labels).most_common()
    print(f"{data}: {len(texts):,} documents, {len(set(keys)):,} of them different.")
    print(f"Classes: {listing(f'{label} {count:,}' for label, count in classes)}")
    print(f"First example: {labels[0]}: {shortened(texts[0])}")
    print(f"{covered:.0%} of the words have a vector ({'raw' if args.raw else 'unit-length'}).")
    if empty := sum(not doc for doc in known):
        notice(f"{empty:,} document(s) have no word with a vector, and get the commonest label.")

    methods = {
        name.upper(): Classifier(
            by_moving(vectors, not args.raw, name, args.workers), known, labels
        )
        for name in METHODS
        if name not in args.skip
    }
    for method, name in COUNTS.items():
        if method not in args.skip:
            search = by_counting(idf=method == "tfidf")
            methods[name] = Classifier(search, known, labels)
            if covered < 1:  # counting needs no vectors, so it can use the other words too
                methods[f"{name}, all words"] = Classifier(search, every, labels)
    scores = {name: score_all(name, classifier, splits) for name, classifier in methods.items()}

    baseline = classes[0][1] / len(labels)
    run.save_figure(report(scores, 1 - baseline, data), "errors")
    accuracy = {name: 1 - np.mean([s.error for s in row]) for name, row in scores.items()}
    print(f"The lowest error is that of {max(accuracy, key=accuracy.__getitem__)}.")
    if not (args.data or args.documents):
        print("These sentences are made of synonyms, which only vectors see. Try --data twitter.")
    run.finish(
        cpu_seconds=time.process_time() - start,
        test_accuracy=next(iter(accuracy.values())),  # WMD's, unless it is skipped
        baseline_accuracy=baseline,
        accuracy=accuracy,
        splits={name: [score._asdict() for score in row] for name, row in scores.items()},
    )


def main(argv: list[str] | None = None) -> None:
    """Classify the documents that the flags name."""
    args = parse_arguments(argv)
    with Run(args, __file__) as run:
        classify(args, run)


if __name__ == "__main__":
    run_script(main)
