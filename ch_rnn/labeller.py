"""A tagger or a classifier with its features and labels: tokens in, probabilities out."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ch_rnn.classifier import Classifier
from ch_rnn.features import Features, Tokens
from ch_rnn.reader import SCALE, Reader
from ch_rnn.tagger import Tagger
from common.batches import Batch, BatchSource, by_length, length_buckets
from common.checkpoint import ModelCard, read_model
from common.core.arrays import Array, Rng, as_rng, pad
from common.core.tree import evaluating
from common.functions import softmax
from common.vectors import WordVectors
from common.vocabulary import Vocabulary

MODELS: dict[str, Any] = {"tagger": Tagger, "classifier": Classifier}
BATCH_TOKENS = 4096  # in one batch of predictions, padding included
TRAINING_TOKENS = 32_768  # the same for training: long documents come in smaller batches


class Example(NamedTuple):
    """A sentence and its labels: one for each token, or a single one for the whole."""

    tokens: Tokens
    labels: Sequence[str]


class Labeller:
    """Builds the model that a card describes, and moves between its ids and text.

    card.kind:          "tagger" or "classifier"
    card.settings:      "reader" and "model" (their constructors' sizes), "features", "unit"
    card.vocabularies:  "features" and "labels"
    """

    def __init__(self, card: ModelCard, rng: Rng = None) -> None:
        self.card, self.unit, rng = card, card.settings["unit"], as_rng(rng)
        self.features = Features(card.settings["features"], card.vocabularies["features"])
        self.labels = Vocabulary(card.vocabularies["labels"])
        reader = Reader(len(self.features.vocab), **card.settings["reader"], rng=rng)
        self.model = MODELS[card.kind](reader, len(self.labels), **card.settings["model"], rng=rng)
        self.tags = card.kind == "tagger"

    @classmethod
    def load(cls, path: str | Path) -> "Labeller":
        """Read what `train_pos_tagger.py` or `train_sentiment.py` saved."""
        saved = read_model(path, list(MODELS))
        labeller = cls(saved.card, rng=0)
        saved.load_into(labeller.model)
        return labeller

    def start_from(self, vectors: WordVectors) -> int:
        """Copy word vectors into the embedding, and return how many words received one.

        All are scaled by one factor, to the size of the random vectors beside them.
        """
        rows = {}
        for word in reversed(vectors.words):  # our words are lower-cased: the first spelling wins
            if self.features.vocab[word.lower()]:
                rows[self.features.vocab[word.lower()]] = vectors[word]
        found = np.array(list(rows.values()))
        if not found.any():
            raise ValueError("the vectors have none of the training data's tokens")
        size = math.sqrt(np.square(found, dtype=np.float64).mean())
        self.model.reader.embed.params[0][list(rows)] = found * (SCALE / size)
        return len(rows)

    def batches(self, examples: Sequence[Example], batch_size: int) -> BatchSource:
        """Batches (xs, ts, lengths) of similar length, for the `Trainer`."""
        inputs = [self.features.encode(example.tokens) for example in examples]
        targets = [self.labels.encode(example.labels) for example in examples]

        def make(rows: Array) -> Batch:
            xs, lengths = self.features.stack([inputs[i] for i in rows])
            ts, _ = pad([targets[i] for i in rows])
            return xs, ts if self.tags else ts[:, 0], lengths

        return length_buckets([len(ids) for ids in inputs], batch_size, make, TRAINING_TOKENS)

    def probabilities(self, sentences: Sequence[Tokens]) -> list[Array]:
        """For each sentence: (T, labels) from a tagger, (1, labels) from a classifier.

        A sentence without tokens gets no row.
        """
        inputs = [self.features.encode(sentence) for sentence in sentences]
        results = [np.empty((0, len(self.labels)))] * len(inputs)
        sizes = np.array([len(ids) for ids in inputs])
        (wanted,) = sizes.nonzero()
        with evaluating(self.model):
            for group in by_length(sizes[wanted], 256, BATCH_TOKENS):
                rows = wanted[group]
                xs, lengths = self.features.stack([inputs[i] for i in rows])
                ys = softmax(self.model.predict(xs, lengths))
                for i, y, length in zip(rows, ys, lengths):
                    results[i] = y[:length] if self.tags else y[None]
        return results

    def correct(self, examples: Sequence[Example]) -> Array:
        """Whether each label is predicted, in order. A label unseen in training never is."""
        best = np.concatenate(self.probabilities([e.tokens for e in examples])).argmax(axis=1)
        return best == [self.labels.index.get(label, -1) for e in examples for label in e.labels]

    def accuracy(self, examples: Sequence[Example]) -> float:
        """The share of the labels that are predicted."""
        return float(self.correct(examples).mean())
