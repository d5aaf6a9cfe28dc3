"""How good a translator's outputs are: BLEU, chrF and exact matches."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress

from common.splits import format_accuracy
from common.translation.codec import Codec
from common.translation.scores import BLEU_ORDER, Score, bleu, chrf
from common.translation.translation import Translation

METRICS = {"bleu": "BLEU", "chrf": "chrF", "accuracy": "exact matches"}
SAMPLES = 4  # sentences that a report shows


@dataclass(repr=False)
class Report:
    """The translations of some sources, beside each source's references. Print it.

    novel: where training had near copies of some sources, the report on the others
    """

    sources: list[str]
    references: list[list[str]]
    translations: list[Translation]
    codec: Codec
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

    def only(self, chosen: Iterable[bool]) -> "Report":
        """The report on some of the sources."""
        rows = compress(zip(self.sources, self.references, self.translations), chosen)
        sources, references, translations = map(list, zip(*rows))
        return replace(self, sources=sources, references=references, translations=translations)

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
        if self.novel:
            count = len(self.novel.sources)
            lines += f"\nOn the {count:,} that have no near copy in training:\n{self.novel}"
        return lines

    @cached_property
    def _tokenised(self) -> bool:
        """Whether model and references both write "a dog ." as published corpora do."""
        as_typed = sum(bool(re.search(r"\w[.!?]$", group[0])) for group in self.references)
        return self._writes_tokens and as_typed < len(self.references) / 2

    @property
    def _writes_tokens(self) -> bool:
        return self.codec.unit == "spaces" and not self.codec.spacing

    @cached_property
    def _outputs(self) -> list[str]:
        if self._tokenised:
            return [" ".join(self.codec.tokens(result.pieces)) for result in self.translations]
        return [result.text for result in self.translations]

    @cached_property
    def _right(self) -> int:
        pairs = zip(self._outputs, self.references)
        return sum(output in references for output, references in pairs)

    @cached_property
    def _bleu(self) -> Score:
        if self._tokenised:
            return bleu(self._outputs, self.references, "none")
        lower = self._writes_tokens  # such corpora are also lower-cased
        score = bleu(self._outputs, self.references, lower=lower)
        if score.score == 0 and max(len(t.split()) for t in chain(*self.references)) < BLEU_ORDER:
            return bleu(self._outputs, self.references, lower=lower, effective_order=True)
        return score

    @cached_property
    def _chrf(self) -> Score:
        return chrf(self._outputs, self.references)


def references_by_source(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Each source once, with all its different targets."""
    references: dict[str, list[str]] = {}
    for source, target in dict.fromkeys(pairs):
        references.setdefault(source, []).append(target)
    return references
