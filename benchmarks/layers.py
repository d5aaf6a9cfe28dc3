"""The basic layers, the optimizers, the trainer, the gradient checker and checkpoints."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Job, Row, near
from common import optimizer
from common.checkpoint import read_model, save_model
from common.core.arrays import Array
from common.core.gradients import clip_grads
from common.gradcheck import check_gradients
from common.layers import (
    Affine,
    AffineSoftmaxLoss,
    Dropout,
    Embedding,
    Layer,
    MatMul,
    ReLU,
    Sigmoid,
    SigmoidWithLoss,
    Softmax,
    SoftmaxWithLoss,
    Tanh,
)
from common.muon import ROUNDS, Muon
from common.trainer import Trainer

# Our optimizer, and PyTorch's with the same rule.
OPTIMIZERS: dict[str, tuple[str, dict[str, Any]]] = {
    "SGD": ("SGD", {}),
    "Momentum": ("SGD", {"momentum": 0.9}),
    "Nesterov": ("SGD", {"momentum": 0.9, "nesterov": True}),
    "AdaGrad": ("Adagrad", {"eps": 1e-7}),
    "RMSprop": ("RMSprop", {"eps": 1e-7}),
    "Adam": ("Adam", {"eps": 3e-6}),  # our 1e-7, before the bias correction
}


def rows(seed: int) -> list[Row]:
    """Each layer forward and backward at lesson size and at real size, then the machinery."""
    K, D, V = near(700, seed), near(256, seed), near(10_000, seed)
    return [
        *layer_rows(seed, "lesson size", 6, 5, 7),
        *layer_rows(seed, "real size", K, D, V),
        optimizer_row(seed, "Adam", "2 small weights", [(7, 5), (5, 7)]),
        *(optimizer_row(seed, name, "5M weights", model_shapes(V, D)) for name in OPTIMIZERS),
        optimizer_row(seed, "Adam", "5M weights, peer as by default", model_shapes(V, D), False),
        muon_row(seed, D),
        clipping_row(seed, model_shapes(V, D)),
        trainer_row(seed),
        gradcheck_row(seed),
        checkpoint_row(seed, model_shapes(V, D)),
    ]


def normal(seed: int, *shapes: tuple[int, ...]) -> list[Array]:
    """Random float32 arrays that both sides can draw."""
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


def model_shapes(V: int, D: int) -> list[tuple[int, ...]]:
    """The weights of an LSTM language model."""
    return [(V, D), (D, 4 * D), (D, 4 * D), (4 * D,), (D, V), (V,)]


def layer_rows(seed: int, size: str, K: int, D: int, V: int) -> list[Row]:
    """K positions of width D, and a vocabulary of V."""
    ids = np.random.default_rng(seed).integers(V, size=K)
    answers = np.random.default_rng(seed).integers(2, size=(K, D)).astype(np.float32)
    x, W, b = (K, D), (D, 4 * D), (4 * D,)

    def row(
        make: Any,
        function: Callable[..., Any],
        weights: list[tuple[int, ...]],
        inputs: list[tuple[int, ...]],
        given: Array | None = None,
        **options: Any,
    ) -> Row:
        """`function(F, *inputs, given, *weights)` is PyTorch's form of `make(*weights)`."""
        extra = [] if given is None else [given]

        def arrays() -> tuple[list[Array], list[Array]]:
            return [0.1 * W for W in normal(seed, *weights)], normal(seed + 1, *inputs)

        def ours() -> Any:
            params, xs = arrays()
            layer = make(*params)
            shape = np.shape(layer.forward(*xs, *extra))
            dout = normal(seed + 2, shape)[0] if shape else 1

            def run() -> Any:
                out, dx = layer.forward(*xs, *extra), layer.backward(dout)
                return [out, *([dx] if xs else []), *layer.grads]

            return run

        def peer() -> Any:
            import torch
            from torch.nn import functional as F

            params, xs = ([torch.from_numpy(a).requires_grad_() for a in g] for g in arrays())
            arguments = F, *xs, *map(torch.from_numpy, extra), *params
            shape = tuple(function(*arguments).shape)
            dout = torch.from_numpy(normal(seed + 2, shape)[0]) if shape else None

            def run() -> Any:
                out = function(*arguments)
                return [out, *torch.autograd.grad(out, [*xs, *params], dout)]

            return run

        return Row(f"{make.__name__}, {size}", ours, peer, "PyTorch", **options)

    def both_drop_half(*results: Any) -> bool:
        (inputs,) = normal(seed + 1, x)
        return all(
            np.allclose(out, 2 * inputs * (dx != 0)) and abs((dx != 0).mean() - 0.5) < 2 / K**0.5
            for out, dx in results
        )

    def output_loss(F: Any, h: Any, t: Any, W: Any, b: Any) -> Any:
        return F.cross_entropy(b.addmm(h, W), t)

    def yes_or_no(F: Any, x: Any, t: Any) -> Any:
        return F.binary_cross_entropy_with_logits(x, t)

    return [
        row(MatMul, lambda F, x, W: x @ W, [W], [x], flops=24 * K * D * D),
        row(Affine, lambda F, x, W, b: b.addmm(x, W), [W, b], [x], flops=24 * K * D * D),
        row(Embedding, lambda F, ids, W: F.embedding(ids, W), [(V, D)], [], ids),
        row(Sigmoid, lambda F, x: x.sigmoid(), [], [x]),
        row(Tanh, lambda F, x: x.tanh(), [], [x]),
        row(ReLU, lambda F, x: x.relu(), [], [x]),
        row(Softmax, lambda F, x: x.softmax(-1), [], [x]),
        row(Dropout, lambda F, x: F.dropout(x), [], [x], agree=both_drop_half),
        row(SigmoidWithLoss, yes_or_no, [], [x], answers),
        row(SoftmaxWithLoss, lambda F, x, t: F.cross_entropy(x, t), [], [(K, V)], ids),
        row(AffineSoftmaxLoss, output_loss, [(D, V), (V,)], [x], ids, flops=6 * K * D * V),
    ]


