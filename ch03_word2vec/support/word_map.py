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

LETTER, LINE = 0.016, 0.06  # a label's width for each letter, and its height, as shares of the map
REACHES = 0.02, 0.07, 0.12, 0.17  # how far a label may stand from its point
DIRECTIONS = (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)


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
    ax.scatter(*points.T, c=list(colours.values()), s=22)
    spots = _label_spots(points, list(colours))
    for (word, colour), point, spot in zip(colours.items(), points, spots):
        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.5, "shrinkA": 0}
        style = {"color": colour, "size": 12, "ha": "center", "va": "center"}
        ax.annotate(word, point, spot, arrowprops=line, **style)
    at = dict(zip(colours, points))
    for start, end in arrows:
        ax.annotate("", at[end], at[start], arrowprops={"arrowstyle": "->", "color": "0.4"})
    axis = "dimension" if flat else "principal component"
    ax.set(title=title, xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    ax.update_datalim(spots)
    ax.margins(0.1)
    return figure


def _label_spots(points: Array, words: list[str]) -> Array:
    """The middle of each label: the place nearest to its point that covers no point or label."""
    span = np.maximum(np.ptp(points, axis=0), 1e-9)
    middles = list(points / span)  # of the points, and then of the labels so far
    halves = [np.full(2, 0.012)] * len(points)  # half the width and the height of each
    for point, word in zip(points / span, words):
        half = np.array([LETTER * (display_width(word) + 1), LINE]) / 2
        places = [point + (half + reach) * way for reach in REACHES for way in DIRECTIONS]
        covered = [(abs(middles - p) < halves + half).all(axis=1).sum() for p in places]
        middles.append(places[np.argmin(covered)])
        halves.append(half)
    return middles[len(points) :] * span
