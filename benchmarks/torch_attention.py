"""The recurrent translators in PyTorch, with our weights: peers, and oracles for the tests."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.torch_recurrent import recurrent, run_padded
from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.core.arrays import Array, length_mask


def parameters(*arrays: Array) -> nn.ParameterList:
    """Copies of our arrays that learn."""
    return nn.ParameterList(nn.Parameter(torch.tensor(array.copy())) for array in arrays)


def dot_attention(hs: Tensor, queries: Tensor) -> Tensor:
    """Contexts (N, T, H), without a mask."""
    return (queries @ hs.mT).softmax(2) @ hs


def additive_attention(hs: Tensor, keys: Tensor, query: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    """The context (N, M), where keys = hs Wk and query = h Wq."""
    scores = ((keys + query[:, None]).tanh() @ v).masked_fill(~mask, -torch.inf)
    return (scores.softmax(1)[:, None] @ hs)[:, 0]


class TorchSeq2seq(nn.Module):
    """Our `Seq2seq`, `PeekySeq2seq` or `AttentionSeq2seq`, for batches without padding."""

    def __init__(self, ours: Seq2seq) -> None:
        super().__init__()
        self.kind = type(ours)
        self.tables = parameters(*ours.encoder.embed.params, *ours.decoder.embed.params)
        self.encoder = recurrent(ours.encoder.lstm.params)
        self.decoder = recurrent(ours.decoder.lstm.params)
        W, b = ours.decoder.affine.params
        self.output = parameters(W.T, b)

    def loss(self, xs: Array, ts: Array) -> Tensor:
        """The mean cross-entropy."""
        hs_enc, (h, _) = self.encoder(F.embedding(torch.tensor(xs), self.tables[0]))
        words = F.embedding(torch.tensor(ts[:, :-1]), self.tables[1])
        peek = [h[0, :, None].expand(-1, words.shape[1], -1)] if self.kind is PeekySeq2seq else []
        hs, _ = self.decoder(torch.cat([*peek, words], 2), (h, torch.zeros_like(h)))
        extra = [dot_attention(hs_enc, hs)] if self.kind is AttentionSeq2seq else peek
        scores = F.linear(torch.cat([*extra, hs], 2), *self.output)
        return F.cross_entropy(scores.flatten(0, 1), torch.tensor(ts[:, 1:]).flatten())


class TorchBahdanau(nn.Module):
    """Our `BahdanauSeq2seq`. As in ours, the keys and the words' products are made once."""

    def __init__(self, ours: BahdanauSeq2seq) -> None:
        super().__init__()
        self.tables = parameters(*ours.encoder.words.params, *ours.words.params)
        self.encoder = recurrent(ours.encoder.lstm.params)
        self.bridge = parameters(*ours.encoder.bridge.params)
        self.decoder = parameters(*ours.decoder.params)
        self.readout = parameters(*ours.readout.params)
        self.bias = parameters(ours.output.params[1])
        self.dropout = nn.Dropout(ours.words.dropout.dropout_ratio)
        self.scale, self.smoothing = ours.words.scale, ours.output.loss.smoothing

    def embed(self, ids: Any, side: int) -> Tensor:
        """Word vectors of the source (0) or the target (1)."""
        return self.dropout(self.scale * F.embedding(torch.as_tensor(ids), self.tables[side]))

    def encode(self, xs: Array, lengths: Array) -> tuple[tuple[Tensor, ...], Tensor, Tensor]:
        """(memory, keys, mask), and the decoder's first h and c."""
        hs, (last, _) = run_padded(self.encoder, self.embed(xs, 0), lengths)
        h = (torch.cat(tuple(last), 1) @ self.bridge[0] + self.bridge[1]).tanh()
        memory, mask = self.dropout(hs), torch.tensor(length_mask(lengths, xs.shape[1]))
        return (memory, memory @ self.decoder[4], mask), h, torch.zeros_like(h)

    def step(self, source: Any, a: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From a = x Wx + b to the next h and c, and the context."""
        (memory, keys, mask), (Wc, _, Wh, _, _, Wq, v) = source, self.decoder
        context = additive_attention(memory, keys, h @ Wq, v, mask)
        f, g, i, o = a.addmm(context, Wc).addmm(h, Wh).chunk(4, 1)
        c = f.sigmoid() * c + g.tanh() * i.sigmoid()
        return o.sigmoid() * c.tanh(), c, context

    def scores(self, joined: Tensor) -> Tensor:
        """The readout and the tied output layer, for rows [h, context, word]."""
        W, b, gain, bias = self.readout
        y = F.layer_norm(b.addmm(self.dropout(joined), W), gain.shape, gain, bias)
        return F.linear(y, self.tables[1], self.bias[0])

    def loss(self, xs: Array, ts: Array, x_lengths: Array, t_lengths: Array) -> Tensor:
        """The mean cross-entropy over the real targets."""
        (source, h, c), words, steps = self.encode(xs, x_lengths), self.embed(ts[:, :-1], 1), []
        for a in F.linear(words, self.decoder[1].T, self.decoder[3]).unbind(1):
            h, c, context = self.step(source, a, h, c)
            steps.append(torch.cat([h, context], 1))
        real = torch.tensor(length_mask(t_lengths, ts.shape[1])[:, 1:])
        scores = self.scores(torch.cat([torch.stack(steps, 1), words], 2)[real])
        targets = torch.tensor(ts[:, 1:])[real]
        return F.cross_entropy(scores, targets, label_smoothing=self.smoothing)

    @torch.inference_mode()
    def greedy(self, xs: Array, lengths: Array, start_id: int, steps: int) -> Tensor:
        """The greedy ids (N, steps)."""
        (source, h, c), ids = self.encode(xs, lengths), [torch.full((len(xs),), start_id)]
        for _ in range(steps):
            word = self.embed(ids[-1], 1)
            h, c, context = self.step(source, self.decoder[3].addmm(word, self.decoder[1]), h, c)
            ids.append(self.scores(torch.cat([h, context, word], 1)).argmax(1))
        return torch.stack(ids[1:], 1)
