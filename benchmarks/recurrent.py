"""The recurrent layers, the language model, the tagger and the classifier, on synthetic data."""

import argparse
import re
from functools import cache
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command, near
from benchmarks.layers import normal
from ch_rnn import train_pos_tagger, train_sentiment
from ch_rnn.labeller import Example, Labeller
from ch_rnn.rnnlm import LanguageModel
from ch_rnn.supervised import new_labeller
from common.arrays import Array
from common.batches import stream_batches
from common.checkpoint import save_model
from common.evaluation import eval_perplexity
from common.layers import LSTM, RNN, TimeBiLSTM, TimeGRU, TimeLSTM, TimeRNN
from common.optimizer import SGD, Adam
from common.trainer import RnnlmTrainer, Trainer

V, N, T = 10_000, 20, 35  # the textbook's vocabulary, batch and window
RECIPES = {"tagger": train_pos_tagger.TREEBANK, "classifier": train_sentiment.REVIEWS}


def rows(seed: int) -> list[Row]:
    """Training steps of the language model, then the layers, then whole jobs."""
    sizes = {"lesson size": (3, 4, 8), "real size": (near(32, seed), T, near(256, seed))}
    return [
        language_model_row(seed, 1, 100, steps=4, target=1.5, aim=2),
        language_model_row(seed, 1, near(256, seed), steps=2, dropout=0.25),
        language_model_row(seed, 2, 650, steps=1, dropout=0.5, aim=1.25),
        perplexity_row(seed),
        sampling_row(seed),
        *(
            sequence_row(seed, layer, name, *size)
            for name, size in sizes.items()
            for layer in (TimeRNN, TimeLSTM, TimeGRU, TimeBiLSTM)
        ),
        *(step_row(seed, layer, near(32, seed), near(128, seed)) for layer in (RNN, LSTM)),
        *(epoch_row(seed, kind) for kind in RECIPES),
        *(predict_row(seed, count) for count in (1, 1000)),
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

        from benchmarks.torch_recurrent import recurrent, trained

        cell = recurrent(layer_class.create(H, H, seed).params, cell=True)
        x, *state = (torch.tensor(array, requires_grad=True) for array in inputs)
        wanted, gradients = [x, *state, *trained(cell)], [torch.tensor(d) for d in douts]

        def run() -> Any:
            out = cell(x, state if states == 2 else state[0])
            return out, torch.autograd.grad(out, wanted, gradients)[: len(inputs)]

        return run

    flops = 12 * N * H * H * len(layer_class.blocks)
    return Row(f"{layer_class.__name__}, one step ({N} x {H})", ours, peer, "PyTorch", flops)


@cache
def examples(seed: int, kind: str) -> list[Example]:
    """1,000 sentences of 3 to 30 made-up words. A label follows from a word's last letter."""
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdefghijklmnopq"), rng.integers(2, 9))) for _ in range(V)]
    ends = rng.integers(3, 31, 1000).cumsum()
    sentences = [[words[i] for i in ids] for ids in np.split(zipf_ids(seed, ends[-1]), ends[:-1])]
    return [
        Example(s, [word[-1] for word in (s if kind == "tagger" else s[:1])]) for s in sentences
    ]


def untrained(seed: int, kind: str) -> Labeller:
    """A tagger or a classifier with the sizes of its recipe."""
    args = argparse.Namespace(**{"unit": "words", **RECIPES[kind]}, cell="lstm", vectors=None)
    options = {} if kind == "tagger" else {"pool": args.pool}
    return new_labeller(kind, args, examples(seed, kind), np.random.default_rng(seed), **options)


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


def predict_row(seed: int, count: int) -> Row:
    """The tagger as a script, start-up included."""

    def side(module: str) -> Job:
        labeller = untrained(seed, "tagger")
        save_model("tagger.npz", labeller.model, labeller.card)
        text = "\n".join(" ".join(example.tokens) for example in examples(seed, "tagger")[:count])
        return Job(
            lambda: command("-m", module, "tagger.npz", stdin=text),
            lambda printed: re.findall(r"/(\w+):", printed),
        )

    return Row(
        f"predict.py, {count:,} sentence(s)",
        lambda: side("ch_rnn.predict"),
        lambda: side("benchmarks.torch_recurrent"),
        "PyTorch",
        agree=lambda ours, theirs: np.mean(np.equal(ours, theirs)) > 0.999,  # near ties may flip
        rounds=2,
    )
