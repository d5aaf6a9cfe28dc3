"""Every layer, one family a file. `common.time_layers` has the whole-sequence names."""

from common.layers.activations import ReLU, Sigmoid, Softmax, Tanh
from common.layers.base import Layer
from common.layers.bidirectional import Bidirectional, TimeBiLSTM
from common.layers.dropout import Dropout
from common.layers.embedding import Embedding
from common.layers.gru import GRU, TimeGRU
from common.layers.linear import Affine, MatMul
from common.layers.losses import AffineSoftmaxLoss, SigmoidWithLoss, SoftmaxWithLoss
from common.layers.lstm import LSTM, TimeLSTM
from common.layers.rnn import RNN, TimeRNN

__all__ = [
    "Affine",
    "AffineSoftmaxLoss",
    "Bidirectional",
    "Dropout",
    "Embedding",
    "GRU",
    "LSTM",
    "Layer",
    "MatMul",
    "RNN",
    "ReLU",
    "Sigmoid",
    "SigmoidWithLoss",
    "Softmax",
    "SoftmaxWithLoss",
    "Tanh",
    "TimeBiLSTM",
    "TimeGRU",
    "TimeLSTM",
    "TimeRNN",
]
