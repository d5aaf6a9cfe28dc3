"""Train a Tagger, a recurrent network that gives each word its part of speech.

With no arguments it learns from synthetic sentences, then tags two that it has never seen:
"I work at google" and "I google at work". The words are the same, so only context can tell.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.labeller import Labeller
from ch_rnn.labelling import learn_tagger
from ch_rnn.support.labelling_recipes import TAGGER_RECIPES
from ch_rnn.support.labelling_scripts import add_model_flags, finish, read_columns
from ch_rnn.support.sentences import GOOGLE_SENTENCES, tagged_sentences
from common.output.plotting import new_figure
from common.output.printing import format_table
from common.scripts.cli import flag_values, run_script, script_parser
from common.scripts.data_flags import add_data_flags, data_files
from common.scripts.runs import Run


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_rnn/train_pos_tagger.py --data ud-english-ewt"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, ("ud-english-ewt", "ud-korean-gsd"), "CoNLL-U")
    add("--unit", choices=("words", "subwords", "spaces"), help="how predict.py cuts a line")
    add_model_flags(parser)
    return parser.parse_args(argv)


def show_google(tagger: Labeller, run: Run) -> None:
    """Print each word's probabilities in the two sentences, and draw those of the two that move."""
    tags, sentences = tagger.labels.words, [text.split() for text in GOOGLE_SENTENCES]
    ys = [dict(zip(words, tagger.probabilities([words])[0])) for words in sentences]
    for y in ys:
        rows = [(word, tags[p.argmax()], *p) for word, p in y.items()]
        print(f"\n{format_table(rows, ['word', 'tag', *tags])}")

    print()
    figure, axes = new_figure(1, 2, sharey=True)
    for ax, word in zip(axes, ["google", "work"]):
        first, second = (tags[y[word].argmax()] for y in ys)
        print(f'"{word}" is a {first} in the first sentence, and a {second} in the second.')
        for shift, text, y in zip([-0.2, 0.2], GOOGLE_SENTENCES, ys):
            ax.barh(np.arange(len(tags)) + shift, y[word], 0.4, label=text)
        ax.set_yticks(range(len(tags)), tags)
        ax.set(title=f'"{word}": {first}, then {second}', xlabel="probability", xlim=(0, 1))
    axes[0].set(ylabel="tag", ylim=(len(tags) - 0.5, -0.5))
    axes[0].legend(frameon=False)
    run.save_figure(figure, "tags")


def main(argv: list[str] | None = None) -> None:
    """Read the data, train, and report."""
    args = parse_args(argv)
    with Run(args, __file__) as run:
        files = data_files(args)
        print(f"Data: {args.data or args.train or 'synthetic sentences'}")
        data = {role: read_columns(path, args, tags=True) for role, path in files.items()}
        sentences, tags = data.pop("train") if files else tagged_sentences(args.seed)

        # It builds Tagger(Reader(...)), Adam and the Trainer: read it in labelling.py.
        tagger = learn_tagger(
            sentences,
            tags,
            **data,
            init=run.init,
            vectors=None if args.resume else args.vectors,
            workers=args.workers,
            rng=args.seed,
            checkpoints=run.checkpoints,
            recipe=args.data if files else "lesson",
            **flag_values(args, ["unit", *TAGGER_RECIPES["lesson"]]),
        )

        if not files:
            show_google(tagger, run)
        finish(run, tagger)


if __name__ == "__main__":
    run_script(main)
