"""Train a translator that looks back at the source for each word that it writes.

With no arguments it learns a small synthetic English-Korean grammar, and shows the weights and
the context behind each output word. A named set brings its own sizes and rates.

  --attention additive  BahdanauSeq2seq: the context is found first and enters the cell
  --attention dot       AttentionSeq2seq, the textbook's: a dot product, after the cell
  --attention none      BahdanauSeq2seq with one fixed context, for comparison

translator.py builds and trains the model.
"""

import argparse
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_attention.translator import MODELS, RECIPES, learn_translator
from ch_rnn.support.seq2seq_recipes import add_recipe_flags
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.translation.finish import finish_run
from common.translation.flags import read_data, recipe_name, training_options
from common.translation.phrasebook import EXAMPLES
from common.translation.translation import readable
from common.translation.translator import Translator


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_attention/train_attention.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    add = add_recipe_flags(parser)
    add("--attention", choices=MODELS, help="see above (default: additive)")
    return parser.parse_args(argv)


def explain(translate: Translator, text: str) -> None:
    """Print the weights and the context behind each output word of `text`."""
    result = translate(text)
    if result.alignment is None:
        return
    state = translate.model.start(translate.source.encode(text)[None])
    memory, *_ = state["source"]
    (hs,) = memory  # (S, H)
    contexts = result.alignment @ hs  # (T, H)

    print(f'\nThe encoder turns "{text}" into one state for each word:')
    print(format_table([word, *h[:4], "..."] for word, h in zip(result.source, hs)))
    print("\nEach output word weighs them anew. The weighted sum is its context:")
    rows = zip(readable(result.pieces), result.alignment, contexts)
    header = ["output", *result.source, "|", "context"]
    print(format_table(([word, *a, "|", *c[:4], "..."] for word, a, c in rows), header))
    peaks = (result.source[s] for s in result.alignment.argmax(axis=1))
    print(
        "\nThe largest weights:", ", ".join(map("{} on {}".format, readable(result.pieces), peaks))
    )


def main(argv: list[str] | None = None) -> None:
    """Read the pairs, train the chosen model on them, and report."""
    args = parse(argv)
    with Run(args, __file__) as run:
        data, options = read_data(args), training_options(args, RECIPES)
        translator = learn_translator(**data, init=run.init, checkpoints=run.checkpoints, **options)
        if recipe_name(args) == "lesson":
            explain(translator, EXAMPLES[0][0])
        finish_run(run, {type(translator.model).__name__: translator}, data["pairs"])


if __name__ == "__main__":
    run_script(main)
