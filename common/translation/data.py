"""Sentence pairs made ready for any translator: settings, codecs, ids, batches and the test."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Generic, TypeVar

import numpy as np

from common.batches import Batch, BatchSource, length_buckets
from common.core.arrays import Array, pad
from common.decoding.beam import MAX_BEAM
from common.output.printing import notice, printable
from common.runs.settings import TrainingSettings, choose_recipe, fixed, kept, setting
from common.splits import FEWEST_TO_PICK, fingerprints, has_copy, with_earlier
from common.tokenizer import choose_unit, split_sentences
from common.translation.codec import END_ID, PAD_ID, START_ID, UNK_ID, Codec
from common.translation.corpora import Parts
from common.translation.pairs import within_limit
from common.translation.report import METRICS
from common.translation.translation import MAX_PIECES
from common.translation.translator import SPARE_STEPS, Translator

UNITS = ("words", "subwords", "characters")
TOKENS_A_ROW = 64  # a batch of longer sentences gets fewer rows, so that it fits in memory
PAIRS_FOR_SUBWORDS = 2000  # with fewer, a language that can have whole words keeps them
FURTHER_RATE = 1 / 3  # of the recipe's, for `init`, so that less of what was learnt is lost


@dataclass(frozen=True)
class PairSettings(TrainingSettings):
    """How sentence pairs are cut up and scored. A unit may also be a tokenizer function."""

    unit: Any = fixed(None, "of both languages; by default it suits the text", UNITS)
    source_unit: Any = fixed(None, "of the source alone", UNITS)
    target_unit: Any = fixed(None, "of the target alone", UNITS)
    subwords: int = fixed(None, "byte-pair merges; 0 for whole words", low=0)
    keep_case: bool = fixed(False, 'read "US" and "us" in the source as two words')
    tokenized: bool = fixed(False, 'targets are published tokens, "a kid \'s toy .", and scored so')
    smoothing: float = kept(0.1, "label smoothing", high=0.99)
    metric: str = setting("chrf", "the validation score that picks the best epoch", METRICS)
    beam: int = setting(5, "beam size for the test", high=MAX_BEAM)


S = TypeVar("S", bound=PairSettings)


def recipe_for(recipes: Mapping[str, S], name: str | None, parts: Parts, init: Any) -> S:
    """The named recipe, or else the one for this many pairs. With `init`, its rate is lower."""
    count = len(parts["train"])
    by_size = "small" if count < 2000 else "medium" if count < 15_000 else "large"
    recipe = choose_recipe(recipes, name or by_size)
    return replace(recipe, lr=recipe.lr * FURTHER_RATE) if init else recipe


class PairData(Generic[S]):
    """Learn both languages' codecs from the training pairs, and encode them.

    The target is kept exactly as written. The source drops its case and spacing and, where the
    corpus has them, gains a missing full stop, so that it may be typed in any way.

    init:     a translator whose codecs are used instead
    reverse:  feed the source backwards
    settings: `s`, with the units and the epochs that it left to the data
    """

    def __init__(
        self, parts: Parts, s: S, init: Translator | None = None, reverse: bool = False
    ) -> None:
        steps = math.ceil(len(parts["train"]) / s.batch_size)
        self.settings, self.remarks = replace(s, epochs=s.epochs_for(steps)), list[str]()
        sources, targets = zip(*parts["train"])
        sample = sources[:: 1 + len(sources) // 2000]
        several = np.mean([len(split_sentences(text)) > 1 for text in sample])
        self.by_sentence = bool(several < 0.5) and (not init or init.by_sentence)
        if init:
            self.source, self.target = init.source, init.target
            if self.target.spell and any(map(self.source.unseen, sources)):
                self.source = self.source.with_options(spell=True)  # so as to learn the new words
        else:
            self.source = self._source_codec(sources, reverse)
            self.target = self._target_codec(targets)
            if self.settings.source_unit == self.settings.target_unit:
                self.settings = replace(self.settings, unit=self.settings.source_unit)
            if s.subwords == 0 and (self.source.merges or self.target.merges):
                self.settings = self.settings.changed({"subwords": _merges_for(len(sources))})

        xs, ts = list(map(self.source.encode, sources)), list(map(self.target.encode, targets))
        fits = [0 < len(x) <= MAX_PIECES and 0 < len(t) <= MAX_PIECES for x, t in zip(xs, ts)]
        self.train = within_limit(parts["train"], fits, "training")
        if not self.train:
            raise ValueError(f"no pair has 1 to {MAX_PIECES} tokens a side; give one sentence each")
        self.xs, self.x_lengths = pad(list(compress(xs, fits)), PAD_ID)
        wrapped = [[START_ID, *t.tolist(), END_ID] for t in compress(ts, fits)]
        self.ts, self.t_lengths = pad(wrapped, PAD_ID)
        if unknown := ((self.xs == UNK_ID).any(axis=1) | (self.ts == UNK_ID).any(axis=1)).sum():
            notice(
                f"{unknown:,} of {len(self.train):,} pairs have text outside the vocabulary of the "
                "model that is trained further; it can neither read nor write that text."
            )
        needed = (self.t_lengths - SPARE_STEPS) / self.x_lengths
        least = init.growth if init else 1.5
        self.growth = max(least, float(np.quantile(needed, 0.999, method="higher")))
        own = fingerprints(source for source, _ in self.train)
        self.trained_on = with_earlier(own, init)

        can_read = self.translator(None).can_read
        self.valid, self.test = (
            within_limit(pairs, [can_read(s) and bool(t) for s, t in pairs], split)
            for split, pairs in (("validation", parts["valid"]), ("test", parts["test"]))
        )
        held_out = [source for source, _ in self.valid + self.test]
        self.copies = set(compress(held_out, has_copy(held_out, own, init)))
        self.picks_epoch = len(self.valid) >= FEWEST_TO_PICK

    def batch(self, rows: Array) -> Batch:
        """(xs, ts, x_lengths, t_lengths) of the chosen training pairs."""
        x_lengths, t_lengths = self.x_lengths[rows], self.t_lengths[rows]
        xs, ts = self.xs[rows, : x_lengths.max()], self.ts[rows, : t_lengths.max()]
        return xs, ts, x_lengths, t_lengths

    def batches(self, batch_size: int) -> BatchSource:
        """Batches for the `Trainer`, with similar lengths on both sides."""
        # Sorted by target length, then by source length: upwards and downwards in turn, so that
        # a batch which spans two target lengths still has sources of one length.
        within = np.where(self.t_lengths % 2, self.x_lengths, MAX_PIECES - self.x_lengths)
        keys = 2 * MAX_PIECES * self.t_lengths + within
        longer = np.maximum(self.x_lengths, self.t_lengths)
        return length_buckets(longer, batch_size, self.batch, TOKENS_A_ROW * batch_size, keys)

    def translator(self, model: Any, design: Any = None, kind: Any = Translator) -> Translator:
        """The model with these codecs."""
        translator = kind(model, self.source, self.target, self.growth, self.by_sentence, design)
        translator.trained_on = self.trained_on
        return translator

    def validator(self, model: Any, workers: int | None = None) -> Callable[[], float] | None:
        """The chosen metric for greedy translations of the validation set. Higher is better."""

        def validate() -> float:
            report = self.translator(model).evaluate(self.valid, 1, workers=workers)
            return getattr(report, self.settings.metric)

        return validate if self.valid else None

    def score(self, translator: Translator, workers: int | None, verbose: bool) -> None:
        """Give the translator its `report` on the test pairs, if there are any."""
        beam = self.settings.beam
        if self.test:
            translator.report = report = translator.evaluate(self.test, beam, workers=workers)
            report.set_apart(np.array([source in self.copies for source in report.sources]))
            translator.history.test = report.scores()
            if verbose:
                print(f"\nTest sentences:\n{report.samples()}")
                print(f"\nTest scores on {report.count:,} sources, beam size {beam}:\n{report}")
        elif verbose:
            print(f"\nTraining sentences:\n{translator.evaluate(self.train[:100], beam).samples()}")

    def __str__(self) -> str:
        first = "First pair: " + printable(" -> ".join(self.train[0]))  # it may be a header
        counts = (
            f"{len(self.train):,} pairs for training, {len(self.valid):,} for validation, "
            f"{len(self.test):,} for testing"
        )
        if copies := sum(source in self.copies for source, _ in self.valid):
            counts += f"\n{copies:,} of the validation pairs have a near copy in training."
        sizes = f"Vocabularies: {len(self.source):,} source and {len(self.target):,} target pieces"
        return "\n".join([first, counts, *self.remarks, sizes])

    def _source_codec(self, texts: Sequence[str], reverse: bool) -> Codec:
        stopped = np.mean([text.endswith(".") for text in texts])
        unfinished = np.mean([text[-1:].isalnum() for text in texts])
        unit, merges = self._unit("source", texts, self.settings.source_unit)
        codec = Codec.learn(
            texts,
            merges,
            unit=unit,
            lower=not self.settings.keep_case,
            reverse=reverse,
            full_stop=bool(stopped > 0.5 and unfinished < 0.1),
            spacing=False,
        )
        # A model of whole words has never read a single letter. It copes better with one <unk>.
        return codec.with_options(spell=bool(codec.merges))

    def _target_codec(self, texts: Sequence[str]) -> Codec:
        unit, merges = self._unit("target", texts, self.settings.target_unit)
        if self.settings.tokenized and unit == "words":  # the spaces as written are already gone
            return Codec.learn(texts, merges, unit="spaces", spacing=False)
        return Codec.learn(texts, merges, unit=unit)

    def _unit(self, side: str, texts: Sequence[str], given: Any) -> tuple[Any, int]:
        """One language's tokenizer and number of merges."""
        given, merges = given or self.settings.unit, self.settings.subwords
        if given is None and merges is not None:
            given = "subwords" if merges else "words"
        unit, why = choose_unit(texts, UNITS, given)
        if given is None and unit == "words" and len(texts) >= PAIRS_FOR_SUBWORDS:
            unit, why = "subwords", "Unit: subwords, since there is enough text to learn them"
        self.remarks.append(f"{side.title()} u{why[1:].removesuffix(', as asked')}")
        self.settings = self.settings.changed({f"{side}_unit": unit})

        if unit == "subwords":
            return "words", merges or _merges_for(len(texts))
        if callable(unit):  # its tokens are cut further only on request
            return unit, merges or 0
        return unit, 0


def _merges_for(pairs: int) -> int:
    """More text supports more merges."""
    return min(max(pairs // 4, 500), 8000)
