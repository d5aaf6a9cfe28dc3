"""How a translator's training script ends: figures and metrics."""

from typing import Any

from common.output import plotting
from common.scripts.runs import Run
from common.translation.flags import recipe_name
from common.translation.pairs import Pair
from common.translation.phrasebook import EXAMPLES
from common.translation.translator import Translator


def scores_of(translator: Translator) -> dict[str, Any]:
    """A trained translator's test scores, under their names in metrics.json."""
    metrics = translator.report.metrics if translator.report else {}
    return {f"test_{name}": value for name, value in metrics.items()}


def finish_run(
    run: Run, translators: dict[str, Translator], pairs: list[Pair], **metrics: Any
) -> None:
    """Draw the curves of all the translators, and save the last one's alignment and scores."""
    histories = {name: translator.history for name, translator in translators.items()}
    *_, last = translators.values()
    losses = {name: (history.loss_steps, history.losses) for name, history in histories.items()}
    run.save_figure(plotting.plot_curves(losses, "Training loss", "step", "loss"), "loss")
    if last.history.scores:
        scores = {name: (range(1, len(h.scores) + 1), h.scores) for name, h in histories.items()}
        title = "Greedy outputs on the validation set"
        run.save_figure(
            plotting.plot_curves(scores, title, "epoch", last.history.metric), "validation"
        )
    sample = last.report.sources[0] if last.report else pairs[0][0]
    if recipe_name(run.args) == "lesson":
        sample = EXAMPLES[0][0]
        results = last.translate(english for english, _ in EXAMPLES)
        right = sum(result.text == korean for result, (_, korean) in zip(results, EXAMPLES))
        print(f"\nOf the chapter's {len(EXAMPLES)} sentences, {right} come out right:")
        for (english, _), result in zip(EXAMPLES, results):
            print(f"  {english} -> {result.text}")
    if last.can_read(sample) and (result := last(sample)).attention is not None:
        run.save_figure(result.figure(), "alignment")
    run.finish(last.history, **scores_of(last), **metrics)
