"""Pictures of a comparison: where the words go, and what each move would cost."""

from typing import TYPE_CHECKING

from common.output.plotting import new_figure, plot_heatmap
from wmd.support.comparison import Comparison

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_MOVES = 30  # in a flow diagram; of more, only the heaviest are drawn
MOST_NUMBERED = 12  # words on a side of the heat map that still get their numbers


def plot_flows(comparison: Comparison, title: str = "Flows", ax: "Axes | None" = None) -> "Figure":
    """Draw each move as a line from a word of a to a word of b, as thick as its mass."""
    every = comparison.moves
    heaviest = set(sorted(every, key=lambda move: (-move.mass, move.cost))[:MOST_MOVES])
    moves = [move for move in every if move in heaviest]
    sources = list(dict.fromkeys(move.source for move in moves))
    # A target stands at the mean height of its sources, so that few lines cross.
    heights: dict[str, float] = {}
    for target in dict.fromkeys(move.target for move in moves):
        arriving = [move for move in moves if move.target == target]
        moment = sum(move.mass * sources.index(move.source) for move in arriving)
        heights[target] = moment / sum(move.mass for move in arriving)
    targets = sorted(heights, key=heights.__getitem__)

    rows = max(len(sources), len(targets))
    ax = ax or new_figure(size=(6.4, max(4, 1 + 0.28 * rows)), for_slide=rows <= 15)[1]
    left, right = ({w: (y + 0.5) / len(ws) for y, w in enumerate(ws)} for ws in (sources, targets))
    for x, gap, side, bag, places in [
        (0, -0.04, "right", comparison.a, left),
        (1, 0.04, "left", comparison.b, right),
    ]:
        for word, weight in zip(bag.words, bag.weights):
            if word in places:
                ax.text(x + gap, places[word], f"{word} {weight:.2f}", ha=side, va="center")
    thickest = max(move.mass for move in moves)
    for source, target, mass, _ in moves:
        width = 0.5 + min(9, 100 / rows) * mass / thickest
        ends = left[source], right[target]
        ax.plot((0, 1), ends, color="C0", alpha=0.6, linewidth=width, solid_capstyle="butt")

    legend = "each word with its mass; a thicker line moves more"
    part = f"\n(the heaviest {len(moves)} of {len(every):,})" if len(every) > len(moves) else ""
    ax.set(title=f"{title}\nWMD {comparison.distance:.3f}", xlabel=legend + part)
    ax.set(xlim=(-0.7, 1.7), ylim=(1, 0), xticks=[], yticks=[], frame_on=False)
    return ax.figure  # type: ignore[return-value]


def plot_costs(comparison: Comparison, title: str = "Costs", ax: "Axes | None" = None) -> "Figure":
    """Draw the distance between every two words as a heat map, with a dot where mass flows."""
    a, b, costs = comparison.a.words, comparison.b.words, comparison.costs
    numbered = max(costs.shape) <= MOST_NUMBERED
    labels = f"{title}\nThe distance between two words; a dot marks a move", "to", "from"
    figure = plot_heatmap(costs, a, b, *labels, ax, (0, costs.max() or 1), annotate=numbered)
    rows, columns = comparison.used.nonzero()
    aside, size = (0.3, 30) if numbered else (0, 6)  # clear of the number in the cell
    (ax or figure.axes[0]).scatter(columns + aside, rows - aside, size, color="C1")
    return figure
