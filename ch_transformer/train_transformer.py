"""Train a Transformer to translate.

With no arguments it learns a small synthetic English-Korean grammar. A named set brings its
own tuned sizes and rates, and any flag overrides them. translator.py builds and trains the model.
"""

import argparse
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.support.translator_recipes import RECIPES
from ch_transformer.translator import learn_translator
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.translation.finish import finish_run
from common.translation.flags import add_training_flags, read_data, training_options


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_transformer/train_transformer.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    add = add_training_flags(parser)
    add("--paper", action="store_true", default=None, help="the paper's 6 + 6 blocks of width 512")
    add("--d-model", type=positive_int, metavar="D", help="width of every position's vector")
    add("--num-heads", type=positive_int, metavar="N", help="attention heads")
    add("--d-ff", type=positive_int, metavar="H", help="hidden width of the feed-forward layers")
    add("--encoder-blocks", type=positive_int, metavar="N", help="depth of the encoder")
    add("--decoder-blocks", type=positive_int, metavar="N", help="depth of the decoder")
    add("--norm", choices=("after", "before"), help="LayerNorm after the residual sum, or before")
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> None:
    """Read the pairs, train a `Transformer` on them, and report."""
    args = parse(argv)
    with Run(args, __file__) as run:
        data, options = read_data(args), training_options(args, RECIPES)
        translator = learn_translator(**data, init=run.init, checkpoints=run.checkpoints, **options)
        finish_run(run, {"Transformer": translator}, data["pairs"])


if __name__ == "__main__":
    run_script(main)
