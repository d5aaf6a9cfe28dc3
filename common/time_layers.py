"""The layers for whole sequences, (N, T, ...), under the textbook's names.

An embedding, an affine map, dropout and the losses treat every position alike, and ours take
any leading axes. So their `Time...` twins add a name and no code.
"""

import numpy as np

from common.functions import sigmoid
from common.layers import (
    GRU,
    LSTM,
    RNN,
    Affine,
    Dropout,
    Embedding,
    SigmoidWithLoss,
    SoftmaxWithLoss,
    TimeAttention,
    TimeBiLSTM,
    TimeGRU,
    TimeLSTM,
    TimeRNN,
)
from common.layers.time_cell import CELLS, CellChoice, time_layer

__all__ = [
    "CELLS",
    "GRU",
    "LSTM",
    "RNN",
    "CellChoice",
    "TimeAffine",
    "TimeAttention",
    "TimeBiLSTM",
    "TimeDropout",
    "TimeEmbedding",
    "TimeGRU",
    "TimeLSTM",
    "TimeRNN",
    "TimeSigmoidWithLoss",
    "TimeSoftmaxWithLoss",
    "np",  # the textbook's models get np and sigmoid from `from common.time_layers import *`
    "sigmoid",
    "time_layer",
]


class TimeEmbedding(Embedding):
    """`Embedding` at every step: ys = W[xs]. xs: (N, T) ids, W: (V, D), ys: (N, T, D)"""


class TimeAffine(Affine):
    """`Affine` at every step: ys = xs W + b. xs: (N, T, D), W: (D, M), ys: (N, T, M)"""


class TimeDropout(Dropout):
    """`Dropout` with a new mask at every step: ys = xs mask / (1 - p). xs, ys: (N, T, D)"""


class TimeSoftmaxWithLoss(SoftmaxWithLoss):
    """`SoftmaxWithLoss`, averaged over the steps whose target is not `ignore_label`.

    xs: (N, T, V), ts: (N, T) ids or (N, T, V) one-hot rows
    """


class TimeSigmoidWithLoss(SigmoidWithLoss):
    """`SigmoidWithLoss`, averaged over the steps whose target is not `ignore_label`.

    xs, ts: (N, T)
    """
