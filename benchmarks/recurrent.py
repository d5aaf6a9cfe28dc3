"""The recurrent language model, on synthetic data."""

from typing import Any

import numpy as np

from benchmarks.harness import Job, Row
from ch_rnn.rnnlm import LanguageModel
from common.batches import stream_batches
from common.core.arrays import Array
from common.evaluation import eval_perplexity
from common.optimizer import SGD
from common.trainer import RnnlmTrainer

V, N, T = 10_000, 20, 35  # the textbook's vocabulary, batch and window


def rows(seed: int) -> list[Row]:
    """Training steps of the textbook's two language models, and validation."""
    return [
        language_model_row(seed, 1, 100, steps=20),
        language_model_row(seed, 2, 650, steps=3, dropout=0.5),
        perplexity_row(seed),
    ]


def zipf_ids(seed: int, count: int) -> Array:
    """Token ids whose frequencies fall as 1 / rank, as in real text."""
    weights = 1 / np.arange(1, V + 1)
    return np.random.default_rng(seed).choice(V, count, p=weights / weights.sum())


def language_model_row(seed: int, depth: int, H: int, steps: int, dropout: float = 0.0) -> Row:
    """`RnnlmTrainer.fit` for a few steps of clipped SGD. The loss afterwards is compared."""
    ids = zipf_ids(seed, steps * N * T + 1)
    probe = ids[: N * 5].reshape(N, 5), ids[1 : N * 5 + 1].reshape(N, 5)

    def build() -> LanguageModel:
        return LanguageModel(V, H, H, depth, dropout=dropout, tied=dropout > 0, rng=seed)

    def ours() -> Job:
        trainer = RnnlmTrainer(model := build(), SGD(5.0), verbose=False, workers=None)
        return Job(
            lambda: trainer.fit(ids[:-1], ids[1:], 1, N, T, max_grad=0.25),
            lambda _: model.forward(*probe, train_flg=False),
        )

    def peer() -> Job:
        import torch

        from benchmarks.torch_recurrent import TorchLanguageModel, descend, trained

        model = TorchLanguageModel(build())
        optimizer = torch.optim.SGD(trained(model), 5.0, fused=True)
        batches = list(stream_batches(ids[:-1], ids[1:], N, T)(np.random.default_rng(seed)))

        def run() -> None:
            model.train()
            for batch in batches:
                descend(model.loss(*batch), optimizer, 0.25)

        return Job(run, lambda _: model.eval().loss(*probe))

    name = f"Language model, {depth} x {H}{', tied, dropout' if dropout else ''}: {steps} steps"
    flops = 6 * steps * N * T * H * (V + 8 * depth * H)
    tolerance = 0.02 if dropout else 1e-4  # each side draws its own masks
    return Row(name, ours, peer, "PyTorch", flops, tolerance=tolerance)


def perplexity_row(seed: int) -> Row:
    """Validation of the 1 x 100 model."""
    ids = zipf_ids(seed, 10 * 10 * T + 1)

    def ours() -> Any:
        model = LanguageModel(V, 100, 100, rng=seed)
        return lambda: eval_perplexity(model, ids)

    def peer() -> Any:
        import torch

        from benchmarks.torch_recurrent import TorchLanguageModel

        model = TorchLanguageModel(LanguageModel(V, 100, 100, rng=seed))
        batches = list(stream_batches(ids[:-1], ids[1:], 10, T)(np.random.default_rng(seed)))

        @torch.inference_mode()
        def run() -> Any:
            model.states.clear()
            return torch.stack([model.loss(*batch) for batch in batches]).mean().exp()

        return run

    flops = 2 * len(ids) * 100 * (V + 800)
    return Row(f"eval_perplexity, {len(ids) - 1:,} tokens", ours, peer, "PyTorch", flops)
