"""What the scripts of the tagger and the classifier share: their files, and the final figures."""

import argparse
from pathlib import Path
from typing import Any

from ch_rnn.labeller import Labeller
from common.conllu import read_conllu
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
    run.save_figure(labeller.history.figure(), "learning")
    if labeller.report:
        run.save_figure(labeller.report.figure(), "confusion")
    run.finish(labeller.history, **labeller.report.metrics if labeller.report else {})
