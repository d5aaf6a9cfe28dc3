"""Train a Transformer to translate.

With no arguments it learns a small synthetic English-Korean grammar. A named set brings its
own tuned sizes and rates, and any flag overrides them.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.transformer import Transformer
from common.core.arrays import as_rng
from common.muon import hidden_matrices
from common.schedules import linear_decay
from common.scripts.cli import apply_recipe, positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.corpora import add_corpus_flags, load_corpus
from common.translation.options import add_training_flags, chosen_optimizer
from common.translation.report import report
from common.translation.training import Task

SIZES = ("d_model", "num_heads", "d_ff", "encoder_blocks", "decoder_blocks")
SMALL: dict[str, Any] = dict(
    zip(SIZES, (64, 4, 128, 2, 2)), norm="before", dropout=0.1, smoothing=0.1
)
SMALL.update(optimizer="adam", lr=0.003, warmup=100, weight_decay=0.1, batch_size=32, epochs=25)
MEDIUM = SMALL | dict(zip(SIZES, (128, 4, 256, 3, 2)), optimizer="muon", lr=0.006, batch_size=128)
PAPER: dict[str, Any] = dict(zip(SIZES, (512, 8, 2048, 6, 6)), norm="after", dropout=0.1)
PAPER.update(optimizer="adam", lr=0.0002, warmup=400)
RECIPES = {
    "lesson": SMALL,
    "addition": SMALL | {"optimizer": "muon", "batch_size": 128, "dropout": 0.0, "epochs": 6},
    "date": SMALL | {"batch_size": 64, "dropout": 0.0, "epochs": 2},
    "kor-eng": MEDIUM | {"batch_size": 64, "dropout": 0.25, "epochs": 25},
    "fra-eng": MEDIUM | {"batch_size": 192, "dropout": 0.05, "epochs": 4},
    "multi30k-de-en": MEDIUM | {"dropout": 0.15, "epochs": 13},
    "multi30k-en-de": MEDIUM
    | {"encoder_blocks": 4, "decoder_blocks": 3, "dropout": 0.3, "epochs": 50},
}


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_transformer/train_transformer.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    add_corpus_flags(parser)
    add = add_training_flags(parser)
    add("--paper", action="store_true", help="the paper's base model: 6 + 6 blocks of width 512")
    add("--d-model", type=positive_int, metavar="D", help="width of every position's vector")
    add("--num-heads", type=positive_int, metavar="N", help="attention heads")
    add("--d-ff", type=positive_int, metavar="H", help="hidden width of the feed-forward layers")
    add("--encoder-blocks", type=positive_int, metavar="N", help="depth of the encoder")
    add("--decoder-blocks", type=positive_int, metavar="N", help="depth of the decoder")
    add("--norm", choices=("after", "before"), help="LayerNorm after the residual sum, or before")
    return parser.parse_args(argv)


def own_recipe(task: Task) -> dict[str, Any]:
    """Settings for the user's pairs: more data gets a larger model and fewer passes."""
    pairs = len(task.train)
    if pairs < 2000:
        return {**SMALL, "epochs": task.epochs_for(max(300, pairs), SMALL["batch_size"])}
    recipe = RECIPES["kor-eng" if pairs < 15000 else "multi30k-de-en"]
    return {**recipe, "epochs": max(5, task.epochs_for(4000, recipe["batch_size"]))}


def main(argv: list[str] | None = None) -> None:
    """Data, model, optimizer, trainer, result."""
    args = parse(argv)
    task = Task(load_corpus(args))
    apply_recipe(args, PAPER if args.paper else {})
    apply_recipe(args, RECIPES.get(task.corpus.name) or own_recipe(task))
    print(task)

    rng = as_rng(args.seed)
    settings = {name: getattr(args, name) for name in (*SIZES, "dropout", "smoothing")}
    settings.update(task.sizes, norm_first=args.norm == "before")
    model = Transformer(**settings, rng=rng)
    print(model)

    optimizer = chosen_optimizer(args, hidden_matrices(model))
    trainer = Trainer(model, optimizer, rng)
    run = Run(args, "transformer")
    trainer.train(
        task.batches(args.batch_size),
        args.epochs,
        max_grad=1.0,
        schedule=linear_decay(args.warmup),
        validate=task.validator(model),
        higher_is_better=True,
        checkpoints=run.checkpoints(task.card(model, settings)),
    )
    report(task, trainer, run, args.beam)


if __name__ == "__main__":
    run_script(main)
