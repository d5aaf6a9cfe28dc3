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
from common.arrays import as_rng
from common.cli import apply_recipe, positive_int, run_script, script_parser, whole_number
from common.optimizer import Adam
from common.plotting import plot_curves
from common.runs import Run
from common.schedules import linear_decay
from common.trainer import Trainer
from common.translation.corpora import add_corpus_flags, load_corpus
from common.translation.phrasebook import EXAMPLES
from common.translation.training import Task

SIZES = ("d_model", "num_heads", "d_ff", "encoder_blocks", "decoder_blocks")
SMALL: dict[str, Any] = {
    **dict(zip(SIZES, (64, 4, 128, 2, 2))),
    "dropout": 0.1,
    "smoothing": 0.1,
    "norm": "before",
    "weight_decay": 0.1,
    "batch_size": 32,
    "lr": 0.003,
    "warmup": 100,
    "epochs": 40,
}
MEDIUM = {**SMALL, **dict(zip(SIZES, (128, 4, 256, 3, 2))), "batch_size": 96, "warmup": 400}
RECIPES = {
    "lesson": SMALL,
    "addition": {**SMALL, "batch_size": 128, "dropout": 0.0, "epochs": 15},
    "date": {**SMALL, "batch_size": 64, "dropout": 0.0, "epochs": 2},
    "kor-eng": {**MEDIUM, "batch_size": 64, "dropout": 0.25, "epochs": 40},
    "fra-eng": {**MEDIUM, "batch_size": 128, "epochs": 6},
    "multi30k-de-en": {**MEDIUM, "lr": 0.004, "epochs": 15},
    "multi30k-en-de": {**MEDIUM, "lr": 0.004, "dropout": 0.2, "epochs": 40},
}
PAPER = {**dict(zip(SIZES, (512, 8, 2048, 6, 6))), "norm": "after", "lr": 0.0002, "warmup": 400}


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_transformer/train_transformer.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    add_corpus_flags(parser)
    add = parser.add_argument_group("model and training (defaults suit the data)").add_argument
    add("--paper", action="store_true", help="the paper's base model: 6 + 6 blocks of width 512")
    add("--d-model", type=positive_int, metavar="D", help="width of every position's vector")
    add("--num-heads", type=positive_int, metavar="N", help="attention heads")
    add("--d-ff", type=positive_int, metavar="H", help="hidden width of the feed-forward layers")
    add("--encoder-blocks", type=positive_int, metavar="N", help="depth of the encoder")
    add("--decoder-blocks", type=positive_int, metavar="N", help="depth of the decoder")
    add("--norm", choices=("after", "before"), help="LayerNorm after the residual sum, or before")
    add("--dropout", type=float, metavar="P", help="share of numbers dropped")
    add("--smoothing", type=float, metavar="P", help="label smoothing")
    add("--batch-size", type=positive_int, metavar="N", help="sentences in a step")
    add("--lr", type=float, help="Adam's highest learning rate")
    add("--warmup", type=whole_number, metavar="N", help="steps until that rate is reached")
    add("--weight-decay", type=float, metavar="X", help="as in AdamW")
    add("--beam", type=positive_int, default=5, metavar="N", help="beam size for the test")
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

    trainer = Trainer(model, Adam(args.lr, beta2=0.98, weight_decay=args.weight_decay), rng)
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

    translate = task.translator(model)
    if task.corpus.name == "lesson":
        print("\nThe chapter's sentences:")
        for english, _ in EXAMPLES:
            print(f"  {english} -> {translate(english).text}")
    metrics = task.report(model, args.beam)
    run.save_figure(trainer.figure(), "loss")
    if scores := trainer.history.scores:
        curve = {"validation": (range(1, len(scores) + 1), scores)}
        figure = plot_curves(curve, "Greedy translations", "epoch", task.corpus.metric)
        run.save_figure(figure, "validation")
    if (sample := translate((task.test or task.train)[0][0])).pieces:
        run.save_figure(sample.figure("Last decoder block, mean of the heads"), "alignment")
    run.finish(trainer.history, validation=scores, **metrics)


if __name__ == "__main__":
    run_script(main)
