"""The lesson of fine_tune.py: pretrain a tiny Llama, and fine-tune it in four ways."""

from collections.abc import Callable
from typing import Any

from ch_transformer.gpt_writer import GPTWriter
from ch_transformer.support.facts import make_world
from ch_transformer.support.tuning_commands import finish
from ch_transformer.support.tuning_data import weight_counts
from ch_transformer.train_gpt import learn_gpt
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.scripts.runs import Run

SIZES: dict[str, Any] = {"d_model": 48, "num_layers": 2, "epoch_steps": 100, "epochs": 24}
VARIANTS: dict[str, dict[str, Any]] = {
    "loss on the prompt too": {"mask_prompt": False},
    "rank 1": {"rank": 1},
    "rank 16": {"rank": 16},
}


def run_lesson(run: Run, fine_tune: Callable[..., GPTWriter], options: dict[str, Any]) -> None:
    """`options` are the flags, as arguments for `fine_tune`."""
    world, base = make_world(run.args.seed), run.folder / "base"
    example = world.text.split("\n")[0]
    print(f"1. A tiny Llama is pretrained on synthetic facts, such as:\n{example}\n", flush=True)
    if not run.args.resume:
        pretrained = learn_gpt(
            world.text, recipe="lesson", model="llama", rng=run.args.seed, verbose=False, **SIZES
        )
        run.paths.append(pretrained.save(base, run.args.overwrite))

    print("2. It is taught to answer. The test prompts ask about names that no pair has,")
    print("so a right answer must come from pretraining.")
    options |= {"valid": world.test, "test": world.test, "recipe": "lesson"}
    tuned = fine_tune(base, world.pairs, **options)

    print("3. The same, with one change each:")
    writers = {f"rank {tuned.settings['rank']}": tuned}
    for name, change in VARIANTS.items():
        quietly = {"verbose": False, "checkpoints": None}
        writers[name] = fine_tune(base, world.pairs, **options | change | quietly)
    compare(run, writers, [prompt for prompt, _ in world.test])
    finish(run, tuned, variants={name: w.report.scores() for name, w in writers.items()})


def compare(run: Run, writers: dict[str, GPTWriter], prompts: list[str]) -> None:
    """Print and draw how each way of fine-tuning did."""
    rows = []
    for name, w in writers.items():
        lengths = [len(w.codec.encode(f"{prompt}\n")) for prompt in prompts]
        on_prompts = -sum(w.log_probabilities(prompts)) / sum(lengths)
        rows.append((name, weight_counts(w.model)[0], on_prompts, w.report.loss, w.report.accuracy))
    header = ["held out", "trained weights", "loss on prompts", "loss on answers", "exact matches"]
    print(format_table(rows, header))
    print(
        "\nWithout the mask, the model also learns to write the prompts, which nobody needs."
        "\nA higher rank has more weights, and learns sooner."
    )
    start = writers["rank 1"].report_before.loss  # all start as the base model
    curves = {
        name: (range(len(w.history.scores) + 1), [start, *w.history.scores])
        for name, w in writers.items()
    }
    title = "Loss on the answers to unseen questions"
    run.save_figure(plot_curves(curves, title, "epoch", "loss", log_y=True), "mask-and-rank")
