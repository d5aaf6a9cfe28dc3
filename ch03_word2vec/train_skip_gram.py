"""Train skip-gram, which learns word vectors by guessing a word's neighbours from the word.

With no arguments: the lesson on seven words, with one-hot vectors and a softmax.
With --text or --data: BlockSkipGram on a real corpus, ending in vectors.bin.
The settings and `learn_vectors`, which both models share, are in train_cbow.py.
"""

import sys
from functools import partial
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec.simple_skip_gram import SimpleSkipGram
from ch03_word2vec.support import lesson
from ch03_word2vec.train_cbow import LessonSettings, command
from common.checkpoint import ModelCard
from common.functions import loss_floor
from common.optimizer import Adam
from common.scripts.cli import run_script
from common.scripts.runs import Run
from common.trainer import Trainer
from common.util import convert_one_hot, create_contexts_target, preprocess


def seven_words(s: LessonSettings, run: Run) -> None:
    """The lesson: from a sentence to ids, to one-hot rows, to a trained model."""
    corpus, word_to_id, _ = preprocess(lesson.TEXT)
    words, V = list(word_to_id), len(word_to_id)
    contexts, target = create_contexts_target(corpus, s.window)
    x, t = convert_one_hot(contexts, V), convert_one_hot(target, V)

    model = SimpleSkipGram(V, s.dimensions, rng=run.args.seed)
    trainer = Trainer(model, Adam(s.lr), rng=run.args.seed, verbose=False)
    print("Skip-gram guesses each word's neighbours from the word.\n")
    lesson.print_data(words, corpus, contexts, target)
    print(f"\nOne-hot: contexts {contexts.shape} -> {x.shape}, target {target.shape} -> {t.shape}")
    print(f"Weights: W_in {model.params[0].shape}, W_out {model.params[-1].shape}")
    print(f"Loss at the start: {model.forward(x, t):.4f}. Each blind guess costs ln {V}.\n")

    run.checkpoints.describe(
        ModelCard("SimpleSkipGram", vars(s), {"words": words}), vars(s), corpus
    )
    whole_loss = partial(model.forward, x, t)  # one batch of 3 says little about the other rows
    trainer.fit(x, t, s.epochs, batch_size=3, validate=whole_loss, checkpoints=run.checkpoints)
    lesson.print_losses(trainer)

    loss = whole_loss()
    # Each of a target's C neighbours is an answer to the same input.
    C = contexts.shape[1]
    floor = C * loss_floor(target.repeat(C).tolist(), contexts.ravel().tolist())
    print(
        f"\nLoss at the end: {loss:.4f}, the mean of -log P(neighbour | target), summed over {C}."
    )
    print(f"Its floor is {floor:.4f}: one distribution must serve all of a word's neighbours.")
    rows = [model.forward(x[[n]], t[[n]]) for n in range(len(t))]
    print(f"That is a mean: rows cost {min(rows):.2f} to {max(rows):.2f}, so a batch can be lower.")
    print("\nP(neighbour | target):")
    targets = [words[i] for i in target]
    lesson.print_predictions(words, targets, model.probabilities(t))
    lesson.finish(run, trainer, words, targets, loss, floor)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson, or train on the corpus that the flags name."""
    command(__file__, __doc__, "skip-gram", seven_words, argv)


if __name__ == "__main__":
    run_script(main)
