"""A tagger or a classifier with its way from text to ids: text in, labels out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ch_rnn.classifier import Classifier
from ch_rnn.reader import Reader
from ch_rnn.support.examples import Example, Label, as_rows, as_texts, cut_rows, match_labels
from ch_rnn.support.features import Cutter, Features, Tokens
from ch_rnn.support.report import LabelReport
from ch_rnn.tagger import Tagger
from common.batches import Batch, BatchSource, by_length, length_buckets
from common.checkpoint import ModelCard, SavedModel
from common.core.arrays import Array, Rng, as_rng, pad
from common.core.tree import evaluating
from common.fast.cores import choose_workers, map_with_model
from common.fast.scoring import for_scoring
from common.functions import softmax
from common.runs.result import Result
from common.runs.settings import BaseSettings
from common.vocabulary import Vocabulary

MODELS: dict[str, Any] = {"tagger": Tagger, "classifier": Classifier}
BATCH_TOKENS = 4096  # in one batch of predictions, padding included
TRAINING_TOKENS = 32_768  # the same for training: long documents come in smaller batches


class Labeller(Result):
    """What `learn_tagger` and `learn_classifier` return. A text is a string or a list of tokens.

    tokens:  cuts a text as the model's training data was cut
    labels:  the classes, in the order of the columns of `probabilities`
    report:  the `LabelReport` on the test data, straight after training; None once loaded

    design:  the keywords for the constructors, under "reader" and "model"
    class_names: from a data set's labels to the model's, such as "0" to "negative"
    """

    kinds = tuple(MODELS)
    report: Any = None

    def __init__(
        self,
        model: Tagger | Classifier,
        design: dict[str, Any],
        tokens: Cutter,
        features: Features,
        labels: Sequence[Label],
        class_names: dict[str, Label] | None = None,
    ) -> None:
        super().__init__(model, design)
        self.tokens, self.features, self.labels = tokens, features, Vocabulary(labels)
        self.class_names, self.unit = class_names or {}, tokens.unit
        self.tags = isinstance(model, Tagger)
        self.kind = "tagger" if self.tags else "classifier"

    def predict(self, texts: Any, workers: int | None = None) -> Any:
        """For each text, or for a single string: its label, or a tag for each of its `tokens`.

        A text without tokens gets None from a classifier.
        """
        if isinstance(texts, str):
            return self.predict([texts], workers)[0]
        answers = [self.labels.decode(y.argmax(axis=1)) for y in self.probabilities(texts, workers)]
        return answers if self.tags else [labels[0] if labels else None for labels in answers]

    def probabilities(self, texts: Any, workers: int | None = None) -> Any:
        """For each text: (T, labels) from a tagger, (1, labels) from a classifier.

        A text without tokens gets no row.
        """
        if isinstance(texts, str):
            return self.probabilities([texts], workers)[0]
        return self.run([self.tokens(text) for text in as_texts("texts", texts)], workers)

    def evaluate(self, texts: Any, labels: Any, workers: int | None = None) -> LabelReport:
        """Score the model on these texts and their right labels."""
        examples = cut_rows(as_rows((texts, labels), self.tags, "test"), self.tokens, "test")
        examples = match_labels(examples, self.labels.words, self.class_names, "test")
        return self.score(examples, workers)

    def score(self, examples: Sequence[Example], workers: int | None = None) -> LabelReport:
        """`evaluate`, for texts that are cut already."""
        ys = self.run([example.tokens for example in examples], workers)
        return LabelReport(examples, self.labels.words, np.concatenate(ys))

    def run(self, sentences: Sequence[Tokens], workers: int | None = None) -> list[Array]:
        """`probabilities`, for texts that are cut already. Texts of like length share a batch."""
        inputs = [self.features.encode(sentence) for sentence in sentences]
        sizes = np.array([len(ids) for ids in inputs], int)
        (wanted,) = sizes.nonzero()
        groups = [wanted[group] for group in by_length(sizes[wanted], 256, BATCH_TOKENS)]

        def answer(model: Tagger | Classifier, rows: Array) -> Array:
            return softmax(model.predict(*self.features.stack([inputs[i] for i in rows])))

        weights = sum(W.size for W in self.model.reader.rnn.params)
        workers = choose_workers(workers, weights * max(map(len, groups), default=0))  # in one step
        results = [np.empty((0, len(self.labels)))] * len(inputs)
        with evaluating(self.model):
            model = for_scoring(self.model, lambda model: [answer(model, groups[0][[0, -1]])])
            answers = map_with_model(answer, model, groups, workers)
        for rows, ys in zip(groups, answers):
            for i, y in zip(rows, ys):
                results[i] = y[: sizes[i]] if self.tags else y[None]
        return results

    def batches(self, examples: Sequence[Example], batch_size: int) -> BatchSource:
        """Batches (xs, ts, lengths) of similar length, for the `Trainer`."""
        inputs = [self.features.encode(example.tokens) for example in examples]
        targets = [self.labels.encode(example.labels) for example in examples]

        def make(rows: Array) -> Batch:
            xs, lengths = self.features.stack([inputs[i] for i in rows])
            ts, _ = pad([targets[i] for i in rows])
            return xs, ts if self.tags else ts[:, 0], lengths

        return length_buckets([len(ids) for ids in inputs], batch_size, make, TRAINING_TOKENS)

    def to_card(self) -> ModelCard:
        settings = {
            "features": self.features.kind,
            "unit": self.unit,
            "class_names": self.class_names,
        }
        lists = {"features": self.features.vocab.words, "labels": self.labels.words}
        lists["subwords"] = sorted(self.tokens.subwords)
        if self.tokens.joins is not None:
            lists["joins"] = sorted(self.tokens.joins)
        return ModelCard(self.kind, self.design | settings, lists)

    @classmethod
    def from_saved(cls, saved: SavedModel, *classes: type) -> "Labeller":
        kind, settings, lists = saved.card.kind, saved.card.settings, saved.card.vocabularies
        design = {"reader": settings["reader"], "model": settings["model"]}
        joins, subwords = lists.get("joins"), lists.get("subwords", ())
        tokens = Cutter(settings["unit"], joins, subwords, keeps_lists=kind == "tagger")
        features = Features(settings["features"], lists["features"])
        model = _new_model(MODELS[kind], design, len(features.vocab), len(lists["labels"]), rng=0)
        return cls(model, design, tokens, features, lists["labels"], settings.get("class_names"))

    def design_for(self, s: BaseSettings) -> dict[str, Any]:
        noise = s.only_kept()
        model = self.design["model"] | {"dropout": noise["dropout"]}
        return {"reader": self.design["reader"] | noise, "model": model}

    def build(self, design: dict[str, Any], rng: Rng) -> Any:
        return _new_model(type(self.model), design, len(self.features.vocab), len(self.labels), rng)

    def __repr__(self) -> str:
        unit = getattr(self.unit, "__name__", self.unit)
        return f"Labeller({self.model!r}, unit={unit}, {len(self.labels)} labels)"


def _new_model(kind: type, design: dict[str, Any], V: int, num_labels: int, rng: Rng) -> Any:
    rng = as_rng(rng)
    reader = Reader(V, **design["reader"], rng=rng, sparse=True)
    return kind(reader, num_labels, **design["model"], rng=rng)
