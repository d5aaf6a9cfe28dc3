"""The rows that every translator has: a training step, an epoch, decoding and translate.py.

`build` makes one of our models from a seed. The peer is a PyTorch copy of it, weights included.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command
from common.checkpoint import save_model
from common.core.tree import evaluating
from common.decoding import beam_search, generate
from common.optimizer import Adam
from common.trainer import Trainer
from common.translation.codec import SPECIALS, START_ID, Codec
from common.translation.corpora import named_corpus
from common.translation.training import Task
from common.translation.translator import Translator

LENGTH = 14  # tokens in a Multi30k sentence
LR = 1e-4


def training_row(
    name: str, build: Callable[[], Any], batches: Callable[[], Any], flops: float = 0
) -> Row:
    """Forward, backward, clipping and Adam on each batch. The sides agree on the first loss."""

    def ours() -> Job:
        trainer = Trainer(build(), Adam(LR))
        with evaluating(trainer.model):
            loss = trainer.model.forward(*next(iter(batches())))
        return Job(lambda: [trainer.step(batch, 1.0) for batch in batches()], lambda _: loss)

    def peer() -> Job:
        import torch

        from benchmarks.torch_recurrent import descend, trained
        from benchmarks.torch_translate import twin

        model = twin(build())
        optimizer = torch.optim.Adam(trained(model), LR, fused=True)
        loss = model.eval().loss(*next(iter(batches()))).item()
        model.train()
        return Job(
            lambda: [descend(model.loss(*batch), optimizer, 1.0) for batch in batches()],
            lambda _: loss,
        )

    return Row(name, ours, peer, "PyTorch", flops, tolerance=1e-4, rounds=3)


@cache
def tenth_of_multi30k() -> Task:
    """Every tenth training pair, with a vocabulary nearly as large as the recipe's."""
    corpus = named_corpus("multi30k-de-en")
    return Task(replace(corpus, train=corpus.train[::10]))


def epoch_row(seed: int, kind: type, **settings: Any) -> Row:
    """Real sentences in length buckets, with their padding. Both sides use our batching."""
    return training_row(
        f"An epoch of the recipe's {kind.__name__} on a tenth of Multi30k, with Adam",
        lambda: kind(**tenth_of_multi30k().sizes, **settings, rng=seed),
        lambda: tenth_of_multi30k().batches(128)(np.random.default_rng(seed)),
    )


def decoding_rows(seed: int, kind: type, settings: dict[str, Any], package: str) -> list[Row]:
    """A model with random weights writes LENGTH tokens for each source."""
    V, build = settings["vocab_size"], partial(kind, **settings, rng=seed)

    def sources(N: int) -> Any:
        return np.random.default_rng(seed).integers(len(SPECIALS), V, size=(N, LENGTH))

    def greedy(N: int, side: str) -> Any:
        model, batches = build(), np.array_split(sources(N), -(-N // 250))
        if side == "peer":
            from benchmarks.torch_translate import twin

            search = twin(model).eval().greedy
            return lambda: np.concatenate(
                [search(x, np.full(len(x), LENGTH), START_ID, LENGTH) for x in batches]
            )
        return lambda: np.array(
            [
                best.ids
                for x in batches
                for best in generate(model, model.start(x), [START_ID] * len(x), LENGTH)
            ]
        )

    def beam(N: int) -> Any:
        model, batches = build(), np.array_split(sources(N), -(-N // 100))
        return lambda: [
            len(beam_search(model, model.start(x), [START_ID] * len(x), LENGTH, None))
            for x in batches
        ]

    def script(N: int, module: str, *flags: str) -> Any:
        codec = Codec([*SPECIALS, *(f"w{i}" for i in range(len(SPECIALS), V))])
        model = build()
        save_model("model.npz", model, Translator(model, codec, codec, 0.3).card(settings))
        text = "".join(" ".join(codec.vocabulary.decode(x)) + "\n" for x in sources(N))
        return lambda: command("-m", module, "model.npz", *flags, stdin=text).splitlines()

    def agree(a: Any, b: Any) -> bool:  # rounding can tip a near tie
        return np.shape(a) == np.shape(b) and np.mean(np.array(a) == np.array(b)) > 0.98

    rows, translate = [], f"{package}.translate"
    for N in (1000, 1):
        size = f"{N:,} x {LENGTH} tokens"
        compare = partial(Row, peer_name="PyTorch", agree=agree, rounds=3)
        rows += [
            compare(
                f"Greedy search, {size}",
                partial(greedy, N, "ours"),
                partial(greedy, N, "peer"),
            ),
            Row(f"Beam search of width 5, {size}", partial(beam, N), rounds=2),
            compare(
                f"translate.py --beam 1, {size}",
                partial(script, N, translate, "--beam", "1"),
                partial(script, N, "benchmarks.torch_translate"),
            ),
            Row(f"translate.py --beam 5, {size}", partial(script, N, translate), rounds=2),
        ]
    return rows
