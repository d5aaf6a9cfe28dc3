"""The Transformer: its layers, a training step, and translating."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Row, near
from benchmarks.translators import LENGTH, decoding_rows, epoch_row, step_row
from ch_transformer.blocks import BlockDesign, EncoderBlock
from ch_transformer.transformer import Transformer
from common.layers import FeedForward, LayerNorm, MultiHeadAttention

SMALL = {"d_model": 128, "num_heads": 4, "d_ff": 256, "encoder_blocks": 4, "decoder_blocks": 4}
WIDE = {"d_model": 256, "num_heads": 8, "d_ff": 512, "encoder_blocks": 3, "decoder_blocks": 3}
LESSON = {"d_model": 64, "num_heads": 4, "d_ff": 128, "encoder_blocks": 2, "decoder_blocks": 2}
RECIPE = {**SMALL, "encoder_blocks": 3, "decoder_blocks": 2, "norm_first": True}


def rows(seed: int) -> list[Row]:
    """Training steps, then decoding, then single layers."""
    V, N = near(8000, seed), near(128, seed)
    untied = {"vocab_size": V, **SMALL, "tied": False}  # untrained and tied, it repeats itself
    return [
        sized_step_row(seed, SMALL, V, N, LENGTH, target=1.5, aim=2),
        sized_step_row(seed, WIDE, V, N, LENGTH, target=1.2, aim=1.6),
        sized_step_row(seed, SMALL, V, N, LENGTH, inner_dropout=0.0),
        sized_step_row(seed, SMALL, V, near(13, seed), 10 * LENGTH),
        sized_step_row(seed, LESSON, 50, 32, 5),
        epoch_row(seed, Transformer, **RECIPE),
        *decoding_rows(seed, Transformer, untied, "ch_transformer", target=3, aim=6),
        *layer_rows(seed, 1, 4, 16),
        *layer_rows(seed, N, LENGTH, 256),
    ]


def sized_step_row(
    seed: int,
    sizes: dict[str, Any],
    V: int,
    N: int,
    T: int,
    inner_dropout: float = 0.1,
    **goal: Any,
) -> Row:
    """A step on N random pairs of T tokens. By default, dropout is wherever PyTorch has it."""
    xs, ts = (np.random.default_rng(seed).integers(V, size=(N, n)) for n in (T, T + 1))
    batch = xs, ts, np.full(N, T), np.full(N, T + 1)
    build = partial(Transformer, V, **sizes, inner_dropout=inner_dropout, rng=seed)

    D, H, depth = sizes["d_model"], sizes["d_ff"], sizes["encoder_blocks"]
    products = depth * (12 * D * D + 4 * D * H + 6 * T * D) + D * V  # for each position
    name = f"Training step: {depth} + {depth} blocks, width {D}, V {V:,}, batch {N} x {T}"
    name += "" if inner_dropout else ", no inner dropout"
    return step_row(name, build, batch, 6 * N * T * products, **goal)


def layer_rows(seed: int, N: int, T: int, D: int) -> list[Row]:
    """Forward and backward. The sides agree on the output and on the input's gradient."""
    x, dout = np.random.default_rng(seed).standard_normal((2, N, T, D), np.float32)

    def ours(make: Any) -> Any:
        layer = make()
        return lambda: [layer.forward(x), layer.backward(dout)]

    def peer(make: Any, function: Any) -> Any:
        import torch

        weights = [torch.tensor(np.ascontiguousarray(W.T)).requires_grad_() for W in make().params]
        inputs, gradient = torch.from_numpy(x).requires_grad_(), torch.from_numpy(dout)

        def run() -> Any:
            y = function(torch.nn.functional, inputs, *weights)
            return [y, torch.autograd.grad(y, [inputs, *weights], gradient)[0]]

        return run

    def norm(F: Any, x: Any, *weights: Any) -> Any:
        return F.layer_norm(x, (D,), *weights)

    def feed_forward(F: Any, x: Any, *weights: Any) -> Any:
        return F.linear(F.relu(F.linear(x, *weights[:2])), *weights[2:])

    def attention(F: Any, x: Any, *weights: Any) -> Any:
        heads = (F.linear(x, *weights[i : i + 2]).view(N, T, 4, -1) for i in (0, 2, 4))
        y = F.scaled_dot_product_attention(*(head.transpose(1, 2) for head in heads))
        return F.linear(y.transpose(1, 2).flatten(2), *weights[6:])

    def block(F: Any, x: Any, *weights: Any) -> Any:
        x = norm(F, x + attention(F, x, *weights[:8]), *weights[8:10])
        return norm(F, x + feed_forward(F, x, *weights[10:14]), *weights[14:])

    def make_block() -> EncoderBlock:
        return EncoderBlock(BlockDesign(D, 4, 2 * D, 0.0, rng=np.random.default_rng(seed)))

    def close(a: Any, b: Any) -> bool:  # rounding can flip a ReLU, which changes one row
        return np.isclose(a, b, atol=1e-3).mean() > 0.99

    layers = [
        ("LayerNorm", partial(LayerNorm.create, D), norm, 0),
        ("FeedForward", partial(FeedForward.create, D, 2 * D, rng=seed), feed_forward, 4 * D),
        (
            "MultiHeadAttention",
            partial(MultiHeadAttention.create, D, 4, rng=seed),
            attention,
            4 * D + 2 * T,
        ),
        ("EncoderBlock", make_block, block, 8 * D + 2 * T),
    ]
    return [
        Row(
            f"{name}, {N} x {T} x {D}",
            partial(ours, make),
            partial(peer, make, function),
            "PyTorch",
            6 * x.size * width,
            agree=close,
        )
        for name, make, function, width in layers
    ]
