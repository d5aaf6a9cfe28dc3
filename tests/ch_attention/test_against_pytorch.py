"""Losses, gradients and greedy outputs against the same models written in PyTorch."""

import numpy as np
import pytest

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.core.gradients import remove_duplicate
from common.decoding import generate

pytestmark = pytest.mark.peers
XS, TS = np.random.default_rng(0).integers(0, 9, (2, 3, 6))
X_LENGTHS, T_LENGTHS = np.array([3, 6, 1]), np.array([4, 2, 6])


@pytest.fixture
def peers():
    pytest.importorskip("torch")
    from benchmarks import torch_attention

    return torch_attention


def assert_same_step(ours, theirs, *batch):
    """The layouts differ, so each gradient is compared by its sorted values."""
    loss = theirs.loss(*batch)
    loss.backward()
    assert ours.forward(*batch) == pytest.approx(loss.item(), rel=1e-12)
    ours.backward()
    our_grads = [np.asarray(grad) for grad in remove_duplicate(ours.params, ours.grads)[1]]
    their_grads = [W.grad.numpy() for W in theirs.parameters() if W.requires_grad]
    pairs = (sorted(grads, key=np.linalg.norm) for grads in (our_grads, their_grads))
    for a, b in zip(*pairs, strict=True):
        np.testing.assert_allclose(np.sort(a, axis=None), np.sort(b, axis=None), atol=1e-12)


@pytest.mark.parametrize("kind", [Seq2seq, PeekySeq2seq, AttentionSeq2seq])
def test_textbook_models(kind, peers):
    ours = kind(9, 3, 4, rng=0, dtype=np.float64)
    assert_same_step(ours, peers.TorchSeq2seq(ours), XS, TS)


def test_bahdanau_with_padding_and_smoothing(peers):
    ours = BahdanauSeq2seq(9, 5, 4, smoothing=0.1, rng=0, dtype=np.float64)
    theirs = peers.TorchBahdanau(ours)
    assert_same_step(ours, theirs, XS, TS, X_LENGTHS, T_LENGTHS)
    outputs = generate(ours, ours.start(XS, X_LENGTHS), [2, 2, 2], 5)
    assert [output.ids for output in outputs] == theirs.greedy(XS, X_LENGTHS, 2, 5).tolist()
