"""Tag or classify texts with a model from train_pos_tagger.py or train_sentiment.py, or score it.

Each text gives one line. A tagger prints word/TAG:probability for each word. A classifier prints
the label, a tab and the probability.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.labeller import Labeller
from ch_rnn.support.features import Tokens
from ch_rnn.support.label_commands import read_columns
from common.core.arrays import Array
from common.output.printing import notice
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.data_flags import add_column_flags
from common.scripts.lines import answer_lines


def describe(labeller: Labeller, tokens: Tokens, y: Array, top: int) -> str:
    """One line with the `top` likeliest labels of each row of probabilities in y."""
    labels, ranks = labeller.labels.words, (-y).argsort(axis=1, kind="stable")[:, :top]
    rows = [[(labels[i], p[i]) for i in best] for best, p in zip(ranks.tolist(), y.tolist())]
    if labeller.tags:
        tags = ("|".join(f"{tag}:{p:.2f}" for tag, p in row) for row in rows)
        return " ".join(f"{token}/{tag}" for token, tag in zip(tokens, tags))
    return "\t".join(f"{label}\t{p:.3f}" for row in rows for label, p in row)


def main(argv: list[str] | None = None) -> None:
    """Print one result for each text, or the report on --test."""
    example = 'python ch_rnn/predict.py runs/my-run "I google at work"'
    parser = script_parser(__doc__, example, saves=False, workers=True)
    add = parser.add_argument
    add("model", help="a model.npz, or the run folder that holds it")
    add("texts", nargs="*", default=[], help="(default: the lines of standard input)")
    add("--top", type=positive_int, default=1, metavar="K", help="labels to show, likeliest first")
    add("--test", metavar="FILE", help="score the model on this table, or CoNLL-U for a tagger")
    add_column_flags(add)
    args = parser.parse_intermixed_args(argv)
    if args.test and args.texts:
        parser.error("give texts or --test, not both")

    labeller = Labeller.load(args.model)
    if args.test:
        texts, labels = read_columns(args.test, args, labeller.tags, labeller.columns)
        print(labeller.evaluate(texts, labels, args.workers))
        return

    def answer(lines: list[str]) -> list[tuple[Tokens, Array]]:
        sentences = [labeller.tokens(line) for line in lines]
        return list(zip(sentences, labeller.run(sentences, args.workers)))

    for number, (tokens, y) in answer_lines(args.texts, args.encoding, answer):
        if tokens and not any(token.lower() in labeller.features.vocab for token in tokens):
            notice(f"line {number}: the model knows none of these words, so this is a guess")
        print(describe(labeller, tokens, y, args.top))


if __name__ == "__main__":
    run_script(main)
