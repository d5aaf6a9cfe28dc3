"""The recurrent layers and models in PyTorch, with our weights: a peer, and an oracle for tests.

As a script it is PyTorch's `predict.py`: MODEL, then one text a line of input.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ch_rnn.features import Tokens, split_text
from ch_rnn.labeller import Labeller
from ch_rnn.predict import describe
from ch_rnn.rnnlm import LanguageModel
from common.batches import by_length
from common.core.arrays import Array


def to_torch_layout(weight: Array, H: int) -> torch.Tensor:
    """Wx, Wh, b or a gradient of one: transposed, and an LSTM's blocks from f g i o to i f g o."""
    blocks = np.split(weight, weight.shape[-1] // H, axis=-1)
    order = (2, 0, 1, 3) if len(blocks) == 4 else (0,)
    return torch.tensor(np.concatenate([blocks[k] for k in order], axis=-1).T.copy())


def recurrent(params: Sequence[Array], cell: bool = False) -> Any:
    """nn.RNN or nn.LSTM from our Wx, Wh, b (six arrays: bidirectional), or their one-step cell."""
    (D, width), H = params[0].shape, len(params[1])
    name = "LSTM" if width == 4 * H else "RNN"
    options = {} if cell else {"batch_first": True, "bidirectional": len(params) == 6}
    module = getattr(nn, name + "Cell" * cell)(D, H, **options).to(torch.tensor(params[2]).dtype)
    for weight_name, weight in module.named_parameters():
        if weight_name.startswith("bias_hh"):  # we have one bias, and PyTorch two
            weight.requires_grad_(False).zero_()
    with torch.no_grad():
        for weight, ours in zip(trained(module), params, strict=True):
            weight.copy_(to_torch_layout(ours, H))
    return module


def trained(module: nn.Module) -> list[nn.Parameter]:
    """The weights that learn. For a recurrent layer they are in the order of ours."""
    return [weight for weight in module.parameters() if weight.requires_grad]


def run_padded(module: Any, xs: torch.Tensor, lengths: Array) -> tuple[torch.Tensor, Any]:
    """Outputs (N, T, H) and last states, with the padding kept out of both directions."""
    packed = pack_padded_sequence(xs, torch.tensor(lengths), batch_first=True, enforce_sorted=False)
    hs, state = module(packed)
    return pad_packed_sequence(hs, batch_first=True, total_length=xs.shape[1])[0], state


def textbook_gru(xs: torch.Tensor, Wx: Any, Wh: Any, b: Any, h: Any = None) -> torch.Tensor:
    """Our GRU's equations, since nn.GRU computes another function."""
    H = len(Wh)
    (Wh_zr, Wh_g), hs = Wh.split(2 * H, dim=1), []
    h = xs.new_zeros(len(xs), H) if h is None else h
    for a in (xs @ Wx + b).unbind(1):
        a_zr, a_g = a.split(2 * H, dim=1)
        z, r = torch.addmm(a_zr, h, Wh_zr).sigmoid().chunk(2, dim=1)
        h = h.lerp(torch.addmm(a_g, r * h, Wh_g).tanh(), z)
        hs.append(h)
    return torch.stack(hs, dim=1)


def _parameter(array: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(array.copy()))


class TextbookGRUCell(nn.Module):
    """One step of `textbook_gru`."""

    def __init__(self, params: Sequence[Array]) -> None:
        super().__init__()
        self.Wx, self.Wh, self.b = map(_parameter, params)

    def forward(self, x: torch.Tensor, h: torch.Tensor) -> torch.Tensor:
        """The next state, (N, H)."""
        return textbook_gru(x[:, None], self.Wx, self.Wh, self.b, h)[:, 0]


class TorchLanguageModel(nn.Module):
    """Our `LanguageModel`, with its state carried from call to call."""

    def __init__(self, ours: LanguageModel) -> None:
        super().__init__()
        E, (W, b) = ours.embed.params[0], ours.output.params
        self.E, self.b = _parameter(E), _parameter(b)
        self.W = self.E if np.shares_memory(E, W) else _parameter(W.T)
        self.layers = nn.ModuleList(recurrent(layer.params) for layer in ours.lstm_layers)
        self.dropout = nn.Dropout(ours.dropouts[0].dropout_ratio)
        self.states: dict[int, Any] = {}

    def forward(self, xs: Array) -> torch.Tensor:
        """Scores (N T, V)."""
        hs = self.dropout(F.embedding(torch.tensor(xs), self.E))
        for i, layer in enumerate(self.layers):
            hs, (h, c) = layer(hs, self.states.get(i))
            hs, self.states[i] = self.dropout(hs), (h.detach(), c.detach())
        return F.linear(hs.flatten(0, 1), self.W, self.b)

    def loss(self, xs: Array, ts: Array) -> torch.Tensor:
        """The mean cross-entropy."""
        return F.cross_entropy(self(xs), torch.tensor(ts).flatten())


class TorchLabeller(nn.Module):
    """Our tagger, or our classifier with max pooling. Text becomes ids by our own code."""

    def __init__(self, ours: Labeller) -> None:
        super().__init__()
        self.ours, reader, (W, b) = ours, ours.model.reader, ours.model.output.params
        self.E, self.W, self.b = map(_parameter, (reader.embed.params[0], W.T, b))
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
        """As `Labeller.probabilities`."""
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


def descend(loss: torch.Tensor, optimizer: torch.optim.Optimizer, max_grad: float) -> None:
    """Backward, clip and update."""
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_grad, foreach=True)
    optimizer.step()


def main() -> None:
    """Tag the lines of standard input."""
    labeller = Labeller.load(sys.argv[1])
    sentences = [split_text(line, labeller.unit) for line in sys.stdin]
    for tokens, y in zip(sentences, TorchLabeller(labeller).probabilities(sentences)):
        print(describe(labeller, tokens, y, 1))


if __name__ == "__main__":
    main()
