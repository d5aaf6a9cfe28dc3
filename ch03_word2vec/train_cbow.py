"""Train CBOW, which learns word vectors by guessing a word from its neighbours.

With no arguments: the lesson on seven words, with one-hot vectors and a softmax.
With --text or --data: BlockCBOW on a real corpus, ending in vectors.bin.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec.block_models import BlockCBOW
from ch03_word2vec.simple_cbow import SimpleCBOW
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

    model = SimpleCBOW(V, s["dimensions"], s["window"], rng=args.seed)
    trainer = Trainer(model, Adam(s["lr"]), rng=args.seed, verbose=False)
    print("CBOW guesses each word from its neighbours.\n")
    lesson.print_data(words, corpus, contexts, target)
    print(f"\nOne-hot: contexts {contexts.shape} -> {x.shape}, target {target.shape} -> {t.shape}")
    print(f"Weights: W_in {model.params[0].shape}, W_out {model.params[-1].shape}")
    print(f"Loss at the start: {model.forward(x, t):.4f}. A blind guess among {V} costs ln {V}.\n")

    run.checkpoints.describe(ModelCard("SimpleCBOW", s, {"words": words}), s)
    whole_loss = partial(model.forward, x, t)  # one batch of 3 says little about the other rows
    trainer.fit(x, t, s["epochs"], batch_size=3, validate=whole_loss, checkpoints=run.checkpoints)
    lesson.print_losses(trainer)

    loss = whole_loss()
    # The mean forgets the order of a context, so the model sees only which words are in it.
    floor = loss_floor([tuple(sorted(context)) for context in contexts], target.tolist())
    print(f"\nLoss at the end: {loss:.4f}, the mean of -log P(target | contexts).")
    if floor > 0:
        print(f"It cannot go below {floor:.4f}: two targets have the same neighbours.")
    print("\nP(word | contexts):")
    lesson.print_predictions(
        words, [lesson.spell(words, c) for c in contexts], model.probabilities(x)
    )
    lesson.finish(run, trainer, words, words, loss, floor)


def real_text(args: argparse.Namespace, run: Run) -> None:
    """Negative sampling on blocks of words. `learn_vectors` shows the five steps."""
    sentences, settings = read_sentences(args, run.init)
    vectors = learn_vectors(
        sentences, BlockCBOW, args.seed, verbose=True, checkpoints=run.checkpoints, **settings
    )
    report(run, vectors)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson, or train on the corpus that the flags name."""
    args = parse_training_flags(__doc__, "train_cbow", argv)
    with Run(args, __file__, protected=["vectors.bin"]) as run:
        if args.text or args.data:
            real_text(args, run)
        else:
            seven_words(args, run)


if __name__ == "__main__":
    run_script(main)
