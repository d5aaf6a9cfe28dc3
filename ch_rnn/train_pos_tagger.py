"""Train a recurrent network to give each word its part of speech.

With no arguments it learns from synthetic sentences, then tags two that it has never seen:
"I work at google" and "I google at work". The words are the same, so only context can tell.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.labeller import Example, Labeller
from ch_rnn.options import add_data_flags
from ch_rnn.sentences import GOOGLE_SENTENCES, tagged_sentences
from ch_rnn.supervised import (
    add_reader_flags,
    fit_to_data,
    learning_curves,
    load_splits,
    new_labeller,
)
from common.conllu import read_conllu
from common.optimizer import Adam
from common.output.plotting import new_figure, plot_heatmap
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer

TREEBANK: dict[str, Any] = {
    "features": "spelling",
    "min_count": 2,
    "wordvec_size": 64,
    "hidden_size": 128,
    "bidirectional": True,
    "dropout": 0.25,
    "feature_dropout": 0.25,
    "epochs": 10,
    "batch_size": 32,
    "lr": 0.008,
    "weight_decay": 0.05,
}
RECIPES = {"ud-english-ewt": TREEBANK, "ud-korean-gsd": {**TREEBANK, "epochs": 12}}
LESSON = {
    **TREEBANK,
    "features": "tokens",
    "wordvec_size": 16,
    "hidden_size": 16,
    "bidirectional": False,
    "dropout": 0.0,
    "feature_dropout": 0.0,
    "lr": 0.02,
}


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_rnn/train_pos_tagger.py --data ud-english-ewt"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, RECIPES, "CoNLL-U")
    add("--unit", choices=("words", "spaces"), default="words", help="how predict.py cuts a line")
    add_reader_flags(parser)
    return parser.parse_args(argv)


def most_frequent_tag(train: Sequence[Example], test: Sequence[Example]) -> float:
    """The accuracy of giving each word its usual tag, and an unseen word the commonest tag."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for example in train:
        for word, tag in zip(*example):
            counts[word][tag] += 1
    usual = {word: tags.most_common(1)[0][0] for word, tags in counts.items()}
    commonest = Counter(tag for example in train for tag in example.labels).most_common(1)[0][0]
    return float(np.mean([usual.get(w, commonest) == tag for e in test for w, tag in zip(*e)]))


def show_google(labeller: Labeller, run: Run) -> None:
    """Print and draw each word's probabilities in the two sentences."""
    tags, sentences = labeller.labels.words, [text.split() for text in GOOGLE_SENTENCES]
    figure, axes = new_figure(1, 2)
    for ax, words, y in zip(axes, sentences, labeller.probabilities(sentences)):
        rows = [(word, tags[p.argmax()], *p) for word, p in zip(words, y)]
        print(f"\n{format_table(rows, ['word', 'tag', *tags])}")
        plot_heatmap(y.T, tags, words, " ".join(words), "word", "tag", ax, (0, 1), annotate=True)
    run.save_figure(figure, "tags")


def main(argv: list[str] | None = None) -> None:
    """Train the tagger, and score it beside a baseline."""
    args = parse_args(argv)
    rng = np.random.default_rng(args.seed)
    lesson = not (args.data or args.train)

    def read(path: Path) -> list[Example]:
        return [Example(words, tags) for words, tags in read_conllu(path, args.encoding)]

    train, valid, test = load_splits(args, read, tagged_sentences, rng)
    fit_to_data(args, LESSON if lesson else RECIPES.get(args.data, TREEBANK), len(train))
    labeller = new_labeller("tagger", args, train, rng)
    optimizer = Adam(args.lr, beta2=0.99, weight_decay=args.weight_decay)

    run = Run(args, "train_pos_tagger")
    trainer = Trainer(labeller.model, optimizer, rng)
    trainer.train(
        labeller.batches(train, args.batch_size),
        args.epochs,
        max_grad=1.0,
        schedule=linear_decay(warmup=20),
        validate=lambda: labeller.accuracy(valid),
        higher_is_better=True,
        checkpoints=run.checkpoints(labeller.card),
    )

    correct, baseline = labeller.correct(test), most_frequent_tag(train, test)
    seen = {word.lower() for example in train for word in example.tokens}
    unseen = np.array([word.lower() not in seen for example in test for word in example.tokens])
    rows = [("each word's most frequent tag", baseline), (args.cell.upper(), correct.mean())]
    if unseen.any():
        rows.append((f"  on the {unseen.sum():,} unseen words", correct[unseen].mean()))
    print(f"\n{format_table(rows, ['tagger', 'test accuracy'])}")
    if lesson:
        show_google(labeller, run)
    run.save_figure(learning_curves(trainer, most_frequent_tag(train, valid)), "learning")
    run.finish(
        trainer.history,
        test_accuracy=correct.mean(),
        baseline_accuracy=baseline,
        valid_accuracies=trainer.history.scores,
    )


if __name__ == "__main__":
    run_script(main)
