"""Right answers as a student would write them from the blanks, without the library's help."""

import linecache
import re
from functools import cache

from common.exercises import EXERCISES
from common.exercises.handouts import script

PASSES = {}

PASSES["ReLU"] = """
    def forward(self, x):
        self.x = x
        return np.maximum(x, 0)

    def backward(self, dout):
        return dout * (self.x > 0)
"""
PASSES["Sigmoid"] = """
    def forward(self, x):
        self.x, self.y = x, 1 / (1 + np.exp(-x))
        return self.y

    def backward(self, dout):
        return dout * self.y * (1 - self.y)
"""
PASSES["Affine"] = """
    def forward(self, x):
        W, b = self.params
        self.x = x
        return x @ W + b

    def backward(self, dout):
        W, b = self.params
        rows, drows = self.x.reshape(-1, len(W)), dout.reshape(-1, len(b))
        self.grads[0][...] = rows.T @ drows
        self.grads[1][...] = drows.sum(axis=0)
        return dout @ W.T
"""
PASSES["Softmax"] = """
    def forward(self, x):
        e = np.exp(x - x.max(axis=-1, keepdims=True))
        self.y = e / e.sum(axis=-1, keepdims=True)
        return self.y

    def backward(self, dout):
        return self.y * (dout - (dout * self.y).sum(axis=-1, keepdims=True))
"""
PASSES["SoftmaxWithLoss"] = """
    def forward(self, x, t):
        V = x.shape[-1]
        real = np.ones(x.shape[:-1], bool) if t.shape == x.shape else t != self.ignore_label
        rows = t if t.shape == x.shape else np.eye(V)[t]
        rows = ((1 - self.smoothing) * rows + self.smoothing / V).astype(x.dtype)
        z = x - x.max(axis=-1, keepdims=True)
        log_y = z - np.log(np.exp(z).sum(axis=-1, keepdims=True))
        K = int(real.sum())
        self.cache = np.exp(log_y), rows, real, K
        return -(rows * log_y)[real].sum() / K

    def backward(self, dout=1):
        y, rows, real, K = self.cache
        return (y - rows) * real[..., None] * dout / K
"""
PASSES["Embedding"] = """
    def forward(self, idx):
        self.idx = idx
        return self.params[0][idx]

    def backward(self, dout):
        (dW,) = self.grads
        dW[...] = 0
        np.add.at(dW, self.idx, dout)
"""
PASSES["Dropout"] = """
    def forward(self, x, train_flg=True):
        p = self.dropout_ratio * (self.training and train_flg)
        self.scale = (self.rng.random(x.shape) >= p).astype(x.dtype) / (1 - p)
        return x * self.scale

    def backward(self, dout):
        return dout * self.scale
"""
PASSES["RNN"] = """
    def forward(self, x, h_prev):
        Wx, Wh, b = self.params
        h = np.tanh(x @ Wx + h_prev @ Wh + b)
        self.cache = x, h_prev, h
        return h

    def backward(self, dh_next):
        Wx, Wh, b = self.params
        x, h_prev, h = self.cache
        da = dh_next * (1 - h**2)
        self.grads[0][...] = x.T @ da
        self.grads[1][...] = h_prev.T @ da
        self.grads[2][...] = da.sum(axis=0)
        return da @ Wx.T, da @ Wh.T
"""
PASSES["TimeRNN"] = """
    def forward(self, xs, lengths=None):
        Wx, Wh, b = self.params
        N, T, _ = xs.shape
        real = (np.arange(T) < (np.full(N, T) if lengths is None else lengths)[:, None])[..., None]
        h = self.h if self.stateful and hasattr(self, "h") else np.zeros((N, len(b)), xs.dtype)
        self.cache, hs = [], []
        for t in range(T):
            new = np.tanh(xs[:, t] @ Wx + h @ Wh + b)
            self.cache.append((xs[:, t], h, new, real[:, t]))
            h = self.h = np.where(real[:, t], new, h)
            hs.append(new * real[:, t])
        return np.stack(hs, axis=1)

    def backward(self, dhs):
        Wx, Wh, b = self.params
        dh, dxs, sums = 0, [], [0, 0, 0]
        for t, (x, h_prev, h, real) in reversed(list(enumerate(self.cache))):
            da = (dhs[:, t] + dh) * (1 - h**2) * real
            sums = [s + d for s, d in zip(sums, (x.T @ da, h_prev.T @ da, da.sum(axis=0)))]
            dh = da @ Wh.T
            dxs.insert(0, da @ Wx.T)
        for grad, total in zip(self.grads, sums):
            grad[...] = total
        return np.stack(dxs, axis=1)
"""
PASSES["LSTM"] = """
    def forward(self, x, h_prev, c_prev):
        Wx, Wh, b = self.params
        f, g, i, o = np.split(x @ Wx + h_prev @ Wh + b, 4, axis=1)
        f, i, o = (1 / (1 + np.exp(-a)) for a in (f, i, o))
        g = np.tanh(g)
        c = f * c_prev + g * i
        self.cache = x, h_prev, c_prev, f, g, i, o, c
        return o * np.tanh(c), c

    def backward(self, dh_next, dc_next):
        Wx, Wh, b = self.params
        x, h_prev, c_prev, f, g, i, o, c = self.cache
        dc = dc_next + dh_next * o * (1 - np.tanh(c) ** 2)
        df = dc * c_prev * f * (1 - f)
        dg = dc * i * (1 - g**2)
        di = dc * g * i * (1 - i)
        do = dh_next * np.tanh(c) * o * (1 - o)
        da = np.hstack((df, dg, di, do))
        self.grads[0][...] = x.T @ da
        self.grads[1][...] = h_prev.T @ da
        self.grads[2][...] = da.sum(axis=0)
        return da @ Wx.T, da @ Wh.T, dc * f
"""
PASSES["GRU"] = """
    def forward(self, x, h_prev):
        Wx, Wh, b = self.params
        (xz, xr, xg), (Uz, Ur, Ug) = np.split(x @ Wx + b, 3, axis=1), np.split(Wh, 3, axis=1)
        z, r = (1 / (1 + np.exp(-a)) for a in (xz + h_prev @ Uz, xr + h_prev @ Ur))
        g = np.tanh(xg + (r * h_prev) @ Ug)
        self.cache = x, h_prev, z, r, g, Uz, Ur, Ug
        return (1 - z) * h_prev + z * g

    def backward(self, dh_next):
        x, h_prev, z, r, g, Uz, Ur, Ug = self.cache
        dg = dh_next * z * (1 - g**2)
        dr = dg @ Ug.T * h_prev * r * (1 - r)
        dz = dh_next * (g - h_prev) * z * (1 - z)
        da = np.hstack((dz, dr, dg))
        self.grads[0][...] = x.T @ da
        self.grads[1][...] = np.hstack((h_prev.T @ dz, h_prev.T @ dr, (r * h_prev).T @ dg))
        self.grads[2][...] = da.sum(axis=0)
        dh_prev = dh_next * (1 - z) + dg @ Ug.T * r + dr @ Ur.T + dz @ Uz.T
        return da @ self.params[0].T, dh_prev
"""
PASSES["Attention"] = """
    def forward(self, hs, h, mask=None):
        return self.blend.forward(hs, self.weigh.forward(hs, h, mask))

    def backward(self, dout):
        dhs1, da = self.blend.backward(dout)
        dhs2, dh = self.weigh.backward(da)
        return dhs1 + dhs2, dh
"""
PASSES["ScaledDotProductAttention"] = """
    def forward(self, Q, K, V, mask=None):
        scores = Q @ K.swapaxes(-1, -2) / Q.shape[-1] ** 0.5
        if mask is not None:
            scores = np.where(mask, scores, -np.inf)
        e = np.exp(scores - scores.max(axis=-1, keepdims=True))
        self.cache = Q, K, V, e / e.sum(axis=-1, keepdims=True)
        return self.cache[3] @ V

    def backward(self, dout):
        Q, K, V, A = self.cache
        dA = dout @ V.swapaxes(-1, -2)
        ds = A * (dA - (dA * A).sum(axis=-1, keepdims=True)) / K.shape[-1] ** 0.5
        return ds @ K, ds.swapaxes(-1, -2) @ Q, A.swapaxes(-1, -2) @ dout
"""
PASSES["MultiHeadAttention"] = """
    def split(self, x):
        return x.reshape(*x.shape[:2], self.num_heads, -1).swapaxes(1, 2)

    def join(self, x):
        return x.swapaxes(1, 2).reshape(len(x), x.shape[2], -1)

    def forward(self, query, key=None, value=None, mask=None):
        self.given = 1 + (key is not None) + (value is not None)
        key = query if key is None else key
        value = key if value is None else value
        Q = self.split(self.query.forward(query))
        K = self.split(self.key.forward(key))
        V = self.split(self.value.forward(value))
        self.scale = Q.shape[-1] ** 0.5
        scores = np.where(True if mask is None else mask, Q @ K.swapaxes(2, 3), -np.inf)
        e = np.exp((scores - scores.max(axis=-1, keepdims=True)) / self.scale)
        self.cache = Q, K, V, e / e.sum(axis=-1, keepdims=True)
        return self.output.forward(self.join(self.cache[3] @ V))

    def backward(self, dout):
        Q, K, V, A = self.cache
        dY = self.split(self.output.backward(dout))
        dA = dY @ V.swapaxes(2, 3)
        ds = A * (dA - (dA * A).sum(axis=-1, keepdims=True)) / self.scale
        dq = self.query.backward(self.join(ds @ K))
        dk = self.key.backward(self.join(ds.swapaxes(2, 3) @ Q))
        dv = self.value.backward(self.join(A.swapaxes(2, 3) @ dY))
        if self.given == 1:
            return dq + dk + dv
        return (dq, dk + dv) if self.given == 2 else (dq, dk, dv)
"""
PASSES["PositionalEncoding"] = """
    def forward(self, x, start=0):
        N, T, D = x.shape
        angles = np.arange(start, start + T)[:, None] / 10000 ** (np.arange(D) // 2 * 2 / D)
        P = np.where(np.arange(D) % 2, np.cos(angles), np.sin(angles))
        return x + P.astype(x.dtype)

    def backward(self, dout):
        return dout
"""
PASSES["LayerNorm"] = """
    def forward(self, x):
        gamma, beta = self.params
        self.sigma = np.sqrt(x.var(axis=-1, keepdims=True) + self.eps)
        self.xhat = (x - x.mean(axis=-1, keepdims=True)) / self.sigma
        return gamma * self.xhat + beta

    def backward(self, dout):
        gamma, beta = self.params
        rows = tuple(range(dout.ndim - 1))
        self.grads[0][...] = (dout * self.xhat).sum(axis=rows)
        self.grads[1][...] = dout.sum(axis=rows)
        d = dout * gamma
        by_variance = self.xhat * (d * self.xhat).mean(axis=-1, keepdims=True)
        return (d - d.mean(axis=-1, keepdims=True) - by_variance) / self.sigma
"""


@cache
def blank(name, *given):
    return script([EXERCISES[name]], given)


def filled(text, name, passes=None):
    """The text of a file or a cell, with the blanks of this class filled in."""
    blanks = rf'(class {name}\(.*?)\n    def forward\(.*?"backward is blank"\)'
    return re.sub(blanks, lambda m: m[1] + (passes or PASSES[name]), text, count=1, flags=re.S)


def answer(name, right="", wrong=""):
    """The text of a whole file, with one slip."""
    assert not right or PASSES[name].count(right) == 1, right
    return filled(blank(name), name, PASSES[name].replace(right, wrong))


def defined(text, name):
    linecache.cache["answer.py"] = len(text), None, text.splitlines(True), "answer.py"
    exec(compile(text, "answer.py", "exec"), scope := {})
    return scope[name]
