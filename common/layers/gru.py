"""The gated recurrent unit (Cho et al., 2014), in the textbook's form."""

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng
from common.functions import sigmoid
from common.layers.base import Layer
from common.layers.cell import cell_weights, check_states, check_step, check_weights, split_gates


class GRU(Layer):
    """One step: an update gate z blends the old state with a candidate g.

        z = sigmoid(x Wx_z + h_prev Wh_z + b_z)
        r = sigmoid(x Wx_r + h_prev Wh_r + b_r)
        g = tanh(x Wx_g + (r h_prev) Wh_g + b_g)
        h = (1 - z) h_prev + z g

    x: (N, D), h_prev, h: (N, H), Wx: (D, 3H), Wh: (H, 3H), b: (3H,), each in the order z r g

    PyTorch's GRU is another function: its r acts after the product with Wh_g.
    """

    def __init__(self, Wx: Array, Wh: Array, b: Array) -> None:
        super().__init__(Wx=Wx, Wh=Wh, b=b)
        check_weights(self, Wx, Wh, b, 3)

    @classmethod
    def create(cls, D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32) -> "GRU":
        """A cell from D inputs to H states, with random weights and a zero bias."""
        return cls(*cell_weights(D, H, 3, rng, dtype))

    def forward(self, x: Array, h_prev: Array) -> Array:
        Wx, Wh, b = self.params
        x, h_prev = check_step(self, x, h_prev=h_prev)
        x_z, x_r, x_g = split_gates(x @ Wx + b, 3)
        Wh_z, Wh_r, Wh_g = split_gates(Wh, 3)
        z = sigmoid(x_z + h_prev @ Wh_z)
        r = sigmoid(x_r + h_prev @ Wh_r)
        g = np.tanh(x_g + (r * h_prev) @ Wh_g)
        h = (1 - z) * h_prev + z * g
        self.cache = x, h_prev, z, r, g
        self.gates = {"update": z, "reset": r, "candidate": g}  # only to look at
        return h

    def backward(self, dh_next: Array) -> tuple[Array, Array]:
        Wx, Wh, b = self.params
        dWx, dWh, db = self.grads
        x, h_prev, z, r, g = self.cache
        (dh,) = check_states(self, h_prev.shape, h_prev, dh_next=dh_next)  # dh is dh_next
        Wh_z, Wh_r, Wh_g = split_gates(Wh, 3)
        da_g = dh * z * (1 - g**2)
        dreset = da_g @ Wh_g.T  # the gradient of r h_prev
        da_r = dreset * h_prev * r * (1 - r)
        da_z = dh * (g - h_prev) * z * (1 - z)
        da = np.hstack((da_z, da_r, da_g))
        dWx[...] = x.T @ da
        dWh[...] = np.hstack((h_prev.T @ da_z, h_prev.T @ da_r, (r * h_prev).T @ da_g))
        db[...] = da.sum(axis=0)
        dx = da @ Wx.T
        dh_prev = dh * (1 - z) + dreset * r + da_r @ Wh_r.T + da_z @ Wh_z.T  # it was used 4 times
        return dx, dh_prev
