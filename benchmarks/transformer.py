"""The Transformer: its layers, a training step, and translating."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, command, near
from ch_transformer.blocks import BlockDesign, EncoderBlock
from ch_transformer.transformer import Transformer
from common.checkpoint import save_model
from common.decoding import beam_search, generate
from common.layers import FeedForward, LayerNorm, MultiHeadAttention
from common.optimizer import Adam
from common.trainer import Trainer
from common.translation.codec import SPECIALS, START_ID, Codec
from common.translation.translator import Translator
from common.tree import evaluating

SMALL = {"d_model": 128, "num_heads": 4, "d_ff": 256, "encoder_blocks": 4, "decoder_blocks": 4}
WIDE = {"d_model": 256, "num_heads": 8, "d_ff": 512, "encoder_blocks": 3, "decoder_blocks": 3}
LESSON = {"d_model": 64, "num_heads": 4, "d_ff": 128, "encoder_blocks": 2, "decoder_blocks": 2}
LENGTH = 14


def rows(seed: int) -> list[Row]:
    """Training steps, then decoding, then single layers."""
    V, N = near(8000, seed), near(128, seed)
    return [
        step_row(seed, SMALL, V, N, LENGTH, target=1.5, aim=2),
        step_row(seed, WIDE, V, N, LENGTH, target=1.2, aim=1.6),
        step_row(seed, SMALL, V, N, LENGTH, inner_dropout=0.0),
        step_row(seed, SMALL, V, near(13, seed), 10 * LENGTH),
        step_row(seed, LESSON, 50, 32, 5),
        greedy_row(seed, V, 1000, target=3, aim=6, peer_share=0.25),
        greedy_row(seed, V, 1),
        Row("Beam search of width 5, 100 sentences", partial(beam, seed, V, 100), rounds=2),
        Row(
            "translate.py, one sentence, beam 5, with start-up", partial(script, seed, V), rounds=2
        ),
        *layer_rows(seed, 1, 4, 16),
        *layer_rows(seed, N, LENGTH, 256),
    ]


def step_row(
    seed: int,
    sizes: dict[str, Any],
    V: int,
    N: int,
    T: int,
    inner_dropout: float = 0.1,
    **goal: Any,
) -> Row:
    """Forward, backward, clipping and Adam. The sides agree on the loss with dropout off."""
    xs, ts = (np.random.default_rng(seed).integers(V, size=(N, n)) for n in (T, T + 1))
    batch = xs, ts, np.full(N, T), np.full(N, T + 1)
    build = partial(Transformer, V, **sizes, inner_dropout=inner_dropout, rng=seed)

    def ours() -> Job:
        trainer = Trainer(build(), Adam(1e-4))
        with evaluating(trainer.model):
            loss = trainer.model.forward(*batch)
        return Job(lambda: trainer.step(batch, max_grad=1.0), lambda _: loss)

    def peer() -> Job:
        import torch

        from benchmarks.torch_transformer import TorchTransformer

        model, tensors = TorchTransformer(build()), [torch.from_numpy(a) for a in batch]
        optimizer = torch.optim.Adam(model.parameters(), 1e-4, fused=True)
        loss = model.eval()(*tensors).item()
        model.train()

        def run() -> None:
            optimizer.zero_grad()
            model(*tensors).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimizer.step()

        return Job(run, lambda _: loss)

    D, H, depth = sizes["d_model"], sizes["d_ff"], sizes["encoder_blocks"]
    products = depth * (12 * D * D + 4 * D * H + 6 * T * D) + D * V  # for each position
    name = f"Training step: {depth} + {depth} blocks, width {D}, V {V:,}, batch {N} x {T}"
    name += "" if inner_dropout else ", no inner dropout"
    return Row(name, ours, peer, "PyTorch", 6 * N * T * products, tolerance=1e-4, **goal)


def decoding_problem(seed: int, V: int, N: int) -> tuple[Transformer, Any]:
    """Random weights and sources. Untied, since an untrained tied model only repeats itself."""
    model = Transformer(V, **SMALL, tied=False, rng=seed)
    return model, np.random.default_rng(seed).integers(V, size=(N, LENGTH))


def greedy_row(seed: int, V: int, N: int, peer_share: float = 1.0, **goal: Any) -> Row:
    """Both sides write LENGTH tokens for each source, in batches of at most 250."""
    done_by_peer = round(N * peer_share)

    def ours() -> Job:
        model, xs = decoding_problem(seed, V, N)

        def run() -> list[list[int]]:
            batches = np.array_split(xs, -(-N // 250))
            searches = (
                generate(model, model.start(x), [START_ID] * len(x), LENGTH) for x in batches
            )
            return [best.ids for search in searches for best in search]

        return Job(run, lambda ids: np.array(ids[:done_by_peer]))

    def peer() -> Any:
        import torch

        from benchmarks.torch_transformer import TorchTransformer

        model, xs = decoding_problem(seed, V, N)
        model, lengths = TorchTransformer(model).eval(), torch.full((done_by_peer,), LENGTH)
        return lambda: model.greedy(torch.from_numpy(xs[:done_by_peer]), lengths, START_ID, LENGTH)

    def agree(a: Any, b: Any) -> bool:
        return np.mean(a == b) > 0.99  # rounding can tip a near tie

    name = f"Greedy translation of {N:,} x {LENGTH} tokens, 4 + 4 blocks"
    return Row(name, ours, peer, "PyTorch", agree=agree, peer_share=peer_share, **goal)


def beam(seed: int, V: int, N: int) -> Any:
    """PyTorch has no beam search to compare with."""
    model, xs = decoding_problem(seed, V, N)
    return lambda: len(beam_search(model, model.start(xs), [START_ID] * N, LENGTH, None))


def script(seed: int, V: int) -> Any:
    """The whole command, on a saved model."""
    codec = Codec([*SPECIALS, *(f"w{i}" for i in range(len(SPECIALS), V))])
    model = decoding_problem(seed, V, 1)[0]
    card = Translator(model, codec, codec, 0.3).card({"vocab_size": V, "tied": False, **SMALL})
    save_model("model.npz", model, card)
    text = " ".join(codec.vocabulary.words[-LENGTH:])
    return lambda: command("-m", "ch_transformer.translate", "model.npz", text)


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
