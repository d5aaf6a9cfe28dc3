"""Measure the Word Mover's Distance between two texts, and draw where their words go.

With no texts: the worked examples. Of a big vector file, only the needed words are kept.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from collections.abc import Callable
from functools import partial

import numpy as np

from common.output.plotting import new_figure
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from wmd.bounds import relaxed_bound
from wmd.solver.simplex import solve_transport
from wmd.support.comparison import Comparison, compare
from wmd.support.flags import add_word_flags, chosen_stop_words, vectors_for
from wmd.support.plots import plot_costs, plot_flows

EXAMPLE = 'python wmd/compare_documents.py --vectors google-news "a cheap hotel" "budget rooms"'
D = [
    "The President greets the press in Chicago",
    "Obama speaks to the media in Illinois",
    "The band gave a concert in Japan",
    "Obama speaks in Illinois",
]
PRINCE, *ROYALS = ["prince fearless guy", "king brave man", "queen beautiful woman"]

Compare = Callable[[str, str], Comparison]


def show_president(between: Compare, run: Run) -> dict[str, float]:
    """Bags of words, the flows between two of them, and a word that must split."""
    to_first = {f"D{d}": between(D[d], D[0]) for d in (1, 2, 3)}
    print("1. A document is a bag of words. Without its stop words, the masses add up to 1.\n")
    bags = [to_first["D1"].b, *(comparison.a for comparison in to_first.values())]
    masses = [", ".join(f"{w} {x:.2f}" for w, x in zip(bag.words, bag.weights)) for bag in bags]
    print(format_table((f"D{d}", D[d], masses[d]) for d in range(len(D))))

    print("\n2. D1 shares no word with D0, but its words need not travel far.\n")
    print(to_first["D1"])
    print("\n3. D3 is shorter. No word of D0 takes more than its own mass, so words split.\n")
    print(to_first["D3"])
    print("\n4. The nearest to D0 comes first. No lower bound is above the distance.\n")
    print(ranking({f"{name} {D[int(name[1])]}": c for name, c in to_first.items()}))

    figure, axes = new_figure(1, 2, size=(9.6, 4.4))
    figure.suptitle(f'Moving two sentences to "{D[0]}"')
    for ax, d in zip(axes, (1, 3)):
        plot_flows(to_first[f"D{d}"], f'"{D[d]}"', ax)
    run.save_figure(figure, "flows")
    run.save_figure(plot_costs(to_first["D3"]), "costs")
    return {f"{name} to D0": comparison.distance for name, comparison in to_first.items()}


def show_prince(between: Compare) -> dict[str, float]:
    """Texts that counting words cannot tell apart."""
    comparisons = {text: between(PRINCE, text) for text in ROYALS}
    print(f'\n5. "{PRINCE}" shares no word with either text, so counting cannot choose.\n')
    print(ranking(comparisons))
    print(f'WMD chooses "{min(ROYALS, key=lambda text: comparisons[text].distance)}".')
    backwards = " ".join(reversed(PRINCE.split()))
    print(f'\nOrder is ignored: "{backwards}" is at {between(PRINCE, backwards).distance:.6f}.')
    return {text: comparison.distance for text, comparison in comparisons.items()}


def show_minimum() -> None:
    """Two words against two on a line, where taking the nearest pair first is a mistake."""
    x, y, half = np.array([0, 3]), np.array([2, 5]), np.array([0.5, 0.5])
    costs = abs(x[:, None] - y)
    i, j = np.unravel_index(costs.argmin(), costs.shape)
    print(f"\n6. WMD is a minimum over all plans. On a line, move words at {x} to words at {y}.\n")
    plans = [
        ("nearest pair first, then what is left", (costs[i, j] + costs[1 - i, 1 - j]) / 2),
        ("the cheapest plan (WMD)", solve_transport(half, half, costs).total),
        ("each word to its nearest, even if full (RWMD)", relaxed_bound(half, half, costs)),
    ]
    print(format_table([(name, float(cost)) for name, cost in plans], ["plan", "cost"]))


def ranking(comparisons: dict[str, Comparison]) -> str:
    """A table of distances and their bounds, nearest first."""
    ranked = sorted(comparisons.items(), key=lambda item: item[1].distance)
    rows = [(name, c.distance, *c.bounds.values()) for name, c in ranked]
    return format_table(rows, ["document", "WMD", *ranked[0][1].bounds])


def main(argv: list[str] | None = None) -> None:
    """Compare the two texts, or go through the worked examples."""
    parser = script_parser(__doc__, EXAMPLE)
    parser.add_argument("texts", nargs="*", help="two texts, each in quotes")
    add_word_flags(parser)
    args = parser.parse_intermixed_args(argv)
    if len(args.texts) not in (0, 2):
        parser.error(f"give two texts, each in quotes, not {len(args.texts)}")

    stop_words = chosen_stop_words(args)
    vectors = vectors_for(args, args.texts or [*D, PRINCE, *ROYALS])
    between = partial(compare, vectors=vectors, stop_words=stop_words, normalize=not args.raw)
    with Run(args, __file__) as run:
        if args.texts:
            comparison = between(*args.texts)
            print(comparison)
            run.save_figure(plot_flows(comparison), "flows")
            run.save_figure(plot_costs(comparison), "costs")
            run.finish(distance=comparison.distance, bounds=comparison.bounds)
        else:
            distances = show_president(between, run) | show_prince(between)
            show_minimum()
            run.finish(distances=distances)


if __name__ == "__main__":
    run_script(main)
