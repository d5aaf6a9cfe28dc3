"""Train a GPT to predict the next token, and watch its samples improve.

With no arguments it learns a synthetic grammar whose best possible perplexity is known.
With --init distilgpt2 or --init gpt2 it fine-tunes a pretrained model on your text.
"""

import argparse
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt import GPT
from ch_transformer.gpt_writer import GPTWriter, learn_gpt
from ch_transformer.support.gpt_recipes import RECIPES, TINY
from common.language.commands import add_training_flags, read_texts, report
from common.scripts.cli import flag_values, positive_int, run_script, script_parser
from common.scripts.runs import Run


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags. Those left out come from the recipe."""
    example = "python ch_transformer/train_gpt.py --data shakespeare"
    parser = script_parser(__doc__, example, trains=True)
    add = add_training_flags(parser, ["shakespeare"], GPTWriter.opens)
    add("--preset", choices=list(RECIPES), help="the recipe (default: suits the text's length)")
    add("--d-model", type=positive_int, metavar="D", help="width of a token's vector")
    add("--num-heads", type=positive_int, metavar="N", help="attention heads in a block")
    add("--d-ff", type=positive_int, metavar="H", help="feed-forward width (default: 2 D)")
    add("--context-size", type=positive_int, metavar="T", help="tokens that the model can see")
    add("--epoch-steps", type=positive_int, metavar="N", help="the most steps in an epoch")
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> None:
    """Train, score and sample. `learn_gpt` has the five steps."""
    args = parse_args(argv)
    with Run(args, __file__) as run:
        text, valid, test = read_texts(args)
        own_recipe = None if args.train or args.init else args.data or "lesson"
        writer = learn_gpt(
            text,
            valid=valid,
            test=test,
            init=run.init,
            workers=args.workers,
            rng=args.seed,
            checkpoints=run.checkpoints,
            recipe=args.preset or own_recipe,
            **flag_values(args, TINY),
        )
        model: GPT = writer.model
        print(f"Trained {model}")
        report(run, writer, "GPT")


if __name__ == "__main__":
    run_script(main)
