"""The settings that suit each corpus, for the recurrent translators, and their flags."""

import argparse
from typing import Any

from ch_rnn.seq2seq import Seq2seq
from common.cli import positive_int, whole_number
from common.muon import Muon, hidden_matrices
from common.optimizer import Adam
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
    "kor-eng": {**LANGUAGE, "hidden_size": 128, "dropout": 0.3, "batch_size": 64, "epochs": 20},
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
    add = parser.add_argument_group("model and training (defaults suit the data)").add_argument
    add("--wordvec-size", type=positive_int, metavar="D", help="width of a token's vector")
    add("--hidden-size", type=positive_int, metavar="H", help="width of a cell's state")
    add("--dropout", type=float, metavar="P", help="share of numbers dropped")
    add("--smoothing", type=float, metavar="P", help="label smoothing")
    add("--batch-size", type=positive_int, metavar="N", help="sentences in a step")
    add("--optimizer", choices=("adam", "muon"), help="Muon needs fewer epochs")
    add("--lr", type=float, help="the highest learning rate")
    add("--warmup", type=whole_number, metavar="N", help="steps until that rate is reached")
    add("--weight-decay", type=float, metavar="X", help="as in AdamW")
    add("--beam", type=positive_int, default=5, metavar="N", help="beam size for the test")


def model_settings(args: argparse.Namespace, task: Task) -> dict[str, Any]:
    """The constructor arguments that every recurrent translator takes."""
    names = "wordvec_size", "hidden_size", "dropout", "smoothing"
    return {**task.sizes, **{name: getattr(args, name) for name in names}}


def optimizer_for(model: Any, args: argparse.Namespace) -> Adam:
    """Adam or, with --optimizer muon, Muon for the matrices inside the model."""
    rates = {"lr": args.lr, "beta2": 0.98, "weight_decay": args.weight_decay}
    if args.optimizer == "adam":
        return Adam(**rates)
    # An output layer has a column for each word, so it is left to Adam, as the embeddings are.
    output = model.decoder.affine if isinstance(model, Seq2seq) else model.output
    return Muon([W for W in hidden_matrices(model) if W is not output.params[0]], **rates)
