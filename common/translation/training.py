"""A corpus made ready for training any translator: ids, batches, validation and the test."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from common.batches import Batch, BatchSource, epochs_for, length_buckets
from common.checkpoint import ModelCard
from common.core.arrays import Array, pad
from common.output.notices import notice
from common.translation.codec import END_ID, PAD_ID, SPECIALS, START_ID, Codec
from common.translation.corpora import Corpus, Pair
from common.translation.scores import bleu, chrf
from common.translation.translator import MAX_PIECES, SPARE_STEPS, Translation, Translator
from common.vocabulary import UNK, Vocabulary

TOKENS_A_ROW = 64  # a batch of longer sentences gets fewer rows, so that it fits in memory
SAMPLES = 4  # test sentences that a report shows


class Task:
    """Learn both languages' codecs from the training pairs, and encode them.

    The source drops its case and, where the corpus has them, gains a missing full stop, so that
    it may be typed in any way. The target keeps its case. `reverse` feeds the source backwards.
    """

    def __init__(self, corpus: Corpus, reverse: bool = False) -> None:
        self.corpus = corpus
        if not corpus.train:
            raise ValueError("there are 0 sentence pairs to train on")
        sources, targets = zip(*corpus.train)
        unit, merges = corpus.unit, corpus.subwords
        target_unit = "spaces" if corpus.tokenised and unit == "words" else unit
        stopped = np.mean([text.endswith(".") for text in sources])
        unfinished = np.mean([text[-1:].isalnum() for text in sources])
        full_stop = bool(stopped > 0.5 and unfinished < 0.1)
        self.source = Codec.learn(
            sources,
            merges,
            unit=unit,
            lower=True,
            reverse=reverse,
            full_stop=full_stop,
            spacing=False,
            spell=False,
        )
        self.source.vocabulary = Vocabulary.build(
            map(self.source.pieces, sources), 1, None, SPECIALS, UNK
        )
        self.target = Codec.learn(targets, merges, unit=target_unit, spacing=False, spell=False)
        self.train, xs, ts = self._encode(corpus.train, "training")
        self.valid = self._encode(corpus.valid, "validation")[0]
        self.test = self._encode(corpus.test, "test")[0]
        if not self.train:
            raise ValueError(f"no pair has 1 to {MAX_PIECES} tokens a side; give one sentence each")
        self.xs, self.x_lengths = pad(xs, PAD_ID)
        self.ts, self.t_lengths = pad([[START_ID, *t.tolist(), END_ID] for t in ts], PAD_ID)
        needed = (self.t_lengths - SPARE_STEPS) / self.x_lengths
        self.growth = max(1.5, float(np.quantile(needed, 0.999, method="higher")))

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

    def epochs_for(self, steps: int, batch_size: int) -> int:
        """How many epochs it takes to make at least `steps` updates."""
        return epochs_for(steps, len(self.train), batch_size)

    def translator(self, model: Any) -> Translator:
        """The model with this task's codecs."""
        return Translator(model, self.source, self.target, self.growth)

    def card(self, model: Any, settings: dict[str, Any]) -> ModelCard:
        """What to store with a model that was built as `cls(**settings)`."""
        return self.translator(model).card(settings)

    def validator(self, model: Any) -> Callable[[], float] | None:
        """The corpus's metric for greedy translations of the validation set. Higher is better."""

        def validate() -> float:
            results = self.translator(model).translate([source for source, _ in self.valid])
            return self.score(self.corpus.metric, results, self.valid)[0]

        return validate if self.valid else None

    def score(
        self, metric: str, results: Sequence[Translation], pairs: Sequence[Pair]
    ) -> tuple[float, str]:
        """BLEU or chrF (0 to 100) or accuracy (0 to 1), and a line that states it."""
        references = [target for _, target in pairs]
        if metric == "accuracy":
            right = sum(r.pieces == self.target.pieces(t) for r, t in zip(results, references))
            return right / len(pairs), f"exact matches {right / len(pairs):.2%}"
        tokenised = self.target.unit == "spaces"
        outputs = [" ".join(self.target.tokens(r.pieces)) if tokenised else r.text for r in results]
        if metric == "chrf":
            measured = chrf(outputs, references)
        else:
            measured = bleu(outputs, references, "none" if self.corpus.tokenised else "13a")
        return measured.score, str(measured)

    def report(self, model: Any, beam_size: int = 1) -> dict[str, float]:
        """Print sample translations and the test scores. Returns the scores for `Run.finish`."""
        pairs = self.test or list(dict.fromkeys(self.train))
        results = self.translator(model).translate([source for source, _ in pairs], beam_size)
        print("\nTest sentences, never trained on:" if self.test else "\nTraining sentences:")
        for i in range(0, len(pairs), math.ceil(len(pairs) / SAMPLES)):
            print(
                f"  {pairs[i][0]}\n    model:     {results[i].text}\n    reference: {pairs[i][1]}"
            )
        if not self.test:
            return {}
        print(f"\nTest scores on {len(pairs):,} pairs, beam size {beam_size}:")
        metrics = {}
        for metric in ["accuracy"] if self.corpus.metric == "accuracy" else ["bleu", "chrf"]:
            metrics[f"test_{metric}"], line = self.score(metric, results, pairs)
            print(f"  {line}")
        return metrics

    def __str__(self) -> str:
        names = {"lesson": "Synthetic English-Korean sentences", "own": "Your sentence pairs"}
        names.update(addition="Synthetic sums", date="Synthetic dates")
        unit = "subwords" if self.target.merges else self.corpus.unit
        return (
            f"{names.get(self.corpus.name, self.corpus.name)}: {len(self.train):,} pairs for "
            f"training, {len(self.valid):,} for validation, {len(self.test):,} for testing\n"
            f"Vocabularies: {len(self.source):,} source and {len(self.target):,} target {unit}"
        )

    def _encode(self, pairs: list[Pair], split: str) -> tuple[list[Pair], list[Array], list[Array]]:
        """The pairs that a model can take, with their source ids and target ids."""
        kept, xs, ts = [], [], []
        for pair in pairs:
            x, t = self.source.encode(pair[0]), self.target.encode(pair[1])
            if 0 < len(x) <= MAX_PIECES and 0 < len(t) <= MAX_PIECES:
                kept.append(pair)
                xs.append(x)
                ts.append(t)
        if len(kept) < len(pairs):
            notice(
                f"Left out {len(pairs) - len(kept):,} of {len(pairs):,} {split} pairs, with a "
                f"side that is empty or longer than {MAX_PIECES} tokens."
            )
        return kept, xs, ts
