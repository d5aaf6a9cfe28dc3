"""How good a translator's outputs are: BLEU, chrF and exact matches."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

from common.core.arrays import Array
from common.splits import accuracy_interval, format_accuracy
from common.translation.codec import Codec
from common.translation.scores import BLEU_ORDER, Score, bleu, chrf
from common.translation.translation import Translation

METRICS = {"bleu": "BLEU", "chrf": "chrF", "accuracy": "exact matches"}
SAMPLES = 4  # sentences that a report shows


@dataclass(repr=False)
class Report:
    """The translations of some sources, beside each source's references. Print it.

    overlap: how many sources have a near copy among the training pairs, where those are known
    novel:   the report on the other sources
    """

    sources: list[str]
    references: list[list[str]]
    translations: list[Translation]
    codec: Codec
    overlap: int = 0
    novel: "Report | None" = None

    @property
    def bleu(self) -> float:
        """From 0 to 100."""
        return self._bleu.score

    @property
    def chrf(self) -> float:
        """From 0 to 100."""
        return self._chrf.score

    @property
    def accuracy(self) -> float:
        """The share of the outputs that equal one of their references."""
        return self._right / len(self.sources)

    @property
    def metrics(self) -> dict[str, Any]:
        """All the figures, under their names in a test's part of metrics.json."""
        count = len(self.sources)
        metrics = {name: getattr(self, name) for name in METRICS}
        metrics.update(count=count, interval=accuracy_interval(self._right, count))
        if self.overlap:
            metrics["overlap"] = self.overlap
        if self.novel:
            metrics.update(
                {f"{name}_without_overlap": getattr(self.novel, name) for name in METRICS}
            )
        return metrics

    def without(self, copies: Array) -> "Report":
        """This report, and beside it one on the sources that are not `copies` of training ones."""
        rows = list(compress(zip(self.sources, self.references, self.translations), ~copies))
        novel = None
        if rows and copies.any():
            sources, references, translations = map(list, zip(*rows))
            novel = Report(sources, references, translations, self.codec)
        return replace(self, overlap=int(copies.sum()), novel=novel)

    def samples(self) -> str:
        """A few of the translations."""
        rows = list(zip(self.sources, self.translations, self.references))
        return "\n".join(
            f"  {source}\n    model:     {result.text}\n    reference: {' | '.join(references)}"
            for source, result, references in rows[:: math.ceil(len(rows) / SAMPLES)]
        )

    def __repr__(self) -> str:
        exact = format_accuracy(self._right, len(self.sources))
        lines = f"  {self._bleu}\n  {self._chrf}\n  exact matches {exact}"
        if self.overlap:
            lines += f"\n{self.overlap:,} of these sources have a near copy in training."
        if self.novel:
            lines += f" On the other {len(self.novel.sources):,}:\n{self.novel}"
        return lines

    @cached_property
    def _tokenized(self) -> bool:
        """Whether model and references both write "a dog ." as published corpora do."""
        as_typed = sum(bool(re.search(r"\w[.!?]$", group[0])) for group in self.references)
        return self._writes_tokens and as_typed < len(self.references) / 2

    @property
    def _writes_tokens(self) -> bool:
        return self.codec.unit == "spaces" and not self.codec.spacing

    @cached_property
    def _outputs(self) -> list[str]:
        if self._tokenized:
            return [" ".join(self.codec.tokens(result.pieces)) for result in self.translations]
        return [result.text for result in self.translations]

    @cached_property
    def _right(self) -> int:
        pairs = zip(self._outputs, self.references)
        return sum(output in references for output, references in pairs)

    @cached_property
    def _bleu(self) -> Score:
        if self._tokenized:
            return bleu(self._outputs, self.references, "none")
        lower = self._writes_tokens  # such corpora are also lower-cased
        score = bleu(self._outputs, self.references, lower=lower)
        if score.score == 0 and max(len(t.split()) for t in chain(*self.references)) < BLEU_ORDER:
            return bleu(self._outputs, self.references, lower=lower, effective_order=True)
        return score

    @cached_property
    def _chrf(self) -> Score:
        return chrf(self._outputs, self.references)
