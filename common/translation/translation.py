"""What a translator returns for one text."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from common.core.arrays import Array
from common.output import plotting
from common.translation.subwords import WORD_START

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PIECES = 400  # in one sentence; attention's memory grows with the square of this


class Candidate(NamedTuple):
    """One output of a beam search, with log P(output) / length^length_penalty."""

    text: str
    score: float


@dataclass
class Translation:
    """The result for one text. It prints as its `text`.

    source, pieces: what the model read (S pieces) and wrote (T pieces)
    unseen:         the words or characters of the source that training never showed
    attention:      (blocks, heads, T, S) weights on the source, if the model has them. A
                    recurrent model has one block with one head. None if S is over `MAX_PIECES`
    n_best:         the best outputs, if they were asked for, with `text` first
    """

    text: str = ""
    source: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    attention: Array | None = field(default=None, repr=False)
    n_best: list[Candidate] = field(default_factory=list)

    @property
    def alignment(self) -> Array | None:
        """(T, S): the last block's attention, averaged over its heads."""
        return None if self.attention is None else self.attention[-1].mean(axis=0)

    def figure(
        self,
        title: str = "Where the model looks as it writes each word",
        block: int = -1,
        head: int | None = None,
    ) -> "Figure":
        """Draw one block's attention as a heat map: one head's, or the mean of all."""
        if self.attention is None:
            raise ValueError("there is no alignment to draw: no attention, or an empty output")
        heads = self.attention[block]
        weights = heads.mean(axis=0) if head is None else heads[head]
        rows = readable(self.pieces)
        return plotting.plot_heatmap(
            weights, rows, self.source, title, "source", "output", limits=(0, 1)
        )

    def followed_by(self, other: "Translation") -> "Translation":
        """The translations of two sentences as one. Their scores add up."""

        def join(first: str, second: str) -> str:
            return (first + ("" if first.endswith(tuple("。！？")) else " ") + second).strip()

        pairs = ((a, b) for a in self.n_best for b in other.n_best)
        n_best = [Candidate(join(a.text, b.text), a.score + b.score) for a, b in pairs]
        n_best.sort(key=lambda candidate: -candidate.score)
        source, pieces = self.source + other.source, self.pieces + other.pieces
        attention = None
        if self.attention is not None and other.attention is not None and len(source) <= MAX_PIECES:
            T, S = len(self.pieces), len(self.source)
            shape = *self.attention.shape[:2], len(pieces), len(source)
            attention = np.zeros(shape, self.attention.dtype)  # no sentence looks at the other
            attention[..., :T, :S], attention[..., T:, S:] = self.attention, other.attention
        unseen = list(dict.fromkeys(self.unseen + other.unseen))
        kept = n_best[: max(len(self.n_best), len(other.n_best))]
        return Translation(join(self.text, other.text), source, pieces, unseen, attention, kept)

    def __str__(self) -> str:
        return self.text


def readable(pieces: list[str]) -> list[str]:
    """The pieces for people to read: ▁the ▁skate board ers  ->  the skate -board -ers"""
    has_spaces = any(piece.startswith(WORD_START) for piece in pieces[1:])

    def label(piece: str) -> str:
        if has_spaces and piece[0].isalnum():
            return "-" + piece
        return piece.removeprefix(WORD_START) or piece

    return [label(piece) for piece in pieces]
