"""What the seven-word lessons of CBOW and skip-gram both print and draw."""

from collections.abc import Sequence

import numpy as np

from ch03_word2vec.support.word_map import plot_word_map
from common.core.arrays import Array
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vectors import WordVectors

TEXT = "You say goodbye and I say hello."


def spell(words: list[str], context: Array, middle: str = "_") -> str:
    """The words of a context, around `middle`: "you _ goodbye"."""
    spelled = [words[i] for i in context]
    spelled.insert(len(spelled) // 2, middle)
    return " ".join(spelled)


def print_data(words: list[str], corpus: Array, contexts: Array, target: Array) -> None:
    """Show the ids of the text, and each context with its target."""
    print(f"Text:   {TEXT}\nIds:    {corpus}")
    print("Words: ", "  ".join(f"{i}={word}" for i, word in enumerate(words)), end="\n\n")
    rows = [(c, t, spell(words, c, f"[{words[t]}]")) for c, t in zip(contexts, target)]
    print(format_table(rows, ["contexts", "target", "in words"]))


def print_predictions(words: list[str], given: Sequence[str], probabilities: Array) -> None:
    """Show a distribution over the words for each distinct input."""
    rows = dict(zip(given, probabilities))
    print(format_table([(x, *p) for x, p in rows.items()], ["given", *words]))


def print_losses(trainer: Trainer) -> None:
    """Show the loss on the whole text after a few of the epochs."""
    losses = trainer.history.scores
    epochs = np.unique(np.linspace(1, len(losses), 5, dtype=int))
    print(format_table([["loss", *(losses[epoch - 1] for epoch in epochs)]], ["epoch", *epochs]))


def finish(
    run: Run, trainer: Trainer, words: list[str], inputs: list[str], loss: float, floor: float
) -> None:
    """Show the word vectors, and save them with the loss curve and a map of the `inputs`."""
    vectors, name = WordVectors(words, trainer.model.word_vecs), type(trainer.model).__name__
    print("\nThe word vectors are the rows of W_in:")
    remarks = [None if word in inputs else "never an input, so untrained" for word in words]
    print(format_table([(word, *vectors[word], remark) for word, remark in zip(words, remarks)]))
    vectors.save(run.path("vectors.bin"))

    history = trainer.history
    # The floor holds for the whole text. A batch of easy rows can be below it, so none is drawn.
    curves = {"whole text": history.validation_curve()}
    figure = plot_curves(curves, f"Loss of {name} on the whole text", "step", "loss")
    ax = figure.axes[0]
    ax.axhline(floor, color="0.4", linestyle="--", label=f"floor {floor:.4f}")
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False)
    run.save_figure(figure, "loss")
    run.save_figure(plot_word_map(vectors, [inputs], f"Word vectors of {name}"), "word_map")
    run.finish(history, loss=loss, loss_floor=floor)
