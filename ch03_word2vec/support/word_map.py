"""Word vectors as points on a plane."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from common.core.arrays import Array
from common.output.plotting import new_figure
from common.output.printing import display_width
from common.vectors import WordVectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LETTER, LINE = 0.014, 0.038  # a label's width for each letter, and its height, as shares of the map


def principal_plane(x: Array) -> Array:
    """(K, D) -> (K, 2): the rows along the two directions in which they differ most (PCA)."""
    u, spread, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return np.pad(u * spread, ((0, 0), (0, 1)))[:, :2]  # 1-D vectors lie on a line


def plot_word_map(
    vectors: WordVectors,
    groups: Sequence[Sequence[str]],
    title: str,
    arrows: Sequence[tuple[str, str]] = (),
) -> "Figure":
    """Draw each group of words in a colour of its own, and an arrow for each (from, to) pair.

    2-D vectors are drawn as they are. Others are scaled to length 1, as the cosine sees them,
    and projected.
    """
    colours = {word: f"C{i}" for i, group in enumerate(groups) for word in group}
    rows = np.array([vectors.row(word) for word in colours])
    flat = vectors.matrix.shape[1] == 2
    points = vectors.matrix[rows] if flat else principal_plane(vectors.unit(rows))

    figure, ax = new_figure(size=(8, 5.4))
    ax.scatter(*points.T, c=list(colours.values()), s=18)
    for (word, colour), spot in zip(colours.items(), _label_spots(points, list(colours))):
        ax.annotate(word, spot, (3, 3), textcoords="offset points", color=colour)
    at = dict(zip(colours, points))
    for start, end in arrows:
        ax.annotate("", at[end], at[start], arrowprops={"arrowstyle": "->", "color": "0.6"})
    axis = "dimension" if flat else "principal component"
    ax.set(title=title, xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    ax.margins(0.12)
    return figure


def _label_spots(points: Array, words: list[str]) -> Array:
    """Each label at its point, or as little below it as keeps it clear of the labels above."""
    span = np.maximum(np.ptp(points, axis=0), 1e-9)
    spots = points / span
    widths = [LETTER * (display_width(word) + 1) for word in words]
    order = np.argsort(-spots[:, 1])
    for placed, i in enumerate(order):
        for j in sorted(order[:placed], key=lambda j: -spots[j, 1]):
            dx, dy = spots[i] - spots[j]
            if -widths[i] < dx < widths[j] and abs(dy) < LINE:
                spots[i, 1] = spots[j, 1] - LINE
    return spots * span
