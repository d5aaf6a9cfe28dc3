"""`TimeAttention` without its loop: no query waits for another."""

import numpy as np

from common.core.arrays import Array
from common.core.checks import check_source_mask
from common.fast.copy import shortcut_for
from common.functions import softmax, softmax_backward
from common.layers import Attention, AttentionWeight, TimeAttention, WeightSum


@shortcut_for(TimeAttention, Attention, AttentionWeight, WeightSum)
class FastTimeAttention(TimeAttention):
    """All T queries of a sentence are the rows of one matrix."""

    def forward(self, hs_enc: Array, hs_dec: Array, mask: Array | None = None) -> Array:
        mask = check_source_mask(self, mask, hs_enc)
        e = hs_dec @ hs_enc.swapaxes(1, 2)  # (N, T, S)
        a = softmax(np.where(mask[:, None], e, -np.inf))
        self.attention_weights = list(a.swapaxes(0, 1))
        self.cache = hs_enc, hs_dec, a
        return a @ hs_enc

    def backward(self, dout: Array) -> tuple[Array, Array]:
        hs_enc, hs_dec, a = self.cache
        de = softmax_backward(a, dout @ hs_enc.swapaxes(1, 2))
        dhs_enc = a.swapaxes(1, 2) @ dout + de.swapaxes(1, 2) @ hs_dec
        return dhs_enc, de @ hs_enc
