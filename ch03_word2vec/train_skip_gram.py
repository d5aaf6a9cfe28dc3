"""Train skip-gram, which learns word vectors by guessing a word's neighbours from the word.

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
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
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

    model = SimpleSkipGram(V, args.dimensions, rng=args.seed)
    trainer = Trainer(model, Adam(args.lr), rng=args.seed, verbose=False)
    run = Run(args, "train_skip_gram")
    print("Skip-gram guesses each word's neighbours from the word.\n")
    lesson.print_data(words, corpus, contexts, target)
    print(f"\nOne-hot: contexts {contexts.shape} -> {x.shape}, target {target.shape} -> {t.shape}")
    print(f"Weights: W_in {model.params[0].shape}, W_out {model.params[-1].shape}")
    print(f"Loss at the start: {model.forward(x, t):.4f}. Each blind guess costs ln {V}.\n")

    card = ModelCard(
        "SimpleSkipGram", {"dimensions": args.dimensions, "window": args.window}, {"words": words}
    )
    whole_loss = partial(model.forward, x, t)  # one batch of 3 says little about the other rows
    trainer.fit(
        x, t, args.epochs, batch_size=3, validate=whole_loss, checkpoints=run.checkpoints(card)
    )
    lesson.print_losses(trainer)

    loss = whole_loss()
    # Each of a target's C neighbours is an answer to the same input.
    C = contexts.shape[1]
    floor = C * lesson.loss_floor(target.repeat(C).tolist(), contexts.ravel().tolist())
    print(
        f"\nLoss at the end: {loss:.4f}, the mean of -log P(neighbour | target), summed over {C}."
    )
    print(
        f"It cannot go below {floor:.4f}: one distribution must serve all of a word's neighbours."
    )
    print("\nP(neighbour | target):")
    targets = [words[i] for i in target]
    lesson.print_predictions(words, targets, model.predict(t))
    lesson.finish(run, trainer, words, targets, loss, floor)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson, or train on the corpus that the flags name."""
    args = parse_arguments(__doc__, "train_skip_gram", argv)
    if args.text or args.data:
        train_on_corpus(args, "train_skip_gram", "skip-gram")
    else:
        seven_words(args)


if __name__ == "__main__":
    run_script(main)
