"""The tagger and the classifier, with the sizes of their recipes, on synthetic sentences."""

import argparse
import re
from functools import cache
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command
from benchmarks.recurrent import V, zipf_ids
from ch_rnn import train_pos_tagger, train_sentiment
from ch_rnn.features import split_text
from ch_rnn.labeller import Example, Labeller
from ch_rnn.supervised import new_labeller
from common.checkpoint import save_model
from common.optimizer import Adam
from common.trainer import Trainer

RECIPES = {
    "tagger": {"unit": "words", **train_pos_tagger.TREEBANK},
    "classifier": train_sentiment.RECIPES["sst2"],
    "classifier of characters": train_sentiment.RECIPES["nsmc"],
}


def rows(seed: int) -> list[Row]:
    """An epoch of each recipe, then `predict.py`."""
    return [
        *(epoch_row(seed, kind) for kind in RECIPES),
        *(
            predict_row(seed, kind, count)
            for kind in ("tagger", "classifier")
            for count in (1, 1000)
        ),
    ]


@cache
def examples(seed: int, kind: str) -> list[Example]:
    """1,000 sentences of 3 to 30 made-up words. A label follows from a word's last letter."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnopq"), rng.integers(2, 9))) for _ in range(V)]
    ends = rng.integers(3, 31, 1000).cumsum()
    sentences = [[words[i] for i in ids] for ids in np.split(zipf_ids(seed, ends[-1]), ends[:-1])]
    if kind == "tagger":
        return [Example(s, [word[-1] for word in s]) for s in sentences]
    return [Example(split_text(" ".join(s), RECIPES[kind]["unit"]), [s[0][-1]]) for s in sentences]


def untrained(seed: int, kind: str) -> Labeller:
    """A tagger or a classifier with the sizes of its recipe."""
    args = argparse.Namespace(**RECIPES[kind], cell="lstm", vectors=None)
    options = {} if kind == "tagger" else {"pool": args.pool}
    data, rng = examples(seed, kind), np.random.default_rng(seed)
    return new_labeller(kind.split()[0], args, data, rng, **options)


def epoch_row(seed: int, kind: str) -> Row:
    """An epoch with batching and validation. Dropout differs, so the start is compared."""

    def build() -> tuple[Labeller, Any, list[Example]]:
        labeller, data = untrained(seed, kind), examples(seed, kind)
        return labeller, labeller.batches(data[:640], RECIPES[kind]["batch_size"]), data[-100:]

    def ours() -> Job:
        labeller, batches, valid = build()
        start = labeller.probabilities([example.tokens for example in valid])
        trainer = Trainer(labeller.model, Adam(weight_decay=0.05), seed, verbose=False)
        return Job(
            lambda: trainer.train(batches, 1, 1.0, validate=lambda: labeller.accuracy(valid)),
            lambda _: start,
        )

    def peer() -> Job:
        import torch

        from benchmarks.torch_recurrent import TorchLabeller, descend, trained

        labeller, batches, valid = build()
        model, sentences = TorchLabeller(labeller), [example.tokens for example in valid]
        start, rng = model.probabilities(sentences), np.random.default_rng(seed)
        optimizer = torch.optim.AdamW(trained(model), weight_decay=0.05, fused=True)

        def run() -> None:
            for batch in batches(rng):
                descend(model.loss(*batch), optimizer, 1.0)
            model.probabilities(sentences)

        return Job(run, lambda _: start)

    return Row(f"An epoch of the {kind}, 640 sentences", ours, peer, "PyTorch")


def predict_row(seed: int, kind: str, count: int) -> Row:
    """A model as a script, start-up included."""

    def side(module: str) -> Job:
        labeller = untrained(seed, kind)
        save_model("model.npz", labeller.model, labeller.card)
        text = "\n".join(" ".join(example.tokens) for example in examples(seed, kind)[:count])
        return Job(
            lambda: command("-m", module, "model.npz", stdin=text),
            lambda printed: re.findall(r"(\w+)[:\t]", printed),
        )

    return Row(
        f"predict.py, {kind}, {count:,} sentence(s)",
        lambda: side("ch_rnn.predict"),
        lambda: side("benchmarks.torch_recurrent"),
        "PyTorch",
        agree=lambda ours, theirs: np.mean(np.equal(ours, theirs)) > 0.999,  # near ties may flip
        rounds=2,
    )
