"""The settings that suit each corpus, for the recurrent translators, and their flags."""

import argparse
from typing import Any

from ch_rnn.seq2seq import Seq2seq
from common.muon import hidden_matrices
from common.optimizer import Adam
from common.scripts.cli import positive_int
from common.translation.options import add_training_flags, chosen_optimizer
from common.translation.training import Task

SMALL: dict[str, Any] = {
    "wordvec_size": 32,
    "hidden_size": 64,
    "dropout": 0.1,
    "smoothing": 0.0,
    "optimizer": "adam",
    "weight_decay": 0.0,
    "batch_size": 32,
    "lr": 0.01,
    "warmup": 20,
    "epochs": 40,
}
# An answer that follows from the input by a rule leaves nothing to regularise.
EXACT = {**SMALL, "wordvec_size": 16, "dropout": 0.0, "optimizer": "muon"}
LANGUAGE: dict[str, Any] = {
    "wordvec_size": 128,
    "hidden_size": 256,
    "dropout": 0.25,
    "smoothing": 0.1,
    "optimizer": "muon",
    "weight_decay": 0.1,
    "batch_size": 128,
    "lr": 0.007,
    "warmup": 50,
    "epochs": 11,
}
RECIPES: dict[str, dict[str, Any]] = {
    "lesson": SMALL,
    "addition": {**EXACT, "hidden_size": 128, "batch_size": 128, "epochs": 8},
    "date": {**EXACT, "batch_size": 64, "epochs": 1},
    "kor-eng": {**LANGUAGE, "hidden_size": 128, "dropout": 0.3, "batch_size": 64, "epochs": 45},
    "fra-eng": {**LANGUAGE, "dropout": 0.1, "batch_size": 192, "epochs": 3},
    "multi30k-de-en": LANGUAGE,
    "multi30k-en-de": LANGUAGE,
}


def recipe_for(task: Task) -> dict[str, Any]:
    """A named corpus's settings. With the user's pairs, more data gets a larger model."""
    pairs = len(task.train)
    if task.corpus.name in RECIPES:
        return RECIPES[task.corpus.name]
    if pairs < 2000:
        return {**SMALL, "epochs": task.epochs_for(max(300, pairs), SMALL["batch_size"])}
    recipe, steps = (RECIPES["kor-eng"], 1400) if pairs < 15000 else (LANGUAGE, 1800)
    return {**recipe, "epochs": max(3, task.epochs_for(steps, recipe["batch_size"]))}


def add_recipe_flags(parser: argparse.ArgumentParser) -> None:
    """A flag for each setting of a recipe, and --beam."""
    add = add_training_flags(parser)
    add("--wordvec-size", type=positive_int, metavar="D", help="width of a token's vector")
    add("--hidden-size", type=positive_int, metavar="H", help="width of a cell's state")


def model_settings(args: argparse.Namespace, task: Task) -> dict[str, Any]:
    """The constructor arguments that every recurrent translator takes."""
    names = "wordvec_size", "hidden_size", "dropout", "smoothing"
    return {**task.sizes, **{name: getattr(args, name) for name in names}}


def optimizer_for(model: Any, args: argparse.Namespace) -> Adam:
    """Adam or, with --optimizer muon, Muon for the matrices inside the model."""
    # An output layer has a column for each word, so it is left to Adam, as the embeddings are.
    output = model.decoder.affine if isinstance(model, Seq2seq) else model.output
    return chosen_optimizer(args, [W for W in hidden_matrices(model) if W is not output.params[0]])
