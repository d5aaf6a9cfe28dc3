"""Ask a vector file for nearest words and analogies.

A query is a word, or three words "a b c" for "a is to b as c is to what?", which can also be
written "b - a + c". Give queries as arguments, or one a line on standard input; each gets one
line of words and cosines. With no arguments: a few queries on a synthetic corpus.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec.vector_flags import add_vector_flags, chosen_vectors
from common.output.notices import notice
from common.scripts.cli import input_lines, positive_int, run_script, script_parser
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


def main(argv: list[str] | None = None) -> None:
    """Answer each query on a line of its own."""
    parser = script_parser(__doc__, EXAMPLE, saves=False)
    add_vector_flags(parser)
    parser.add_argument("queries", nargs="*", help="words or analogies (default: standard input)")
    parser.add_argument("--top", type=positive_int, default=5, help="words in an answer")
    args = parser.parse_intermixed_args(argv)

    vectors = chosen_vectors(args)
    failed = False
    for query in input_lines(args.queries if args.vectors else LESSON, args.encoding):
        try:
            ranking = answer(vectors, query, args.top) if query.strip() else []
        except ValueError as error:  # one typing mistake should not cost a long load
            notice(f"error: {error}")
            ranking, failed = [], True
        nearest = ", ".join(f"{word} {cosine:.3f}" for word, cosine in ranking)
        print(f"{query}: {nearest}" if ranking else "", flush=True)
    if failed:
        sys.exit(1)


if __name__ == "__main__":
    run_script(main)
