"""Every layer, one family a file. `common.time_layers` has the whole-sequence names."""

from common.layers.activations import GELU, ReLU, Sigmoid, Softmax, Tanh
from common.layers.additive_attention import AdditiveAttention
from common.layers.attention import Attention, AttentionWeight, TimeAttention, WeightSum
from common.layers.base import Layer
from common.layers.bidirectional import Bidirectional, TimeBiLSTM
from common.layers.dropout import Dropout
from common.layers.embedding import Embedding
from common.layers.feed_forward import FeedForward, SwiGLU
from common.layers.grouped_attention import GroupedQueryAttention
from common.layers.gru import GRU
from common.layers.linear import Affine, MatMul
from common.layers.lora import LoRA
from common.layers.losses import AffineSoftmaxLoss, SigmoidWithLoss, SoftmaxWithLoss
from common.layers.lstm import LSTM
from common.layers.multi_head import MultiHeadAttention
from common.layers.normalization import LayerNorm, RMSNorm
from common.layers.positional import (
    LearntPositions,
    NoPositions,
    PositionalEncoding,
    positional_encoding,
)
from common.layers.rnn import RNN
from common.layers.rotary import RotaryPositions
from common.layers.scaled_attention import ScaledDotProductAttention, causal_mask, padding_mask
from common.layers.time_cell import TimeRecurrent
from common.layers.time_lstm import TimeLSTM
from common.layers.time_rnn import TimeGRU, TimeRNN

__all__ = [
    "AdditiveAttention",
    "Affine",
    "AffineSoftmaxLoss",
    "Attention",
    "AttentionWeight",
    "Bidirectional",
    "Dropout",
    "Embedding",
    "FeedForward",
    "GELU",
    "GRU",
    "GroupedQueryAttention",
    "LSTM",
    "Layer",
    "LayerNorm",
    "LearntPositions",
    "LoRA",
    "MatMul",
    "MultiHeadAttention",
    "NoPositions",
    "PositionalEncoding",
    "RMSNorm",
    "RNN",
    "ReLU",
    "RotaryPositions",
    "ScaledDotProductAttention",
    "Sigmoid",
    "SigmoidWithLoss",
    "Softmax",
    "SoftmaxWithLoss",
    "SwiGLU",
    "Tanh",
    "TimeAttention",
    "TimeBiLSTM",
    "TimeGRU",
    "TimeLSTM",
    "TimeRNN",
    "TimeRecurrent",
    "WeightSum",
    "causal_mask",
    "padding_mask",
    "positional_encoding",
]
