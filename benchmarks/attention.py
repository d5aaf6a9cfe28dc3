"""Seq2seq and attention: training steps, translating, and the single layers."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Row, near
from benchmarks.layers import normal
from benchmarks.translators import LENGTH, decoding_rows, epoch_row, step_row
from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.layers import AdditiveAttention, TimeAttention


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
        epoch_row(seed, BahdanauSeq2seq, dropout=0.2, smoothing=0.1),
        *decoding_rows(seed, BahdanauSeq2seq, {"vocab_size": V}, "ch_attention"),
        *layer_rows(seed, 1, 3, 8),
        *layer_rows(seed, N, 29, 256),
    ]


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
