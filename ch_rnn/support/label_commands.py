"""What the scripts of the tagger and the classifier share: their files, and the final figures."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from ch_rnn.labeller import Labeller
from common.conllu import read_conllu
from common.output.plotting import new_figure, plot_curves
from common.scripts.runs import Run
from common.tables import read_labelled


def read_columns(
    path: str | Path, args: argparse.Namespace, tags: bool, remembered: Any = None
) -> Any:
    """(sentences, tags) from a treebank, or (texts, labels) from a table."""
    if tags:
        return tuple(zip(*read_conllu(path, args.encoding)))
    columns = args.text_column, args.label_column
    return read_labelled(path, args.encoding, *columns, verbose=True, remembered=remembered)


def finish(run: Run, labeller: Labeller) -> None:
    """Save the learning curves, the confusion matrix and the scores."""
    history, (figure, (left, right)) = labeller.history, new_figure(1, 2)
    losses = history.loss_steps, history.losses
    scores = np.arange(1, len(history.scores) + 1), history.scores
    plot_curves({"training": losses}, "Training loss", "step", "loss", ax=left)
    plot_curves({"validation": scores}, "Validation", "epoch", history.metric, ax=right)
    run.save_figure(figure, "learning")
    if labeller.report:
        run.save_figure(labeller.report.figure(), "confusion")
    run.finish(history, **labeller.report.metrics if labeller.report else {})
