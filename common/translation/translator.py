"""A model with its two codecs: text in, text out."""

import math
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, ClassVar, TypeVar

import numpy as np

from common import decoding
from common.batches import by_length
from common.checkpoint import ModelCard, SavedModel
from common.core.arrays import Array, pad
from common.core.checks import check_positive
from common.core.tree import evaluating, walk
from common.fast.cores import choose_workers, map_with_model
from common.fast.scoring import for_scoring
from common.runs.result import Result
from common.splits import fingerprints
from common.tokenizer import normalize, split_sentences
from common.translation.codec import END_ID, PAD_ID, START_ID, UNK_ID, Codec
from common.translation.pairs import checked_pairs, references_by_source, within_limit
from common.translation.report import TranslationReport
from common.translation.translation import MAX_PIECES, Candidate, Translation, readable

T = TypeVar("T", bound="Translator")

SPARE_STEPS = 10  # an output may have growth * len(source) + SPARE_STEPS pieces
BATCH_SENTENCES = 256
BATCH_ROWS = 512  # sentences times beam size
BATCH_TOKENS = 20_000  # source tokens times beam size
SIDES = ("source", "target")


class Translator(Result):
    """Translate with any model that `common.decoding` can run.

    growth:      the output pieces to allow for each source piece, which stops a model that loops
    by_sentence: whether a text is translated one sentence at a time. A model that has only read
                 single sentences would drop the second one
    design:      the arguments of the model's constructor, for `save`

    `report` holds the test scores of a translator that was just trained.
    """

    models: ClassVar[tuple[type, ...]] = ()  # the classes that `load` knows without being told

    def __init__(
        self,
        model: Any,
        source: Codec,
        target: Codec,
        growth: float = 2.0,
        by_sentence: bool = False,
        design: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(model, design)
        self.source, self.target, self.growth = source, target, growth
        self.by_sentence = by_sentence
        self.report: TranslationReport | None = None

    def __call__(
        self, text: str, beam_size: int = 1, length_penalty: float = 1.0, n_best: int | None = None
    ) -> Translation:
        """Translate one text."""
        return self.translate([text], beam_size, length_penalty, n_best=n_best)[0]

    def translate(
        self,
        texts: Iterable[str],
        beam_size: int = 1,
        length_penalty: float = 1.0,
        *,
        n_best: int | None = None,
        attention: bool = True,
        workers: int | None = None,
    ) -> list[Translation]:
        """Translate many texts, in batches of similar length. An empty text stays empty.

        n_best:    keep this many different outputs with their scores; it widens a narrower beam
        attention: False saves the time and memory of keeping the weights
        """
        if isinstance(texts, str):
            raise TypeError("translate takes a list of texts; for one, call translator(text)")
        check_positive("translate", n_best=n_best)
        decoding.check_beam(beam_size, length_penalty)
        beam_size = max(beam_size, n_best or 1)
        by_text = [self.sentences(text) for text in texts]
        sentences = [sentence for group in by_text for sentence in group]
        sources = [self._read(sentence) for sentence in sentences]

        def read(rows: Any) -> tuple[Array, Array]:
            return pad([self.source.vocabulary.encode(sources[i]) for i in rows], PAD_ID)

        def two_steps(model: Any) -> list[Array]:
            xs, lengths = read([0, len(sources) - 1])
            first, state = model.step(model.start(xs, lengths), np.full(2, START_ID))
            return [first, model.step(state, decoding.greedy(first))[0]]

        def search(model: Any, rows: Array) -> list[list[decoding.Hypothesis]]:
            xs, lengths = read(rows)
            state = model.start(xs, lengths)
            limits = (self.growth * lengths).astype(int) + SPARE_STEPS
            problem = model, state, np.full(len(xs), START_ID), limits, END_ID
            never = PAD_ID, UNK_ID, START_ID
            if beam_size == 1 and not n_best:  # the same result, without the cost of probabilities
                outputs = decoding.generate(*problem, skip_ids=never, alignment=attention)
                return [[output] for output in outputs]
            return decoding.n_best(*problem, beam_size, length_penalty, never, attention)

        most = min(BATCH_SENTENCES, BATCH_ROWS / beam_size)
        count = math.ceil(len(sources) / most) or 1  # batches of equal size
        lengths, size = [len(source) for source in sources], math.ceil(len(sources) / count) or 1
        batches = by_length(lengths, size, BATCH_TOKENS / beam_size)[::-1]  # the slowest first
        one_step = sum(W.size for W in self.model.params) * len(sources) * beam_size
        workers = choose_workers(workers, one_step)
        found: dict[int, list[decoding.Hypothesis]] = {}
        with evaluating(self.model):
            model = for_scoring(self.model, two_steps)
            for rows, beams in zip(batches, map_with_model(search, model, batches, workers)):
                found.update(zip(rows.tolist(), beams))
        done = (self._written(s, sources[i], found[i], n_best) for i, s in enumerate(sentences))
        return [
            reduce(Translation.followed_by, [next(done) for _ in group] or [Translation()])
            for group in by_text
        ]

    def evaluate(
        self,
        pairs: Any,
        beam_size: int = 5,
        length_penalty: float = 1.0,
        workers: int | None = None,
    ) -> TranslationReport:
        """Score the translations of (source, target) pairs. A source may have several."""
        pairs = checked_pairs(pairs, "pairs")
        fits = [self.can_read(source) and bool(target) for source, target in pairs]
        references = references_by_source(within_limit(pairs, fits, "test"))
        if not references:
            raise ValueError("evaluate: pairs has nothing to score")
        search = beam_size, length_penalty
        results = self.translate(references, *search, attention=False, workers=workers)
        return TranslationReport(list(references), list(references.values()), results, self.target)

    def attention_maps(self, sentence: str, beam_size: int = 1) -> dict[str, Array]:
        """The weights of each multi-head attention by its name, self-attention included.

        They are (heads, queries, keys), from one pass over the sentence and its whole translation.
        In the decoder, position 0 is the start token.
        """
        sentences = self.sentences(sentence)
        if len(sentences) != 1:
            raise ValueError(f"attention_maps takes one sentence, got {len(sentences)}")
        output = self.target.vocabulary.encode(self(sentence, beam_size).pieces)
        xs, ts = self.source.encode(sentences[0]), np.array([START_ID, *output, END_ID])
        with evaluating(self.model):
            self.model.forward(xs[np.newaxis], ts[np.newaxis])
        maps: dict[str, Array] = {}
        for name, layer in walk(self.model):
            weights: Any = getattr(layer, "attention_weight", None)
            if np.ndim(weights) == 4 and name.rpartition(".")[0] not in maps:  # not its inner part
                maps[name] = weights[0]
        return maps

    def sentences(self, text: str) -> list[str]:
        """The parts of a text that are translated one at a time."""
        parts = [normalize(text)]
        if self.by_sentence:
            cut = split_sentences(parts[0])
            if len(cut) > 1 and self._was_trained_on(text):  # then it was trained on whole
                return parts
            parts = cut
            if self.source.unseen("."):  # its sentences had no full stops
                parts = [part.removesuffix(".") or part for part in parts]
        return [part for part in parts if self.source.words(part)]

    def can_read(self, text: str) -> bool:
        """Whether the text is not empty, and within the limit."""
        lengths = [len(self.source.pieces(sentence)) for sentence in self.sentences(text)]
        return 0 < max(lengths, default=0) <= MAX_PIECES

    def to_card(self) -> ModelCard:
        if not self.design:
            raise ValueError("to be saved, a Translator needs the `design` that built its model")
        card = ModelCard(type(self.model).__name__)
        card.settings.update(model=self.design, growth=self.growth, by_sentence=self.by_sentence)
        for side, codec in zip(SIDES, (self.source, self.target)):
            card.settings[side] = codec.options
            card.vocabularies.update({side: codec.vocabulary.words, f"{side}_merges": codec.merges})
        return card

    @classmethod
    def from_saved(cls: type[T], saved: SavedModel, *classes: type) -> T:
        kind, settings, lists = saved.card.kind, saved.card.settings, saved.card.vocabularies
        by_kind = {model.__name__: model for model in (*cls.models, *classes)}
        if kind not in by_kind:
            needs = f"this needs {' or '.join(by_kind)}" if by_kind else "no class was given"
            raise ValueError(
                f"{saved.path} holds a model of kind {kind}, but {needs}; use a script from the "
                f"folder of the one that trained it or, in Python, load(folder, {kind})"
            )
        if not all(side in lists for side in SIDES):
            raise ValueError(f"{saved.path} has weights but no vocabulary to translate with")
        model = by_kind[kind](**settings["model"], rng=0)
        source, target = (Codec(lists[s], lists[f"{s}_merges"], **settings[s]) for s in SIDES)
        growth, by_sentence = settings["growth"], settings["by_sentence"]
        return cls(model, source, target, growth, by_sentence, settings["model"])

    @classmethod
    def start_from(cls: type[T], init: Any, changes: Mapping[str, Any], *classes: type) -> T | None:
        start = super().start_from(init, changes, *classes)
        if start and not isinstance(start.model, classes):
            held = type(start.model).__name__
            raise TypeError(f"init holds a {held}, which another chapter trains")
        return start

    def _was_trained_on(self, text: str) -> bool:
        return self.trained_on is not None and fingerprints([text])[0] in self.trained_on

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model})"

    def _read(self, sentence: str) -> list[str]:
        pieces = self.source.pieces(sentence)
        if len(pieces) > MAX_PIECES:
            raise ValueError(
                f'"{sentence[:30]}..." has {len(pieces):,} tokens and the limit is {MAX_PIECES}; '
                "give one sentence a line"
            )
        return pieces

    def _written(
        self, sentence: str, source: list[str], beam: list[decoding.Hypothesis], n_best: int | None
    ) -> Translation:
        """The translation of one sentence, from its hypotheses."""
        pieces = self.target.vocabulary.decode(beam[0].ids)
        result = Translation(self.target.text(pieces), readable(source), pieces)
        if not self.source.merges or not all(piece in self.source.vocabulary for piece in source):
            result.unseen = self.source.unseen(sentence)
        if (weights := beam[0].alignment) is not None:  # (T, S) or (T, blocks, heads, S), padded
            weights = weights[:, None, None] if weights.ndim == 2 else weights
            result.attention = weights.transpose(1, 2, 0, 3)[..., : len(source)]
        if n_best:
            scores: dict[str, float] = {}  # different pieces may spell the same text
            for hypothesis in beam:
                scores.setdefault(self.target.decode(hypothesis.ids), hypothesis.score or 0.0)
            result.n_best = [Candidate(*item) for item in scores.items()][:n_best]
        return result
