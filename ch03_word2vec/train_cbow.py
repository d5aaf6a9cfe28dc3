"""Train CBOW, which learns word vectors by guessing a word from its neighbours.

With no arguments: the lesson on seven words, with one-hot vectors and a softmax.
With --text or --data: BlockCBOW on a real corpus, ending in vectors.bin.
"""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch03_word2vec.block_models import MODELS, BlockModel
from ch03_word2vec.simple_cbow import SimpleCBOW
from ch03_word2vec.support import lesson
from ch03_word2vec.support.batches import Blocks, context_batches
from ch03_word2vec.support.block_trainer import BlockTrainer, OneUpdateSGD, workers_for
from ch03_word2vec.support.commands import add_text_flags, read_text_lines, report
from ch03_word2vec.support.corpus import Corpus, as_tokens
from ch03_word2vec.support.learnt_vectors import LearntVectors, family_of
from ch03_word2vec.support.texts import TOKENISED
from common.checkpoint import ModelCard
from common.core.arrays import Rng, as_rng
from common.functions import loss_floor
from common.optimizer import Adam
from common.resume import Checkpoints
from common.runs.settings import ABOVE_0, BaseSettings, fixed, kept, setting
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.tokenizer.units import UNITS
from common.trainer import Trainer
from common.util import convert_one_hot, create_contexts_target, preprocess


@dataclass(frozen=True)
class LessonSettings(BaseSettings):
    """The four settings that the lesson has too. Its own values are in `LESSON`."""

    dimensions: int = fixed(100, "numbers in a word's vector", high=10_000)
    window: int = kept(5, "neighbours on each side", high=100)
    epochs: int = setting(None, "passes over the text; if unset, 5 to 30")
    lr: float = setting(
        None, "the rate at the start; if unset, CBOW 0.2, skip-gram 0.07", low=ABOVE_0
    )


@dataclass(frozen=True)
class Settings(LessonSettings):
    """All the settings of `learn_vectors`. The numbers are gensim's.

    With `--init`, a `fixed` setting cannot change, and a `kept` one stays unless you give another.
    """

    model: Any = kept("skip-gram", "a model on blocks by name, or a class", MODELS, flags=())
    negatives: int = fixed(5, "random words for each true one", high=100)
    min_count: int = fixed(5, "rarer words are left out")
    sample: float = kept(0.001, "words above this share of the text are thinned out; 0: none")
    unit: Any = kept(None, "if unset, it suits the text", UNITS, flags=("--unit", "--tokenizer"))
    keep_case: bool = kept(False, "do not put the text in lower case")


LESSON = LessonSettings(dimensions=5, window=1, epochs=1000, lr=0.001)


def seven_words(s: LessonSettings, run: Run) -> None:
    """The lesson: from a sentence to ids, to one-hot rows, to a trained model."""
    corpus, word_to_id, _ = preprocess(lesson.TEXT)
    words, V = list(word_to_id), len(word_to_id)
    contexts, target = create_contexts_target(corpus, s.window)
    x, t = convert_one_hot(contexts, V), convert_one_hot(target, V)

    model = SimpleCBOW(V, s.dimensions, s.window, rng=run.args.seed)
    trainer = Trainer(model, Adam(s.lr), rng=run.args.seed, verbose=False)
    print("CBOW guesses each word from its neighbours.\n")
    lesson.print_data(words, corpus, contexts, target)
    print(f"\nOne-hot: contexts {contexts.shape} -> {x.shape}, target {target.shape} -> {t.shape}")
    print(f"Weights: W_in {model.params[0].shape}, W_out {model.params[-1].shape}")
    print(f"Loss at the start: {model.forward(x, t):.4f}. A blind guess among {V} costs ln {V}.\n")

    run.checkpoints.describe(ModelCard("SimpleCBOW", vars(s), {"words": words}), vars(s), corpus)
    whole_loss = partial(model.forward, x, t)  # one batch of 3 says little about the other rows
    trainer.fit(x, t, s.epochs, batch_size=3, validate=whole_loss, checkpoints=run.checkpoints)
    lesson.print_losses(trainer)

    loss = whole_loss()
    # The mean forgets the order of a context, so the model sees only which words are in it.
    floor = loss_floor([tuple(sorted(context)) for context in contexts], target.tolist())
    print(f"\nLoss at the end: {loss:.4f}, the mean of -log P(target | contexts).")
    why = "two targets have the same neighbours" if floor > 0 else "each context has one target"
    print(f"Its floor is {floor:.4f}: {why}.")
    print("\nP(word | contexts):")
    lesson.print_predictions(
        words, [lesson.spell(words, c) for c in contexts], model.probabilities(x)
    )
    lesson.finish(run, trainer, words, words, loss, floor)


