"""Train a recurrent network to predict the next word, and measure its perplexity.

Perplexity is the number of equally likely words that the model is, in effect, choosing from.
With no arguments it learns a synthetic grammar whose best possible perplexity is known.
"""

import argparse
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.rnnlm import LanguageModel
from ch_rnn.support.language_recipes import RECIPES, SMALL, TEXT_OF
from ch_rnn.text_model import learn_language_model
from common.language.commands import add_training_flags, read_texts, report
from common.scripts.cli import flag_values, positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.time_layers import CELLS


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags. Those left out come from the recipe."""
    example = "python ch_rnn/train_language_model.py --data ptb --preset large"
    parser = script_parser(__doc__, example, trains=True)
    add = add_training_flags(parser, list(TEXT_OF), "a saved run")
    add("--preset", choices=list(RECIPES), help="the recipe (default: small for your text)")
    add("--cell", choices=list(CELLS), help="the recurrent layer (default: lstm)")
    add("--wordvec-size", type=positive_int, metavar="D", help="width of a token's vector")
    add("--hidden-size", type=positive_int, metavar="H", help="width of the state")
    add("--tied", action=argparse.BooleanOptionalAction, help="one table for input and output")
    return parser.parse_args(argv)


def main(argv: list[str] | None = None) -> None:
    """Train, score and sample. `learn_language_model` has the five steps."""
    args = parse_args(argv)
    with Run(args, __file__) as run:
        text, valid, test = read_texts(args)
        settings = flag_values(args, SMALL)
        if not run.init:  # a public set is read in its own way, whatever the preset
            settings |= {k: settings[k] or v for k, v in TEXT_OF.get(args.data, {}).items()}
        writer = learn_language_model(
            text,
            valid=valid,
            test=test,
            init=run.init,
            workers=args.workers,
            rng=args.seed,
            checkpoints=run.checkpoints,
            recipe=args.preset or args.data or ("small" if args.train else "lesson"),
            **settings,
        )
        model: LanguageModel = writer.model
        print(f"Trained {model}")
        report(run, writer, writer.settings["cell"].upper())


if __name__ == "__main__":
    run_script(main)
