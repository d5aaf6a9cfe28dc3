"""What the scripts of the tagger and the classifier share: flags, files and the final report."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from ch_rnn.labeller import Labeller
from ch_rnn.support.features import FEATURES
from common.conllu import read_conllu
from common.output.plotting import new_figure, plot_curves
from common.scripts.cli import finite_number, positive_int
from common.scripts.data_flags import AddFlag
from common.scripts.runs import Run
from common.tables import read_labelled
from common.time_layers import CELLS


def add_model_flags(parser: argparse.ArgumentParser) -> AddFlag:
    """Add the settings of a recipe. Returns the group's `add_argument`."""
    add = parser.add_argument_group("model and training (defaults suit the data)").add_argument
    add("--init", metavar="MODEL", help="go on training this model, with its words and sizes")
    add("--vectors", metavar="FILE", help="start the embedding from these word vectors")
    add("--features", choices=list(FEATURES), help="what the model sees of each token")
    add("--min-count", type=positive_int, metavar="N", help="rarer features count as unseen")
    add("--wordvec-size", type=positive_int, metavar="D", help="width of a token's vector")
    add("--hidden-size", type=positive_int, metavar="H", help="width of the state")
    add("--cell", choices=list(CELLS), help="the recurrent layer (default: lstm)")
    add("--bidirectional", action=argparse.BooleanOptionalAction, help="also read from the right")
    add("--dropout", type=finite_number, metavar="P", help="share of numbers dropped")
    add("--feature-dropout", type=finite_number, metavar="P", help="share of features dropped")
    add("--batch-size", type=positive_int, metavar="N", help="sequences in a step")
    add("--lr", type=finite_number, help="the highest learning rate")
    add("--weight-decay", type=finite_number, metavar="X", help="as in AdamW")
    return add


def add_column_flags(add: AddFlag) -> None:
    """Add the flags that name a table's columns."""
    add("--text-column", metavar="C", help="by name or number (default: found from the table)")
    add("--label-column", metavar="C", help="by name or number (default: found from the table)")


def read_columns(path: str | Path, args: argparse.Namespace, tags: bool) -> Any:
    """(sentences, tags) from a treebank, or (texts, labels) from a table."""
    if tags:
        return tuple(zip(*read_conllu(path, args.encoding)))
    return read_labelled(path, args.encoding, args.text_column, args.label_column, verbose=True)


def finish(run: Run, labeller: Labeller) -> None:
    """Save the learning curves, the confusion matrix and the scores."""
    history, (figure, (left, right)) = labeller.history, new_figure(1, 2)
    losses = history.loss_steps, history.losses
    scores = np.arange(1, len(history.scores) + 1), history.scores
    plot_curves({"training": losses}, "Training loss", "step", "loss", ax=left)
    plot_curves({"validation": scores}, "Validation", "epoch", history.metric, ax=right)
    run.save_figure(figure, "learning")
    run.save_figure(labeller.report.figure(), "confusion")
    run.finish(history, **labeller.report.metrics)
