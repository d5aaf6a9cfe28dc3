"""Score our word vectors and gensim's, each with its defaults, as a mean over several seeds."""

import numpy as np

from benchmarks.word2vec import NAMES, gensim_vectors, outcome, text
from ch03_word2vec import learn_vectors
from ch03_word2vec.support.evaluation_files import read_questions
from ch03_word2vec.support.quality import analogy_score
from ch03_word2vec.support.texts import TOKENISED
from common.datasets import fetch
from common.scripts.cli import positive_int, run_script, script_parser


def main(argv: list[str] | None = None) -> None:
    """Print a Markdown row for each model and library: the mean and the standard deviation."""
    example = "python -m benchmarks.word2vec_quality --data brown"
    parser = script_parser(__doc__, example, saves=False, reads=False)
    parser.add_argument("--data", nargs="+", choices=TOKENISED, default=["brown", "ptb"])
    parser.add_argument("--runs", type=positive_int, default=3, help="seeds, from --seed upward")
    args = parser.parse_args(argv)

    sentences = text(tuple(args.data))
    questions = [q for part in read_questions(fetch("analogies")["data"]).values() for q in part]
    print("| Model | WordSim-353 | SimLex-999 | Analogies |\n|---|--:|--:|--:|")
    for model, name in NAMES.items():
        for library, learn in (("ours", learn_vectors), ("gensim", gensim_vectors)):
            runs = (learn(sentences, model, args.seed + run) for run in range(args.runs))
            scores = np.array([[*outcome(v)[0], analogy_score(v, questions).value] for v in runs])
            cells = (f"{column.mean():.3f} ± {column.std():.3f}" for column in scores.T)
            print(f"| {name}, {library}", *cells, sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    run_script(main)
