"""Train a recurrent network to predict the next word, and measure its perplexity.

Perplexity is the number of equally likely words that the model is, in effect, choosing from.
With no arguments it learns a synthetic grammar whose best possible perplexity is known.
"""

import argparse
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.options import add_data_flags, add_model_flags, data_files, enough_epochs
from ch_rnn.rnnlm import LanguageModel
from ch_rnn.sentences import AGREEMENT_SENTENCES, agreement_text
from ch_rnn.streams import token_streams
from ch_rnn.text_model import EOS, KIND, TextModel
from common.checkpoint import ModelCard
from common.core.arrays import Array
from common.muon import Muon, hidden_matrices
from common.optimizer import SGD, Adam, Optimizer
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import apply_recipe, positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.text import read_lines
from common.trainer import RnnlmTrainer
from common.trainer.evaluation import eval_perplexity
from common.vocabulary import UNK, Vocabulary

PLAIN = {"tied": False, "dropout": 0.0, "optimizer": "adam", "batch_size": 20}
TIED = {**PLAIN, "tied": True}
PRESETS: dict[str, dict[str, Any]] = {
    "lesson": {**PLAIN, "hidden_size": 32, "epochs": 15, "lr": 0.02},
    "small": {**TIED, "hidden_size": 100, "dropout": 0.2, "epochs": 10, "lr": 0.01},
    "textbook": {**PLAIN, "hidden_size": 100, "optimizer": "sgd", "epochs": 3},
    "large": {
        **TIED,
        "hidden_size": 384,
        "dropout": 0.35,
        "optimizer": "muon",
        "batch_size": 32,
        "epochs": 9,
    },
}
OPTIMIZER_DEFAULTS = {
    "sgd": {"lr": 20.0},
    "adam": {"lr": 0.004, "weight_decay": 0.1},
    "muon": {"lr": 0.004, "weight_decay": 0.15},
}
MAX_GRAD = 0.25


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags, and fill in the rest from the preset."""
    example = "python ch_rnn/train_language_model.py --data ptb --preset large"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, ["ptb"], "plain text")
    add("--unit", choices=("words", "characters", "spaces"), help="(default: suits the data)")
    add("--max-words", type=positive_int, default=10000, metavar="V", help="the rest become <unk>")
    add("--min-count", type=positive_int, metavar="N", help="of a word (default: 2 in --train)")
    add = add_model_flags(parser)
    add("--preset", choices=list(PRESETS), help="(default: textbook for ptb, small for your text)")
    add("--layers", type=positive_int, default=1, metavar="N", help="recurrent layers")
    add("--tied", action=argparse.BooleanOptionalAction, help="one table for input and output")
    add("--optimizer", choices=list(OPTIMIZER_DEFAULTS), help="each brings its own default rate")
    add("--time-size", type=positive_int, default=35, metavar="T", help="steps that BPTT spans")
    args = parser.parse_args(argv)

    args.preset = args.preset or ("textbook" if args.data else "small" if args.train else "lesson")
    preset = dict(PRESETS[args.preset])
    del preset["epochs"]  # they also depend on the length of the text
    if args.optimizer not in (None, preset["optimizer"]):
        preset.pop("lr", None)  # that rate was tuned for the other optimizer
    apply_recipe(args, preset)
    if (args.optimizer, args.cell) == ("sgd", "rnn"):
        apply_recipe(args, {"lr": 5.0})  # without gates, the usual rate learns nothing
    apply_recipe(args, OPTIMIZER_DEFAULTS[args.optimizer])
    apply_recipe(args, {"unit": "spaces" if args.data else "words"})
    # Words seen once stand in for new ones. Otherwise the model learns that <unk> never comes.
    apply_recipe(args, {"min_count": 2 if args.train else 1, "wordvec_size": args.hidden_size})
    if args.tied and args.wordvec_size != args.hidden_size:
        parser.error("tied weights need --wordvec-size equal to --hidden-size; or add --no-tied")
    if args.weight_decay and args.optimizer == "sgd":
        parser.error("--weight-decay needs --optimizer adam or muon")
    return args


def load_text(args: argparse.Namespace, rng: np.random.Generator) -> tuple[Vocabulary, list[Array]]:
    """The vocabulary, and the ids of the training, validation and test text."""
    lines = {role: read_lines(path, args.encoding) for role, path in data_files(args).items()}
    tokens = token_streams(lines or agreement_text(rng), args.unit)
    vocab = Vocabulary.build([tokens["train"]], args.min_count, args.max_words, [EOS], UNK)
    train, valid, test = (vocab.encode(tokens[role]) for role in ("train", "valid", "test"))
    source = args.data or args.train or "Synthetic sentences"
    print(f"{source}: {len(train):,} tokens to train on, {len(vocab):,} in the vocabulary")
    if unknown := np.mean(test == vocab[UNK]):
        print(f"{unknown:.1%} of the test tokens are rare or new, and count as one word, {UNK}.")
    return vocab, [train, valid, test]


def unigram_log_probabilities(vocab: Vocabulary) -> Array:
    """log P(word) from the counts alone, (V,). Adding one leaves no word impossible."""
    return np.log((vocab.counts + 1) / (vocab.counts.sum() + len(vocab)))


def new_optimizer(args: argparse.Namespace, model: LanguageModel) -> Optimizer:
    """The optimizer that the flags name."""
    if args.optimizer == "sgd":
        return SGD(args.lr)
    rates = {"lr": args.lr, "beta2": 0.99, "weight_decay": args.weight_decay}
    return Muon(hidden_matrices(model), **rates) if args.optimizer == "muon" else Adam(**rates)


def main(argv: list[str] | None = None) -> None:
    """Train, score and sample."""
    args = parse_args(argv)
    rng = np.random.default_rng(args.seed)
    vocab, (train, valid, test) = load_text(args, rng)
    usual, per_step = PRESETS[args.preset]["epochs"], args.batch_size * args.time_size
    apply_recipe(args, {"epochs": enough_epochs(usual, len(train), per_step)})

    design = {
        "vocab_size": len(vocab),
        "wordvec_size": args.wordvec_size,
        "hidden_size": args.hidden_size,
        "num_layers": args.layers,
        "cell": args.cell,
        "dropout_ratio": args.dropout,
        "tied": args.tied,
    }
    model = LanguageModel(**design, rng=rng)
    log_p = unigram_log_probabilities(vocab)
    model.output.params[1][...] = log_p  # the bias starts as the baseline; training adds context

    run = Run(args, "train_language_model")
    card = ModelCard(KIND, {"model": design, "unit": args.unit}, {"words": vocab.words})
    trainer = RnnlmTrainer(model, new_optimizer(args, model), rng)
    trainer.fit(
        train[:-1],
        train[1:],
        args.epochs,
        args.batch_size,
        args.time_size,
        MAX_GRAD,
        schedule=linear_decay(warmup=20, hold=0.4),
        validate=lambda: eval_perplexity(model, valid),
        checkpoints=run.checkpoints(card),
    )

    perplexity, baseline = eval_perplexity(model, test), math.exp(-log_p[test[1:]].mean())
    rows = [("word counts alone", baseline), (args.cell.upper(), perplexity)]
    if not (args.data or args.train):  # every sentence is equally likely
        length = len(AGREEMENT_SENTENCES[0].split()) + 1
        rows.append(("the grammar itself", len(AGREEMENT_SENTENCES) ** (1 / length)))
    print(f"\n{format_table(rows, ['model', 'test perplexity'])}")
    print(f"\nA sample:\n{TextModel(model, vocab, args.unit).write(length=40, rng=rng)}")

    scores = trainer.history.scores
    ends = trainer.history.steps // len(scores) * np.arange(1, len(scores) + 1)
    curves: dict[str, Any] = {"training": trainer.curve(), "validation": (ends, scores)}
    run.save_figure(plot_curves(curves, "Perplexity", "step", "perplexity"), "perplexity")
    run.finish(
        trainer.history,
        test_perplexity=perplexity,
        baseline_perplexity=baseline,
        valid_perplexities=scores,
    )


if __name__ == "__main__":
    run_script(main)
