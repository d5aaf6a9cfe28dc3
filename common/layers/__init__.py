"""Every layer, one family a file. `common.time_layers` has the whole-sequence names."""

from common.layers.activations import ReLU, Sigmoid, Softmax, Tanh
from common.layers.base import Layer
from common.layers.dropout import Dropout
from common.layers.embedding import Embedding
from common.layers.linear import Affine, MatMul
from common.layers.losses import AffineSoftmaxLoss, SigmoidWithLoss, SoftmaxWithLoss

__all__ = [
    "Affine",
    "AffineSoftmaxLoss",
    "Dropout",
    "Embedding",
    "Layer",
    "MatMul",
    "ReLU",
    "Sigmoid",
    "SigmoidWithLoss",
    "Softmax",
    "SoftmaxWithLoss",
    "Tanh",
]
