"""Labelled texts made ready for a tagger or a classifier: settings, tokens, splits and the test."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ch_rnn.labeller import Labeller
from ch_rnn.reader import SCALE
from ch_rnn.support.examples import (
    Example,
    Label,
    as_rows,
    cut_rows,
    describe,
    label_counts,
    match_labels,
    one_spelling,
    usual_labels,
)
from ch_rnn.support.features import FEATURES, Cutter, Features, learn_joins
from common.core.arrays import Array, Rng
from common.output.printing import notice, printable
from common.resume import Checkpoints
from common.runs.settings import TrainingSettings, fixed, kept
from common.runs.sizes import WIDEST
from common.splits import (
    FEWEST_TO_PICK,
    Text,
    can_hold_out,
    fingerprints,
    has_copy,
    hold_out,
    with_earlier,
)
from common.tables import label_key
from common.time_layers import CELLS
from common.tokenizer import choose_unit, lacks_spaces
from common.tokenizer.units import UNITS
from common.vectors import WordVectors, possible_pieces, split_token

HELD_OUT, MOST_HELD_OUT = 0.1, 3000  # for validation and for the test, where none is given
MANY_ROWS = 8  # for each class, and for each label that stands alone
MANY_NEW = 0.1  # of the tokens; more text of the same kind has fewer new ones


@dataclass(frozen=True)
class LabelSettings(TrainingSettings):
    """How a text is cut up and read. `unit` may be a function, and `cell` your own class."""

    unit: Any = fixed(None, "what a token is; by default it suits the text", UNITS)
    features: str = fixed("tokens", "what the model sees of each token", FEATURES)
    min_count: int = fixed(1, "rarer features count as unseen; a small file keeps all")
    wordvec_size: int = fixed(16, "width of a token's vector", high=WIDEST)
    hidden_size: int = fixed(16, "width of the state", high=WIDEST)
    cell: Any = fixed("lstm", "the recurrent layer", CELLS)
    bidirectional: bool = fixed(False, "also read from the right")
    feature_dropout: float = kept(0.0, "share of features dropped", high=0.99)

    def for_reader(self) -> dict[str, Any]:
        """The arguments of the `Reader`, which is the half that both models share."""
        return {
            "wordvec_size": self.wordvec_size,
            "hidden_size": self.hidden_size,
            "cell": self.cell,
            "bidirectional": self.bidirectional,
            "dropout": self.dropout,
            "feature_dropout": self.feature_dropout,
        }


S = TypeVar("S", bound=LabelSettings)


class LabelData:
    """The examples of one training, cut into tokens.

    columns:      (texts, labels) or None, under "train", "valid" and "test"
    kind:         "tagger" or "classifier"
    unit:         the caller's choice or `init`'s, or None
    class_names:  other names for the labels

    `labels` are the classes, the commonest first. `split` makes `train`, `valid` and `test`.
    """

    def __init__(
        self,
        columns: dict[str, Any],
        kind: str,
        unit: Any,
        init: Labeller | None,
        vectors: WordVectors | str | Path | None,
        verbose: bool,
        checkpoints: Checkpoints | None,
        class_names: dict[str, Label] | None = None,
    ) -> None:
        self.tags, self.init = kind == "tagger", init
        self.say = lambda text: print(printable(text)) if verbose else None
        if init and vectors is not None:
            raise ValueError("give init or vectors, not both")
        if init and init.kind != kind:
            raise ValueError(f"init is a {init.kind}, not a {kind}")

        rows = {role: as_rows(x, self.tags, role) for role, x in columns.items() if x is not None}
        texts = [text for text, _ in rows["train"]]
        self.unit = init.unit if init else self._choose_unit(texts, unit, vectors is not None)
        self.vectors = None if vectors is None else self._load_vectors(vectors, texts, self.unit)
        self.cut = init.tokens if init else self._cutter(texts, self.unit)
        examples = {role: cut_rows(rows[role], self.cut, role) for role in rows}

        self.class_names = class_names or {}
        self.former = checkpoints and checkpoints.former_split()  # of an older release's run
        if not (self.tags or self.former):
            examples["train"] = self._without_lone_labels(one_spelling(examples["train"]))
        self.labels = init.labels.words if init else self._labels(examples["train"])
        self.given = {
            role: match_labels(examples[role], self.labels, self.class_names, role) for role in rows
        }
        self.say(describe(self.given["train"]))

    def split(self, rng: Rng) -> None:
        """Hold out whichever of "valid" and "test" was not given. Near copies stay on one side."""
        parts: dict[str, list[Example]] = {"valid": [], "test": [], **self.given}
        whole = self.given["train"]
        missing = [role for role in ("valid", "test") if role not in self.given]
        if missing and self.former:
            parts |= self.former(whole, missing, rng)
        elif can_hold_out(self.init, missing):
            shares = dict.fromkeys(missing, min(HELD_OUT, MOST_HELD_OUT / len(whole)))
            classes = None if self.tags else [e.labels[0] for e in whole]
            marks = fingerprints(e.text for e in whole)
            parts |= hold_out(whole, marks, shares, self.init, classes)
        self.train, self.valid, self.test = parts["train"], parts["valid"], parts["test"]
        self.marks = fingerprints(e.text for e in self.train)
        self.picks_epoch = len(self.valid) >= FEWEST_TO_PICK
        self.say(
            f"{len(self.train):,} to train on, {len(self.valid):,} to validate, "
            f"{len(self.test):,} to test"
        )
        if copies := self._copies(self.valid).sum():
            self.say(f"{copies:,} of the validation texts have a near copy in training.")
        if self.init:
            self._count_new_tokens(self.init.features)

    def choose_settings(self, recipe: S, changes: dict[str, Any]) -> S:
        """The recipe as this data needs it, then what `init` brings, then the `changes`."""
        recipe = replace(recipe, unit=self.unit)
        if self.vectors is not None:
            recipe = replace(recipe, wordvec_size=self.vectors.matrix.shape[1])
        is_small_file = self._epochs(recipe) > recipe.least_epochs
        if is_small_file:  # it needs every feature, however rare
            recipe = replace(recipe, min_count=1)

        s = recipe.changed(changes, self.init)
        if self.vectors is not None and s.wordvec_size != recipe.wordvec_size:
            width = recipe.wordvec_size
            raise ValueError(f"the vectors have width {width}; leave out --wordvec-size")
        return replace(s, epochs=self._epochs(s))

    def features(self, s: LabelSettings) -> Features:
        """Number the features of the training examples, or take `init`'s."""
        if self.init:
            return self.init.features
        return Features.build(s.features, (e.tokens for e in self.train), s.min_count)

    def labeller(self, model: Any, design: dict[str, Any], features: Features) -> Labeller:
        """The model with this way from text to ids. Any word vectors go into its embedding."""
        labeller = Labeller(model, design, self.cut, features, self.labels, self.class_names)
        labeller.trained_on = with_earlier(self.marks, self.init)
        if self.vectors is not None:
            self._start_from_vectors(labeller, self.vectors)
        return labeller

    def seen_in_training(self) -> list[Any]:
        """What a resumed run must have again."""
        return [(example.text, example.labels) for example in self.train + self.valid]

    def score(self, labeller: Labeller, workers: int | None) -> None:
        """Give the labeller its `report` on the test data, beside a baseline."""
        if not self.test:
            return
        labeller.report = report = labeller.score(self.test, workers)
        labeller.history.test = report.scores()
        baseline = "each word's commonest tag" if self.tags else "always the commonest label"
        usual = usual_labels(self.train, self.test, self.tags)
        report.note(f"Baseline, {baseline}", "baseline_accuracy", usual)
        if self.tags:
            seen = {word.lower() for example in self.train for word in example.tokens}
            unseen = [word.lower() not in seen for e in self.test for word in e.tokens]
            if any(unseen):
                report.note("On unseen words", "test_unseen_accuracy", report.correct[unseen])
        report.set_apart(self._copies(self.test))
        self.say(f"\nOn the test data\n{report}")

    def _epochs(self, s: LabelSettings) -> int:
        return s.epochs_for(math.ceil(len(self.train) / s.batch_size))

    def _copies(self, examples: list[Example]) -> Array:
        return has_copy((example.text for example in examples), self.marks, self.init)

    def _without_lone_labels(self, train: list[Example]) -> list[Example]:
        """A label on one row, beside classes of many, is a typing mistake or a header."""
        counts = label_counts(train)
        known = {label_key(label) for label in self.init.labels} if self.init else set()
        known |= set(map(label_key, self.class_names))
        lone = {label for label, n in counts.items() if n == 1 and label_key(label) not in known}
        classes, rows = len(counts) - len(lone), len(train) - len(lone)
        if not lone or classes < 2 or rows < MANY_ROWS * max(classes, len(lone)):
            return train
        names = ", ".join(sorted(repr(label)[:30] for label in lone)[:10])
        notice(f"Left out {len(lone):,} row(s) whose label no other row has: {names}.")
        return [example for example in train if example.labels[0] not in lone]

    def _start_from_vectors(self, labeller: Labeller, vectors: WordVectors) -> None:
        """Give each training token its word vector, or else the mean of those of its pieces.

        All are scaled by one factor, to the size of the random vectors beside them.
        """
        vocab, rows = labeller.features.vocab, {}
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

    def _choose_unit(self, texts: list[Text], given: Any, vectors: bool) -> Any:
        """Lists of tokens are cut already, so their unit only says how to cut a new string."""
        usable = ["words", "subwords" if vectors else "characters"]
        if not isinstance(texts[0], str):
            usable = ["subwords"] if lacks_spaces(map("".join, texts)) else ["words"]
        strings = (text if isinstance(text, str) else " ".join(text) for text in texts)
        unit, line = choose_unit(strings, usable, given)
        self.say(line)
        return unit

    def _load_vectors(self, source: Any, texts: list[Text], unit: Any) -> WordVectors:
        """The vectors that the texts may need, in lower case."""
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
        names = self.class_names
        labels = [names.get(str(label), label) for label, _ in label_counts(train).most_common()]
        if len(labels) < 2:
            raise ValueError(f"every training label is {labels[0]!r}; there must be two or more")
        if not self.tags and len(labels) > max(20, 0.9 * len(train)):
            raise ValueError(f"labels must be classes, but nearly all {len(train):,} differ")
        return labels

    def _count_new_tokens(self, features: Features) -> None:
        tokens = Counter(token.lower() for example in self.train for token in example.tokens)
        new = Counter({token: n for token, n in tokens.items() if token not in features.vocab})
        if new.total() > MANY_NEW * tokens.total():
            notice(
                f"Note: {new.total() / tokens.total():.0%} of the tokens, such as "
                f"{new.most_common(1)[0][0]!r}, are outside the vocabulary that init keeps, and "
                "get no vector of their own; a new model may do better."
            )
