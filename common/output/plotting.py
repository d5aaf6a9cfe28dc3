"""The one plotting style. Every function returns its figure, which Jupyter shows inline.

matplotlib is imported only when something is drawn.
"""

import os
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from common.core.checks import check_shape
from common.output.printing import notice, printable
from common.output.storage import atomic_write, unused_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DPI = 150
# A slide is 13.3 by 7.5 inches, so filling one with a figure of this size makes its text 14 points.
LARGEST = (9.6, 5.4)
MOST_LABELS = 60  # on one axis of a heat map; beyond that only every n-th is written
FILE_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")


def new_figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] | None = None,
    for_slide: bool = True,
    **options: Any,
) -> tuple["Figure", Any]:
    """A figure of `size` inches and its axes: one, or an array. `options` go to `subplots`.

    for_slide: hold the size to `LARGEST`; False lets a figure grow with the user's data
    """
    from common.output.figure import TokenFigure

    size = size or (2 + 4.4 * columns, 0.8 + 3 * rows)
    if for_slide:
        size = min(size[0], LARGEST[0]), min(size[1], LARGEST[1])
    figure = TokenFigure(figsize=size, dpi=DPI, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_curves(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]],
    title: str,
    xlabel: str,
    ylabel: str,
    log_y: bool = False,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw one line for each entry {label: (xs, ys)}, on `ax` or in a new figure."""
    ax = ax or new_figure()[1]
    for label, (xs, ys) in curves.items():
        ax.plot(xs, ys, label=label, marker="o" if np.size(xs) <= 20 else None, markersize=4)
    counted = all(np.asarray(xs).dtype.kind in "iu" for xs, _ in curves.values())
    if counted and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)  # there is no epoch 1.5
    if log_y:
        ax.set_yscale("log")
    if len(curves) > 1:
        # Set afterwards, since matplotlib would hide a label that starts with "_".
        legend = ax.legend(ax.lines[-len(curves) :], [" "] * len(curves), frameon=False)
        for text, label in zip(legend.get_texts(), curves):
            text.set_text(label)
    ax.grid(alpha=0.25)
    return _labelled(ax, title, xlabel, ylabel)


def plot_heatmap(
    matrix: ArrayLike,
    row_labels: Sequence[Any] | None,
    column_labels: Sequence[Any] | None,
    title: str,
    xlabel: str,
    ylabel: str,
    ax: "Axes | None" = None,
    limits: tuple[float, float] | None = None,
    annotate: bool = False,
) -> "Figure":
    """Draw a (rows, columns) matrix as colours, on `ax` or in a new figure.

    row_labels, column_labels:  one for each row or column; None numbers them
    limits:    the values at the two ends of the colour scale; by default the matrix's own
    annotate:  write each value in its cell, in place of a colour bar
    """
    digits = 0 if np.asarray(matrix).dtype.kind in "iu" else 2
    matrix = np.asarray(matrix, dtype=float)
    rows = len(matrix) if row_labels is None else len(row_labels)
    columns = matrix.shape[-1] if column_labels is None else len(column_labels)
    check_shape("plot_heatmap", "the matrix", matrix, (rows, columns))
    cell = 0.55 if annotate else 0.3
    size = min(max(3 + cell * columns, 6), 13), min(max(2 + 0.3 * rows, 3.5), 11)
    labelled = max(len(labels) for labels in (row_labels, column_labels, ()) if labels is not None)
    ax = ax or new_figure(size=size, for_slide=labelled <= (12 if annotate else 22))[1]

    low, high = limits or (np.nanmin(matrix), np.nanmax(matrix))
    colours = "Blues"
    if low < 0 < high:  # signed values: white stands for zero
        colours, high = "RdBu", max(-low, high)
        low = -high
    image = ax.imshow(matrix, colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
    if not annotate:
        ax.figure.colorbar(image, ax=ax)
    if row_labels is not None:
        ax.set_yticks(*_ticks(row_labels))
    if column_labels is not None:
        positions, labels = _ticks(column_labels)
        longest = max(map(len, labels))
        crowded = longest > 1 and len(labels) * (1 + longest) > 45
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(positions, labels, **(slant if crowded else {}))
    if annotate:
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if abs(value - max(low, 0)) > 0.6 * (high - max(low, 0)) else "black"
            ax.text(column, row, f"{value:.{digits}f}", ha="center", va="center", color=colour)
    return _labelled(ax, title, xlabel, ylabel)


def save_figure(figure: "Figure", path: str | Path) -> None:
    """Write the figure in the format that the path's suffix names, PNG by default."""
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:] or "png")


def has_display() -> bool:
    """Whether a figure can appear on a screen or in a notebook."""
    if _in_notebook():
        return True
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        return False
    import matplotlib

    return matplotlib.get_backend().lower() not in FILE_BACKENDS


def show_figures(*figures: "Figure") -> None:
    """Open these figures in windows, or show them in the notebook."""
    if _in_notebook():
        for figure in figures:
            figure.show_in_notebook()  # type: ignore[attr-defined]
    elif has_display():
        from matplotlib import pyplot

        for figure in figures:  # pyplot opens windows only for figures that it believes it made
            pyplot.figure(FigureClass=lambda made=figure, **_: made)  # type: ignore[arg-type]
        pyplot.show()
    else:
        notice("There is no display, so no window opens.")


def show_or_save(figure: "Figure", name: str) -> "Figure":
    """Show a figure. Without a display, save it under an unused name like this, and say where."""
    if has_display():
        show_figures(figure)
    else:
        path = unused_path(name)
        save_figure(figure, path)
        notice(f"There is no display, so the plot is in {path.resolve()}")
    return figure


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def _labelled(ax: Any, title: str, xlabel: str, ylabel: str) -> "Figure":
    inches = ax.figure.get_figwidth() * ax.get_position().width
    lines = [textwrap.fill(line, max(int(14 * inches), 20)) for line in title.split("\n")]
    ax.set(title="\n".join(lines), xlabel=xlabel, ylabel=ylabel)
    return ax.figure


def _ticks(labels: Sequence[Any]) -> tuple[range, list[str]]:
    positions = range(0, len(labels), -(-len(labels) // MOST_LABELS))
    return positions, [printable(str(labels[i])) for i in positions]
