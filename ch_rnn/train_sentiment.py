"""Train a Classifier, a recurrent network that labels whole texts: by sentiment, or as you like.

With no arguments it learns from synthetic sentences, then judges two that it has never seen:
"traffic ticket fines" and "traffic is fine". Only the last state reaches the output layer.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.classifier import POOLS
from ch_rnn.labeller import Labeller
from ch_rnn.labelling import learn_classifier
from ch_rnn.support.features import UNITS
from ch_rnn.support.labelling_recipes import CLASSIFIER_RECIPES
from ch_rnn.support.labelling_scripts import add_column_flags, add_model_flags, finish, read_columns
from ch_rnn.support.sentences import TRAFFIC_SENTENCES, mood_sentences
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.scripts.cli import flag_values, run_script, script_parser
from common.scripts.data_flags import add_data_flags, data_files
from common.scripts.runs import Run

SENTIMENTS = {"0": "negative", "1": "positive"}  # in both named sets


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_rnn/train_sentiment.py --train reviews.csv"
    parser = script_parser(__doc__, example, trains=True)
    form = "a table of texts and labels, or a folder per class"
    add = add_data_flags(parser, ("sst2", "nsmc"), form)
    add_column_flags(add)
    add("--unit", choices=UNITS, help="(default: suits the data)")
    add = add_model_flags(parser)
    add("--pool", choices=POOLS, help="the last state, or each unit's maximum over the text")
    add("--balance", action=argparse.BooleanOptionalAction, help="weigh classes alike (default)")
    return parser.parse_args(argv)


def show_traffic(classifier: Labeller, run: Run) -> None:
    """Print and draw the verdict after each word of the two sentences."""
    labels = classifier.labels.words
    figure, axes = new_figure(1, 2, sharey=True)
    for ax, text in zip(axes, TRAFFIC_SENTENCES):
        words = text.split()
        so_far = [" ".join(words[: t + 1]) for t in range(len(words))]
        y = np.concatenate(classifier.probabilities(so_far))  # (T, labels)
        rows = [(read, labels[p.argmax()], *p) for read, p in zip(so_far, y)]
        print(f"\n{format_table(rows, ['read so far', 'label', *labels])}")
        curves = {label: (words, p) for label, p in zip(labels, y.T)}
        plot_curves(curves, f'"{text}": {rows[-1][1]}', "last word read", "probability", ax=ax)
    print("\nTraining judged whole sentences only, so an unfinished one may get either label.")
    run.save_figure(figure, "verdict")


def main(argv: list[str] | None = None) -> None:
    """Read the data, train, and report."""
    args = parse_args(argv)
    with Run(args, __file__) as run:
        files = data_files(args)
        print(f"Data: {args.data or args.train or 'synthetic sentences'}")
        data = {role: read_columns(path, args, tags=False) for role, path in files.items()}
        texts, labels = data.pop("train") if files else mood_sentences(args.seed)

        # It builds Classifier(Reader(...)), Adam and the Trainer: read it in labelling.py.
        classifier = learn_classifier(
            texts,
            labels,
            **data,
            init=run.init,
            vectors=None if args.resume else args.vectors,
            workers=args.workers,
            rng=args.seed,
            checkpoints=run.checkpoints,
            recipe=args.data if files else "lesson",
            class_names=SENTIMENTS if args.data and not run.init else None,
            **flag_values(args, ["unit", *CLASSIFIER_RECIPES["lesson"]]),
        )

        if not files:
            show_traffic(classifier, run)
        finish(run, classifier)


if __name__ == "__main__":
    run_script(main)
