"""The data of `fine_tune`: its three parts, and what is measured and shown before and after."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.pairs import LONGEST_PAIR, batch_of, examples_of, score
from common.batches import Batch, BatchSource, length_buckets
from common.core.arrays import Array
from common.core.sharing import distinct
from common.core.tree import all_weights
from common.output.printing import format_table, shortened
from common.runs.settings import BaseSettings, setting
from common.splits import FEWEST_TO_PICK, fingerprints, has_copy, with_earlier
from common.translation.corpora import split_pairs

TOKENS_A_STEP = 640  # SmolLM2 keeps over 1 MB of each for the backward pass. A larger batch is cut
SAMPLE = 100  # pairs that validate, and that are scored at the start: the model is slow
SHOWN, SHOWN_TOKENS, SHOWN_WIDTH = 4, 24, 44


@dataclass(frozen=True)
class TuningDataSettings(BaseSettings):
    """Which pairs are trained on. Time grows with the tokens, so these two can save much of it."""

    max_length: int = setting(LONGEST_PAIR, "leave out pairs of more tokens", high=LONGEST_PAIR)
    most_pairs: int = setting(None, "train on only so many of the pairs; if unset, on all")


class TuningData:
    """The `Example`s to train on, to pick the best epoch by, and to score once at the end."""

    def __init__(self, pairs: Any, valid: Any, test: Any, writer: GPTWriter, s: TuningDataSettings):
        parts = split_pairs(pairs, valid, test, writer)
        self.available = len(parts["train"])
        fitting = examples_of(writer, parts["train"], "training", s.max_length)
        self.train = evenly_chosen(fitting, s.most_pairs)
        self.valid = examples_of(writer, evenly_chosen(parts["valid"], SAMPLE), "validation")
        self.test = examples_of(writer, parts["test"], "test")
        self.picks_epoch = len(self.valid) >= FEWEST_TO_PICK

        own = fingerprints(example.pair[0] for example in self.train)
        self.trained_on = with_earlier(own, writer)
        self.copies = has_copy([example.pair[0] for example in self.test], own, writer)
        self.shown = [example.pair for example in evenly_chosen(self.test or self.train, SHOWN)]

    def batches(self, batch_size: int, mask_prompt: bool) -> BatchSource:
        """Batches of pairs of similar length, for the `Trainer`."""

        def make(rows: Array) -> Batch:
            return batch_of([self.train[i] for i in rows], mask_prompt)

        lengths = [len(example.ids) for example in self.train]
        return length_buckets(lengths, batch_size, make, TOKENS_A_STEP)

    def validation_loss(self, writer: GPTWriter, workers: int | None) -> float:
        """The loss on the validation answers."""
        return score(writer.model, self.valid, workers).loss

    def measure_start(self, writer: GPTWriter, workers: int | None, verbose: bool) -> None:
        """Give the writer its `report_before`, on some of the test pairs."""
        if self.test:
            writer.report_before = score(writer.model, evenly_chosen(self.test, SAMPLE), workers)
        if verbose:
            trained, total = weight_counts(writer.model)
            print(f"Training {trained:,} of {total:,} weights")
            self._show("Before", writer, writer.report_before)

    def measure_end(self, writer: GPTWriter, workers: int | None, verbose: bool) -> None:
        """Give the writer its `report` on all the test pairs."""
        if self.test:
            writer.report = score(writer.model, self.test, workers)
            writer.report.set_apart(self.copies)
            writer.history.test = writer.report.scores()
        if verbose:
            self._show("After", writer, writer.report)

    def _show(self, when: str, writer: GPTWriter, report: Any) -> None:
        rows = [
            list(map(_shortened, (prompt, answer, writer.answer(prompt, length=SHOWN_TOKENS))))
            for prompt, answer in self.shown
        ]
        print(f"\n{when} fine-tuning, on {'held-out' if self.test else 'training'} prompts:")
        print(format_table(rows, ["prompt", "right answer", "the model's answer"]))
        print(f"{report}\n" if report else "", flush=True)

    def __str__(self) -> str:
        share = f" of {self.available:,}" * (len(self.train) < self.available)
        return (
            f"{len(self.train):,}{share} pairs for training, {len(self.valid):,} for validation, "
            f"{len(self.test):,} for testing"
        )


def evenly_chosen(rows: Sequence[Any], most: int | None) -> list[Any]:
    """At most so many rows, evenly spaced."""
    count = min(len(rows), most or len(rows))
    return [rows[i * len(rows) // count] for i in range(count)]


def weight_counts(model: Any) -> tuple[int, int]:
    """How many weights are trained, and how many there are."""
    trained, every = distinct(model.params), distinct(all_weights(model))
    return sum(W.size for W in trained), sum(W.size for W in every)


def _shortened(text: str) -> str:
    return shortened(text.replace("\n", "⏎"), SHOWN_WIDTH)
