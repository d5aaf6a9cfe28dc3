"""GPT (Radford et al., 2018, 2019): the Transformer's decoder without a source."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ch_transformer.support.own_classes import use_classes
from common.base_model import BaseModel
from common.core.arrays import Array, Rng, as_rng, init_weight
from common.core.checks import check_lengths, check_positive, check_rank
from common.core.tree import evaluating
from common.decoding import State
from common.layers import (
    GELU,
    AffineSoftmaxLoss,
    Dropout,
    Embedding,
    FeedForward,
    Layer,
    LayerNorm,
    LearntPositions,
    MultiHeadAttention,
    causal_mask,
)
from common.layers.kv_cache import Past, with_past

AT_ONCE = 256  # positions of a prompt. Each attends to all before it, so more need much memory


class GPTBlock(Layer):
    """Attention, then a small network. Each adds its result to x.

        x = x + attention(LayerNorm(x))
        x = x + feed-forward(LayerNorm(x))

    x: (N, T, D), mask: causal. `past` is for decoding: the attention's key/value cache.
    """

    def __init__(
        self, D: int, num_heads: int, d_ff: int, dropout: float, rng: Rng, dtype: DTypeLike
    ) -> None:
        super().__init__()
        self.attention = MultiHeadAttention.create(D, num_heads, rng=rng, dtype=dtype)
        self.norm1 = LayerNorm.create(D, dtype)
        self.dropout1 = Dropout(dropout, rng)
        self.feed_forward = FeedForward.create(D, d_ff, rng=rng, dtype=dtype, activation=GELU)
        self.norm2 = LayerNorm.create(D, dtype)
        self.dropout2 = Dropout(dropout, rng)

    def forward(self, x: Array, mask: Array, past: Past | None = None) -> Array:
        attention = with_past(self.attention)  # itself, unless it is your own and takes no `past`
        h = self.norm1.forward(x)
        h = attention.forward(h, mask=mask, past=past)
        x = x + self.dropout1.forward(h)

        h = self.norm2.forward(x)
        h = self.feed_forward.forward(h)
        x = x + self.dropout2.forward(h)
        return x

    def backward(self, dx: Array) -> Array:
        dh = self.dropout2.backward(dx)
        dh = self.feed_forward.backward(dh)
        dx = dx + self.norm2.backward(dh)

        dh = self.dropout1.backward(dx)
        dh = self.attention.backward(dh)
        dx = dx + self.norm1.backward(dh)
        return dx

    def start_as_identity(self) -> None:
        """Set each branch's last matrix to zero. `gpt_writer.py` does this to a new model.

        The block then adds nothing at first, and the model learns faster.
        """
        for branch in self.attention, self.feed_forward:
            matrices = [W for W in branch.params if W.ndim == 2]
            if matrices:  # an attention of your own may have none
                W_last = matrices[-1]  # Wo of the attention, and W2 of the network
                W_last[...] = 0

    def name_for(self, place: str) -> str:
        """Saved files and `use_classes` name the parts as in a Transformer's block."""
        names = {
            "attention": "self_attention.f",
            "norm1": "self_attention.norm",
            "dropout1": "self_attention.dropout",
            "feed_forward": "feed_forward.f",
            "norm2": "feed_forward.norm",
            "dropout2": "feed_forward.dropout",
        }
        return names.get(place, place)


