"""Make v0_2_0/own-rmsnorm. Run it in v0_2_0/, with a checkout of release 0.2.0 on PYTHONPATH.

That release had no RMSNorm. This one divides by the mean size, so that a mix-up would show.
"""

import numpy as np

from ch_transformer import learn_gpt
from common.layers import Layer

TEXT = "to be, or not to be\n" * 30


class RMSNorm(Layer):
    def __init__(self, gamma):
        super().__init__(gamma=gamma)

    @classmethod
    def create(cls, D, dtype=np.float32):
        return cls(np.ones(D, dtype))

    def forward(self, x):
        size = abs(x).mean(axis=-1, keepdims=True) + 1e-5
        self.cache = x / size, size
        return self.params[0] * x / size

    def backward(self, dy):
        xhat, size = self.cache
        self.grads[0][...] = (dy * xhat).sum(axis=(0, 1))
        d = dy * self.params[0]
        return (d - np.sign(xhat) * (d * xhat).mean(axis=-1, keepdims=True)) / size


if __name__ == "__main__":
    sizes = {"d_model": 4, "num_layers": 1, "context_size": 8, "epochs": 5}
    writer = learn_gpt(TEXT, norm=RMSNorm, rng=0, verbose=False, **sizes)
    writer.save("own-rmsnorm")
    print(writer.perplexity("not to be"))
