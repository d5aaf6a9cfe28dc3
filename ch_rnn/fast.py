"""The shortcut for the textbook's `Rnnlm`. `common.fast` says when a shortcut is used."""

from ch_rnn.rnnlm import Rnnlm, SimpleRnnlm
from common.core.arrays import Array
from common.fast.copy import shortcut_for
from common.fast.losses import FastAffineSoftmaxLoss
from common.layers import LSTM, RNN, Affine, Embedding, SoftmaxWithLoss, TimeLSTM, TimeRNN


@shortcut_for(Rnnlm, Embedding, TimeLSTM, LSTM, Affine, SoftmaxWithLoss)
@shortcut_for(SimpleRnnlm, Embedding, TimeRNN, RNN, Affine, SoftmaxWithLoss)
class FastRnnlm(Rnnlm):
    """Its `Affine` and its loss run as one layer."""

    def forward(self, xs: Array, ts: Array) -> float:
        if not isinstance(self._cache, FastAffineSoftmaxLoss):
            self.cache = object.__new__(FastAffineSoftmaxLoss)
        output = self.cache
        output.affine, output.loss, output.training = self.output, self.loss_layer, self.training
        return output.forward(self.read(xs), ts)

    def backward(self, dout: float = 1) -> None:
        dhs = self.cache.backward(dout)
        self.embed.backward(self.lstm_layer.backward(dhs))
