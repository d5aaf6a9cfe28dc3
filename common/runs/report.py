"""What the reports of labellers and translators share: accuracy, and overlap with training."""

from typing import Any

from common.core.arrays import Array
from common.splits import accuracy_interval


class Report:
    """A model's scores on some texts. Print it.

    correct:  whether each answer is right
    overlap:  how many of the texts have a near copy in the training data, where that is known
    novel:    the report on the other texts, which the model cannot have learnt by heart
    """

    correct: Array
    overlap = 0
    novel: Any = None

    def scores(self) -> dict[str, float]:
        """The main figures, by name."""
        raise NotImplementedError

    def summary(self) -> str:
        """Those figures as text."""
        raise NotImplementedError

    def part(self, chosen: Array) -> "Report":
        """The report on the texts for which `chosen` is True."""
        raise NotImplementedError

    @property
    def count(self) -> int:
        """The number of answers."""
        return len(self.correct)

    @property
    def right(self) -> int:
        """The number of right answers."""
        return int(self.correct.sum())

    @property
    def accuracy(self) -> float:
        """The share of right answers."""
        return self.right / self.count

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the accuracy."""
        return accuracy_interval(self.right, self.count)

    @property
    def metrics(self) -> dict[str, Any]:
        """The figures under their names in metrics.json."""
        figures: dict[str, Any] = {**self.scores(), "count": self.count, "interval": self.interval}
        if self.overlap:
            figures["overlap"] = self.overlap
        if self.novel:
            figures |= {f"{name}_without_overlap": x for name, x in self.novel.scores().items()}
        return {f"test_{name}": x for name, x in figures.items()}

    def set_apart(self, copies: Array) -> None:
        """Count the texts that are `copies` of training texts, and score the others alone."""
        self.overlap = int(copies.sum())
        if copies.any() and not copies.all():
            self.novel = self.part(~copies)

    def __repr__(self) -> str:
        text = self.summary()
        if self.overlap:
            text += f"\n{self.overlap:,} of these texts have a near copy in training."
        if self.novel:
            text += f" Without the overlap:\n{self.novel.summary()}"
        return text
