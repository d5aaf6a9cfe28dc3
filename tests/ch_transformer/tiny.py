"""A tiny float64 Transformer and a padded batch for it."""

import numpy as np

from ch_transformer.transformer import Transformer
from common.core.sharing import distinct


def tiny_model(depth=2, **options):
    options = {"target_vocab_size": 9, "dropout": 0.0, **options}
    model = Transformer(9, 4, 2, 3, depth, depth, rng=0, dtype=np.float64, **options)
    rng = np.random.default_rng(1)
    for param in distinct(model.params):  # biases and gains must not stay at 0 and 1
        param += 0.1 * rng.standard_normal(param.shape)
    return model


def padded_batch(seed=0):
    rng = np.random.default_rng(seed)
    xs, ts = rng.integers(9, size=(3, 5)), rng.integers(9, size=(3, 6))
    return xs, ts, np.array([5, 2, 3]), np.array([3, 6, 4])
