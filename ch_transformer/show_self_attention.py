"""Self-attention on four words, step by step, and why the scores are divided by sqrt(d_k)."""

import math
import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.core.arrays import Array, as_rng, init_weight
from common.functions import softmax
from common.layers import ScaledDotProductAttention, causal_mask
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run

WORDS = ["I", "study", "at", "school"]
WIDTHS = [1, 4, 16, 64, 256, 1024]
KEYS = 10


def show(title: str, matrix: Array, columns: list[str] | None = None) -> None:
    """Print a matrix with one row for each word."""
    rows = [(word, *row) for word, row in zip(WORDS, matrix.tolist())]
    print(f"\n{title}\n{format_table(rows, ['', *columns] if columns else None)}")


def step_by_step(rng: "np.random.Generator", D: int = 4, d_k: int = 3) -> None:
    """The equation softmax(Q K^T / sqrt(d_k)) V, one line at a time."""
    x = init_weight(rng, len(WORDS), D, scale=1)
    Wq, Wk, Wv = (init_weight(rng, D, d_k) for _ in range(3))
    Q, K, V = x @ Wq, x @ Wk, x @ Wv
    scores = Q @ K.T
    scaled = scores / math.sqrt(d_k)
    A = softmax(scaled)
    Y = A @ V

    show("x: one vector for each word (random here, as are the weights)", x)
    show("1. Q = x Wq: what each word looks for", Q)
    show("   K = x Wk: what each word can be found by", K)
    show("   V = x Wv: what each word hands over", V)
    show("2. Q K^T: every query (row) against every key (column)", scores, WORDS)
    show(f"3. Divided by sqrt({d_k})", scaled, WORDS)
    show("4. A = softmax of each row, which then sums to 1", A, WORDS)
    show("5. Y = A V: for each word, a weighted average of the values", Y)

    layer = ScaledDotProductAttention()
    difference = abs(layer.forward(Q, K, V) - Y).max()
    print(f"\nScaledDotProductAttention gives the same Y, to within {difference:.0e}.")
    layer.forward(Q, K, V, causal_mask(len(WORDS)))
    show("A decoder masks the future, so its A is a triangle:", layer.weights, WORDS)


def saturation(d_k: int, rng: "np.random.Generator") -> list[float]:
    """The spread of random scores and their mean top weight: raw, then scaled."""
    scores = np.einsum("nd,nsd->ns", rng.normal(size=(200, d_k)), rng.normal(size=(200, KEYS, d_k)))
    both = scores, scores / math.sqrt(d_k)
    return [float(value) for s in both for value in (s.std(), softmax(s).max(axis=1).mean())]


def main(argv: list[str] | None = None) -> None:
    """The worked example, then the spread of scores against d_k."""
    example = "python ch_transformer/show_self_attention.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    run, rng = Run(args, "self-attention"), as_rng(args.seed)
    step_by_step(rng)

    table = [saturation(d_k, rng) for d_k in WIDTHS]
    print(f"\nWhy sqrt(d_k)? Random queries, each against {KEYS} random keys:")
    header = ["d_k", "raw spread", "raw top weight", "scaled spread", "scaled top weight"]
    print(format_table([(d_k, *row) for d_k, row in zip(WIDTHS, table)], header))
    print("Unscaled, one key takes nearly all the weight, and the softmax's slope goes to 0.")

    figure, axes = new_figure(1, 2, size=(10, 4))
    for i, quantity in enumerate(["standard deviation", "largest weight"]):
        raw, scaled = ([row[column] for row in table] for column in (i, i + 2))
        curves = {"Q·K": (WIDTHS, raw), "Q·K / √d_k": (WIDTHS, scaled)}
        title = ["Spread of the scores", f"Softmax over {KEYS} keys"][i]
        plot_curves(curves, title, "d_k", quantity, ax=axes[i])
        axes[i].set_xscale("log")
        axes[i].set_xticks(WIDTHS, map(str, WIDTHS))
    run.save_figure(figure, "scaling")
    run.finish()


if __name__ == "__main__":
    run_script(main)
