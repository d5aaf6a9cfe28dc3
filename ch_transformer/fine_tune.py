"""Teach a pretrained model to answer: train it on (prompt, answer) pairs, with LoRA.

With no arguments it pretrains a tiny Llama on synthetic facts, teaches it to answer questions
about them, and shows what the mask and the rank change.
"""

import math
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter, LoRASettings
from ch_transformer.support.tuning_commands import add_pair_flags, finish, read_data
from ch_transformer.support.tuning_data import TuningData, TuningDataSettings
from ch_transformer.support.tuning_lesson import run_lesson
from common import call_module_as
from common.core.arrays import Rng, as_rng
from common.resume import Checkpoints
from common.runs.settings import TrainingSettings, choose_optimizer, choose_recipe, setting
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer


@dataclass(frozen=True)
class Settings(LoRASettings, TuningDataSettings, TrainingSettings):
    """Fine-tuning's own settings. The base classes have those of LoRA, the data and training."""

    mask_prompt: bool = setting(True, "take the loss on the answer only")
    cue: str = setting(
        None, "put this, such as Answer:, after each prompt, and use no chat template"
    )


# fmt: off
PAIRS = Settings(
    rank=8, adapt="attention", optimizer="adam", lr=0.002, warmup=10, hold=0.3, weight_decay=0.0,
    batch_size=8, least_epochs=1, least_steps=60,
)
RECIPES = {
    "lesson": replace(PAIRS, rank=4, adapt="all", lr=0.005, batch_size=16, least_steps=160),
    "pairs": PAIRS,  # your own
    "sst2": replace(  # short reviews give more labels in the same time
        PAIRS, cue="Sentiment:", max_length=25, most_pairs=2000,
        adapt="all", lr=0.001, batch_size=16, warmup=5, hold=0.0,
    ),
}
# fmt: on
WITHOUT_LORA = 0.05  # of the rate. Adapters start at zero, but these weights have much to lose


def fine_tune(
    model: Any,
    pairs: Any,
    *,
    valid: Any = None,
    test: Any = None,
    recipe: str = "pairs",
    rng: Rng = None,
    workers: int | None = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> GPTWriter:
    """Train a copy of `model` to write each answer after its prompt. The result can `answer`.

    model:        what `GPTWriter.load` opens, such as "smollm2", or a result
    pairs:        (prompt, answer) strings: a list, an array, or a table with two columns
    valid, test:  pairs to pick the epoch and to score; by default a tenth of `pairs` each
    recipe:       one of `RECIPES`
    changes:      fields of `Settings`, such as rank=4
    """
    # 1. The settings and the data
    rng = as_rng(rng)
    writer = GPTWriter.start_from(model, changes)
    if writer is None:
        raise TypeError(f"fine_tune needs a model: {GPTWriter.opens}")
    chosen = replace(choose_recipe(RECIPES, recipe), **writer.lora)  # adapters that it has stay
    adjustments = {"lr": WITHOUT_LORA * chosen.lr} if changes.get("rank") == 0 else {}
    s = chosen.retuned(adjustments, changes, writer)
    if s.cue is not None or not writer.chat:
        writer.chat = {"answer_cue": s.cue or ""}
    data = TuningData(pairs, valid, test, writer, s)
    s = replace(s, epochs=s.epochs_for(math.ceil(len(data.train) / s.batch_size)))
    if verbose:
        print(data)

    # 2. The model
    writer.model, writer.design = writer.model_for(s)
    writer.use_lora(s.rank, s.adapt, rng)
    writer.trained_on = data.trained_on
    writer.record(s, checkpoints, data.train, data.valid, data.test)
    writer.report = writer.report_before = None
    if not (checkpoints and checkpoints.goes_on):
        data.measure_start(writer, workers, verbose)

    # 3. The training
    def validate() -> float:
        return data.validation_loss(writer, workers)

    optimizer = choose_optimizer(s.optimizer, writer.model, s.lr, s.weight_decay, beta2=0.99)
    trainer = Trainer(writer.model, optimizer, rng, verbose, workers)
    trainer.train(
        data.batches(s.batch_size, s.mask_prompt),
        s.epochs,
        max_grad=s.max_grad,
        eval_interval=5,
        schedule=linear_decay(s.warmup, hold=s.hold),
        validate=validate if data.valid else None,
        keep_best=data.picks_epoch,
        metric="loss",
        checkpoints=checkpoints,
    )

    # 4. The test
    writer.history = trainer.history
    data.measure_end(writer, workers, verbose)
    return writer


def main(argv: list[str] | None = None) -> None:
    """Read the flags and the pairs, train, and show the result."""
    example = "python ch_transformer/fine_tune.py smollm2 --pairs questions.csv"
    parser = script_parser(__doc__, example, trains=True)
    parser.add_argument("model", nargs="?", help=GPTWriter.opens)
    add_pair_flags(parser)
    PAIRS.add_flags(parser, "settings (the defaults shown are for your own pairs)")
    args = parser.parse_args(argv)
    if args.model and args.init:
        parser.error("--init is another way to give MODEL; give one of them")
    args.model, args.init = args.model or args.init, None

    with Run(args, __file__) as run:
        options = run.keywords(Settings)
        stopped = options.pop("init")  # with --resume, the model so far
        if not (args.model or args.pairs or args.data):
            run_lesson(run, fine_tune, options)
            return
        model = stopped or args.model or "smollm2"
        pairs, valid, test = read_data(args, run.columns)
        recipe = args.data or "pairs"
        finish(run, fine_tune(model, pairs, valid=valid, test=test, recipe=recipe, **options))


call_module_as(fine_tune)  # `ch_transformer.fine_tune` is the name of both this file and it

if __name__ == "__main__":
    run_script(main)
