"""Attention: training and translating."""

from functools import partial

import numpy as np

from benchmarks.harness import Row, near
from benchmarks.translators import decoding_rows, epoch_row, training_row
from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_attention.train_attention import RECIPES


def rows(seed: int) -> list[Row]:
    """Training, then decoding."""
    return [
        textbook_row(seed),
        epoch_row(seed, BahdanauSeq2seq, RECIPES),
        *decoding_rows(seed, BahdanauSeq2seq, {"vocab_size": near(4000, seed)}, "ch_attention"),
    ]


def textbook_row(
    seed: int, V: int = 59, H: int = 256, N: int = 128, S: int = 29, T: int = 10
) -> Row:
    """A step of the textbook's model for dates, with its word vectors of width 16."""
    batch = tuple(np.random.default_rng(seed).integers(V, size=(N, n)) for n in (S, T + 1))
    products = (S + T) * (16 + H) * 4 * H + 2 * T * H * (V + S)
    name = f"AttentionSeq2seq step: H {H}, batch {N}, {S} in, {T} out"
    build = partial(AttentionSeq2seq, V, 16, H, rng=seed)
    return training_row(name, build, lambda: [batch], 6 * N * products)
