"""The rows that every translator has: training, decoding and translate.py.

`build` makes one of our models from a seed. The peer is a PyTorch copy of it, weights included.
"""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command
from common.core.tree import evaluating
from common.optimizer import Adam
from common.trainer import Trainer
from common.translation.codec import SPECIALS, Codec
from common.translation.corpora import TEXT_SETTINGS, named_pairs, split_pairs
from common.translation.data import PairData, PairSettings
from common.translation.translator import Translator

LENGTH = 14  # tokens in a Multi30k sentence
LR = 1e-4


def training_row(
    name: str, build: Callable[[], Any], batches: Callable[[], Any], flops: float = 0
) -> Row:
    """Forward, backward, clipping and Adam on each batch. The sides agree on the first loss."""

    def ours() -> Job:
        trainer = Trainer(build(), Adam(LR), workers=None)
        trainer.shortcuts.choose_workers(trainer.model, batches())  # as `train` does
        return Job(lambda: [trainer.step(batch, 1.0) for batch in batches()], first_loss)

    def first_loss(_: Any) -> float:
        model = build()
        with evaluating(model):
            return model.forward(*next(iter(batches())))

    def peer() -> Job:
        import torch

        from benchmarks.torch_recurrent import descend, trained
        from benchmarks.torch_translate import twin

        model = twin(build())
        optimizer = torch.optim.Adam(trained(model), LR, fused=True)
        return Job(
            lambda: [descend(model.loss(*batch), optimizer, 1.0) for batch in batches()],
            lambda _: twin(build()).eval().loss(*next(iter(batches()))).item(),
        )

    return Row(name, ours, peer, "PyTorch", flops, tolerance=1e-4, rounds=3)


@cache
def tenth_of_multi30k() -> PairData:
    """Every tenth training pair, with a vocabulary nearly as large as the recipe's."""
    pairs, valid, test = named_pairs("multi30k-de-en")
    return PairData(
        split_pairs(pairs[::10], valid, test), PairSettings(**TEXT_SETTINGS["multi30k-de-en"])
    )


def epoch_row(seed: int, kind: type, recipes: dict[str, Any]) -> Row:
    """Real sentences in length buckets, with their padding. Both sides use our batching."""
    recipe, arguments = vars(recipes["multi30k-de-en"]), inspect.signature(kind).parameters
    settings = {name: x for name, x in recipe.items() if name in arguments and x is not None}
    settings.pop("attention", None)  # a name in the recipe; the class's default is that one

    def build() -> Any:
        data = tenth_of_multi30k()
        return kind(len(data.source), target_vocab_size=len(data.target), **settings, rng=seed)

    return training_row(
        f"An epoch of the recipe's {kind.__name__} on a tenth of Multi30k, with Adam",
        build,
        lambda: tenth_of_multi30k().batches(recipe["batch_size"])(np.random.default_rng(seed)),
    )


def decoding_rows(seed: int, kind: type, settings: dict[str, Any], package: str) -> list[Row]:
    """A model with random weights writes LENGTH tokens for each source, from text to text."""
    words = [f"w{i}" for i in range(len(SPECIALS), settings["vocab_size"])]

    def translator() -> Translator:
        model, codec = kind(**settings, rng=seed), Codec([*SPECIALS, *words])
        model.output.params[1][: len(SPECIALS)] = -1e4  # so that no output ends early
        return Translator(model, codec, codec, growth=0.3, design=settings)

    def sources(N: int) -> list[str]:
        return list(map(" ".join, np.random.default_rng(seed).choice(words, (N, LENGTH))))

    def call(N: int, beam_size: int) -> Any:
        search = partial(translator().translate, sources(N), beam_size, attention=False)
        return lambda: [result.text for result in search()]

    def peer_call(N: int) -> Any:
        from benchmarks.torch_translate import greedy_search

        return partial(greedy_search(translator()), sources(N))

    def script(N: int, module: str, *flags: str) -> Any:
        translator().save("model", overwrite=True)
        text = "\n".join(sources(N))
        return lambda: command("-m", module, "model", *flags, stdin=text).splitlines()

    def agree(a: Any, b: Any) -> bool:  # rounding can tip a near tie
        return len(a) == len(b) and np.mean(np.array(a) == np.array(b)) > 0.98

    compare = partial(Row, peer_name="PyTorch", agree=agree, rounds=3)
    many, one = f"1,000 x {LENGTH} tokens", f"1 x {LENGTH} tokens"
    return [
        compare(f"Greedy search, {many}", partial(call, 1000, 1), partial(peer_call, 1000)),
        compare(f"Greedy search, {one}", partial(call, 1, 1), partial(peer_call, 1)),
        compare(
            f"translate.py --beam 1, {many}",
            partial(script, 1000, f"{package}.translate", "--beam", "1"),
            partial(script, 1000, "benchmarks.torch_translate"),
        ),
        Row(f"Beam search of width 5, {many}", partial(call, 1000, 5), rounds=3),
        Row(f"translate.py, {one}", partial(script, 1, f"{package}.translate"), rounds=3),
    ]