def learn_vectors(
    sentences: Iterable[str | Sequence[str]],
    model: str | type | None = None,
    rng: Rng = None,
    verbose: bool = False,
    *,
    init: Any = None,
    workers: int | None = None,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> LearntVectors:
    """Train word2vec on strings or on lists of tokens, which are read once.

    model:    "skip-gram" (the default) or "cbow", which are the fast models on blocks. Or a class:
              the plain `CBOW` or `SkipGram`, `BlockCBOW` or `BlockSkipGram`, or a subclass
    init:     an earlier result, or its folder, whose copy is trained further
    changes:  fields of `Settings`, such as window=2. unit="words" keeps Korean tokens whole
    """
    # 1. The settings and the data
    rng, changes = as_rng(rng), changes | {"model": model}
    init = LearntVectors.start_from(init, changes)
    s = Settings().changed(changes, init)
    family = family_of(s.model)
    if init and family != family_of(type(init.model)):
        raise ValueError(f"init has model {family_of(type(init.model))}, which cannot change")
    tokens, unit, why = as_tokens(sentences, s.unit, lower=not s.keep_case)
    corpus = Corpus(tokens, s.min_count, unit, init.words if init else None)
    corpus.check_window(s.window)
    if not init:
        corpus.mention_if_short(s.min_count, verbose)
    s = replace(s, unit=unit, epochs=s.epochs or default_epochs(corpus.size))
    if not init and any(word != word.lower() for word in corpus.vocab):  # from lists of tokens
        s = replace(s, keep_case=True)
    if verbose:
        print(f"Unit: {unit}" if init else why, corpus, sep="\n")

    # 2. The model and its optimizer
    model_class: Any = MODELS.get(s.model, s.model)  # "cbow" is BlockCBOW
    V, H = len(corpus.vocab), s.dimensions
    trainer: Trainer
    batches: Any
    if issubclass(model_class, BlockModel):
        s = replace(s, lr=s.lr or default_rate(family, s))
        network = model_class(V, H, s.negatives, rng)
        # A block is B words in a row, with K negatives between them. A batch has N blocks.
        B, K = block_shape(family, s)
        batches = Blocks(corpus, s.window, B, K, s.sample)
        # The loss is a mean over N B words, and the rate is meant for each word.
        optimizer = OneUpdateSGD(s.lr * batches.N * B)
        workers = workers_for(batches, H, workers)
        trainer = BlockTrainer(network, optimizer, rng, verbose, workers)  # it has its own `step`
    else:  # each row draws its own negatives, so a batch in parts would not be the same: one worker
        s = replace(s, lr=s.lr or 0.005)
        network = model_class(V, H, s.window, corpus.ids, s.negatives, rng)
        trainer = Trainer(network, Adam(s.lr), rng, verbose)
        batches = context_batches(corpus, s.window, s.sample)
    if init:
        for W, learnt in zip(network.params, init.model.params):
            W[...] = learnt
    if checkpoints:
        card = LearntVectors.card(corpus.vocab.words, vars(s))
        checkpoints.describe(card, vars(s), corpus.ids, corpus.lines)

    # 3. The training
    trainer.train(batches, s.epochs, schedule=linear_decay(), checkpoints=checkpoints)
    vectors = LearntVectors(corpus.vocab.words, network, vars(s))
    vectors.history, vectors.text_size = trainer.history, corpus.size
    return vectors


def default_epochs(words: int) -> int:
    """5, or enough to read 2 million words. Beyond 30, a short text is only learnt by heart."""
    return min(max(math.ceil(2_000_000 / words), 5), 30)


def default_rate(family: str, s: Settings) -> float:
    """On blocks, 0.2 for CBOW and 0.07 for skip-gram.

    CBOW's mean hands each neighbour only its share of the gradient, where word2vec.c hands
    over all of it, hence the higher rate. A word's gradient grows with the negatives and, in
    skip-gram, with the window, so with much of either the rate falls to keep steps short.
    """
    rate = 0.2 if family == "cbow" else 0.07 * min(1, 6 / (s.window + 1))
    return rate * min(1, 15 / s.negatives)


def block_shape(family: str, s: Settings) -> tuple[int, int]:
    """The B words of a block, and the K negatives that they share.

    Longer blocks cut fewer pairs apart, but score more pairs outside the window. Fewer
    negatives would each stand for more pairs, and make the vectors noisier. Skip-gram has
    several pairs for each of CBOW's, so it draws twice as many.
    """
    B = max(16, math.ceil(1.6 * s.window))
    return B, math.ceil(s.negatives * B / 10) * (1 if family == "cbow" else 2)


def command(
    script: str, doc: str | None, model: str, run_lesson: Callable, argv: list[str] | None
) -> None:
    """The `main` of both word2vec scripts: the lesson, or `model` on a real corpus."""
    example = f"python ch03_word2vec/{Path(script).name} --text book.txt"
    parser = script_parser(doc, example, trains=True)
    add_text_flags(parser)
    Settings().add_flags(
        parser, "settings (the defaults are for a corpus; the lesson takes the first four)"
    )
    args = parser.parse_args(argv)
    if not (args.text or args.data or args.resume):
        for name in ["init", "text_column", *Settings.given_in(args)]:
            if vars(args)[name] is not None and not hasattr(LESSON, name):
                parser.error(f"--{name.replace('_', '-')} needs --text or --data")

    with Run(args, script, protected=["vectors.bin"]) as run:
        if args.text or args.data:
            keywords = run.keywords(Settings)
            if args.data in TOKENISED:
                keywords["unit"] = args.unit or "spaces"
            report(run, learn_vectors(read_text_lines(args), model, verbose=True, **keywords))
        else:
            run_lesson(LESSON.changed(LessonSettings.given_in(args)), run)


def main(argv: list[str] | None = None) -> None:
    """Run the lesson, or train on the corpus that the flags name."""
    command(__file__, __doc__, "cbow", seven_words, argv)


if __name__ == "__main__":
    run_script(main)
