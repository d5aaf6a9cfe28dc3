"""What `learn_tagger` and `learn_classifier` do before and after training."""

import math
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ch_rnn.classifier import POOLS
from ch_rnn.labeller import Labeller
from ch_rnn.reader import SCALE
from ch_rnn.support.examples import (
    Example,
    Label,
    as_rows,
    cut_rows,
    describe,
    hold_out,
    label_counts,
    match_labels,
    usual_labels,
)
from ch_rnn.support.features import FEATURES, UNITS, Cutter, Features, learn_joins
from ch_rnn.support.labelling_recipes import CLASSIFIER_RECIPES, TAGGER_RECIPES
from common.batches import epochs_for
from common.checkpoint import ModelCard
from common.core.arrays import Rng
from common.output.notices import notice
from common.resume import Checkpoints, History
from common.runs.settings import check_model_size, choose_recipe, merge_settings
from common.splits import Text, overlap
from common.time_layers import CELLS
from common.tokenizer import choose_unit, lacks_spaces
from common.vectors import WordVectors, possible_pieces, split_token

CHOICES = {"unit": UNITS, "features": FEATURES, "cell": CELLS, "pool": POOLS}
READER = ("wordvec_size", "hidden_size", "cell", "bidirectional", "dropout", "feature_dropout")
LEAST_STEPS = 400  # a few epochs of a small file would end before the model had learnt anything
MANY_NEW = 0.1  # of the tokens; more text of the same kind has fewer new ones


