"""Train a Tagger, a recurrent network that gives each word its part of speech.

With no arguments it learns from synthetic sentences, then tags two that it has never seen:
"I work at google" and "I google at work". The words are the same, so only context can tell.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.labeller import Labeller
from ch_rnn.reader import Reader
from ch_rnn.support.label_commands import finish, read_columns
from ch_rnn.support.label_data import LabelData, LabelSettings
from ch_rnn.support.sentences import (
    GOOGLE_SENTENCES,
    tagged_sentences,
)
from ch_rnn.tagger import Tagger
from common.core.arrays import Rng, as_rng
from common.output.plotting import new_figure
from common.output.printing import format_table, printable
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, choose_recipe
from common.runs.sizes import check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.data_flags import add_data_flags, data_files
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vectors import WordVectors

# A file that is too small for least_epochs to make least_steps also gets min_count=1.
# fmt: off
ENGLISH = LabelSettings(
    features="spelling", min_count=2, wordvec_size=64, hidden_size=128, bidirectional=True,
    dropout=0.25, feature_dropout=0.25,
    optimizer="adam", lr=0.008, warmup=20, weight_decay=0.05, batch_size=32,
    least_epochs=10, least_steps=400,
)
RECIPES = {
    "lesson": LabelSettings(
        features="tokens", min_count=2, wordvec_size=16, hidden_size=16, bidirectional=False,
        dropout=0.0, feature_dropout=0.0,
        optimizer="adam", lr=0.02, warmup=20, weight_decay=0.05, batch_size=32,
        least_epochs=10, least_steps=400,
    ),
    "ud-english-ewt": ENGLISH,  # also for your own sentences
    "ud-korean-gsd": replace(ENGLISH, least_epochs=12),
}
# fmt: on


def learn_tagger(
    sentences: Any,
    tags: Any,
    *,
    valid: tuple[Any, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    recipe: str | None = None,
    init: Any = None,
    vectors: WordVectors | str | Path | None = None,
    rng: Rng = None,
    workers: int | None = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> Labeller:
    """Train a `Tagger`. Its scores on the test data are in the result's `report`.

    sentences, tags:  for each sentence a list of words and a list of tags, or strings with spaces
    valid, test:      (sentences, tags) to pick the epoch and to score; by default a tenth of them
    recipe:           one of `RECIPES`; by default "ud-english-ewt"
    init:             a result, or its folder, whose copy is trained further
    vectors:          word vectors, or their file, to start the embedding from
    changes:          fields of `LabelSettings`, such as hidden_size=32
    """
    # 1. The data and the settings
    rng = as_rng(rng)
    init = Labeller.start_from(init, changes)
    asked = LabelSettings().changed(changes, init)  # the recipe is suited to the data later
    columns = {"train": (sentences, tags), "valid": valid, "test": test}
    data = LabelData(columns, "tagger", asked.unit, init, vectors, verbose, checkpoints)
    data.split(rng)
    s = data.choose_settings(choose_recipe(RECIPES, recipe or "ud-english-ewt"), changes)
    features = data.features(s)

    # 2. The model
    if init:
        model, design = init.model_for(s)
    else:
        design = {"reader": s.for_reader(), "model": {"dropout": s.dropout}}
        check_size(Reader, {"vocab_size": len(features.vocab), **design["reader"]})
        reader = Reader(len(features.vocab), **design["reader"], rng=rng, sparse=True)
        model = Tagger(reader, len(data.labels), **design["model"], rng=rng)
    tagger = data.labeller(model, design, features)
    tagger.record(s, checkpoints, data.seen_in_training())

    # 3. The training
    def validate() -> float:
        return tagger.score(data.valid, workers).accuracy

    optimizer = choose_optimizer(s.optimizer, model, s.lr, s.weight_decay, beta2=0.99)
    trainer = Trainer(model, optimizer, rng, verbose, workers)
    trainer.train(
        tagger.batches(data.train, s.batch_size),
        s.epochs,
        max_grad=s.max_grad,
        schedule=linear_decay(s.warmup, hold=s.hold),
        validate=validate if data.valid else None,
        higher_is_better=True,
        keep_best=data.picks_epoch,
        metric="accuracy",
        checkpoints=checkpoints,
    )

    # 4. The test
    tagger.history = trainer.history
    data.score(tagger, workers)
    return tagger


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
        ax.set_yticks(range(len(tags)), map(printable, tags))
        ax.set(title=f'"{word}": {first}, then {second}', xlabel="probability", xlim=(0, 1))
    axes[0].set(ylabel="tag", ylim=(len(tags) - 0.5, -0.5))
    axes[0].legend(frameon=False)
    run.save_figure(figure, "tags")


def main(argv: list[str] | None = None) -> None:
    """Read the flags and the data, train, and draw the result."""
    example = "python ch_rnn/train_pos_tagger.py --data ud-english-ewt"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, ("ud-english-ewt", "ud-korean-gsd"), "CoNLL-U")
    add("--vectors", metavar="FILE", help="start the embedding from these word vectors")
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        files = data_files(args)
        print(f"Data: {args.data or args.train or 'synthetic sentences'}")
        data = {role: read_columns(path, args, tags=True) for role, path in files.items()}
        sentences, tags = data["train"] if files else tagged_sentences(args.seed)
        tagger = learn_tagger(
            sentences,
            tags,
            valid=data.get("valid"),
            test=data.get("test"),
            recipe=args.data if files else "lesson",
            vectors=None if args.resume else args.vectors,
            **run.keywords(LabelSettings),
        )
        if not files:
            show_google(tagger, run)
        finish(run, tagger)


if __name__ == "__main__":
    run_script(main)
