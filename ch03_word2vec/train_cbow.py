"""Train CBOW, which learns word vectors by guessing a word from its neighbours.

With no arguments: the lesson on seven words, with one-hot vectors and a softmax.
With --text or --data: negative sampling on a real corpus, ending in vectors.bin.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec import lesson
from ch03_word2vec.commands import parse_arguments, train_on_corpus
from ch03_word2vec.simple_cbow import SimpleCBOW
from common.checkpoint import ModelCard
from common.optimizer import Adam
from common.scripts.cli import run_script
from common.scripts.runs import Run
from common.trainer import Trainer
from common.util import convert_one_hot, create_contexts_target, preprocess


def seven_words(args: argparse.Namespace) -> None:
    """The lesson: from a sentence to ids, to one-hot rows, to a trained model."""
    corpus, word_to_id, _ = preprocess(lesson.TEXT)
    words, V = list(word_to_id), len(word_to_id)
    contexts, target = create_contexts_target(corpus, args.window)
    x, t = convert_one_hot(contexts, V), convert_one_hot(target, V)

    model = SimpleCBOW(V, args.dimensions, args.window, rng=args.seed)
    trainer = Trainer(model, Adam(args.lr), rng=args.seed, verbose=False)
    run = Run(args, "train_cbow")
    print("CBOW guesses each word from its neighbours.\n")
    lesson.print_data(words, corpus, contexts, target)
    print(f"\nOne-hot: contexts {contexts.shape} -> {x.shape}, target {target.shape} -> {t.shape}")
    print(f"Weights: W_in {model.params[0].shape}, W_out {model.params[-1].shape}")
    print(f"Loss at the start: {model.forward(x, t):.4f}. A blind guess among {V} costs ln {V}.\n")

    card = ModelCard(
        "SimpleCBOW", {"dimensions": args.dimensions, "window": args.window}, {"words": words}
    )
    whole_loss = partial(model.forward, x, t)  # one batch of 3 says little about the other rows
    trainer.fit(
        x, t, args.epochs, batch_size=3, validate=whole_loss, checkpoints=run.checkpoints(card)
    )
    lesson.print_losses(trainer)

    loss = whole_loss()
    # The mean forgets the order of a context, so the model sees only which words are in it.
    floor = lesson.loss_floor([tuple(sorted(context)) for context in contexts], target.tolist())
    print(f"\nLoss at the end: {loss:.4f}, the mean of -log P(target | contexts).")
    if floor > 0:
        print(f"It cannot go below {floor:.4f}: two targets have the same neighbours.")
    print("\nP(word | contexts):")
    lesson.print_predictions(words, [lesson.spell(words, c) for c in contexts], model.predict(x))
    lesson.finish(run, trainer, words, words, loss, floor)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson, or train on the corpus that the flags name."""
    args = parse_arguments(__doc__, "train_cbow", argv)
    if args.text or args.data:
        train_on_corpus(args, "train_cbow", "cbow")
    else:
        seven_words(args)


if __name__ == "__main__":
    run_script(main)
