"""Attention cannot tell word order, so each word's position is added to its vector."""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.blocks import BlockDesign, EncoderBlock
from common.core.arrays import Array, as_rng
from common.layers import PositionalEncoding, positional_encoding
from common.output.plotting import new_figure, plot_curves, plot_heatmap
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run

WORDS = ["I", "study", "at", "school"]
D = 32


def order_effect(encode_position: bool, rng: "np.random.Generator") -> float:
    """How far the encoder's output for each word moves when the sentence is reversed."""
    block = EncoderBlock(BlockDesign(D, 4, 2 * D, dropout=0.0, rng=rng, dtype=np.float64))

    def encode(x: Array) -> Array:
        return block.forward(PositionalEncoding().forward(x) if encode_position else x)

    x = rng.standard_normal((1, len(WORDS), D))
    return float(abs(encode(x) - encode(x[:, ::-1])[:, ::-1]).max())


def main(argv: list[str] | None = None) -> None:
    """From bits to sinusoids, then the encoder with and without them."""
    example = "python ch_transformer/show_positional_encoding.py --show"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    run, rng = Run(args, "positional-encoding"), as_rng(args.seed)

    print("Bits can number the words: each column flips half as often as the one to its right.")
    print(format_table([(word, f"{i:03b}") for i, word in enumerate(WORDS, 1)], ["word", "bits"]))
    print("\nThree bits run out after 7 words. Sinusoids are their smooth, endless relatives:")
    rows = [(word, i, *p) for i, (word, p) in enumerate(zip(WORDS, positional_encoding(4, 4)))]
    print(format_table(rows, ["word", "pos", "sin pos", "cos pos", "sin pos/100", "cos pos/100"]))

    P = positional_encoding(10_000, D)
    print(f"\nOver {len(P):,} positions every value lies in [{P.min():.3f}, {P.max():.3f}].")
    print("A row depends on its position alone, whatever the sentence: the encoding is absolute.")

    print("\nReverse the sentence. The largest change in any word's encoder output is")
    print(f"  {order_effect(False, rng):.6f} without positions: the order is invisible")
    print(f"  {order_effect(True, rng):.6f} with them")

    figure, (left, right) = new_figure(1, 2, size=(11, 4.5))
    title = "One row for each position"
    plot_heatmap(P[:24], None, None, title, "column", "position", ax=left, limits=(-1, 1))
    waves = {f"column {i}": (range(60), P[:60, i]) for i in (4, 8, 12)}
    plot_curves(waves, "Later columns turn more slowly", "position", "value", ax=right)
    right.set_ylim(-1.1, 1.9)  # room for the legend
    run.save_figure(figure, "positional-encoding")
    run.finish()


if __name__ == "__main__":
    run_script(main)
