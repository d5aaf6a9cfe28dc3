"""How well a tagger or a classifier did: on the whole, for each class, and where it was wrong."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ch_rnn.support.examples import Example, Label
from common.core.arrays import Array
from common.core.checks import check_positive
from common.output.plotting import plot_heatmap
from common.output.printing import format_table, shortened
from common.runs.report import Report
from common.splits import format_accuracy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_COUNTS = 20  # classes whose counts can be read in the confusion matrix


class ClassScores(dict):
    """One class's scores, as attributes and, for pandas, as a dictionary.

    Precision is the share of its answers that are right. Recall is the share of it that is found.
    """

    def __init__(self, precision: float, recall: float, f1: float, support: int) -> None:
        super().__init__(precision=precision, recall=recall, f1=f1, support=support)
        self.precision, self.recall, self.f1, self.support = precision, recall, f1, support


class Mistake(NamedTuple):
    """A wrong answer. A tagger's text is the word, in brackets, among its neighbours."""

    text: str
    label: Label
    predicted: Label
    probability: float


class LabelReport(Report):
    """Scores for labelled examples. A tagger's `count` is that of the words.

    classes:    the `ClassScores` of each label that occurs or is predicted
    macro_f1:   the mean of their F1, in which a rare class counts as much as any
    confusion:  [i, j] counts the answer `labels[j]` where the truth is `labels[i]`
    """

    def __init__(self, examples: Sequence[Example], known: Sequence[Label], y: Array) -> None:
        """y: the probabilities of the `known` labels, with a row for each label of the examples."""
        self.examples, self.known, self.y = examples, known, y
        truth = [label for example in examples for label in example.labels]
        names = list(dict.fromkeys([*known, *truth]))  # a label unknown to the model is never right
        ids = {label: i for i, label in enumerate(names)}
        pairs = np.array([[ids[label] for label in truth], y.argmax(axis=1)])
        used = np.unique(pairs)
        self.labels = [names[i] for i in used]
        self.truth, self.answer = np.searchsorted(used, pairs)
        self.confusion = np.zeros((len(used), len(used)), int)
        np.add.at(self.confusion, (self.truth, self.answer), 1)

        self.correct = self.truth == self.answer

        found, support = self.confusion.diagonal(), self.confusion.sum(axis=1)
        answered = self.confusion.sum(axis=0)
        precision, recall = found / np.maximum(answered, 1), found / np.maximum(support, 1)
        f1 = 2 * found / (answered + support)
        self.macro_f1 = float(f1.mean())
        columns = (column.tolist() for column in (precision, recall, f1, support))
        self.classes = dict(zip(self.labels, map(ClassScores, *columns)))
        self.notes: list[str] = []
        self.noted: dict[str, float] = {}

    def scores(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "macro_f1": self.macro_f1}

    def summary(self) -> str:
        accuracy = f"Accuracy: {format_accuracy(self.right, self.count)}"
        return "\n".join([accuracy, *self.notes, f"Macro F1: {self.macro_f1:.3f}"])

    def part(self, chosen: Array) -> "LabelReport":
        rows = np.repeat(chosen, [len(example.labels) for example in self.examples])
        return LabelReport(list(compress(self.examples, chosen)), self.known, self.y[rows])

    @property
    def metrics(self) -> dict[str, Any]:
        classes = {str(label): dict(scores) for label, scores in self.classes.items()}
        return {**super().metrics, "test_classes": classes, **self.noted}

    def note(self, title: str, metric: str, correct: Array) -> None:
        """Add another accuracy, such as a baseline's, given whether each answer is right."""
        self.notes.append(f"{title}: {format_accuracy(int(correct.sum()), len(correct))}")
        self.noted[metric] = float(correct.mean())

    def mistakes(self, top: int = 10) -> list[Mistake]:
        """The wrong answers of which the model was surest. Some show a wrong label in the data."""
        check_positive("mistakes", top=top)
        (wrong,) = (~self.correct).nonzero()
        probability = self.y.max(axis=1)
        places = [(e, t) for e in self.examples for t in range(len(e.labels))]
        return [
            Mistake(
                _in_context(*places[i]),
                self.labels[self.truth[i]],
                self.labels[self.answer[i]],
                float(probability[i]),
            )
            for i in wrong[np.argsort(-probability[wrong], kind="stable")][:top]
        ]

    def figure(self) -> "Figure":
        """The confusion matrix: counts, coloured by their share of the row."""
        shares = self.confusion / np.maximum(self.confusion.sum(axis=1, keepdims=True), 1)
        titles = "Confusion matrix (colour: share of the row)", "predicted label", "true label"
        figure = plot_heatmap(shares, self.labels, self.labels, *titles, limits=(0, 1))
        for i, j in np.argwhere(self.confusion) if len(self.labels) <= MOST_COUNTS else ():
            colour = "white" if shares[i, j] > 0.6 else "black"
            figure.axes[0].text(j, i, self.confusion[i, j], ha="center", va="center", color=colour)
        return figure

    def __repr__(self) -> str:
        rows = [(str(label), *scores.values()) for label, scores in self.classes.items()]
        parts = [
            super().__repr__() + "\n",
            format_table(rows, ["class", "precision", "recall", "F1", "count"]),
        ]
        if mistakes := self.mistakes(5):
            wrong = [(str(t), str(y), p, shortened(text)) for text, t, y, p in mistakes]
            header = ["true", "predicted", "probability", "most confident mistakes"]
            parts += ["", format_table(wrong, header)]
        return "\n".join(parts)


def _in_context(example: Example, t: int) -> str:
    if len(example.labels) == 1:
        return example.text
    words = example.tokens
    return " ".join([*words[max(t - 3, 0) : t], f"[{words[t]}]", *words[t + 1 : t + 4]])
