"""Train skip-gram, which learns word vectors by guessing a word's neighbours from the word.

With no arguments: the lesson on seven words, with one-hot vectors and a softmax.
With --text or --data: BlockSkipGram on a real corpus, ending in vectors.bin.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec.block_models import BlockSkipGram
from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.support import lesson
from ch03_word2vec.support.flags import parse_training_flags
from ch03_word2vec.support.text_runs import read_sentences, report
from ch03_word2vec.training import learn_vectors
from common.checkpoint import ModelCard
from common.functions import loss_floor
from common.optimizer import Adam
from common.runs.settings import merge_settings
from common.scripts.cli import flag_values, run_script
from common.scripts.runs import Run
from common.trainer import Trainer
from common.util import convert_one_hot, create_contexts_target, preprocess


def seven_words(args: argparse.Namespace, run: Run) -> None:
    """The lesson: from a sentence to ids, to one-hot rows, to a trained model."""
    s = merge_settings("the lesson", lesson.RECIPE, flag_values(args, lesson.RECIPE))
    corpus, word_to_id, _ = preprocess(lesson.TEXT)
    words, V = list(word_to_id), len(word_to_id)
    contexts, target = create_contexts_target(corpus, s["window"])
    x, t = convert_one_hot(contexts, V), convert_one_hot(target, V)

    model = SimpleSkipGram(V, s["dimensions"], rng=args.seed)
    trainer = Trainer(model, Adam(s["lr"]), rng=args.seed, verbose=False)
    print("Skip-gram guesses each word's neighbours from the word.\n")
    lesson.print_data(words, corpus, contexts, target)
    print(f"\nOne-hot: contexts {contexts.shape} -> {x.shape}, target {target.shape} -> {t.shape}")
    print(f"Weights: W_in {model.params[0].shape}, W_out {model.params[-1].shape}")
    print(f"Loss at the start: {model.forward(x, t):.4f}. Each blind guess costs ln {V}.\n")

    run.checkpoints.describe(ModelCard("SimpleSkipGram", s, {"words": words}), s)
    whole_loss = partial(model.forward, x, t)  # one batch of 3 says little about the other rows
    trainer.fit(x, t, s["epochs"], batch_size=3, validate=whole_loss, checkpoints=run.checkpoints)
    lesson.print_losses(trainer)

    loss = whole_loss()
    # Each of a target's C neighbours is an answer to the same input.
    C = contexts.shape[1]
    floor = C * loss_floor(target.repeat(C).tolist(), contexts.ravel().tolist())
    print(
        f"\nLoss at the end: {loss:.4f}, the mean of -log P(neighbour | target), summed over {C}."
    )
    print(
        f"It cannot go below {floor:.4f}: one distribution must serve all of a word's neighbours."
    )
    rows = [model.forward(x[[n]], t[[n]]) for n in range(len(t))]
    print(f"That is a mean: rows cost {min(rows):.2f} to {max(rows):.2f}, so a batch can be lower.")
    print("\nP(neighbour | target):")
    targets = [words[i] for i in target]
    lesson.print_predictions(words, targets, model.probabilities(t))
    lesson.finish(run, trainer, words, targets, loss, floor)


def real_text(args: argparse.Namespace, run: Run) -> None:
    """Negative sampling on blocks of words. `learn_vectors` shows the five steps."""
    sentences, settings = read_sentences(args, run.init)
    vectors = learn_vectors(
        sentences, BlockSkipGram, args.seed, verbose=True, checkpoints=run.checkpoints, **settings
    )
    report(run, vectors)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson, or train on the corpus that the flags name."""
    args = parse_training_flags(__doc__, "train_skip_gram", argv)
    with Run(args, __file__, protected=["vectors.bin"]) as run:
        if args.text or args.data:
            real_text(args, run)
        else:
            seven_words(args, run)


if __name__ == "__main__":
    run_script(main)