def with_gradients(seed: int, shapes: list[tuple[int, ...]]) -> list[Any]:
    """PyTorch's weights, each holding the gradient that our side draws too."""
    import torch

    params = [torch.from_numpy(W).requires_grad_() for W in normal(seed, *shapes)]
    for param, grad in zip(params, normal(seed + 1, *shapes)):
        param.grad = torch.from_numpy(grad)
    return params


def optimizer_row(
    seed: int, name: str, size: str, shapes: list[tuple[int, ...]], fused: bool = True
) -> Row:
    """One update of every weight. A fused kernel makes one pass over memory; NumPy cannot."""
    kind, options = OPTIMIZERS[name]
    if fused and name != "RMSprop":  # which has no such kernel
        options = {**options, "fused": True}

    def ours() -> Job:
        params, grads = normal(seed, *shapes), normal(seed + 1, *shapes)
        rule = getattr(optimizer, name)(lr=0.1)
        return Job(lambda: rule.update(params, grads), lambda _: params)

    def peer() -> Job:
        import torch

        params = with_gradients(seed, shapes)
        return Job(getattr(torch.optim, kind)(params, lr=0.1, **options).step, lambda _: params)

    peer_name = "PyTorch (fused)" if "fused" in options else "PyTorch"
    return Row(f"{name} update, {size}", ours, peer, peer_name)


def muon_row(seed: int, D: int) -> Row:
    """One update of 8 hidden matrices. PyTorch orthogonalises in bfloat16, so it agrees roughly."""
    shapes: list[tuple[int, ...]] = [(D, D), (D, 2 * D)] * 4

    def moves(params: list[Array]) -> list[Array]:
        return [W - before for W, before in zip(params, normal(seed, *shapes))]

    def ours() -> Job:
        params, grads = normal(seed, *shapes), normal(seed + 1, *shapes)
        rule = Muon(params, lr=0.1)
        return Job(lambda: rule.update(params, grads), lambda _: moves(params))

    def peer() -> Job:
        import torch

        params = with_gradients(seed, shapes)
        options = {"ns_steps": ROUNDS, "adjust_lr_fn": "match_rms_adamw"}
        rule = torch.optim.Muon(params, lr=0.1, weight_decay=0, momentum=0.9, **options)
        return Job(rule.step, lambda _: moves([W.detach().numpy() for W in params]))

    return Row(f"Muon update, 8 matrices of width {D}", ours, peer, "PyTorch", tolerance=0.05)


