"""From lists of tokens to word vectors."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ch03_word2vec.block_models import MODELS
from ch03_word2vec.support.block_trainer import MOST_PARTS, BlockTrainer
from ch03_word2vec.support.blocks import Blocks
from ch03_word2vec.support.corpus import Corpus
from ch03_word2vec.support.learnt_vectors import FAMILIES, LearntVectors, new_model, on_blocks
from ch03_word2vec.support.one_update_sgd import OneUpdateSGD
from ch03_word2vec.support.windows import window_batches
from common.core.arrays import Rng, as_rng
from common.fast.cores import choose_workers
from common.optimizer import Adam
from common.resume import Checkpoints
from common.runs.settings import merge_settings
from common.schedules import linear_decay
from common.trainer import Trainer

RECIPE = {  # gensim's defaults, but for the last two
    "unit": "words",
    "dimensions": 100,
    "window": 5,
    "min_count": 5,
    "negatives": 5,
    "sample": 1e-3,
    "epochs": None,  # see `default_epochs`
    "lr": None,  # see `default_rate`
}
UNITS = ("words", "spaces", "subwords", "characters")
LIMITS = {"window": 100, "negatives": 100, "dimensions": 10_000}
LEAST_SHARED = 150_000  # words x dimensions; smaller batches gain nothing from more cores


def learn_vectors(
    sentences: Iterable[Sequence[str]],
    model: str | type | None = None,
    rng: Rng = None,
    verbose: bool = False,
    *,
    init: LearntVectors | str | Path | None = None,
    workers: int | None = None,
    checkpoints: Checkpoints | None = None,
    **settings: Any,
) -> LearntVectors:
    """Train word2vec on lists of tokens, which are read once.

    model:     "skip-gram" (the default) or "cbow", which are the fast models on blocks. Or a class:
               the plain `CBOW` or `SkipGram`, `BlockCBOW` or `BlockSkipGram`, or a subclass
    init:      an earlier result or its folder, to train further with its vocabulary and settings
    settings:  dimensions=100, window=5, min_count=5, negatives=5, epochs, and
      unit:    "words" takes the tokens as they are. "subwords", which suits Korean, Japanese,
               Chinese and Thai, and "characters" cut them further
      sample:  words that make up more than about this share (0.001) of the text are thinned out
      lr:      the first learning rate; it falls to 0
    """
    start = None if init is None else LearntVectors.start_from(init, model)
    s = _settings(model, start, settings)
    rng = as_rng(rng)

    # 1. The data
    corpus = Corpus(sentences, s["min_count"], s["unit"], start.words if start else None)
    corpus.check_window(s["window"])
    s["epochs"] = s["epochs"] or default_epochs(corpus.size)
    s["lr"] = s["lr"] or default_rate(s)
    if verbose:
        print(corpus)
    if checkpoints:
        card = LearntVectors.card(corpus.vocab.words, s)
        checkpoints.describe(card, s, corpus.ids, corpus.lines)

    # 2. The model
    network = new_model(s, len(corpus.vocab), corpus.ids, rng)
    for W, learnt in zip(network.params, start.model.params if start else ()):
        W[...] = learnt

    # 3. The optimizer, and 4. the trainer
    options: dict[str, Any] = {"schedule": linear_decay(), "checkpoints": checkpoints}
    if on_blocks(s):
        B, K = block_shape(s)
        blocks = Blocks(corpus, s["window"], B, K, s["sample"])
        # The loss is a mean over a step's words, and the rate is meant for each.
        optimizer = OneUpdateSGD(s["lr"] * blocks.N * B)
        work = math.inf if blocks.N * B * s["dimensions"] >= LEAST_SHARED else 0
        workers = min(choose_workers(workers, work), MOST_PARTS)
        block_trainer = BlockTrainer(network, optimizer, rng, verbose, workers)
        block_trainer.learn(blocks, s["epochs"], **options)
        history = block_trainer.history
    else:  # each row draws its own negatives, so a batch in parts would not be the same: one worker
        trainer = Trainer(network, Adam(s["lr"]), rng, verbose)
        trainer.train(window_batches(corpus, s["window"], s["sample"]), s["epochs"], **options)
        history = trainer.history

    # 5. The result
    vectors = LearntVectors(corpus.vocab.words, network, s)
    vectors.history, vectors.text_size = history, corpus.size
    return vectors


def default_epochs(words: int) -> int:
    """5, or enough to see 2 million words. Beyond 30, a short text is only learnt by heart."""
    return min(max(math.ceil(2_000_000 / words), 5), 30)


def default_rate(s: dict[str, Any]) -> float:
    """On blocks, 0.07 for skip-gram and 0.2 for CBOW. The plain models' is for Adam.

    CBOW's mean hands each neighbour only its share of the gradient, where word2vec.c hands
    over all of it, hence the higher rate. A word's gradient grows with the negatives and, in
    skip-gram, with the window, so with much of either the rate falls to keep steps short.
    """
    if not on_blocks(s):
        return 0.005
    rate = 0.2 if s["model"] == "cbow" else 0.07 * min(1, 6 / (s["window"] + 1))
    return rate * min(1, 15 / s["negatives"])


def block_shape(s: dict[str, Any]) -> tuple[int, int]:
    """The B words of a block, and the K negatives that they share.

    Longer blocks cut fewer pairs apart, but score more pairs outside the window. Fewer
    negatives would each stand for more pairs, and make the vectors noisier. Skip-gram has
    several pairs for each of CBOW's, so it draws twice as many.
    """
    B = max(16, math.ceil(1.6 * s["window"]))
    return B, math.ceil(s["negatives"] * B / 10) * (1 if s["model"] == "cbow" else 2)


def _settings(model: Any, start: LearntVectors | None, given: dict[str, Any]) -> dict[str, Any]:
    """The recipe, or the settings of `start`, with the caller's changes."""
    name, kind = model, None
    if isinstance(model, type):
        name = next((name for name, kinds in FAMILIES.items() if issubclass(model, kinds)), model)
        kind = None if model in MODELS.values() else model
    if name not in (None, *MODELS):
        raise ValueError(
            f"unknown model {model!r}; choose {' or '.join(MODELS)}, "
            "or a subclass of SkipGram or CBOW"
        )
    recipe = {"model": "skip-gram", **RECIPE}
    if start:  # the epochs and the rate suit a text, and are chosen anew
        recipe |= start.settings | {"epochs": None, "lr": None}
    s = merge_settings("learn_vectors", recipe, {"model": name, **given}, {"unit": UNITS})
    if model is not None:
        s.pop("model_class", None)
    if kind is not None:
        s["model_class"] = kind
    for key, limit in LIMITS.items():
        if s[key] > limit:
            raise ValueError(f"learn_vectors: {key} {s[key]} is over the limit of {limit}")
    for key in ("model", "dimensions", "negatives") if start else ():
        if s[key] != recipe[key]:
            raise ValueError(f"learn_vectors: init has {key} {recipe[key]}, not {s[key]}")
    return s
