"""Train a Classifier, a recurrent network that labels whole texts: by sentiment, or as you like.

With no arguments it learns from synthetic sentences, then judges two that it has never seen:
"traffic ticket fines" and "traffic is fine". Its output layer gets only the last state.
On real data it gets each unit's maximum over the text.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.classifier import POOLS, Classifier
from ch_rnn.labeller import Labeller
from ch_rnn.reader import Reader
from ch_rnn.support.examples import label_counts
from ch_rnn.support.label_commands import finish, read_columns
from ch_rnn.support.label_data import LabelData, LabelSettings
from ch_rnn.support.sentences import (
    TRAFFIC_SENTENCES,
    mood_sentences,
)
from common.core.arrays import Rng, as_rng
from common.datasets.catalog import SENTIMENTS
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, choose_recipe, fixed, setting
from common.runs.sizes import check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.data_flags import add_column_flags, add_data_flags, data_files
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vectors import WordVectors


@dataclass(frozen=True)
class Settings(LabelSettings):
    """The classifier's own settings. `LabelSettings` has those of the reader and the training.

    A recipe replaces these defaults. `fixed` means that `--init` cannot change the setting.
    """

    pool: str = fixed("max", "the last state, or each unit's maximum over the text", POOLS)
    balance: bool = setting(True, "weigh all classes alike, however rare")
    class_names: dict = fixed(None, "other names for the labels, such as `SENTIMENTS`", flags=())


# A file that is too small for least_epochs to make least_steps also gets min_count=1.
# fmt: off
RECIPES = {
    "lesson": Settings(
        features="tokens", min_count=1, wordvec_size=16, hidden_size=16, bidirectional=False,
        pool="last", dropout=0.0, feature_dropout=0.0,
        optimizer="adam", lr=0.02, warmup=20, weight_decay=0.1, batch_size=32,
        least_epochs=8, least_steps=400,
    ),
    "sst2": Settings(  # also for your own texts, if they are read as words
        features="spelling", min_count=1, wordvec_size=32, hidden_size=64, bidirectional=True,
        pool="max", dropout=0.5, feature_dropout=0.4,
        optimizer="adam", lr=0.01, warmup=20, weight_decay=0.1, batch_size=32,
        least_epochs=8, least_steps=400,
    ),
    "nsmc": Settings(  # and this one, if they are read as characters or subwords
        features="pairs", min_count=3, wordvec_size=32, hidden_size=64, bidirectional=True,
        pool="max", dropout=0.25, feature_dropout=0.25,
        optimizer="adam", lr=0.005, warmup=20, weight_decay=0.1, batch_size=64,
        least_epochs=4, least_steps=400,
    ),
}
# fmt: on


def learn_classifier(
    texts: Any,
    labels: Any,
    *,
    valid: tuple[Any, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    recipe: str | None = None,
    init: Any = None,
    vectors: WordVectors | str | Path | None = None,
    rng: Rng = None,
    workers: int | None = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> Labeller:
    """Train a `Classifier`. Its scores on the test data are in the result's `report`.

    texts, labels:  lists, arrays or pandas columns. Labels are strings, numbers or bools
    valid, test:    (texts, labels) to pick the epoch and to score; by default a tenth of the data
    recipe:         one of `RECIPES`; by default the one that suits the unit
    init:           a result, or its folder, whose copy is trained further
    vectors:        word vectors, or their file, to start the embedding from
    changes:        fields of `Settings`, such as hidden_size=32
    """
    # 1. The data and the settings
    rng = as_rng(rng)
    init = Labeller.start_from(init, changes)
    asked = Settings().changed(changes, init)  # the recipe depends on the data, so it comes later
    columns = {"train": (texts, labels), "valid": valid, "test": test}
    data = LabelData(
        columns, "classifier", asked.unit, init, vectors, verbose, checkpoints, asked.class_names
    )
    data.split(rng)
    recipe = recipe or ("nsmc" if data.unit in ("characters", "subwords") else "sst2")
    s = data.choose_settings(choose_recipe(RECIPES, recipe), changes)
    features = data.features(s)

    # 2. The model
    if init:
        model, design = init.model_for(s)
    else:
        design = {"reader": s.for_reader(), "model": {"dropout": s.dropout, "pool": s.pool}}
        check_size(Reader, {"vocab_size": len(features.vocab), **design["reader"]})
        reader = Reader(len(features.vocab), **design["reader"], rng=rng, sparse=True)
        model = Classifier(reader, len(data.labels), **design["model"], rng=rng)
    if s.balance:  # `Classifier` explains how this helps a rare class
        counts = label_counts(data.train)
        sizes = np.array([1 + counts[label] for label in data.labels])
        model.log_prior[...] = np.log(sizes / sizes.max())
    else:
        model.log_prior[...] = 0
    classifier = data.labeller(model, design, features)
    classifier.record(s, checkpoints, data.seen_in_training())

    # 3. The training
    def validate() -> float:
        report = classifier.score(data.valid, workers)
        return report.macro_f1 if s.balance else report.accuracy  # accuracy hides a rare class

    optimizer = choose_optimizer(s.optimizer, model, s.lr, s.weight_decay, beta2=0.99)
    trainer = Trainer(model, optimizer, rng, verbose, workers)
    trainer.train(
        classifier.batches(data.train, s.batch_size),
        s.epochs,
        max_grad=s.max_grad,
        schedule=linear_decay(s.warmup, hold=s.hold),
        validate=validate if data.valid else None,
        higher_is_better=True,
        keep_best=data.picks_epoch,
        metric="macro F1" if s.balance else "accuracy",
        checkpoints=checkpoints,
    )

    # 4. The test
    classifier.history = trainer.history
    data.score(classifier, workers)
    return classifier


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
    """Read the flags and the data, train, and draw the result."""
    example = "python ch_rnn/train_sentiment.py --train reviews.csv"
    parser = script_parser(__doc__, example, trains=True)
    form = "a table of texts and labels, or a folder per class"
    add = add_data_flags(parser, ("sst2", "nsmc"), form)
    add_column_flags(add)
    add("--vectors", metavar="FILE", help="start the embedding from these word vectors")
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        files = data_files(args)
        print(f"Data: {args.data or args.train or 'synthetic sentences'}")
        data = {role: read_columns(path, args, False, run.columns) for role, path in files.items()}
        texts, labels = data["train"] if files else mood_sentences(args.seed)
        classifier = learn_classifier(
            texts,
            labels,
            valid=data.get("valid"),
            test=data.get("test"),
            recipe=args.data if files else "lesson",
            vectors=None if args.resume else args.vectors,
            class_names=SENTIMENTS if args.data and not run.init else None,
            **run.keywords(Settings),
        )
        if not files:
            show_traffic(classifier, run)
        finish(run, classifier)


if __name__ == "__main__":
    run_script(main)
