"""Seq2seq and attention: training steps, translating, and the single layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command, near
from benchmarks.layers import normal
from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.batches import Batch
from common.checkpoint import save_model
from common.decoding import beam_search, generate
from common.layers import AdditiveAttention, TimeAttention
from common.optimizer import Adam
from common.trainer import Trainer
from common.translation.codec import SPECIALS, START_ID, Codec
from common.translation.translator import Translator
from common.tree import evaluating

LENGTH = 14  # tokens in a Multi30k sentence


def rows(seed: int) -> list[Row]:
    """Training steps, then decoding, then single layers."""
    V, N = near(4000, seed), near(128, seed)
    return [
        textbook_row(seed, AttentionSeq2seq, 59, 256, 128, 29, 10, aim=1.4),
        textbook_row(seed, PeekySeq2seq, 13, 128, N, 7, 4),
        textbook_row(seed, Seq2seq, 40, 64, 32, 4, 4),
        bahdanau_row(seed, V, 128, 256, N, LENGTH),
        bahdanau_row(seed, V, 128, 256, near(13, seed), 10 * LENGTH),
        bahdanau_row(seed, 40, 32, 64, 32, 4),
        greedy_row(seed, V, 1000),
        greedy_row(seed, V, 1),
        Row("Beam search of width 5, 100 sentences", partial(beam, seed, V, 100), rounds=2),
        Row(
            "translate.py, one sentence, beam 5, with start-up", partial(script, seed, V), rounds=2
        ),
        *layer_rows(seed, 1, 3, 8),
        *layer_rows(seed, N, 29, 256),
    ]


def step_row(name: str, build: Callable[[], Any], batch: Batch, flops: float, **goal: Any) -> Row:
    """Forward, backward, clipping and Adam. The sides agree on the loss with dropout off."""

    def ours() -> Job:
        trainer = Trainer(build(), Adam(1e-4))
        with evaluating(trainer.model):
            loss = trainer.model.forward(*batch)
        return Job(lambda: trainer.step(batch, max_grad=1.0), lambda _: loss)

    def peer() -> Job:
        import torch

        from benchmarks.torch_attention import TorchBahdanau, TorchSeq2seq
        from benchmarks.torch_recurrent import descend, trained

        model = build()
        model = TorchSeq2seq(model) if isinstance(model, Seq2seq) else TorchBahdanau(model)
        optimizer = torch.optim.Adam(trained(model), 1e-4, fused=True)
        loss = model.eval().loss(*batch).item()
        model.train()
        return Job(lambda: descend(model.loss(*batch), optimizer, 1.0), lambda _: loss)

    return Row(name, ours, peer, "PyTorch", flops, tolerance=1e-4, **goal)


def textbook_row(
    seed: int, kind: type[Seq2seq], V: int, H: int, N: int, S: int, T: int, **goal: Any
) -> Row:
    """A step of one of the textbook's models, with its word vectors of width 16."""
    batch = tuple(np.random.default_rng(seed).integers(V, size=(N, n)) for n in (S, T + 1))
    decoder = kind.decoder_class
    products = (S + T) * (16 + H) * 4 * H + T * H * (4 * H * decoder.cell_extras + V)
    products += T * H * (V * decoder.output_extras + 2 * S * (kind is AttentionSeq2seq))
    name = f"{kind.__name__} step: H {H}, batch {N}, {S} in, {T} out"
    return step_row(name, partial(kind, V, 16, H, rng=seed), batch, 6 * N * products, **goal)