def clipping_row(seed: int, shapes: list[tuple[int, ...]]) -> Row:
    """The limit falls a little with each call, so that every call has to scale."""

    def falling(clip: Callable[[float], Any]) -> Callable[[], Any]:
        limits = iter(1000 * 0.999 ** np.arange(10_000))
        return lambda: clip(float(next(limits)))

    def ours() -> Any:
        return falling(partial(clip_grads, normal(seed + 1, *shapes)))

    def peer() -> Any:
        from torch.nn.utils import clip_grad_norm_

        return falling(partial(clip_grad_norm_, with_gradients(seed, shapes)))

    return Row("clip_grads, 5M weights", ours, peer, "PyTorch")


def trainer_row(seed: int) -> Row:
    """A model so small that the loop's own cost is what is measured."""
    x, W = normal(seed, (6, 5), (5, 7))
    t, b = np.arange(6), np.zeros(7, np.float32)

    def ours() -> Any:
        def run() -> Array:
            model = AffineSoftmaxLoss(W.copy(), b.copy())
            Trainer(model, optimizer.Adam(), seed, verbose=False).fit(x, t, 200, 6)
            return model.params[0]

        return run

    def peer() -> Any:
        import torch

        xs, ts = torch.from_numpy(x), torch.from_numpy(t)

        def run() -> Any:
            weight, bias = (torch.tensor(array, requires_grad=True) for array in (W, b))
            rule = torch.optim.Adam([weight, bias], fused=True)
            for _ in range(200):
                order = torch.randperm(6)
                rule.zero_grad()
                loss = torch.nn.functional.cross_entropy(bias.addmm(xs[order], weight), ts[order])
                loss.backward()
                rule.step()
                loss.item()
            return weight

        return run

    return Row("Trainer, 200 steps of a tiny model", ours, peer, "PyTorch (plain loop)")


def gradcheck_row(seed: int) -> Row:
    """Both sides must reach the verdict that the gradients are right."""
    x, W, b = (array.astype(float) for array in normal(seed, (8, 32), (32, 32), (32,)))

    def peer() -> Any:
        import torch

        arrays = [torch.tensor(array, requires_grad=True) for array in (b, x, W)]
        return lambda: torch.autograd.gradcheck(torch.addmm, arrays)

    def ours() -> Any:
        return lambda: check_gradients(Affine(W, b), x).ok

    name = "check_gradients, Affine 32 × 32"
    return Row(name, ours, peer, "PyTorch (every entry singly)", agree=lambda a, b: a and b)


def checkpoint_row(seed: int, shapes: list[tuple[int, ...]]) -> Row:
    """Write the weights and read them back. Both sides wait for the disk."""

    def ours() -> Job:
        model = Layer(**{f"W{i}": W for i, W in enumerate(normal(seed, *shapes))})

        def run() -> None:
            save_model("model.npz", model)
            read_model("model.npz").load_into(model)

        return Job(run, lambda _: model.params)

    def peer() -> Job:
        import os

        import torch

        model = torch.nn.ParameterList(map(torch.from_numpy, normal(seed, *shapes)))

        def run() -> None:
            with open("model.pt", "wb") as file:
                torch.save(model.state_dict(), file)
                file.flush()
                os.fsync(file.fileno())
            model.load_state_dict(torch.load("model.pt"))

        return Job(run, lambda _: list(model))

    return Row("Checkpoint saved and loaded, 5M weights", ours, peer, "PyTorch", tolerance=0)
