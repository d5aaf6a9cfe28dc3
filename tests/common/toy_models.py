"""Small models and arrays for the tests of the training machinery."""

import numpy as np

from common.base_model import BaseModel
from common.layers import Affine, AffineSoftmaxLoss, Dropout, Embedding, Tanh, TimeLSTM


def normal(*shape, seed=0, dtype=np.float64):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def three_classes(rows=30):
    x = normal(rows, 4, dtype=np.float32)
    return x, x[:, :3].argmax(axis=1)


class Chain(BaseModel):
    """Layers in a row. The last is the loss."""

    def __init__(self, **layers):
        super().__init__()
        for name, layer in layers.items():
            self.add(name, layer)

    def forward(self, x, t):
        *body, loss = self.sublayers.values()
        for layer in body:
            x = layer.forward(x)
        return loss.forward(x, t)

    def backward(self, dout=1):
        for layer in reversed(self.sublayers.values()):
            dout = layer.backward(dout)
        return dout


def classifier(seed=0, dropout=0.2):
    rng = np.random.default_rng(seed)
    return Chain(
        hidden=Affine.create(4, 8, rng),
        tanh=Tanh(),
        dropout=Dropout(dropout, rng),
        output=AffineSoftmaxLoss.create(8, 3, rng=rng),
    )


def tied_language_model(seed=0, sparse=False):
    rng = np.random.default_rng(seed)
    embed = Embedding.create(7, 4, rng, scale=0.5, sparse=sparse)
    return Chain(
        embed=embed,
        lstm=TimeLSTM(*TimeLSTM.create(4, 4, rng).params, stateful=True),
        dropout=Dropout(0.2, rng),
        output=AffineSoftmaxLoss(embed.params[0].T, np.zeros(7, np.float32)),
    )


class Recorder:
    """Follows the bare contract. Its loss is its weight, and it notes each batch."""

    def __init__(self):
        self.params, self.grads, self.batches = [np.zeros(1)], [np.zeros(1)], []

    def forward(self, x, t):
        self.batches.append((x, t))
        return self.params[0][0]

    def backward(self, dout=1):
        self.grads[0][...] = 1


def same_weights(a, b):
    return all(np.array_equal(W, other) for W, other in zip(a.params, b.params, strict=True))
