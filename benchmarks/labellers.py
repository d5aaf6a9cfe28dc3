"""The tagger and the classifier, with the sizes of their recipes, on synthetic sentences."""

from typing import Any

import numpy as np

from benchmarks.harness import Job, Row
from benchmarks.recurrent import V, zipf_ids
from ch_rnn import learn_classifier, learn_tagger
from ch_rnn.labeller import Labeller
from ch_rnn.support.examples import Example
from common.optimizer import Adam
from common.trainer import Trainer


def rows(seed: int) -> list[Row]:
    """An epoch of each."""
    return [epoch_row(seed, "tagger"), epoch_row(seed, "classifier")]


def build(seed: int, kind: str) -> tuple[Labeller, Any, list[Example]]:
    """A model as its recipe starts it, batches of 640 sentences, and 100 more to validate on.

    A sentence has 3 to 30 made-up words. A label follows from a word's last letter.
    """
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnopq"), rng.integers(2, 9))) for _ in range(V)]
    ends = rng.integers(3, 31, 1000).cumsum()
    sentences = [[words[i] for i in ids] for ids in np.split(zipf_ids(seed, ends[-1]), ends[:-1])]
    labels = [[word[-1] for word in (s if kind == "tagger" else s[:1])] for s in sentences]
    still: dict[str, Any] = {"epochs": 1, "lr": 1e-30, "workers": 1, "rng": seed, "verbose": False}
    if kind == "tagger":
        labeller = learn_tagger(sentences, labels, **still)
    else:
        labeller = learn_classifier(sentences, [t for (t,) in labels], **still, balance=False)
    data = [Example("", *row) for row in zip(sentences, labels)]
    return labeller, labeller.batches(data[:640], labeller.settings["batch_size"]), data[-100:]


def epoch_row(seed: int, kind: str) -> Row:
    """An epoch with batching and validation. Dropout differs, so the start is compared."""

    def ours() -> Job:
        labeller, batches, valid = build(seed, kind)
        start = labeller.run([example.tokens for example in valid])
        trainer = Trainer(labeller.model, Adam(weight_decay=0.05), seed, False, workers=None)
        return Job(
            lambda: trainer.train(batches, 1, 1.0, validate=lambda: labeller.score(valid).accuracy),
            lambda _: start,
        )

    def peer() -> Job:
        import torch

        from benchmarks.torch_labellers import TorchLabeller
        from benchmarks.torch_recurrent import descend, trained

        labeller, batches, valid = build(seed, kind)
        model, sentences = TorchLabeller(labeller), [example.tokens for example in valid]
        start, rng = model.probabilities(sentences), np.random.default_rng(seed)
        optimizer = torch.optim.AdamW(trained(model), weight_decay=0.05, fused=True)

        def run() -> None:
            for batch in batches(rng):
                descend(model.loss(*batch), optimizer, 1.0)
            model.probabilities(sentences)

        return Job(run, lambda _: start)

    return Row(f"An epoch of the {kind}, 640 sentences", ours, peer, "PyTorch")
