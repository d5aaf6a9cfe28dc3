"""The recurrent layers and models in PyTorch, with our weights: a peer, and an oracle for tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ch_rnn.rnnlm import LanguageModel
from common.core.arrays import Array


def to_torch_layout(weight: Array, H: int) -> torch.Tensor:
    """Wx, Wh, b or a gradient of one: transposed, and an LSTM's gates from f g i o to i f g o."""
    gates = np.split(weight, weight.shape[-1] // H, axis=-1)
    order = (2, 0, 1, 3) if len(gates) == 4 else (0,)
    return torch.tensor(np.concatenate([gates[k] for k in order], axis=-1).T.copy())


def recurrent(params: Sequence[Array]) -> Any:
    """nn.RNN or nn.LSTM from our Wx, Wh, b (six arrays: bidirectional)."""
    (D, width), H = params[0].shape, len(params[1])
    name = "LSTM" if width == 4 * H else "RNN"
    options = {"batch_first": True, "bidirectional": len(params) == 6}
    module = getattr(nn, name)(D, H, **options).to(torch.tensor(params[2]).dtype)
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


def _parameter(array: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(array.copy()))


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


def descend(loss: torch.Tensor, optimizer: torch.optim.Optimizer, max_grad: float) -> None:
    """Backward, clip and update."""
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_grad, foreach=True)
    optimizer.step()
