"""Time the exact and the relaxed distance against the number of distinct words p.

The textbook figures are p^3 log p and p^2. The documents here are synthetic: random vectors
with random counts.
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from common.core.arrays import Rng, as_rng
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from wmd.bounds import relaxed_bound
from wmd.solver.simplex import check_size, solve_transport
from wmd.support.costs import cost_table

D, FEWEST = 300, 8


def milliseconds(job: Callable[[], object]) -> float:
    """The best of three times, or a single one if that is long."""
    times = [timeit.timeit(job, number=1)]
    if times[0] < 0.1:
        times += timeit.repeat(job, number=1, repeat=2)
    return 1000 * min(times)


def measure(p: int, rng: Rng) -> dict[str, float]:
    """The time of each step, for two documents of p distinct words."""
    rng = as_rng(rng)
    X, Y = rng.standard_normal((2, p, D))
    a, b = (counts / counts.sum() for counts in rng.geometric(0.7, (2, p)))
    C = cost_table(X, Y)
    return {
        "exact (WMD)": milliseconds(partial(solve_transport, a, b, C)),
        "relaxed (RWMD)": milliseconds(partial(relaxed_bound, a, b, C)),
        "cost table": milliseconds(partial(cost_table, X, Y)),
    }


def show_growth(most: int, rng: Rng, run: Run) -> None:
    """Measure, print and draw, for sizes that double up to `most`."""
    sizes = [most >> halvings for halvings in range(12) if most >> halvings >= FEWEST]
    sizes.reverse()
    rows = [measure(p, rng) for p in sizes]
    times = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    print(f"Milliseconds on this machine, for synthetic documents of p words in {D} dimensions\n")
    print(format_table([(p, *row.values()) for p, row in zip(sizes, rows)], ["p", *times]))

    # For time = c p^e, log time is a line in log p with slope e.
    exponents = {
        n: np.polyfit(np.log(sizes[-3:]), np.log(ms[-3:]), 1)[0] for n, ms in times.items()
    }
    print(f"\nFrom p = {sizes[-3]} to {sizes[-1]}:", end=" ")
    print(", ".join(f"{name} grows as p^{e:.1f}" for name, e in exponents.items()) + ".")
    print("Both distances need the cost table first. p^3 log p is a worst case: from a good start,")
    print("the simplex needs far less. Times of a few microseconds are mostly NumPy's overhead.")

    curves = {name: (sizes, ms) for name, ms in times.items()}
    figure = plot_curves(curves, "Time for one pair", "distinct words p", "ms", log_y=True)
    ax, p = figure.axes[0], np.array(sizes[-3:], dtype=float)
    for name, law, values, style in [
        ("exact (WMD)", "p³ log p", p**3 * np.log(p), "--"),
        ("relaxed (RWMD)", "p²", p**2, ":"),
    ]:
        ax.plot(p, values * times[name][-3] / values[0], style, color="0.4", label=law)
    ax.set_xscale("log")
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    ax.legend(frameon=False)
    run.save_figure(figure, "cost")
    run.finish(
        sizes=sizes, milliseconds={n: ms.tolist() for n, ms in times.items()}, exponents=exponents
    )


def main(argv: list[str] | None = None) -> None:
    """Run the lesson."""
    parser = script_parser(__doc__, "python wmd/show_cost.py --most 2000", reads=False)
    parser.add_argument("--most", type=positive_int, default=512, help="the largest p")
    args = parser.parse_args(argv)
    if args.most < 4 * FEWEST:
        parser.error(f"--most must be at least {4 * FEWEST}, to show a trend")
    check_size(args.most, args.most)
    with Run(args, __file__) as run:
        show_growth(args.most, as_rng(args.seed), run)


if __name__ == "__main__":
    run_script(main)
