"""Attention cannot tell word order, so each word's position is added to its vector."""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.blocks import EncoderBlock
from ch_transformer.support.worked_example import WORDS
from common.core.arrays import Array, as_rng
from common.layers import PositionalEncoding, positional_encoding
from common.output.plotting import new_figure, plot_curves, plot_heatmap
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run

D = 32


def order_effect(encode_position: bool, rng: "np.random.Generator") -> float:
    """How far the encoder's output for each word moves when the sentence is reversed."""
    block = EncoderBlock(D, 4, 2 * D, rng=rng, dtype=np.float64)

    def encode(x: Array) -> Array:
        return block.forward(PositionalEncoding().forward(x) if encode_position else x)

    x = rng.standard_normal((1, len(WORDS), D))
    return float(abs(encode(x) - encode(x[:, ::-1])[:, ::-1]).max())


def main(argv: list[str] | None = None) -> None:
    """From bits to sinusoids, then the encoder with and without them."""
    example = "python ch_transformer/show_positional_encoding.py --show"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        print("Bits can number the words: each column flips half as often as the one to its right.")
        bits = [(word, pos, f"{pos:03b}") for pos, word in enumerate(WORDS)]
        print(format_table(bits, ["word", "pos", "bits"]))
        print("\nThree bits run out after 8 words. Sinusoids are their smooth, endless relatives:")
        rows = [(WORDS[pos], pos, *p) for pos, p in enumerate(positional_encoding(len(WORDS), 4))]
        header = ["word", "pos", "sin pos", "cos pos", "sin pos/100", "cos pos/100"]
        print(format_table(rows, header))

        P = positional_encoding(10_000, D)
        print(f"\nOver {len(P):,} positions every value lies in [{P.min():.3f}, {P.max():.3f}].")
        print("A row depends on its position alone, in any sentence: the encoding is absolute.")

        rng = as_rng(args.seed)
        without, with_them = order_effect(False, rng), order_effect(True, rng)
        print("\nReverse the sentence. The largest change in any word's encoder output is")
        print(f"  {without:.6f} without positions: the order is invisible")
        print(f"  {with_them:.6f} with them")

        figure, (left, right) = new_figure(1, 2, size=(9.6, 4.2))
        title = "One row for each position"
        plot_heatmap(P[:24], None, None, title, "column", "position", ax=left, limits=(-1, 1))
        waves = {f"column {i}": (range(60), P[:60, i]) for i in (4, 8, 12)}
        plot_curves(waves, "Later columns turn more slowly", "position", "value", ax=right)
        right.set_ylim(-1.1, 1.9)  # room for the legend
        run.save_figure(figure, "positional-encoding")
        run.finish(change_without=without, change_with=with_them)


if __name__ == "__main__":
    run_script(main)
