"""Score word vectors on WordSim-353, SimLex-999 and Mikolov's analogy questions.

The three sets are downloaded once. --pairs and --questions take your own tests instead.
With no arguments: vectors and tests from a synthetic corpus.
"""

import argparse
import math
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec import synthetic
from ch03_word2vec.support.commands import VECTOR_SOURCES, add_reading_flags, chosen_vectors
from ch03_word2vec.support.evaluation_files import read_questions, read_scored_pairs
from ch03_word2vec.support.quality import Score, analogy_score, similarity_score
from common.datasets import fetch
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser

EXAMPLE = "python ch03_word2vec/evaluate_vectors.py vectors.bin"


def chosen_tests(args: argparse.Namespace) -> tuple[dict[str, list], dict[str, list]]:
    """The rated pairs by name, and the analogy questions by section."""
    if args.pairs or args.questions:
        pairs = {p: read_scored_pairs(p, args.encoding, args.rating_column) for p in args.pairs}
        return pairs, read_questions(args.questions, args.encoding) if args.questions else {}
    if args.vectors is None:
        return {"shared traits (synthetic)": synthetic.scored_pairs()}, synthetic.questions()
    names = {"WordSim-353": "wordsim353", "SimLex-999": "simlex999"}
    pairs = {title: read_scored_pairs(fetch(name)["data"]) for title, name in names.items()}
    return pairs, read_questions(fetch("analogies")["data"])


def main(argv: list[str] | None = None) -> None:
    """Print each test's score beside the share of it that the vectors cover."""
    parser = script_parser(__doc__, EXAMPLE, saves=False)
    parser.add_argument("vectors", nargs="?", help=VECTOR_SOURCES)
    add_reading_flags(parser.add_argument, limit=300_000)
    add = parser.add_argument
    add("--pairs", action="append", default=[], metavar="FILE", help="lines: word word rating")
    add("--rating-column", type=positive_int, metavar="N", help="of --pairs, counted from 1")
    add("--questions", metavar="FILE", help="lines: a b c d, for a : b = c : d")
    add("--sections", action="store_true", help="also score each section of the questions")
    args = parser.parse_args(argv)

    vectors = chosen_vectors(args, synthetic.trained_vectors, args.encoding)
    pairs, sections = chosen_tests(args)
    analogies = {"analogies": [q for part in sections.values() for q in part]} if sections else {}
    if args.sections:
        analogies |= {f"  {name}": part for name, part in sections.items()}
    rows = [_row(name, "Spearman", similarity_score(vectors, x)) for name, x in pairs.items()]
    rows += [_row(name, "accuracy", analogy_score(vectors, x)) for name, x in analogies.items()]

    print(f"{len(vectors):,} words, {vectors.matrix.shape[1]} dimensions\n")
    print(format_table(rows, ["test", "measure", "score", "scored", "of", "coverage"]))
    print("\nAn item is scored only if all its words have vectors; case is ignored.")


def _row(name: str, measure: str, score: Score) -> tuple:
    value = None if math.isnan(score.value) else score.value
    return name, measure, value, score.covered, score.total, f"{score.covered / score.total:.0%}"


if __name__ == "__main__":
    run_script(main)
