"""`torch.nn.Transformer` as a translator: the peer in the benchmarks and the oracle in tests."""

import math
import warnings

import torch
from torch import nn

from ch_transformer.support.pytorch_layout import pytorch_arguments, pytorch_weights


class TorchTransformer(nn.Module):
    """A copy of one of our models: the same weights, tying, smoothing and dropout."""

    def __init__(self, model):
        super().__init__()
        weights = {name: torch.tensor(W) for name, W in pytorch_weights(model).items()}
        (S, D), V = weights["source_embedding.weight"].shape, len(weights["output.bias"])
        self.source_embedding, self.target_embedding = nn.Embedding(S, D), nn.Embedding(V, D)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "enable_nested_tensor")  # said of norm_first
            self.transformer = nn.Transformer(**pytorch_arguments(model))
        self.output = nn.Linear(D, V)
        self.dropout, self.smoothing = (
            nn.Dropout(model.encoder.input.dropout.dropout_ratio),
            model.output.loss.smoothing,
        )
        for layer in [*self.transformer.encoder.layers, *self.transformer.decoder.layers]:
            layer.dropout.p = model.decoder.blocks[0].feed_forward.f.dropout.dropout_ratio
        for module in self.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = model.decoder.blocks[0].feed_forward.f.dropout.dropout_ratio

        self.to(weights["output.bias"].dtype).load_state_dict(weights)
        E = model.decoder.input.embed.params[0]
        if model.output.params[0].base is E:
            self.output.weight = self.target_embedding.weight
        if model.encoder.input.embed.params[0] is E:
            self.source_embedding.weight = self.target_embedding.weight

        angles = torch.arange(1024.0).double()[:, None] / 1e4 ** (
            torch.arange(0, D, 2).double() / D
        )
        positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :D]
        self.positions = positions.to(self.output.bias.dtype)

    def embed(self, table, ids):
        x = table(ids) * math.sqrt(table.embedding_dim)
        return self.dropout(x + self.positions[: ids.shape[1]])

    def encode(self, xs, lengths):
        padding = torch.arange(xs.shape[1]) >= lengths[:, None]
        padding = padding if padding.any() else None
        x = self.embed(self.source_embedding, xs)
        return self.transformer.encoder(x, src_key_padding_mask=padding), padding

    def decode(self, ts, memory, padding):
        future = torch.ones(ts.shape[1], ts.shape[1], dtype=torch.bool).triu(1)
        x = self.embed(self.target_embedding, ts)
        return self.transformer.decoder(
            x, memory, future, memory_key_padding_mask=padding, tgt_is_causal=True
        )

    def scores(self, xs, ts, x_lengths):
        return self.output(self.decode(ts, *self.encode(xs, x_lengths)))

    def forward(self, xs, ts, x_lengths, t_lengths):
        targets = ts.masked_fill(torch.arange(ts.shape[1]) >= t_lengths[:, None], -100)[:, 1:]
        scores = self.scores(xs, ts[:, :-1], x_lengths).flatten(0, 1)
        return nn.functional.cross_entropy(
            scores, targets.flatten(), label_smoothing=self.smoothing
        )

    def loss(self, *batch):
        """`forward` for our arrays."""
        return self(*map(torch.as_tensor, batch))

    @torch.inference_mode()
    def greedy(self, xs, lengths, start_id, steps):
        """Batched greedy search. Without a cache, each step reads the whole output again."""
        memory, padding = self.encode(torch.as_tensor(xs), torch.as_tensor(lengths))
        ts = torch.full((len(xs), 1), start_id)
        for _ in range(steps):
            best = self.output(self.decode(ts, memory, padding)[:, -1]).argmax(dim=1)
            ts = torch.cat([ts, best[:, None]], dim=1)
        return ts[:, 1:]
