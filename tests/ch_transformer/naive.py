"""The whole Transformer for one sentence, written from the paper with loops and no layer."""

import math

import numpy as np

from common.core.tree import named_params


def scores(model, source, target, heads, norm_first):
    """The scores of the token after each of `target`. Only the weights are read from `model`."""
    w = named_params(model)

    def affine(name, x):
        return np.array([row @ w[f"{name}.W"] + w[f"{name}.b"] for row in x])

    def norm(name, x):
        xhat = np.array([(row - row.mean()) / math.sqrt(row.var() + 1e-5) for row in x])
        return w[f"{name}.gamma"] * xhat + w[f"{name}.beta"]

    def embed(E, ids):
        D = E.shape[1]
        x = math.sqrt(D) * E[ids]
        for pos, i in np.ndindex(x.shape):
            x[pos, i] += (math.cos if i % 2 else math.sin)(pos / 10000 ** (i // 2 * 2 / D))
        return x

    def attention(name, x, memory=None, causal=False):
        Q = affine(f"{name}.query", x)
        K, V = (affine(f"{name}.{r}", x if memory is None else memory) for r in ("key", "value"))
        joined, d_k = np.zeros_like(Q), Q.shape[1] // heads
        for t, h in np.ndindex(len(Q), heads):
            part, seen = slice(h * d_k, (h + 1) * d_k), range(t + 1 if causal else len(K))
            e = [math.exp(Q[t, part] @ K[s, part] / math.sqrt(d_k)) for s in seen]
            joined[t, part] = sum(e[s] / sum(e) * V[s, part] for s in seen)
        return affine(f"{name}.output", joined)

    def feed_forward(name, x):
        return affine(f"{name}.narrow", np.maximum(affine(f"{name}.widen", x), 0))

    def residual(name, f, x, **options):
        if norm_first:
            return x + f(f"{name}.f", norm(f"{name}.norm", x), **options)
        return norm(f"{name}.norm", x + f(f"{name}.f", x, **options))

    E_source = w["encoder.input.embed.W"]
    E_target = w.get("decoder.input.embed.W", E_source)  # a tied weight has only its first name
    x = embed(E_source, source)
    for i in range(len(model.encoder.blocks)):
        x = residual(f"encoder.block{i}.self_attention", attention, x)
        x = residual(f"encoder.block{i}.feed_forward", feed_forward, x)
    memory = norm("encoder.norm", x)

    x = embed(E_target, target)
    for i in range(len(model.decoder.blocks)):
        x = residual(f"decoder.block{i}.self_attention", attention, x, causal=True)
        x = residual(f"decoder.block{i}.source_attention", attention, x, memory=memory)
        x = residual(f"decoder.block{i}.feed_forward", feed_forward, x)
    return norm("decoder.norm", x) @ w.get("output.W", E_target.T) + w["output.b"]
