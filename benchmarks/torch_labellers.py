"""The tagger and the classifier in PyTorch, starting from our weights."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.torch_recurrent import recurrent, run_padded
from ch_rnn.labeller import Labeller
from ch_rnn.support.features import Tokens
from common.batches import by_length
from common.core.arrays import Array


class TorchLabeller(nn.Module):
    """Our tagger, or our classifier with max pooling. Text becomes ids by our own code."""

    def __init__(self, ours: Labeller) -> None:
        super().__init__()
        self.ours, reader, (W, b) = ours, ours.model.reader, ours.model.output.params
        self.E, self.W, self.b = (nn.Parameter(torch.tensor(x)) for x in (reader.params[0], W.T, b))
        self.rnn = recurrent(reader.rnn.params)
        self.dropout = nn.Dropout(reader.dropout.dropout_ratio)
        self.feature_dropout = nn.Dropout(reader.embed.dropout.dropout_ratio)

    def forward(self, xs: Array, lengths: Array) -> torch.Tensor:
        """Scores: a row for each real token (tagger) or for each text (classifier)."""
        ids = torch.tensor(xs).flatten(0, 1)
        weights = self.feature_dropout((ids != 0).float())
        vectors = F.embedding_bag(ids, self.E, mode="sum", per_sample_weights=weights)
        hs, _ = run_padded(self.rnn, self.dropout(vectors).unflatten(0, xs.shape[:2]), lengths)
        real = torch.arange(xs.shape[1]) < torch.tensor(lengths)[:, None]
        hs = hs[real] if self.ours.tags else hs.masked_fill(~real[..., None], -2).max(1).values
        return F.linear(self.dropout(hs), self.W, self.b)

    def loss(self, xs: Array, ts: Array, lengths: Array) -> torch.Tensor:
        """The mean cross-entropy."""
        ts = ts[np.arange(ts.shape[1]) < lengths[:, None]] if self.ours.tags else ts
        return F.cross_entropy(self(xs, lengths), torch.tensor(ts))

    @torch.inference_mode()
    def probabilities(self, sentences: Sequence[Tokens]) -> list[Array]:
        """As `Labeller.run`."""
        self.eval()
        inputs, results = [self.ours.features.encode(tokens) for tokens in sentences], {}
        for rows in by_length([len(ids) for ids in inputs], 256):
            xs, lengths = self.ours.features.stack([inputs[i] for i in rows])
            y = self(xs, lengths).softmax(1).numpy()
            results.update(
                zip(rows, np.split(y, lengths.cumsum()) if self.ours.tags else y[:, None])
            )
        self.train()
        return [results[i] for i in range(len(inputs))]
