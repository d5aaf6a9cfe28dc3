"""Train a recurrent network to label whole texts: by sentiment, or by any classes of yours.

With no arguments it learns from synthetic sentences, then judges two that it has never seen:
"traffic ticket fines" and "traffic is fine". Only the last state reaches the output layer.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.classifier import POOLS
from ch_rnn.features import split_text
from ch_rnn.labeller import Example, Labeller
from ch_rnn.options import add_data_flags
from ch_rnn.sentences import TRAFFIC_SENTENCES, mood_sentences
from ch_rnn.supervised import (
    add_reader_flags,
    fit_to_data,
    learning_curves,
    load_splits,
    new_labeller,
)
from common.optimizer import Adam
from common.output.notices import notice
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import apply_recipe, run_script, script_parser
from common.scripts.runs import Run
from common.tables import read_labelled
from common.trainer import Trainer

REVIEWS: dict[str, Any] = {
    "unit": "words",
    "features": "spelling",
    "min_count": 1,
    "wordvec_size": 32,
    "hidden_size": 64,
    "bidirectional": True,
    "pool": "max",
    "dropout": 0.5,
    "feature_dropout": 0.4,
    "epochs": 8,
    "batch_size": 32,
    "lr": 0.005,
    "weight_decay": 0.1,
}
RECIPES = {
    "sst2": REVIEWS,
    "nsmc": {
        **REVIEWS,
        "unit": "characters",
        "features": "pairs",
        "min_count": 3,
        "dropout": 0.25,
        "feature_dropout": 0.25,
        "epochs": 4,
        "batch_size": 64,
    },
}
LESSON = {
    **REVIEWS,
    "features": "tokens",
    "wordvec_size": 16,
    "hidden_size": 16,
    "bidirectional": False,
    "pool": "last",
    "dropout": 0.0,
    "feature_dropout": 0.0,
    "lr": 0.02,
}


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_rnn/train_sentiment.py --train reviews.csv"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, RECIPES, "a table of texts and labels, or a folder per class")
    add("--text-column", metavar="C", help="by name or number (default: found from the table)")
    add("--label-column", metavar="C", help="by name or number (default: found from the table)")
    add("--unit", choices=("words", "characters", "spaces"), help="(default: suits the data)")
    add = add_reader_flags(parser)
    add("--pool", choices=POOLS, help="the last state, or each unit's maximum over the text")
    return parser.parse_args(argv)


def choose_recipe(args: argparse.Namespace) -> dict[str, Any]:
    """A named set's own recipe. Your file gets that of the set which is read in the same unit."""
    if args.train:
        return RECIPES["nsmc" if args.unit == "characters" else "sst2"]
    return RECIPES.get(args.data, LESSON)


def read_examples(path: Path, args: argparse.Namespace) -> list[Example]:
    """The tokens and the label of each text."""
    texts, labels = read_labelled(path, args.encoding, args.text_column, args.label_column)
    examples = [Example(split_text(text, args.unit), [label]) for text, label in zip(texts, labels)]
    kept = [example for example in examples if example.tokens]
    if not kept:
        raise ValueError(f"{path}: no text has a visible character")
    if len(kept) < len(examples):
        notice(f"{path}: skipped {len(examples) - len(kept)} text(s) with no visible character.")
    return kept


def majority_class(train: Sequence[Example], test: Sequence[Example]) -> float:
    """The accuracy of always giving the commonest training label."""
    commonest = Counter(example.labels[0] for example in train).most_common(1)[0][0]
    return float(np.mean([example.labels[0] == commonest for example in test]))


def show_traffic(labeller: Labeller) -> None:
    """Print the verdict on each of the two sentences."""
    labels = labeller.labels.words
    ys = labeller.probabilities([text.split() for text in TRAFFIC_SENTENCES])
    rows = [(text, labels[y.argmax()], *y) for text, (y,) in zip(TRAFFIC_SENTENCES, ys)]
    print(f"\n{format_table(rows, ['sentence', 'label', *labels])}")


def main(argv: list[str] | None = None) -> None:
    """Train the classifier, and score it beside a baseline."""
    args = parse_args(argv)
    rng = np.random.default_rng(args.seed)
    recipe = choose_recipe(args)
    apply_recipe(args, {"unit": recipe["unit"]})

    train, valid, test = load_splits(
        args, lambda path: read_examples(path, args), mood_sentences, rng
    )
    fit_to_data(args, recipe, len(train))
    labeller = new_labeller("classifier", args, train, rng, pool=args.pool)
    optimizer = Adam(args.lr, beta2=0.99, weight_decay=args.weight_decay)

    run = Run(args, "train_sentiment")
    trainer = Trainer(labeller.model, optimizer, rng)
    trainer.train(
        labeller.batches(train, args.batch_size),
        args.epochs,
        max_grad=1.0,
        schedule=linear_decay(warmup=20),
        validate=lambda: labeller.accuracy(valid),
        higher_is_better=True,
        checkpoints=run.checkpoints(labeller.card),
    )

    accuracy, baseline = labeller.accuracy(test), majority_class(train, test)
    rows = [("always the commonest label", baseline), (args.cell.upper(), accuracy)]
    print(f"\n{format_table(rows, ['classifier', 'test accuracy'])}")
    if recipe is LESSON:
        show_traffic(labeller)
    run.save_figure(learning_curves(trainer, majority_class(train, valid)), "learning")
    run.finish(
        trainer.history,
        test_accuracy=accuracy,
        baseline_accuracy=baseline,
        valid_accuracies=trainer.history.scores,
    )


if __name__ == "__main__":
    run_script(main)
