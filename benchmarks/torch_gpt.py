"""nanoGPT's recipe for a CPU (karpathy/nanoGPT, README), rebuilt in PyTorch.

    python -m benchmarks.torch_gpt [SEED]

It trains on nine tenths of Tiny Shakespeare by characters, and prints the loss on the last tenth.
nanoGPT's estimates of the loss along the way are left out, which is in its favour.
"""

import math
import sys

import torch
from torch import nn
from torch.nn import functional

from common.datasets import fetch

BLOCKS, HEADS, D, T, N = 4, 4, 128, 64, 12
STEPS, WARMUP, HIGHEST_RATE, LOWEST_RATE = 2000, 100, 1e-3, 1e-4


class Block(nn.Module):
    """Normalised first, without biases or dropout."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(D, bias=False), nn.LayerNorm(D, bias=False)
        self.qkv, self.join = nn.Linear(D, 3 * D, False), nn.Linear(D, D, False)
        self.widen, self.narrow = nn.Linear(D, 4 * D, False), nn.Linear(4 * D, D, False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        Q, K, V = self.qkv(self.norm1(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(Q, K, V, is_causal=True)
        x = x + self.join(heads.transpose(1, 2).flatten(2))
        return x + self.narrow(functional.gelu(self.widen(self.norm2(x))))


class NanoGPT(nn.Module):
    """The output layer is the embedding, transposed."""

    def __init__(self, V: int) -> None:
        super().__init__()
        self.embed, self.position = nn.Embedding(V, D), nn.Embedding(T, D)
        self.body = nn.Sequential(*(Block() for _ in range(BLOCKS)), nn.LayerNorm(D, bias=False))
        for name, W in self.named_parameters():
            if W.ndim == 2:
                is_last = "join" in name or "narrow" in name
                nn.init.normal_(W, std=0.02 / math.sqrt(2 * BLOCKS) if is_last else 0.02)

    def forward(self, ids: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
        """The loss on the windows of `ids` that begin at `starts`."""
        rows = ids[starts[:, None] + torch.arange(T + 1)]
        scores = self.body(self.embed(rows[:, :-1]) + self.position.weight) @ self.embed.weight.T
        return functional.cross_entropy(scores.flatten(0, 1), rows[:, 1:].flatten())


def learning_rate(step: int) -> float:
    """A warm-up, and then half a cosine."""
    if step < WARMUP:
        return HIGHEST_RATE * (step + 1) / (WARMUP + 1)
    left = (1 + math.cos(math.pi * (step - WARMUP) / (STEPS - WARMUP))) / 2
    return LOWEST_RATE + left * (HIGHEST_RATE - LOWEST_RATE)


def train(seed: int, steps: int = STEPS) -> float:
    """Returns the loss on the last tenth, in nats a character."""
    torch.manual_seed(seed)
    text = fetch("shakespeare")["train"].read_text("utf-8")
    index = {character: i for i, character in enumerate(sorted(set(text)))}
    ids = torch.tensor([index[character] for character in text])
    seen, held_out = ids.tensor_split([int(0.9 * len(ids))])

    model = NanoGPT(len(index))
    groups = [
        {"params": [W for W in model.parameters() if W.ndim == rank], "weight_decay": decay}
        for rank, decay in ((2, 0.1), (1, 0.0))
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99))
    for step in range(steps):
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(step)
        model(seen, torch.randint(len(seen) - T, (N,))).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    starts = torch.arange(0, len(held_out) - T, T)
    with torch.inference_mode():
        total = sum(len(batch) * model(held_out, batch).item() for batch in starts.split(32))
    return total / len(starts)


if __name__ == "__main__":
    print(train(int(sys.argv[1]) if sys.argv[1:] else 0))
