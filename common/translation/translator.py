"""A model with its two codecs: text in, text out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from common.batches import by_length
from common.checkpoint import ModelCard, read_model
from common.core.arrays import Array, pad
from common.core.tree import evaluating
from common.decoding import Hypothesis, beam_search, generate
from common.output import plotting
from common.translation.codec import END_ID, PAD_ID, START_ID, UNK_ID, Codec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PIECES = 400  # in one sentence; attention's memory grows with the square of this
SPARE_STEPS = 10  # an output may have growth * len(source) + SPARE_STEPS pieces
BATCH_ROWS = 500  # sentences times beam size
BATCH_TOKENS = 20_000  # source tokens times beam size
SIDES = ("source", "target")


@dataclass
class Translation:
    """The result for one text.

    source, pieces: what the model read and wrote
    alignment:      (len(pieces), len(source)) attention weights, if the model has them
    unseen:         the source pieces that training never showed
    """

    text: str = ""
    source: list[str] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    alignment: Array | None = None
    unseen: list[str] = field(default_factory=list)

    def figure(self, title: str = "Where each output looks") -> "Figure":
        """Draw the alignment as a heat map."""
        if self.alignment is None:
            raise ValueError("there is no alignment to draw: no attention, or an empty output")
        return plotting.plot_heatmap(
            self.alignment, self.pieces, self.source, title, "source", "output", limits=(0, 1)
        )


@dataclass
class Translator:
    """Translate with any model that `common.decoding` can run.

    growth: the output pieces to allow for each source piece, which stops a model that loops
    """

    model: Any
    source: Codec
    target: Codec
    growth: float = 2.0

    @classmethod
    def load(cls, path: str | Path, *classes: type) -> "Translator":
        """Open a `model.npz`, or its run folder, that holds a model of one of `classes`."""
        by_kind = {kind.__name__: kind for kind in classes}
        saved = read_model(path, list(by_kind))
        settings, lists = saved.card.settings, saved.card.vocabularies
        if not all(side in lists for side in SIDES):
            raise ValueError(f"{saved.path} has weights but no vocabulary to translate with")
        model = by_kind[saved.card.kind](**settings["model"], rng=0)
        saved.load_into(model)
        source, target = (Codec(lists[s], lists[f"{s}_merges"], **settings[s]) for s in SIDES)
        return cls(model, source, target, settings["growth"])

    def card(self, model_settings: dict[str, Any]) -> ModelCard:
        """What `load` needs beside the weights, given the model's constructor arguments."""
        card = ModelCard(type(self.model).__name__)
        card.settings.update(model=model_settings, growth=self.growth)
        for side, codec in zip(SIDES, (self.source, self.target)):
            card.settings[side] = codec.options
            card.vocabularies.update({side: codec.vocabulary.words, f"{side}_merges": codec.merges})
        return card

    def __call__(self, text: str, beam_size: int = 1, length_penalty: float = 1.0) -> Translation:
        """Translate one text."""
        return self.translate([text], beam_size, length_penalty)[0]

    def translate(
        self, texts: Sequence[str], beam_size: int = 1, length_penalty: float = 1.0
    ) -> list[Translation]:
        """Translate many texts, in batches of similar length. An empty text stays empty."""
        if isinstance(texts, str):
            raise TypeError("translate takes a list of texts; for one, call translator(text)")
        results = [Translation(source=self.source.pieces(text)) for text in texts]
        for text, result in zip(texts, results):
            if len(result.source) > MAX_PIECES:
                raise ValueError(
                    f'"{text[:30]}..." has {len(result.source):,} tokens and the limit is '
                    f"{MAX_PIECES}; give one sentence a line"
                )
        todo = [result for result in results if result.source]
        lengths = [len(result.source) for result in todo]
        beams = max(1, beam_size)
        for rows in by_length(lengths, max(1, BATCH_ROWS // beams), BATCH_TOKENS / beams):
            batch = [todo[i] for i in rows]
            for result, best in zip(batch, self._search(batch, beam_size, length_penalty)):
                result.pieces = self.target.vocabulary.decode(best.ids)
                result.text = self.target.text(result.pieces)
                result.unseen = [p for p in result.source if p not in self.source.vocabulary]
                if best.alignment is not None:
                    result.alignment = best.alignment[:, : len(result.source)]
        return results

    def _search(self, batch: list[Translation], beam_size: int, penalty: float) -> list[Hypothesis]:
        xs, lengths = pad([self.source.vocabulary.encode(item.source) for item in batch], PAD_ID)
        with evaluating(self.model):
            state = self.model.start(xs, lengths)
        limits = (self.growth * lengths).astype(int) + SPARE_STEPS
        problem = self.model, state, np.full(len(xs), START_ID), limits, END_ID
        never = PAD_ID, UNK_ID, START_ID
        if beam_size == 1:  # the same result, without the cost of probabilities
            return generate(*problem, skip_ids=never)
        return beam_search(*problem, beam_size, penalty, skip_ids=never)