class Task:
    """The data and the settings of one call, whose arguments `learn_classifier` explains.

    train, valid, test:  lists of `Example`
    labels:              the classes, the commonest first
    card:                the sizes and vocabularies of the model to train
    init:                a copy of the model to go on from, or None
    """

    def __init__(
        self,
        kind: str,
        data: dict[str, Any],
        recipe: str | None,
        settings: dict[str, Any],
        init: Labeller | str | Path | None,
        vectors: WordVectors | str | Path | None,
        checkpoints: Checkpoints | None,
        rng: Rng,
        verbose: bool,
    ) -> None:
        self.kind, self.tags, self.name = kind, kind == "tagger", f"learn_{kind}"
        self.say = print if verbose else lambda *_: None
        self.given = {name: value for name, value in settings.items() if value is not None}
        self.init = None if init is None else self._copy_of(init, vectors)
        rows = {role: as_rows(x, self.tags, role) for role, x in data.items() if x is not None}
        texts = [text for text, _ in rows["train"]]

        unit = self.init.unit if self.init else self._choose_unit(texts, vectors is not None)
        s = self.settings = merge_settings(self.name, self._recipe(recipe, unit), settings, CHOICES)
        # A run that release 0.1.0 stopped must keep its split, or its test data would leak.
        resumed = self.init if checkpoints and checkpoints.resume else None
        s["near_copies"] = resumed.settings.get("near_copies", False) if resumed else True
        s["balance"] = s.get("balance", False) and s["near_copies"]
        self.vectors = None if vectors is None else self._load_vectors(vectors, texts, unit)

        cut = self.init.tokens if self.init else self._cutter(texts, unit)
        examples = {role: cut_rows(rows[role], cut, role) for role in rows}
        self.labels = self.init.labels.words if self.init else self._labels(examples["train"])
        self.train, self.valid, self.test = self._split(examples, rng)
        self._suit_a_small_file()
        if self.init:
            self._count_new_tokens(self.init.features)

        self.card = self.init.card if self.init else self._new_card(cut)
        self.vocab_size = len(self.card.vocabularies["features"])
        if checkpoints:
            labelled = [(example.text, example.labels) for example in self.train + self.valid]
            checkpoints.describe(self.card, s, labelled)

    def start_from_vectors(self, labeller: Labeller) -> None:
        """Give each training token its word vector, or else the mean of those of its pieces.

        All are scaled by one factor, to the size of the random vectors beside them.
        """
        if self.vectors is None:
            return
        vectors, vocab, rows = self.vectors, labeller.features.vocab, {}
        tokens = {token.lower() for example in self.train for token in example.tokens}
        for token in sorted(filter(vocab.__getitem__, tokens)):
            if pieces := [vectors[p] for p in split_token(token, vectors) if p in vectors]:
                rows[vocab[token]] = np.mean(pieces, axis=0)
        found = np.array(list(rows.values()))
        if not found.any():
            raise ValueError("the vectors have none of the training data's tokens")
        size = math.sqrt(np.square(found, dtype=np.float64).mean())
        labeller.model.reader.embed.params[0][list(rows)] = found * (SCALE / size)
        self.say(f"{len(rows):,} of the {len(tokens):,} different tokens start from the vectors")
        if np.mean([t.lower() in vectors for e in self.train for t in e.tokens]) < 0.5:
            notice("Note: most of the text has no vector; are these of its language and unit?")

    def finish(self, labeller: Labeller, history: History, workers: int | None) -> Labeller:
        """Score the test data, beside a baseline and without what was trained on."""
        report = labeller.score(self.test, workers)
        history.test = {"accuracy": report.accuracy, "macro_f1": report.macro_f1}
        labeller.settings, labeller.history, labeller.report = self.settings, history, report
        baseline = "each word's commonest tag" if self.tags else "always the commonest label"
        usual = usual_labels(self.train, self.test, self.tags)
        report.note(f"Baseline, {baseline}", "baseline_accuracy", usual)
        if self.tags:
            seen = {word.lower() for example in self.train for word in example.tokens}
            unseen = [word.lower() not in seen for e in self.test for word in e.tokens]
            if any(unseen):
                report.note("On unseen words", "test_unseen_accuracy", report.correct[unseen])
        if "test" in self.copies and (copies := self.copies["test"]).any():
            report.metrics["test_overlap"] = count = int(copies.sum())
            new = np.repeat(~copies, [len(example.labels) for example in self.test])
            title = f"Without the overlap, {count:,} near copies of training texts"
            report.note(title, "test_accuracy_without_overlap", report.correct[new])
        self.say(f"\nOn the test data\n{report}")
        return labeller

    def _copy_of(self, init: Labeller | str | Path, vectors: object) -> Labeller:
        if vectors is not None:
            raise ValueError(f"{self.name}: give init or vectors, not both")
        own_code: list[Any] = [value for value in self.given.values() if callable(value)]
        labeller = Labeller.start_from(init, *own_code)
        if labeller.card.kind != self.kind:
            raise ValueError(f"{self.name}: init is a {labeller.card.kind}, not a {self.kind}")
        return labeller

    def _choose_unit(self, texts: list[Text], vectors: bool) -> Any:
        """Lists of tokens are cut already, so their unit only says how to cut a new string."""
        usable = ["words", "subwords" if vectors else "characters"]
        if not isinstance(texts[0], str):
            usable = ["subwords"] if lacks_spaces(map("".join, texts)) else ["words"]
        strings = (text if isinstance(text, str) else " ".join(text) for text in texts)
        unit, line = choose_unit(strings, usable, self.given.get("unit"))
        self.say(line)
        return unit

    def _recipe(self, name: str | None, unit: Any) -> dict[str, Any]:
        """The named recipe, or that of the set which is read in this unit. `init` has its sizes."""
        recipes = TAGGER_RECIPES if self.tags else CLASSIFIER_RECIPES
        small_unit = unit in ("characters", "subwords")
        usual = "ud-english-ewt" if self.tags else "nsmc" if small_unit else "sst2"
        recipe = {**choose_recipe(self.name, recipes, name or usual), "unit": unit}
        self.usual_epochs = recipe["epochs"]
        stored = dict(self.init.card.settings) if self.init else {}
        stored |= stored.pop("reader", {}) | stored.pop("model", {})
        for key in stored.keys() & self.given.keys():
            if self.given[key] != stored[key]:
                raise ValueError(f"{self.name}: init has {key} {stored[key]}, which cannot change")
        return {"class_names": None, **recipe, **stored}

    def _load_vectors(self, source: Any, texts: list[Text], unit: Any) -> WordVectors:
        """The vectors that the texts may need, in lower case. They set the embedding's width."""
        if not isinstance(source, WordVectors | str | Path):
            raise TypeError(f"vectors must be WordVectors or a path, got {type(source).__name__}")
        if unit == "characters":
            some = source if isinstance(source, WordVectors) else WordVectors.load(source, 1000)
            if np.mean([len(word) > 1 for word in some.words]) > 0.5:
                raise ValueError("characters cannot use vectors of words; use --unit words")
        if not isinstance(source, WordVectors):
            tokens = set(chain.from_iterable(map(Cutter(unit), texts)))
            wanted = possible_pieces(tokens | {token.capitalize() for token in tokens})
            source = WordVectors.load(source, words=wanted)
        width = source.matrix.shape[1]
        if self.given.get("wordvec_size", width) != width:
            raise ValueError(f"the vectors have width {width}; leave out --wordvec-size")
        self.settings["wordvec_size"] = width
        rows = {word.lower(): source.index[word] for word in reversed(source.words)}  # first wins
        return WordVectors(rows, source.matrix[list(rows.values())])

    def _cutter(self, texts: list[Text], unit: Any) -> Cutter:
        if not isinstance(texts[0], str):
            tokens = chain.from_iterable(texts) if unit == "subwords" else ()
            return Cutter(unit, learn_joins(texts), tokens)
        if unit != "subwords":
            return Cutter(unit)
        if self.vectors is None:
            raise ValueError("the unit subwords takes its pieces from --vectors; give those too")
        words = set(chain.from_iterable(map(Cutter("words"), texts)))
        pieces = {piece for word in words for piece in split_token(word, self.vectors)}
        return Cutter(unit, subwords=filter(self.vectors.__contains__, pieces))

    def _labels(self, train: list[Example]) -> list[Label]:
        names = self.settings["class_names"] or {}
        labels = [names.get(str(label), label) for label, _ in label_counts(train).most_common()]
        if len(labels) < 2:
            raise ValueError(f"every training label is {labels[0]!r}; there must be two or more")
        if not self.tags and len(labels) > max(20, 0.9 * len(train)):
            raise ValueError(f"labels must be classes, but nearly all {len(train):,} differ")
        return labels

    def _split(self, examples: dict[str, list[Example]], rng: Rng) -> list[list[Example]]:
        """[train, valid, test]. `copies` marks the overlap in those that the caller gave."""
        names, near = self.settings["class_names"] or {}, self.settings["near_copies"]
        given = {role: match_labels(x, self.labels, names, role) for role, x in examples.items()}
        self.say(describe(given["train"]))
        splits = hold_out(given, near, near and not self.tags, rng)
        ordered = [splits[role] for role in ("train", "valid", "test")]
        self.say("{:,} to train on, {:,} to validate, {:,} to test".format(*map(len, ordered)))
        texts = {role: [example.text for example in given[role]] for role in given}
        known = texts.pop("train")
        self.copies = {role: overlap(texts[role], known) for role in texts}
        for role, copies in self.copies.items():
            if copies.any():
                self.say(
                    f"Overlap: {copies.sum():,} {role} text(s) are near copies of training texts"
                )
        return ordered

    def _count_new_tokens(self, features: Features) -> None:
        tokens = Counter(token.lower() for example in self.train for token in example.tokens)
        new = Counter({token: n for token, n in tokens.items() if token not in features.vocab})
        if new.total() > MANY_NEW * tokens.total():
            notice(
                f"Note: {new.total() / tokens.total():.0%} of the tokens, such as "
                f"{new.most_common(1)[0][0]!r}, are outside the vocabulary that init keeps, and "
                "get no vector of their own; a new model may do better."
            )

    def _suit_a_small_file(self) -> None:
        """More epochs, and every feature, unless the caller chose these."""
        s = self.settings
        epochs = epochs_for(LEAST_STEPS, len(self.train), s["batch_size"])
        if epochs > self.usual_epochs:
            s["epochs"] = self.given.get("epochs", epochs)
            s["min_count"] = self.given.get("min_count", 1)

    def _new_card(self, cut: Cutter) -> ModelCard:
        s = self.settings
        features = Features.build(s["features"], (e.tokens for e in self.train), s["min_count"])
        V, D, H = len(features.vocab), s["wordvec_size"], s["hidden_size"]
        weights = V * D + 8 * H * (D + H) + 2 * H * len(self.labels)
        check_model_size(self.name, weights, features=V, wordvec_size=D, hidden_size=H)
        settings = {
            "reader": {name: s[name] for name in READER},
            "model": {name: s[name] for name in ("dropout", "pool") if name in s},
            **{name: s[name] for name in ("features", "unit", "class_names")},
        }
        lists = {"features": features.vocab.words, "labels": self.labels}
        lists["subwords"] = sorted(cut.subwords)
        if cut.joins is not None:
            lists["joins"] = sorted(cut.joins)
        return ModelCard(self.kind, settings, lists)
