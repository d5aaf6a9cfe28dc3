"""What a training has measured, and its curves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from common.checkpoint import SavedModel
from common.core.arrays import Array
from common.output.plotting import new_figure, plot_curves, show_or_save

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class History:
    """What a trainer has measured so far, over all its calls."""

    epochs: int = 0
    steps: int = 0
    losses: list[float] = field(default_factory=list)
    loss_steps: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # validation, one for each epoch
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    metric: str = "score"  # the name of what `scores` measure
    higher_is_better: bool = False
    workers: int = 1
    test: dict[str, float] = field(default_factory=dict)  # by metric, from a training function

    @classmethod
    def from_saved(cls, saved: SavedModel) -> "History":
        """The history in a model file. It is empty if the file has none."""
        return cls(**saved.notes.get("history", {}))

    def validation_curve(self) -> tuple[Array, list[float]]:
        """The step at which each epoch ended, and its score. All epochs must be equally long."""
        return self.steps // self.epochs * np.arange(1, self.epochs + 1), self.scores

    def figure(self) -> "Figure":
        """Draw the training loss and any validation scores, and neither show nor save them."""
        return draw_histories({"": self})

    def plot(self) -> "Figure":
        """Show that figure. Without a display, save it and print the path."""
        return show_or_save(self.figure(), "history.png")


def draw_histories(histories: Mapping[str, History]) -> "Figure":
    """A panel for the losses and one for each validation metric, with a curve for each history."""
    metrics = dict.fromkeys(h.metric for h in histories.values() if h.scores)
    figure, ((left, *others),) = new_figure(1, 1 + len(metrics), squeeze=False)
    losses = {name: (h.loss_steps, h.losses) for name, h in histories.items()}
    plot_curves(losses, "Training loss", "step", "loss", ax=left)
    for metric, ax in zip(metrics, others):
        # A run that was scored otherwise gets an empty curve, so that each keeps its colour.
        scores = {name: h.scores if h.metric == metric else [] for name, h in histories.items()}
        curves = {name: (np.arange(1, len(ys) + 1), ys) for name, ys in scores.items()}
        plot_curves(curves, f"Validation {metric}", "epoch", metric, ax=ax)
        if legend := ax.get_legend():
            legend.remove()
    return figure
