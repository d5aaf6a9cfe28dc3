"""What the RNN, the LSTM and the GRU share: their weights, and the work around the time loop."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from common.core.arrays import Array, Rng, as_rng, init_weight, sum_rows
from common.core.checks import check_input, check_lengths, check_rank, check_shape, name_of
from common.layers.base import Layer
from common.layers.packing import Packing

R = TypeVar("R", bound="Recurrent")


def split_blocks(a: Array, k: int) -> list[Array]:
    """(..., kH) -> k views (..., H), one for each gate."""
    H = a.shape[-1] // k
    return [a[..., start : start + H] for start in range(0, k * H, H)]


def back_through(Wh: Array, da: Array) -> Array:
    """da Wh^T: the gradient that one step sends to the state before it. (N, kH) -> (N, H)

    BLAS rearranges Wh at every call, and for a few rows that costs more than the product. In
    this order it reads Wh as it lies in memory, which is up to three times as fast.
    """
    return (Wh @ da.T).T


class Recurrent(Layer):
    """The weights of a cell with k blocks, side by side so that one product serves them all.

        a = x Wx + h_prev Wh + b

    Wx: (D, kH), Wh: (H, kH), b: (kH,)
    """

    blocks: tuple[str, ...]  # the name of each block, in order

    def __init__(self, Wx: Array, Wh: Array, b: Array) -> None:
        super().__init__(Wx=Wx, Wh=Wh, b=b)
        check_rank(self, "Wh", Wh, "HM")
        self.H = len(Wh)
        width = len(self.blocks) * self.H
        check_shape(self, "Wh", Wh, (self.H, width))
        check_shape(self, "Wx", Wx, (*Wx.shape[:1], width))
        check_shape(self, "b", b, (width,))

    @classmethod
    def create(
        cls: type[R], D: int, H: int, rng: Rng = None, dtype: DTypeLike = np.float32, **options: Any
    ) -> R:
        """A layer from D inputs to H states, with random weights and a zero bias.

        `options`, such as `stateful=True`, go to the constructor.
        """
        rng, width = as_rng(rng), len(cls.blocks) * H
        Wx, Wh = init_weight(rng, D, width, dtype=dtype), init_weight(rng, H, width, dtype=dtype)
        return cls(Wx, Wh, np.zeros(width, dtype), **options)

    def project(self, x: Array) -> Array:
        """x Wx + b: the part of a that does not wait for the step before. (K, D) -> (K, kH)"""
        Wx, _, b = self.params
        a = x @ Wx
        a += b
        return a

    def project_backward(self, x: Array, da: Array) -> Array:
        """Write dWx and db, and return dx. The products sum over every row, so over time too."""
        dWx, _, db = self.grads
        np.matmul(x.T, da, out=dWx)
        sum_rows(da, out=db)
        return da @ self.params[0].T

    def checked_input(self, x: Array, axes: str) -> Array:
        """x as floats, with these axes and the width that Wx needs."""
        check_rank(self, "the input", x, axes)
        return check_input(self, x, self.params[0])

    def checked_state(self, name: str, state: Array | float | None, *leading: int) -> Array:
        """A state or its gradient as floats (*leading, H). None and 0 stand for zeros."""
        Wh, shape = self.params[1], (*leading, self.H)
        if state is None or (np.ndim(state) == 0 and state == 0):
            return np.zeros(shape, Wh.dtype)
        check_shape(self, name, np.asarray(state), shape)
        return check_input(self, state, Wh)


class TimeRecurrent(Recurrent):
    """A cell run over whole sequences, with the same weights at every step.

    xs: (N, T, D), lengths: (N,) or None when nothing is padded, hs: (N, T, H)

    hs is zero at the padding. After `forward`, `h` is the state at each sequence's last real
    step; after `backward`, `dh` is the gradient of the state that the sequences started from.

    stateful:  start from the state that the last call left or `set_state` gave, not from zeros.
               Gradients still stop at the start of the call (truncated BPTT)
    reverse:   read each sequence from its end. hs[:, t] still belongs to xs[:, t]

    Only h_prev Wh has to wait for the step before, so a subclass's loop holds that product and
    the gates. Every other product is done once, for all steps together.
    """

    def __init__(
        self, Wx: Array, Wh: Array, b: Array, stateful: bool = False, reverse: bool = False
    ) -> None:
        super().__init__(Wx, Wh, b)
        self.stateful, self.reverse = stateful, reverse
        self.h: Any = None
        self.dh: Any = None

    def forward(self, xs: Array, lengths: Array | None = None) -> Array:
        xs = self.checked_input(xs, "NTD")
        N, T, _ = xs.shape
        packing = Packing(check_lengths(self, lengths, N, T), T, self.reverse)
        x = packing.pack(xs)  # (K, D)
        a = self.project(x)  # (K, kH)
        hs, kept = self.unroll(packing, a)
        self.cache = packing, x, a, kept
        return packing.unpack(hs)

    def backward(self, dhs: Array | None, *dlast: Array | None) -> Array:
        """dhs: (N, T, H), or None if only the last state was used.

        `dlast` is the gradient of that last state, if it was used: dh, and then an LSTM's dc.
        """
        packing, x, a, kept = self.cache
        dhs = packing.pack(self.checked_state("dhs", dhs, packing.N, packing.T))
        da = self.unroll_backward(packing, a, kept, dhs, *dlast)
        return packing.unpack(self.project_backward(x, da))

    def unroll(self, packing: Packing, a: Array) -> tuple[Array, Any]:
        """The loop over time. It turns a = x Wx + b into the gates, in place.

        Returns hs (K, H), and whatever else `unroll_backward` needs.
        """
        raise NotImplementedError

    def unroll_backward(self, packing: Packing, gates: Array, kept: Any, dhs: Array) -> Array:
        """The loop back through time. It writes dWh and returns da (K, kH)."""
        raise NotImplementedError

    def first_state(self, packing: Packing, carried: Array | None) -> Array:
        """The state (N, H) that the loop starts from and may overwrite, in the packing's order."""
        carried = carried if self.stateful else None
        if carried is not None and len(carried) != packing.N:
            raise ValueError(
                f"{name_of(self)}: the carried state is for a batch of {len(carried)}, but this "
                f"batch has {packing.N} rows; call reset_state() first"
            )
        return packing.sort(self.checked_state("the carried state", carried, packing.N))

    def last_gradient(self, packing: Packing, dlast: Array | None) -> Array:
        """The gradient (N, H) that the backward loop starts from, in the packing's order."""
        return packing.sort(self.checked_state("the last state's gradient", dlast, packing.N))

    @property
    def gates(self) -> dict[str, Array]:
        """Each block's value at every step of the last forward pass, by name: (N, T, H)."""
        if self._cache is None:
            raise ValueError(f"{name_of(self)}: there are no gates to read before forward")
        packing, _, gates, _ = self.cache
        return dict(zip(self.blocks, split_blocks(packing.unpack(gates), len(self.blocks))))

    def set_state(self, h: Array | None) -> None:
        """Give a stateful layer the state (N, H) to start from. None means zeros."""
        self.h = h

    def get_state(self) -> tuple[Array, ...]:
        """The arguments for `set_state` that bring the present state back."""
        return (self.h,)

    def reset_state(self) -> None:
        """Start the next call from zeros."""
        self.set_state(None)
