"""The `forward` that --backward-only gives for a layer over whole sequences.

The library's own is spread over a base class and skips the padding. These have the textbook's
form, with one layer for each step, and marking holds them to the library's values.
"""

from string import Template

_CELLS = Template("""\
    def forward(self, xs, lengths=None):
        N, T, _ = xs.shape
        lengths = np.full(N, T) if lengths is None else lengths
        self.real = (np.arange(T) < lengths[:, None])[:, :, None]  # False at the padding
        if not (self.stateful and hasattr(self, "h")):
            $zeroed = np.zeros((N, len(self.params[1])), xs.dtype)
        self.cells, hs = [$cell(*self.params) for _ in range(T)], []  # each has its own grads
        for t, cell in enumerate(self.cells):
            $new = cell.forward(xs[:, t], $old)
            $kept
            hs.append(h * self.real[:, t])
        return np.stack(hs, axis=1)""")


def _over_cells(cell: str, *states: str) -> str:
    old = [f"self.{state}" for state in states]
    kept = (f"self.{state} = np.where(self.real[:, t], {state}, self.{state})" for state in states)
    return _CELLS.substitute(
        cell=cell,
        zeroed=" = ".join(old),
        new=", ".join(states),
        old=", ".join(old),
        kept="\n            ".join(kept),
    )


FORWARD = {
    "TimeRNN": _over_cells("RNN", "h"),
    "TimeLSTM": _over_cells("LSTM", "h", "c"),
    "TimeGRU": _over_cells("GRU", "h"),
    "TimeBiLSTM": """\
    def forward(self, xs, lengths=None):
        self.rightward = TimeLSTM(*self.params[:3])  # each has its own grads
        self.leftward = TimeLSTM(*self.params[3:], reverse=True)
        halves = self.rightward.forward(xs, lengths), self.leftward.forward(xs, lengths)
        return np.concatenate(halves, axis=-1)""",
    "TimeAttention": """\
    def forward(self, hs_enc, hs_dec, mask=None):
        self.steps = [Attention() for _ in range(hs_dec.shape[1])]
        cs = [step.forward(hs_enc, hs_dec[:, t], mask) for t, step in enumerate(self.steps)]
        return np.stack(cs, axis=1)""",
}
