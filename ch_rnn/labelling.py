"""Train a classifier or a tagger on data in memory. The two scripts call these functions."""

from pathlib import Path
from typing import Any

import numpy as np

from ch_rnn.classifier import Classifier
from ch_rnn.labeller import Labeller
from ch_rnn.reader import Reader
from ch_rnn.support.examples import label_counts
from ch_rnn.support.labelling_task import Task
from ch_rnn.tagger import Tagger
from common.core.arrays import Rng, as_rng
from common.optimizer import Adam
from common.resume import Checkpoints
from common.schedules import linear_decay
from common.trainer import Trainer
from common.vectors import WordVectors


def learn_classifier(
    texts: Any,
    labels: Any,
    *,
    valid: tuple[Any, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    init: Labeller | str | Path | None = None,
    vectors: WordVectors | str | Path | None = None,
    workers: int | None = None,
    rng: Rng = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    recipe: str | None = None,
    **settings: Any,
) -> Labeller:
    """Train a `Classifier`. Its scores on the test data are in the result's `report`.

    texts, labels:  lists, arrays or pandas columns. Labels are strings, numbers or bools
    valid, test:    (texts, labels) to pick the epoch and to score; by default a tenth of the data
    init:           a result, or its folder, to train further. It keeps its vocabulary and sizes
    vectors:        word vectors, or their file, to start the embedding from
    workers:        cores to split each batch over; by default as many as help
    recipe:         "sst2", "nsmc" or "lesson"; by default the one that suits the unit
    settings:       changes to the recipe, named as the flags of train_sentiment.py. `unit` may be
                    your own tokenizer function, and `cell` your own class
    """
    # 1. The data: cut into tokens, split, and with its features numbered.
    rng, data = as_rng(rng), {"train": (texts, labels), "valid": valid, "test": test}
    task = Task("classifier", data, recipe, settings, init, vectors, checkpoints, rng, verbose)
    s, classes = task.settings, task.labels

    # 2. The model.
    classifier = task.init
    if classifier is None:
        reader = Reader(task.vocab_size, **task.card.settings["reader"], rng=rng, sparse=True)
        model = Classifier(reader, len(classes), s["dropout"], s["pool"], rng)
        classifier = Labeller(model, task.card)
        task.start_from_vectors(classifier)
    counts = label_counts(task.train if s["balance"] else ())
    shares = np.array([1 + counts[label] for label in classes])
    classifier.model.log_prior[...] = np.log(shares / shares.max())

    # 3. The optimizer.
    optimizer = Adam(s["lr"], beta2=0.99, weight_decay=s["weight_decay"])

    # 4. The trainer. Accuracy would hardly notice a rare class, so macro F1 picks the epoch.
    score, metric = ("macro_f1", "macro F1") if s["balance"] else ("accuracy", "accuracy")
    trainer = Trainer(classifier.model, optimizer, rng, verbose, workers)
    trainer.train(
        classifier.batches(task.train, s["batch_size"]),
        s["epochs"],
        max_grad=1.0,
        schedule=linear_decay(warmup=20),
        validate=lambda: getattr(classifier.score(task.valid, workers), score),
        metric=metric,
        higher_is_better=True,
        checkpoints=checkpoints,
    )

    # 5. The result, with its report on the test data.
    return task.finish(classifier, trainer.history, workers)


def learn_tagger(
    sentences: Any,
    tags: Any,
    *,
    valid: tuple[Any, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    init: Labeller | str | Path | None = None,
    vectors: WordVectors | str | Path | None = None,
    workers: int | None = None,
    rng: Rng = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    recipe: str | None = None,
    **settings: Any,
) -> Labeller:
    """Train a `Tagger`. The keywords are those of `learn_classifier`.

    sentences, tags:  for each sentence a list of words and a list of tags, or strings with spaces
    recipe:           "ud-english-ewt" (the default), "ud-korean-gsd" or "lesson"
    settings:         named as the flags of train_pos_tagger.py
    """
    # 1. The data.
    rng, data = as_rng(rng), {"train": (sentences, tags), "valid": valid, "test": test}
    task = Task("tagger", data, recipe, settings, init, vectors, checkpoints, rng, verbose)
    s, classes = task.settings, task.labels

    # 2. The model.
    tagger = task.init
    if tagger is None:
        reader = Reader(task.vocab_size, **task.card.settings["reader"], rng=rng, sparse=True)
        tagger = Labeller(Tagger(reader, len(classes), s["dropout"], rng), task.card)
        task.start_from_vectors(tagger)

    # 3. The optimizer.
    optimizer = Adam(s["lr"], beta2=0.99, weight_decay=s["weight_decay"])

    # 4. The trainer.
    trainer = Trainer(tagger.model, optimizer, rng, verbose, workers)
    trainer.train(
        tagger.batches(task.train, s["batch_size"]),
        s["epochs"],
        max_grad=1.0,
        schedule=linear_decay(warmup=20),
        validate=lambda: tagger.score(task.valid, workers).accuracy,
        metric="accuracy",
        higher_is_better=True,
        checkpoints=checkpoints,
    )

    # 5. The result, with its report on the test data.
    return task.finish(tagger, trainer.history, workers)
