"""Find the documents nearest to a query, and show the word pairs that made each one near.

The documents are the text files of a folder, or the lines of one file. Give queries as
arguments, or one a line on standard input. With no arguments: a few synthetic documents.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from collections.abc import Iterator
from functools import partial

import numpy as np

from common.output.printing import listing, shortened
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.lines import answer_lines
from common.text import read_lines, read_text, text_files
from wmd import synthetic
from wmd.distance import embed_pair
from wmd.support.bags import make_bag
from wmd.support.comparison import compare
from wmd.support.costs import cost_table
from wmd.support.flags import add_word_flags, chosen_stop_words, require_vectors, vectors_for
from wmd.support.index import DocumentIndex
from wmd.support.pruning import Hits

EXAMPLE = 'python wmd/search_documents.py articles/ "a cheap hotel" --vectors google-news'
LESSON = ["Obama speaks to the media in Illinois", "prince fearless guy"]
MOST_PAIRS = 6  # shown for a hit


def read_documents(path: Path, encoding: str) -> dict[str, str]:
    """{where it is: text} for the files of a folder, or for the lines of a file."""
    if path.is_dir():
        found = {f.relative_to(path).as_posix(): read_text(f, encoding) for f in text_files(path)}
    else:
        lines = enumerate(read_lines(path, encoding), 1)
        found = {f"line {number}": line for number, line in lines if line.strip()}
    if not found:
        raise ValueError(f"{path} holds no documents")
    return found


def word_pairs(index: DocumentIndex, query: str, text: str, method: str) -> list[str]:
    """Each query word with the nearest word that it moves to, the closest pairs first."""
    settings = index.vectors, index.stop_words, index.normalize
    if method == "wmd":
        found = compare(query, text, *settings)
        a, b, costs = found.a, found.b, np.where(found.used, found.costs, np.inf)
    else:  # the relaxed problem lets a word move to any other
        a, b, X, Y = embed_pair(query, text, *settings)
        costs = cost_table(X, Y)
    pairs = sorted(zip(costs.min(axis=1), a.words, (b.words[j] for j in costs.argmin(axis=1))))
    return [x if x == y else f"{x} -> {y} {cost:.2f}" for cost, x, y in pairs]


def answers(
    index: DocumentIndex,
    documents: list[tuple[str, str]],
    k: int,
    method: str,
    workers: int | None,
    queries: list[str],
) -> list[str]:
    """The k nearest documents to each query, as text. A blank line gets a blank answer."""
    asked = list(filter(str.strip, queries))
    for query in asked:
        make_bag(query, index.vectors, index.stop_words).require_words("the query")
    found = dict(zip(asked, index.nearest_many(asked, k, method, workers)))
    return [
        "\n".join(describe(index, documents, query, found[query], method)) if query in found else ""
        for query in queries
    ]


def describe(
    index: DocumentIndex, documents: list[tuple[str, str]], query: str, hits: Hits, method: str
) -> Iterator[str]:
    """The lines that show one query's hits."""
    yield f"Query: {shortened(query)}"
    if unknown := make_bag(query, index.vectors, index.stop_words).unknown:
        yield f"Dropped, no vector: {listing(unknown)}"
    for rank, (number, distance) in enumerate(hits, 1):
        name, text = documents[number]
        yield f"{rank:3}. {distance:.4f}  {name}: {shortened(text)}"
        pairs = word_pairs(index, query, text, method) if distance < np.inf else []
        yield f"{'':13}{listing(pairs, MOST_PAIRS) or 'no word to compare'}"
    yield (
        f"{method.upper()} on {'unit-length' if index.normalize else 'raw'} vectors: "
        f"{hits.solved:,} computed, {hits.avoided:,} ruled out by lower bounds.\n"
    )


def main(argv: list[str] | None = None) -> None:
    """Index the documents, and answer each query."""
    parser = script_parser(__doc__, EXAMPLE, saves=False, workers=True)
    add = parser.add_argument
    add("documents", nargs="?", help="a folder of text files, or a file with a document a line")
    add("queries", nargs="*", help="each in quotes (default: standard input)")
    add("--top", type=positive_int, default=5, help="documents in an answer")
    add("--method", choices=("wmd", "rwmd"), default="wmd", help="exact, or the relaxed bound")
    add_word_flags(parser)
    args = parser.parse_intermixed_args(argv)

    if args.documents is None:
        topics = dict(zip(*synthetic.documents(300, args.seed)))
        documents = {f"{topics[text]} {d}": text for d, text in enumerate(topics)}
        print(f"Searching {len(documents):,} synthetic documents.")
        args.queries = LESSON
    else:
        require_vectors(args)
        documents = read_documents(Path(args.documents), args.encoding)
    stop_words = chosen_stop_words(args)
    # A query that is yet to arrive may need any word of the file.
    vectors = vectors_for(args, [*documents.values(), *args.queries] if args.queries else None)
    index = DocumentIndex(documents.values(), vectors, stop_words, not args.raw, list(documents))
    search = partial(answers, index, list(documents.items()), args.top, args.method, args.workers)
    for _, text in answer_lines(args.queries, args.encoding, search):
        print(text)


if __name__ == "__main__":
    run_script(main)