def bahdanau_row(seed: int, V: int, D: int, H: int, N: int, T: int) -> Row:
    """A step of the Multi30k recipe's model, on a batch as even in length as a bucket is."""
    rng = np.random.default_rng(seed)
    x_lengths, t_lengths = rng.integers(T - T // 4, T + 1, N), rng.integers(T, T + 2, N)
    batch = rng.integers(V, size=(N, T)), rng.integers(V, size=(N, T + 1)), x_lengths, t_lengths
    per_source = 4 * H * (D + H // 2) + H * H // 2
    per_target = 4 * H * (D + 2 * H) + H * H // 2 + 3 * T * H // 2 + D * (2 * H + D + V)
    flops = 6 * int(x_lengths.sum() * per_source + (t_lengths - 1).sum() * per_target)
    build = partial(BahdanauSeq2seq, V, D, H, dropout=0.2, smoothing=0.1, rng=seed)
    return step_row(f"BahdanauSeq2seq step: H {H}, V {V:,}, batch {N} x {T}", build, batch, flops)


def decoding_problem(seed: int, V: int, N: int) -> tuple[BahdanauSeq2seq, Any]:
    """Random weights and sources."""
    return BahdanauSeq2seq(V, rng=seed), np.random.default_rng(seed).integers(V, size=(N, LENGTH))


def greedy_row(seed: int, V: int, N: int) -> Row:
    """Both sides write LENGTH tokens for each source, in batches of at most 250."""

    def ours() -> Any:
        model, xs = decoding_problem(seed, V, N)
        return lambda: np.array(
            [
                best.ids
                for x in np.array_split(xs, -(-N // 250))
                for best in generate(model, model.start(x), [START_ID] * len(x), LENGTH)
            ]
        )

    def peer() -> Any:
        from benchmarks.torch_attention import TorchBahdanau

        model, xs = decoding_problem(seed, V, N)
        greedy, batches = TorchBahdanau(model).eval().greedy, np.array_split(xs, -(-N // 250))
        return lambda: np.concatenate(
            [greedy(x, np.full(len(x), LENGTH), START_ID, LENGTH) for x in batches]
        )

    def agree(a: Any, b: Any) -> bool:
        return np.mean(a == b) > 0.99  # rounding can tip a near tie

    name = f"Greedy translation of {N:,} x {LENGTH} tokens, BahdanauSeq2seq"
    return Row(name, ours, peer, "PyTorch", agree=agree, rounds=3)


def beam(seed: int, V: int, N: int) -> Any:
    """PyTorch has no beam search to compare with."""
    model, xs = decoding_problem(seed, V, N)
    return lambda: len(beam_search(model, model.start(xs), [START_ID] * N, LENGTH, None))


def script(seed: int, V: int) -> Any:
    """The whole command, on a saved model."""
    codec = Codec([*SPECIALS, *(f"w{i}" for i in range(len(SPECIALS), V))])
    model = decoding_problem(seed, V, 1)[0]
    save_model("model.npz", model, Translator(model, codec, codec, 0.3).card({"vocab_size": V}))
    text = " ".join(codec.vocabulary.words[-LENGTH:])
    return lambda: command("-m", "ch_attention.translate", "model.npz", text)


def layer_rows(seed: int, N: int, S: int, H: int) -> list[Row]:
    """Forward and backward. The sides agree on the context and on both inputs' gradients."""

    def arrays(query: tuple[int, ...]) -> list[Any]:
        return [x * H**-0.25 for x in normal(seed, (N, S, H), query, query)]  # scores near 1

    def ours(make: Any, query: tuple[int, ...]) -> Any:
        layer, (hs, h, dout) = make(), arrays(query)
        return lambda: [layer.forward(hs, h), *layer.backward(dout)]

    def peer(make: Any, query: tuple[int, ...]) -> Any:
        import torch

        from benchmarks.torch_attention import additive_attention, dot_attention, parameters

        *inputs, dout = arrays(query)
        hs, h, *weights = parameters(*inputs, *make().params)
        dout, mask = torch.tensor(dout), torch.ones(N, S, dtype=torch.bool)

        def run() -> Any:
            if weights:
                y = additive_attention(hs, hs @ weights[0], h @ weights[1], weights[2], mask)
            else:
                y = dot_attention(hs, h)
            return [y, *torch.autograd.grad(y, [hs, h, *weights], dout)[:2]]

        return run

    T = S // 3
    layers = [
        (f"TimeAttention, {T} queries", TimeAttention, (N, T, H), 2 * T * S),
        ("AdditiveAttention", partial(AdditiveAttention.create, H, H, rng=seed), (N, H), S * H + H),
    ]
    return [
        Row(
            f"{name}, {N} x {S} x {H}",
            partial(ours, make, query),
            partial(peer, make, query),
            "PyTorch",
            6 * N * H * products,
        )
        for name, make, query, products in layers
    ]
