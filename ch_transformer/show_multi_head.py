"""Multi-head attention on four words, step by step: split, attend, join, and multiply by Wo."""

import math
import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.support.worked_example import FEATURES, WORDS, X, show, strongest
from common.core.arrays import as_rng, init_weight
from common.functions import softmax
from common.layers import MultiHeadAttention
from common.output.plotting import new_figure, plot_heatmap
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run

HEADS = 2
# Set by hand, one row for each feature. In columns 0 and 1, nouns and the verb look for each
# other. In columns 2 and 3, the place and the preposition do, and the verb looks for the place.
Wq = 2 * np.array([[0, 1, 0, 0], [1, 0, 0, 1], [0, 0, 0, 1], [0, 0, 1, 0]], np.float32)
Wk = 2 * np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [-1, 0, 0, 1]], np.float32)


def main(argv: list[str] | None = None) -> None:
    """The layer's equation, one line at a time."""
    example = "python ch_transformer/show_multi_head.py --show"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        rng, x = as_rng(args.seed), X[None]
        N, T, D = x.shape
        d_k = D // HEADS
        Wv, Wo = init_weight(rng, D, D), init_weight(rng, D, D)
        print("x, Wq and Wk are set by hand; Wv and Wo are random.")
        show("x: (N, T, D)", x, FEATURES)

        Q, K, V = x @ Wq, x @ Wk, x @ Wv
        show("1. Project: Q = x Wq, and K and V alike", Q)

        Q, K, V = (a.reshape(N, T, HEADS, d_k).swapaxes(1, 2) for a in (Q, K, V))
        print(f"\n2. Split: each head takes {d_k} columns. (N, heads, T, d_k) = {Q.shape}")
        for h in range(HEADS):
            show(f"   Q of head {h}", Q[:, h])

        A = softmax(Q @ K.swapaxes(-1, -2) / math.sqrt(d_k))
        heads = A @ V
        print(f"\n3. Attend, all heads in one product. A: (N, heads, T, T) = {A.shape}")
        for h in range(HEADS):
            show(f"   A of head {h} = softmax(Q K^T / sqrt({d_k}))", A[:, h], WORDS)
            show(f"   Output of head {h} = A V", heads[:, h])

        joined = heads.swapaxes(1, 2).reshape(N, T, D)
        show("4. Join: the heads' outputs side by side", joined)
        y = joined @ Wo
        show("5. y = joined Wo, which mixes the heads and has the shape of x", y)

        b = np.zeros(D, np.float32)
        difference = abs(MultiHeadAttention(Wq, b, Wk, b, Wv, b, Wo, b, HEADS).forward(x) - y).max()
        print(f"\nMultiHeadAttention gives the same y, to within {difference:.0e}.")
        print('Each head has a softmax of its own, so "study" can follow two words at once:')
        figure, axes = new_figure(1, HEADS, size=(9.6, 4))
        for h, ax in enumerate(axes):
            print(f"  head {h}: {strongest(A[0, h, 1:2], ['study'])}")
            plot_heatmap(A[0, h], WORDS, WORDS, f"Head {h}", "key", "query", ax, (0, 1), True)
        run.save_figure(figure, "multi-head")
        run.finish(difference=difference, study_attends_to=[WORDS[a.argmax()] for a in A[0, :, 1]])


if __name__ == "__main__":
    run_script(main)
