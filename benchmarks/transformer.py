"""The Transformer: training and translating."""

from benchmarks.harness import Row, near
from benchmarks.translators import decoding_rows, epoch_row
from ch_transformer.train_transformer import RECIPES
from ch_transformer.transformer import Transformer

SMALL = {"d_model": 128, "num_heads": 4, "d_ff": 256, "encoder_blocks": 4, "decoder_blocks": 4}


def rows(seed: int) -> list[Row]:
    """Training, then decoding."""
    # Untrained and tied, a model would only repeat itself.
    untied = {"vocab_size": near(8000, seed), **SMALL, "tied": False}
    return [
        epoch_row(seed, Transformer, RECIPES),
        *decoding_rows(seed, Transformer, untied, "ch_transformer"),
    ]
