"""The plumbing of the tagger's and the classifier's scripts: flags, splits and a new model."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ch_rnn.features import FEATURES, Features, check_length
from ch_rnn.labeller import Example, Labeller
from ch_rnn.options import AddFlag, add_model_flags, data_files, enough_epochs
from common.checkpoint import ModelCard
from common.output.notices import notice
from common.output.plotting import new_figure, plot_curves
from common.scripts.cli import apply_recipe, positive_int
from common.splits import split_by_key
from common.trainer import Trainer
from common.vectors import WordVectors
from common.vocabulary import Vocabulary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HELD_OUT, MOST_HELD_OUT = 0.1, 3000  # for validation and for the test, where no file is given


def add_reader_flags(parser: argparse.ArgumentParser) -> AddFlag:
    """Add the flags that shape a `Reader`. Returns the group's `add_argument`."""
    add = add_model_flags(parser)
    add("--bidirectional", action=argparse.BooleanOptionalAction, help="also read from the right")
    add("--features", choices=list(FEATURES), help="what the model sees of each token")
    add("--feature-dropout", type=float, metavar="P", help="share of features dropped")
    add("--min-count", type=positive_int, metavar="N", help="rarer features count as unseen")
    add("--vectors", metavar="FILE", help="start the embedding from these word vectors")
    return add


def load_splits(
    args: argparse.Namespace,
    read: Callable[[Path], list[Example]],
    lesson: Callable[[np.random.Generator], list[Example]],
    rng: np.random.Generator,
) -> tuple[list[Example], list[Example], list[Example]]:
    """(train, valid, test). A missing split is cut from the training data and shares no text."""
    splits = {role: read(path) for role, path in data_files(args).items()} or {"train": lesson(rng)}
    for examples in splits.values():
        check_length(max((example.tokens for example in examples), key=len))
    if missing := [role for role in ("valid", "test") if role not in splits]:
        whole = splits["train"]
        share = min(HELD_OUT, MOST_HELD_OUT / len(whole))
        fractions = [1 - share * len(missing)] + [share] * len(missing)
        parts = split_by_key((" ".join(e.tokens).lower() for e in whole), fractions, rng)
        for role, rows in zip(["train", *missing], parts):
            splits[role] = [whole[i] for i in rows]
    train, valid, test = splits["train"], splits["valid"], splits["test"]
    _check_labels(train, validation=valid, test=test)
    source = args.data or args.train or "Synthetic sentences"
    print(
        f"{source}: {len(train):,} to train on, {len(valid):,} to validate, {len(test):,} to test"
    )
    return train, valid, test


def fit_to_data(args: argparse.Namespace, recipe: dict[str, Any], examples: int) -> None:
    """Give unset flags the recipe's values, with more epochs and words for a small file."""
    epochs = enough_epochs(recipe["epochs"], examples, args.batch_size or recipe["batch_size"])
    if epochs > recipe["epochs"]:
        recipe = {**recipe, "epochs": epochs, "min_count": 1}
    apply_recipe(
        args, {key: recipe[key] for key in recipe if key != "wordvec_size" or not args.vectors}
    )


def new_labeller(
    kind: str,
    args: argparse.Namespace,
    train: Sequence[Example],
    rng: np.random.Generator,
    **model: Any,
) -> Labeller:
    """An untrained "tagger" or "classifier" for this data. `model` goes to its constructor."""
    labels = Vocabulary.build(example.labels for example in train)
    features = Features.build(args.features, (e.tokens for e in train), args.min_count)
    vectors = _load_vectors(args, train) if args.vectors else None
    reader = ("wordvec_size", "hidden_size", "cell", "bidirectional", "dropout", "feature_dropout")
    settings = {
        "reader": {name: getattr(args, name) for name in reader},
        "model": {"dropout": args.dropout, **model},
        "features": args.features,
        "unit": args.unit,
    }
    vocabularies = {"features": features.vocab.words, "labels": labels.words}
    labeller = Labeller(ModelCard(kind, settings, vocabularies), rng)
    if vectors is not None:
        notice(f"{labeller.start_from(vectors):,} words start from {args.vectors}.")
    return labeller


def learning_curves(trainer: Trainer, baseline: float) -> "Figure":
    """The training loss, and the validation accuracy beside a baseline's."""
    figure, (left, right) = new_figure(1, 2)
    plot_curves({"training": trainer.curve()}, "Training loss", "step", "loss", ax=left)
    scores = trainer.history.scores
    epochs = np.arange(1, len(scores) + 1)
    curves = {"model": (epochs, scores), "baseline": (epochs, [baseline] * len(scores))}
    plot_curves(curves, "Validation accuracy", "epoch", "accuracy", ax=right)
    return figure


def _check_labels(train: Sequence[Example], **held_out: Sequence[Example]) -> None:
    """Say so if a score will suffer from labels that the model cannot give."""
    known = {label for example in train for label in example.labels}
    if len(known) < 2:
        raise ValueError(f"every training label is {min(known)!r}; there must be two or more")
    for role, examples in held_out.items():
        labels = {label for example in examples for label in example.labels}
        if strange := ", ".join(sorted(labels - known)[:5]):
            problem = f"the {role} data has labels that the training data lacks ({strange})"
            if not labels & known:
                raise ValueError(
                    f"{problem}, and none that it has ({', '.join(sorted(known)[:5])})"
                )
            notice(f"Note: {problem}. They count as mistakes.")


def _load_vectors(args: argparse.Namespace, train: Sequence[Example]) -> WordVectors:
    """The vectors of the training words. Their width becomes the embedding's."""
    tokens = {token for example in train for token in example.tokens}
    spellings = {form for token in tokens for form in (token, token.lower(), token.capitalize())}
    vectors = WordVectors.load(args.vectors, words=spellings)
    width = vectors.matrix.shape[1]
    if args.wordvec_size not in (None, width):
        raise ValueError(f"{args.vectors} has vectors of width {width}; leave out --wordvec-size")
    args.wordvec_size = width
    return vectors