class GPT(BaseModel):
    """Predict each token from the tokens before it, at all positions at once.

        x = E[xs] + positions
        x = GPTBlock(x)        for each of the blocks
        P(next token) = softmax(LayerNorm(x) E^T)

    xs, ts: (N, T) ids, where ts is xs one step later. E: (V, D)

    The default sizes are those of the smallest GPT-2. `norm`, `attention` and `positions` take
    classes of your own.
    """

    def __init__(
        self,
        vocab_size: int = 50257,
        d_model: int = 768,
        num_heads: int = 12,
        num_layers: int = 12,
        context_size: int = 1024,
        *,
        d_ff: int | None = None,
        dropout: float = 0.0,
        norm: type = LayerNorm,
        attention: type = MultiHeadAttention,
        positions: type = LearntPositions,
        rng: Rng = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        check_positive(self, d_model=d_model, num_layers=num_layers, context_size=context_size)
        V, D = vocab_size, d_model
        d_ff = d_ff or 4 * D
        rng = as_rng(rng)
        self.context_size = context_size

        # The two tables start small. Other matrices start at 1 / sqrt(their rows), biases at 0.
        E = init_weight(rng, V, D, scale=0.02, dtype=dtype)
        self.embed = Embedding(E, sparse=True)
        self.position = LearntPositions.create(D, context_size, rng, dtype, scale=0.01)
        self.dropout = Dropout(dropout, rng)
        self.blocks = [GPTBlock(D, num_heads, d_ff, dropout, rng, dtype) for _ in range(num_layers)]
        self.norm = LayerNorm.create(D, dtype)
        self.output = AffineSoftmaxLoss(E.T, b=None)  # tied: E also gives the scores

        # Swap in any classes of your own. With the defaults, this does nothing.
        given = norm, attention, positions
        defaults = LayerNorm, MultiHeadAttention, LearntPositions
        options = {"dropout": 0.0, "max_length": context_size, "rng": rng, "dtype": dtype}
        use_classes(self, given, defaults, D, num_heads, **options)

    def read(self, xs: Array, start: int = 0, pasts: list[Any] | None = None) -> Array:
        """One vector for each next token. (N, T) -> (N, T, D)

        In decoding, xs holds only the positions from `start` on, and `pasts` has the earlier ones.
        """
        check_rank(self, "xs", xs, "NT")
        N, T = np.shape(xs)
        if pasts is None:
            pasts = [None for _ in self.blocks]
        x = self.embed.forward(xs)
        x = self.position.forward(x, start)
        x = self.dropout.forward(x)
        mask = causal_mask(T, start)
        for block, past in zip(self.blocks, pasts):
            x = block.forward(x, mask, past)
        return self.norm.forward(x)

    def forward(self, xs: Array, ts: Array) -> float:
        x = self.read(xs)
        return self.output.forward(x, ts)

    def backward(self, dout: float = 1) -> None:
        dx = self.output.backward(dout)
        dx = self.norm.backward(dx)
        for block in reversed(self.blocks):
            dx = block.backward(dx)
        dx = self.dropout.backward(dx)
        dx = self.position.backward(dx)
        self.embed.backward(dx)

    def predict(self, xs: Array) -> Array:
        """The scores of the token after each position, with dropout off. (N, T) -> (N, T, V)"""
        with evaluating(self):
            x = self.read(xs)
            return self.output.scores(x)

    # Decoding: one token at a time, for `common.decoding`.

    def start(self, xs: Array, lengths: Array | None = None) -> State:
        """Only store the prompts xs (N, T): the first `step` runs the model on them. T may be 0."""
        check_rank(self, "xs", xs, "NT")
        N, T = np.shape(xs)
        if (check_lengths(self, lengths, N, T) != T).any():
            raise ValueError("GPT: the prompts of a batch must all have one length")
        first = max(0, T + 1 - self.context_size)  # leave room for one more token
        recent = np.asarray(xs, np.intp)[:, first:]
        return {"ids": recent, "cached": 0, "pasts": [{} for _ in self.blocks]}

    def step(self, state: State, ids: Array) -> tuple[Array, State]:
        """The scores (N, V) of the token after ids (N,). Only new positions are computed."""
        if state["ids"].shape[1] == self.context_size:
            # The context is full. Each key was computed with its position's number, and dropping
            # a token changes all those numbers. So the rest is read again: half, to do that rarely.
            state = self.start(state["ids"][:, self.context_size // 2 :])
        xs = np.column_stack([state["ids"], ids])
        cached = state["cached"]  # how many positions of xs are in the caches
        pasts = [dict(past) for past in state["pasts"]]  # copies, so that `state` stays as it is
        for start in range(cached, xs.shape[1], AT_ONCE):  # once, but for a long prompt
            x = self.read(xs[:, start : start + AT_ONCE], start, pasts)
        scores = self.output.scores(x[:, -1])
        return scores, {"ids": xs, "cached": xs.shape[1], "pasts": pasts}

    def name_for(self, place: str) -> str:
        """A part's name in saved files."""
        return place.replace("blocks.", "block")
