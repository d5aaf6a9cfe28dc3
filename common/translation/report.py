"""How a translator's training script ends: samples, test scores, figures and metrics."""

from common.output.plotting import plot_curves
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.phrasebook import EXAMPLES
from common.translation.training import Task


def report(task: Task, trainer: Trainer, run: Run, beam_size: int = 1) -> None:
    """Score the trained model on the test set, draw its curves and one alignment, and finish."""
    translate, sample = task.translator(trainer.model), (task.test or task.train)[0][0]
    if task.corpus.name == "lesson":
        print("\nThe chapter's sentences:")
        for english, _ in EXAMPLES:
            print(f"  {english} -> {translate(english).text}")
        sample = EXAMPLES[0][0]
    metrics = task.report(trainer.model, beam_size)

    run.save_figure(trainer.figure(), "loss")
    if scores := trainer.history.scores:
        curve = {"validation": (range(1, len(scores) + 1), scores)}
        title = "Greedy outputs on the validation set"
        run.save_figure(plot_curves(curve, title, "epoch", task.corpus.metric), "validation")
    if (result := translate(sample)).alignment is not None:
        run.save_figure(result.figure(), "alignment")
    run.finish(trainer.history, validation=scores, **metrics)
