"""The recurrent layers and the language model, on synthetic data."""

from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, near
from benchmarks.layers import normal
from ch_rnn.rnnlm import LanguageModel
from common.batches import stream_batches
from common.core.arrays import Array
from common.layers import GRU, LSTM, RNN, TimeBiLSTM, TimeGRU, TimeLSTM, TimeRNN
from common.optimizer import SGD
from common.trainer import RnnlmTrainer
from common.trainer.evaluation import eval_perplexity

V, N, T = 10_000, 20, 35  # the textbook's vocabulary, batch and window


def rows(seed: int) -> list[Row]:
    """Training steps of the language model, then the layers."""
    sizes = {"lesson size": (3, 4, 8), "real size": (near(32, seed), T, near(256, seed))}
    return [
        language_model_row(seed, 1, 100, steps=4, target=1.5, aim=2),
        language_model_row(seed, 1, near(256, seed), steps=2, dropout=0.25),
        language_model_row(seed, 2, near(200, seed), steps=2),
        language_model_row(seed, 2, 650, steps=1, dropout=0.5, aim=1.25),
        perplexity_row(seed),
        sampling_row(seed),
        *(
            sequence_row(seed, layer, name, *size)
            for name, size in sizes.items()
            for layer in (TimeRNN, TimeLSTM, TimeGRU, TimeBiLSTM)
        ),
        *(step_row(seed, layer, near(32, seed), near(128, seed)) for layer in (RNN, LSTM, GRU)),
    ]


def zipf_ids(seed: int, count: int) -> Array:
    """Token ids whose frequencies fall as 1 / rank, as in real text."""
    weights = 1 / np.arange(1, V + 1)
    return np.random.default_rng(seed).choice(V, count, p=weights / weights.sum())


def language_model_row(
    seed: int, depth: int, H: int, steps: int, dropout: float = 0.0, **targets: float
) -> Row:
    """`RnnlmTrainer.fit` for a few steps of clipped SGD. The loss afterwards is compared."""
    ids = zipf_ids(seed, steps * N * T + 1)
    probe = ids[: N * 5].reshape(N, 5), ids[1 : N * 5 + 1].reshape(N, 5)

    def build() -> LanguageModel:
        return LanguageModel(V, H, H, depth, dropout_ratio=dropout, tied=dropout > 0, rng=seed)

    def ours() -> Job:
        trainer = RnnlmTrainer(model := build(), SGD(5.0), verbose=False)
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

    name = f"Language model, {depth} x {H}{', tied, dropout' if dropout else ''}: {steps} step(s)"
    flops = 6 * steps * N * T * H * (V + 8 * depth * H)
    tolerance = 0.02 if dropout else 1e-4  # each side draws its own masks
    return Row(name, ours, peer, "PyTorch", flops, tolerance=tolerance, **targets)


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


def sampling_row(seed: int) -> Row:
    """Sampling from the 1 x 100 model. The draws differ, so the next scores are compared."""
    first = np.array([[1]])

    def ours() -> Job:
        model = LanguageModel(V, 100, 100, rng=seed)
        scores = model.predict(first)[0]
        return Job(lambda: model.generate(1, sample_size=101, rng=seed), lambda _: scores)

    def peer() -> Job:
        import torch

        from benchmarks.torch_recurrent import TorchLanguageModel

        model = TorchLanguageModel(LanguageModel(V, 100, 100, rng=seed))
        scores = model(first)

        @torch.inference_mode()
        def run() -> None:
            ids = first
            for _ in range(100):
                ids = torch.multinomial(model(ids).softmax(1), 1).numpy()

        return Job(run, lambda _: scores)

    return Row("Sampling 100 tokens", ours, peer, "PyTorch", 2 * 100 * 100 * (V + 800))


def sequence_row(seed: int, layer_class: Any, size: str, N: int, T: int, H: int) -> Row:
    """Forward and backward over (N, T, H). The bidirectional layer gets a padded batch."""
    both = layer_class is TimeBiLSTM
    lengths = np.random.default_rng(seed).integers(T // 2, T + 1, N) if both else None

    def build() -> tuple[Any, Array, Array]:
        xs, dhs = normal(seed, (N, T, H), (N, T, H * (1 + both)))
        return layer_class.create(H, H, seed), xs, dhs

    def ours() -> Any:
        layer, xs, dhs = build()
        return lambda: (layer.forward(xs, lengths), layer.backward(dhs))

    def peer() -> Any:
        import torch

        from benchmarks.torch_recurrent import recurrent, run_padded, textbook_gru, trained

        layer, *arrays = build()
        xs, dhs = torch.tensor(arrays[0], requires_grad=True), torch.tensor(arrays[1])
        module = None if layer_class is TimeGRU else recurrent(layer.params)
        weights = (
            trained(module)
            if module
            else [torch.tensor(W, requires_grad=True) for W in layer.params]
        )

        def run() -> Any:
            if module is None:
                hs = textbook_gru(xs, *weights)
            else:
                hs, _ = module(xs) if lengths is None else run_padded(module, xs, lengths)
            return hs, torch.autograd.grad(hs, [xs, *weights], dhs)[0]

        return run

    tokens = N * T if lengths is None else int(lengths.sum())
    flops = 12 * tokens * H * H * (8 if both else len(layer_class.blocks))
    peer_name = "PyTorch, our equations" if layer_class is TimeGRU else "PyTorch"
    return Row(f"{layer_class.__name__}, {size} ({N} x {T} x {H})", ours, peer, peer_name, flops)


def step_row(seed: int, layer_class: Any, N: int, H: int) -> Row:
    """Forward and backward of a one-step layer."""
    states = 2 if layer_class is LSTM else 1
    inputs, douts = normal(seed, *[(N, H)] * (1 + states)), normal(seed + 1, *[(N, H)] * states)

    def ours() -> Any:
        layer = layer_class.create(H, H, seed)
        return lambda: (layer.forward(*inputs), layer.backward(*douts))

    def peer() -> Any:
        import torch

        from benchmarks.torch_recurrent import TextbookGRUCell, recurrent, trained

        params = layer_class.create(H, H, seed).params
        cell = TextbookGRUCell(params) if layer_class is GRU else recurrent(params, cell=True)
        x, *state = (torch.tensor(array, requires_grad=True) for array in inputs)
        wanted, gradients = [x, *state, *trained(cell)], [torch.tensor(d) for d in douts]

        def run() -> Any:
            out = cell(x, state if states == 2 else state[0])
            return out, torch.autograd.grad(out, wanted, gradients)[: len(inputs)]

        return run

    flops = 12 * N * H * H * len(layer_class.blocks)
    peer_name = "PyTorch, our equations" if layer_class is GRU else "PyTorch"
    return Row(f"{layer_class.__name__}, one step ({N} x {H})", ours, peer, peer_name, flops)
