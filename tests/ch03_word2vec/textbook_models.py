"""word2vec as the textbook's readers write it: plain classes, joined lists, np.random."""

import numpy as np

from common.layers import Embedding, MatMul, SigmoidWithLoss, SoftmaxWithLoss


def weight(*shape):
    return 0.01 * np.random.randn(*shape).astype("f")


def collect(model, layers):
    model.params, model.grads = [], []
    for layer in layers:
        model.params += layer.params
        model.grads += layer.grads


class SimpleCBOW:
    def __init__(self, V, H):
        W_in, W_out = weight(V, H), weight(H, V)
        self.left, self.right, self.out = MatMul(W_in), MatMul(W_in), MatMul(W_out)
        self.loss = SoftmaxWithLoss()
        collect(self, [self.left, self.right, self.out])
        self.word_vecs = W_in

    def forward(self, contexts, target):
        h = 0.5 * (self.left.forward(contexts[:, 0]) + self.right.forward(contexts[:, 1]))
        return self.loss.forward(self.out.forward(h), target)

    def backward(self, dout=1):
        dh = self.out.backward(self.loss.backward(dout))
        dh *= 0.5
        self.right.backward(dh)
        self.left.backward(dh)


class SimpleSkipGram:
    def __init__(self, V, H):
        self.word_vecs = weight(V, H)
        self.first, self.out = MatMul(self.word_vecs), MatMul(weight(H, V))
        self.losses = [SoftmaxWithLoss(), SoftmaxWithLoss()]
        collect(self, [self.first, self.out])

    def forward(self, contexts, target):
        scores = self.out.forward(self.first.forward(target))
        return sum(loss.forward(scores, contexts[:, c]) for c, loss in enumerate(self.losses))

    def backward(self, dout=1):
        self.first.backward(self.out.backward(sum(loss.backward(dout) for loss in self.losses)))


class EmbeddingDot:
    def __init__(self, W):
        self.embed = Embedding(W)
        collect(self, [self.embed])

    def forward(self, h, idx):
        self.h, self.words = h, self.embed.forward(idx)
        return np.sum(self.words * h, axis=1)

    def backward(self, dout):
        self.embed.backward(dout[:, None] * self.h)
        return dout[:, None] * self.words


class NegativeSamplingLoss:
    def __init__(self, W, sampler):
        self.sampler = sampler
        self.dots = [EmbeddingDot(W) for _ in range(6)]
        self.losses = [SigmoidWithLoss() for _ in range(6)]
        collect(self, self.dots)

    def forward(self, h, target):
        columns = [target, *self.sampler.get_negative_sample(target).T]
        return sum(
            loss.forward(dot.forward(h, words), np.full(len(target), int(i == 0), np.int32))
            for i, (dot, loss, words) in enumerate(zip(self.dots, self.losses, columns))
        )

    def backward(self, dout=1):
        return sum(dot.backward(loss.backward(dout)) for dot, loss in zip(self.dots, self.losses))


class CBOW:
    def __init__(self, V, H, window_size, sampler):
        self.word_vecs = weight(V, H)
        self.inputs = [Embedding(self.word_vecs) for _ in range(2 * window_size)]
        self.loss = NegativeSamplingLoss(weight(V, H), sampler)
        collect(self, [*self.inputs, self.loss])

    def forward(self, contexts, target):
        h = sum(layer.forward(contexts[:, c]) for c, layer in enumerate(self.inputs))
        h *= 1 / len(self.inputs)
        return self.loss.forward(h, target)

    def backward(self, dout=1):
        dh = self.loss.backward(dout)
        dh *= 1 / len(self.inputs)
        for layer in self.inputs:
            layer.backward(dh)


class SkipGram:
    def __init__(self, V, H, window_size, sampler):
        self.word_vecs, W_out = weight(V, H), weight(V, H)
        self.embed = Embedding(self.word_vecs)
        self.losses = [NegativeSamplingLoss(W_out, sampler) for _ in range(2 * window_size)]
        collect(self, [self.embed, *self.losses])

    def forward(self, contexts, target):
        h = self.embed.forward(target)
        return sum(loss.forward(h, contexts[:, c]) for c, loss in enumerate(self.losses))

    def backward(self, dout=1):
        self.embed.backward(sum(loss.backward(dout) for loss in self.losses))
