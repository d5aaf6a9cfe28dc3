"""How good a translator's outputs are: BLEU, chrF and exact matches."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np

from common.core.arrays import Array
from common.output.printing import printable
from common.runs.report import Report
from common.splits import format_accuracy
from common.translation.codec import Codec
from common.translation.scores import BLEU_ORDER, Score, bleu, chrf
from common.translation.translation import Translation

METRICS = {"bleu": "BLEU", "chrf": "chrF", "accuracy": "exact matches"}
SAMPLES = 4  # sentences that a report shows


@dataclass(repr=False)
class TranslationReport(Report):
    """The translations of some sources, beside each source's references."""

    sources: list[str]
    references: list[list[str]]
    translations: list[Translation]
    codec: Codec

    def __post_init__(self) -> None:
        pairs = zip(self._outputs, self.references)
        self.correct = np.array([output in references for output, references in pairs])

    @property
    def bleu(self) -> float:
        """From 0 to 100."""
        return self._bleu.score

    @property
    def chrf(self) -> float:
        """From 0 to 100."""
        return self._chrf.score

    def scores(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in METRICS}

    def summary(self) -> str:
        exact = format_accuracy(self.right, self.count)
        return f"  {self._bleu}\n  {self._chrf}\n  exact matches {exact}"

    def part(self, chosen: Array) -> "TranslationReport":
        sources = list(compress(self.sources, chosen))
        references = list(compress(self.references, chosen))
        translations = list(compress(self.translations, chosen))
        return TranslationReport(sources, references, translations, self.codec)

    def samples(self) -> str:
        """A few of the translations."""
        rows = list(zip(self.sources, self.translations, self.references))
        lines = (
            f"  {source}\n    model:     {result.text}\n    reference: {' | '.join(references)}"
            for source, result, references in rows[:: math.ceil(len(rows) / SAMPLES)]
        )
        return printable("\n".join(lines))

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
