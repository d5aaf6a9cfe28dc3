"""Training on a real corpus: the settings, and the few lines that join the parts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ch03_word2vec.blocks import Blocks
from ch03_word2vec.cbow import CBOW
from ch03_word2vec.corpus import MORE_WORDS, Corpus
from ch03_word2vec.one_update_sgd import OneUpdateSGD
from ch03_word2vec.skip_gram import SkipGram
from common.core.arrays import Rng, as_rng
from common.core.checks import check_positive
from common.resume import Checkpoints
from common.schedules import linear_decay
from common.trainer import Trainer
from common.vectors import WordVectors

MODELS = {"cbow": CBOW, "skip-gram": SkipGram}
# More words in a step hide Python's cost for it, but `OneUpdateSGD` then passes over more rows.
STEP_WORDS = {"cbow": 2048, "skip-gram": 1024}
ENOUGH_WORDS = 2_000_000  # a short text is read again until training has seen about this many
MOST_EPOCHS = 30  # beyond this, a short text is only learnt by heart
LIMITS = {"window": 100, "negatives": 100, "dimensions": 10_000}


@dataclass
class Settings:
    """gensim's defaults, but for the last two.

    sample:  words that make up more than about this share of the text are thinned out
    epochs:  by default 5, and up to 30 for a short text
    lr:      the first learning rate for each word; it falls to 0. See `learning_rate`.
    """

    model: str = "cbow"
    dimensions: int = 100
    window: int = 5
    min_count: int = 5
    negatives: int = 5
    sample: float = 1e-3
    epochs: int | None = None
    lr: float | None = None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise ValueError(f"unknown model {self.model!r}; choose {' or '.join(MODELS)}")
        sizes = {k: v for k, v in vars(self).items() if k not in ("model", "sample")}
        check_positive("word2vec", **sizes)
        for name, limit in LIMITS.items():
            if sizes[name] > limit:
                raise ValueError(f"word2vec: {name} {sizes[name]} is over the limit of {limit}")

    def epochs_for(self, corpus: Corpus) -> int:
        """The number of passes over this corpus."""
        return self.epochs or min(max(math.ceil(ENOUGH_WORDS / corpus.size), 5), MOST_EPOCHS)

    def learning_rate(self) -> float:
        """`lr`, or else 0.08 for skip-gram and 0.2 for CBOW.

        CBOW's mean hands each neighbour only its share of the gradient, where word2vec.c hands
        over all of it, hence the higher rate. A word's gradient grows with the negatives and, in
        skip-gram, with the window, so with much of either the rate falls to keep steps short.
        """
        rate = 0.2 if self.model == "cbow" else 0.08 * min(1, 6 / (self.window + 1))
        return self.lr or rate * min(1, 15 / self.negatives)

    def block_shape(self) -> tuple[int, int]:
        """The words in a block, and the negatives that they share.

        Longer blocks cut fewer pairs apart, but score more pairs outside the window. Fewer
        negatives would each stand for more pairs, and make the vectors noisier. Skip-gram has
        several pairs for each of CBOW's, so it draws twice as many.
        """
        B = max(8, math.ceil(1.6 * self.window))
        return B, math.ceil(self.negatives * B / 5) * (1 if self.model == "cbow" else 2)


def train(
    corpus: Corpus,
    settings: Settings,
    rng: Rng = None,
    verbose: bool = False,
    checkpoints: Checkpoints | None = None,
) -> Trainer:
    """Train a new model on `corpus`. The trainer holds the `model` and its `history`."""
    check_learnable(corpus, settings)
    rng, window = as_rng(rng), settings.window
    B, shared = settings.block_shape()
    blocks = Blocks(corpus, window, B, settings.sample, STEP_WORDS[settings.model])
    model = MODELS[settings.model](
        len(corpus.vocab), settings.dimensions, window, corpus.ids, settings.negatives, shared, rng
    )
    # The loss is a mean over the N B words of a step, and the rate is meant for each word.
    optimizer = OneUpdateSGD(settings.learning_rate() * blocks.N * B)
    trainer = Trainer(model, optimizer, rng, verbose)
    epochs = settings.epochs_for(corpus)
    trainer.train(blocks, epochs, schedule=linear_decay(), checkpoints=checkpoints)
    return trainer


def learn_vectors(
    sentences: Iterable[Sequence[str]],
    model: str = "skip-gram",
    rng: Rng = None,
    verbose: bool = False,
    **settings: Any,
) -> WordVectors:
    """Train "skip-gram" or "cbow" on lists of tokens, which are read once.

    settings: dimensions=100, window=5, min_count=5, negatives=5, sample=1e-3, epochs, lr
    """
    chosen = Settings(model, **settings)
    corpus = Corpus(sentences, chosen.min_count)
    return WordVectors(corpus.vocab.words, train(corpus, chosen, rng, verbose).model.word_vecs)


def check_learnable(corpus: Corpus, settings: Settings) -> None:
    """Refuse a text from which these settings can learn nothing, and say what to change."""
    if settings.window >= len(corpus.ids):
        raise ValueError(
            f"a window of {settings.window} is wider than the text, which has {len(corpus.ids)} "
            f"words with a count of {settings.min_count} or more; lower --window, {MORE_WORDS}"
        )
    if np.all(corpus.lines[1:] != corpus.lines[:-1]):
        raise ValueError(
            f"no line has two words with a count of {settings.min_count} or more, so no word has "
            f"a neighbour; put a sentence on each line, {MORE_WORDS}"
        )
