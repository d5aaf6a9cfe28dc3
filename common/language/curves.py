"""The figure of a language model's training."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from common.output.plotting import plot_curves
from common.resume import History

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_curves(history: History, levels: Mapping[str, float], title: str) -> "Figure":
    """Perplexity against steps, with a labelled line at each of `levels`.

    Both axes are logarithmic. Most is learnt in the first steps, and the rest would look flat.
    """
    ends = history.steps // history.epochs * np.arange(1, history.epochs + 1)
    curves: dict[str, Any] = {
        "training": (history.loss_steps, np.exp(history.losses)),
        "validation": (ends, history.scores),
    }
    figure = plot_curves(curves, title, "step", "perplexity", log_y=True)
    (ax,) = figure.axes
    ax.set_xscale("log")
    for label, level in levels.items():
        ax.axhline(level, color="gray", linestyle="--")
        place: Any = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
        ax.annotate(f"{label}: {level:,.2f}", (0.98, level), (0, -4), ha="right", va="top", **place)
    low, high = ax.get_ylim()
    ax.set_ylim(low / (high / low) ** 0.05, high)  # room for the lowest label
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:,g}")
    digits = "123456789" if high < 5 * low else "235"  # more labels would overlap
    ax.yaxis.set_minor_formatter(lambda y, _: f"{y:,g}" if str(y)[0] in digits else "")
    return figure
