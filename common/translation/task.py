"""A corpus made ready for any translator: codecs, ids, batches, validation and the test."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from common.batches import Batch, BatchSource, length_buckets
from common.core.arrays import Array, pad
from common.output.notices import notice
from common.splits import overlap
from common.tokenizer import Tokenizer, choose_unit, split_sentences
from common.translation.codec import END_ID, PAD_ID, START_ID, UNK_ID, Codec
from common.translation.corpora import Corpus
from common.translation.pairs import within_limit
from common.translation.report import Report
from common.translation.translation import MAX_PIECES
from common.translation.translator import SPARE_STEPS, Translator

UNITS = ("words", "subwords", "characters")
TOKENS_A_ROW = 64  # a batch of longer sentences gets fewer rows, so that it fits in memory
PAIRS_FOR_SUBWORDS = 2000  # with fewer, a language that can have whole words keeps them


class Task:
    """Learn both languages' codecs from the training pairs, and encode them.

    The target is kept exactly as written. The source drops its case and spacing and, where the
    corpus has them, gains a missing full stop, so that it may be typed in any way.

    reverse: feed the source backwards
    init:    a translator whose codecs are used instead
    """

    def __init__(self, corpus: Corpus, reverse: bool = False, init: Translator | None = None):
        self.corpus, self.units = corpus, list[str]()
        if not corpus.train:
            raise ValueError("there are 0 sentence pairs to train on")
        sources, targets = zip(*corpus.train)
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

        xs, ts = list(map(self.source.encode, sources)), list(map(self.target.encode, targets))
        fits = [0 < len(x) <= MAX_PIECES and 0 < len(t) <= MAX_PIECES for x, t in zip(xs, ts)]
        self.train = within_limit(corpus.train, fits, "training")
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
        can_read = self.translator(None).can_read
        self.valid, self.test = (
            within_limit(pairs, [can_read(s) and bool(t) for s, t in pairs], split)
            for split, pairs in (("validation", corpus.valid), ("test", corpus.test))
        )
        held_out = [source for source, _ in self.valid + self.test]
        self.copies = set(compress(held_out, overlap(held_out, sources) if held_out else []))

    @property
    def sizes(self) -> dict[str, Any]:
        """The vocabulary sizes, as arguments for a model."""
        return {"vocab_size": len(self.source), "target_vocab_size": len(self.target)}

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

    def translator(self, model: Any, kind: type[Translator] = Translator) -> Translator:
        """The model with this task's codecs."""
        return kind(model, self.source, self.target, self.growth, self.by_sentence)

    def validator(self, model: Any, workers: int | None = None) -> Callable[[], float] | None:
        """The corpus's metric for greedy translations of the validation set. Higher is better."""

        def validate() -> float:
            report = self.translator(model).evaluate(self.valid, 1, workers=workers)
            return getattr(report, self.corpus.metric)

        return validate if self.valid else None

    def report(self, model: Any, beam_size: int, workers: int | None = None) -> Report | None:
        """The test scores, also without the sources of which training had a near copy."""
        if not self.test:
            return None
        report = self.translator(model).evaluate(self.test, beam_size, workers=workers)
        return report.without(np.array([source in self.copies for source in report.sources]))

    def __str__(self) -> str:
        counts = (
            f"{len(self.train):,} pairs for training, {len(self.valid):,} for validation, "
            f"{len(self.test):,} for testing"
        )
        if copies := sum(source in self.copies for source, _ in self.valid):
            counts += f"\n{copies:,} of the validation pairs have a near copy in training."
        sizes = f"Vocabularies: {len(self.source):,} source and {len(self.target):,} target pieces"
        return "\n".join([counts, *self.units, sizes])

    def _source_codec(self, texts: Sequence[str], reverse: bool) -> Codec:
        stopped = np.mean([text.endswith(".") for text in texts])
        unfinished = np.mean([text[-1:].isalnum() for text in texts])
        unit, merges = self._unit("Source", texts, self.corpus.source_unit)
        codec = Codec.learn(
            texts,
            merges,
            unit=unit,
            lower=not self.corpus.keep_case,
            reverse=reverse,
            full_stop=bool(stopped > 0.5 and unfinished < 0.1),
            spacing=False,
        )
        # A model of whole words has never read a single letter. It copes better with one <unk>.
        return codec.with_options(spell=bool(codec.merges))

    def _target_codec(self, texts: Sequence[str]) -> Codec:
        unit, merges = self._unit("Target", texts, self.corpus.target_unit)
        if self.corpus.tokenized and unit == "words":  # the spaces as written are already gone
            return Codec.learn(texts, merges, unit="spaces", spacing=False)
        return Codec.learn(texts, merges, unit=unit)

    def _unit(
        self, side: str, texts: Sequence[str], given: str | Tokenizer | None
    ) -> tuple[str | Tokenizer, int]:
        """One language's tokenizer and number of merges. More text supports more merges."""
        given, merges = given or self.corpus.unit, self.corpus.subwords
        if merges is not None and given in (None, "words"):
            given = "subwords" if merges else "words"
        unit, line = choose_unit(texts, UNITS, given)
        if given is None and unit == "words" and len(texts) >= PAIRS_FOR_SUBWORDS:
            unit, line = "subwords", "Unit: subwords, since there is enough text to learn them"
        if merges is None:
            merges = min(max(len(texts) // 4, 500), 8000) if unit == "subwords" else 0
        self.units.append(f"{side} {line[0].lower()}{line[1:].removesuffix(', as asked')}")
        return "words" if unit == "subwords" else unit, merges
