"""Train an encoder and a decoder, with one vector between them.

With no arguments it learns a small synthetic English-Korean grammar, and sets its translations
beside word-for-word ones. With --data addition it trains three models and draws their curves:

  plain     Seq2seq: the decoder starts from the encoder's last state
  reversed  the same, but the encoder reads the source backwards
  peeky     PeekySeq2seq: reversed, and the decoder is given that state at every step

translator.py builds and trains the models.
"""

import argparse
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.support.seq2seq_recipes import add_recipe_flags
from ch_rnn.translator import MODELS, RECIPES, learn_translator
from ch_rnn.word_for_word import WordForWord
from common.core.tree import evaluating
from common.output.printing import format_table
from common.scripts.cli import finite_number, run_script, script_parser
from common.scripts.runs import Run
from common.time_layers import CELLS
from common.translation.finish import finish_run, scores_of
from common.translation.flags import read_data, recipe_name, training_options
from common.translation.pairs import Pair
from common.translation.phrasebook import EXAMPLES
from common.translation.translation import readable
from common.translation.translator import Translator

DEFAULT_MODELS = {"lesson": ["plain"], "addition": list(MODELS)}  # otherwise, the best: peeky


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    parser = script_parser(__doc__, "python ch_rnn/train_seq2seq.py --data addition", trains=True)
    add = add_recipe_flags(parser)
    add("--model", dest="models", nargs="+", choices=MODELS, help="the last is saved as model.npz")
    add("--cell", choices=CELLS, help="the recurrent layer (default: lstm)")
    add("--teacher-forcing", type=finite_number, metavar="P", help="share of true inputs")
    return parser.parse_args(argv)


def explain(translate: Translator, pairs: list[Pair], test: list[Pair]) -> None:
    """Set the model beside word-for-word translation, and follow one sentence through it."""
    look_up = WordForWord(pairs)
    print("\nWord for word can change neither the order nor the number of words:")
    rows = [(text, look_up(text), translate(text).text, korean) for text, korean in EXAMPLES]
    print(format_table(rows, ["English", "word for word", "seq2seq", "Korean"]))
    theirs = sum(look_up(text) == korean for text, korean in test)
    ours = sum(translate(text).text == korean for text, korean in test)
    print(f"Of {len(test)} test sentences, word for word gets {theirs} right and seq2seq {ours}.")

    text = EXAMPLES[0][0]
    with evaluating(translate.model):
        (h,) = translate.model.encoder.forward(translate.source.encode(text)[None])
    first = " ".join(f"{value:.2f}" for value in h[:5])
    print(f'\nAll that the decoder knows of "{text}" is {len(h)} numbers: {first} ...')
    pieces = readable(translate(text).pieces)
    steps = (f"{fed} -> {said}" for fed, said in zip(["<s>", *pieces], [*pieces, "</s>"]))
    print("It is fed its own last word until it writes the end token:", " | ".join(steps))


def main(argv: list[str] | None = None) -> None:
    """Read the pairs, train each chosen model on them, and report."""
    args = parse(argv)
    with Run(args, __file__) as run:
        data, options = read_data(args), training_options(args, RECIPES)
        default = [None] if args.init else DEFAULT_MODELS.get(recipe_name(args) or "", [None])
        names, translators = list(dict.fromkeys(args.models or default)), {}
        for name in names:
            checkpoints = run.checkpoints.named("model" if name == names[-1] else str(name))
            stopped = args.resume and checkpoints.model_path.exists()
            init = checkpoints.model_path if stopped else args.init
            print(f"\n{name}:\n" if len(names) > 1 else "", end="")
            translator = learn_translator(
                **data, model=name, init=init, checkpoints=checkpoints, **options
            )
            translators[translator.settings["model"]] = translator
            if recipe_name(args) == "lesson":
                explain(translator, data["pairs"], data["test"])
        scores = {
            name: {**scores_of(translator), "cpu_seconds": translator.history.cpu_seconds}
            for name, translator in translators.items()
        }
        finish_run(run, translators, data["pairs"], models=scores)


if __name__ == "__main__":
    run_script(main)
