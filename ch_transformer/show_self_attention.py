"""Self-attention on four words, step by step, and why the scores are divided by sqrt(d_k)."""

import math
import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.support.worked_example import FEATURES, WORDS, X, show, strongest
from common.core.arrays import Array, as_rng, init_weight
from common.functions import softmax
from common.layers import ScaledDotProductAttention, causal_mask
from common.output.plotting import new_figure, plot_curves, plot_heatmap
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run

# Set by hand, one row for each feature. The columns stand for "the subject", "the verb" and "the
# place": a key says which of them a word is, and a query which it looks for.
Wq = 2 * np.array([[0, 1, 0], [1, 0, 0.8], [0, 0, 1], [0, 0, 0]], np.float32)
Wk = 2 * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0], [-1, 0, 1]], np.float32)
WIDTHS = [1, 4, 16, 64, 256, 1024]
KEYS = 10


def step_by_step(rng: "np.random.Generator") -> Array:
    """The equation softmax(Q K^T / sqrt(d_k)) V, one line at a time. Returns the weights A."""
    x, (D, d_k) = X, Wq.shape
    Wv = init_weight(rng, D, d_k)
    Q, K, V = x @ Wq, x @ Wk, x @ Wv
    scores = Q @ K.T
    scaled = scores / math.sqrt(d_k)
    A = softmax(scaled)
    Y = A @ V

    print("x, Wq and Wk are set by hand, where a model would learn them; Wv is random.")
    show("x: one vector for each word", x, FEATURES)
    show("1. Q = x Wq: what each word looks for", Q, ["subject", "verb", "place"])
    show("   K = x Wk: what each word can be found by", K, ["subject", "verb", "place"])
    show("   V = x Wv: what each word hands over", V)
    show("2. Q K^T: every query (row) against every key (column)", scores, WORDS)
    show(f"3. Divided by sqrt({d_k})", scaled, WORDS)
    show("4. A = softmax of each row, which then sums to 1", A, WORDS)
    show("5. Y = A V: for each word, a weighted average of the values", Y)

    print(f"\nEach word attends most to: {strongest(A)}.")

    layer = ScaledDotProductAttention()
    difference = abs(layer.forward(Q, K, V) - Y).max()
    print(f"ScaledDotProductAttention gives the same Y, to within {difference:.0e}.")
    layer.forward(Q, K, V, causal_mask(len(WORDS)))
    show("A decoder masks the future, so its A is a triangle", layer.attention_weight, WORDS)
    return A


def saturation(d_k: int, rng: "np.random.Generator") -> list[float]:
    """The spread of random scores and their mean top weight: raw, then scaled."""
    queries, keys = rng.normal(size=(200, 1, d_k)), rng.normal(size=(200, KEYS, d_k))
    scores = (queries * keys).sum(axis=-1)
    both = scores, scores / math.sqrt(d_k)
    return [float(value) for s in both for value in (s.std(), softmax(s).max(axis=1).mean())]


def main(argv: list[str] | None = None) -> None:
    """The worked example, then the spread of scores against d_k."""
    example = "python ch_transformer/show_self_attention.py --seed 1"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        rng = as_rng(args.seed)
        A = step_by_step(rng)
        title = "Self-attention: each row sums to 1"
        figure = plot_heatmap(A, WORDS, WORDS, title, "key", "query", limits=(0, 1), annotate=True)
        run.save_figure(figure, "self-attention")

        table = [saturation(d_k, rng) for d_k in WIDTHS]
        print(f"\nWhy sqrt(d_k)? Random queries, each against {KEYS} random keys:")
        header = ["d_k", "raw spread", "raw top weight", "scaled spread", "scaled top weight"]
        print(format_table([(d_k, *row) for d_k, row in zip(WIDTHS, table)], header))
        _, raw_top, _, scaled_top = table[-1]
        print(f"At d_k = {WIDTHS[-1]} the best key takes {raw_top:.0%} of the weight unscaled,")
        print(f"and {scaled_top:.0%} scaled. Near 100%, the softmax's derivative is near 0.")

        figure, axes = new_figure(1, 2, size=(9.6, 4))
        for i, quantity in enumerate(["standard deviation", "largest weight"]):
            raw, scaled = ([row[column] for row in table] for column in (i, i + 2))
            curves = {"Q·K": (WIDTHS, raw), "Q·K / √d_k": (WIDTHS, scaled)}
            title = ["Spread of the scores", f"Softmax over {KEYS} keys"][i]
            plot_curves(curves, title, "d_k", quantity, ax=axes[i])
            axes[i].set_xscale("log")
            axes[i].set_xticks(WIDTHS, map(str, WIDTHS))
        run.save_figure(figure, "scaling")
        run.finish(top_weights=A.max(axis=1), raw_top=raw_top, scaled_top=scaled_top)


if __name__ == "__main__":
    run_script(main)
