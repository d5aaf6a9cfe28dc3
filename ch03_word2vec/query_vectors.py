"""Ask a vector file for nearest words and analogies.

A query is a word, or three words "a b c" for "a is to b as c is to what?", which can also be
written "b - a + c". Give queries as arguments, or one a line on standard input; each gets one
line of words and cosines. With no arguments: a few queries on a synthetic corpus.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec import synthetic
from ch03_word2vec.support.commands import VECTOR_SOURCES, add_reading_flags, chosen_vectors
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.lines import answer_lines
from common.vectors import Ranking, WordVectors

EXAMPLE = 'python ch03_word2vec/query_vectors.py vectors.bin paris "king - man + woman"'
LESSON = ["king", "girl", "king - man + woman", "father son queen"]


def answer(vectors: WordVectors, query: str, top: int) -> Ranking:
    """The nearest words for one query. A word that has no vector is tried in lower case."""
    if query in vectors:  # some files have words with spaces in them
        return vectors.most_similar(query, top)
    match [
        word.lower() if word not in vectors and word.lower() in vectors else word
        for word in query.split()
    ]:
        case [word]:
            return vectors.most_similar(word, top)
        case [b, "-" | "−", a, "+", c] | [b, "+", c, "-" | "−", a]:
            return vectors.analogy(a, b, c, top)
        case [a, b, c] if b not in ("+", "-", "−"):
            return vectors.analogy(a, b, c, top)
    raise ValueError(f'{query!r} is not a word, "a b c" or "b - a + c"')


def line_for(vectors: WordVectors, query: str, top: int) -> str:
    """A query with its nearest words and their cosines."""
    nearest = (f"{word} {cosine:.3f}" for word, cosine in answer(vectors, query, top))
    return f"{query}: {', '.join(nearest)}"


def main(argv: list[str] | None = None) -> None:
    """Answer each query on a line of its own."""
    parser = script_parser(__doc__, EXAMPLE, saves=False)
    parser.add_argument("vectors", nargs="?", help=VECTOR_SOURCES)
    add_reading_flags(parser.add_argument)
    parser.add_argument("queries", nargs="*", help="words or analogies (default: standard input)")
    parser.add_argument("--top", type=positive_int, default=5, help="words in an answer")
    args = parser.parse_intermixed_args(argv)

    vectors = chosen_vectors(args, synthetic.trained_vectors, args.encoding)

    def answer_all(queries: list[str]) -> list[str]:
        return [line_for(vectors, query, args.top) if query.strip() else "" for query in queries]

    for _, line in answer_lines(
        args.queries if args.vectors else LESSON, args.encoding, answer_all
    ):
        print(line)


if __name__ == "__main__":
    run_script(main)
