"""Train a recurrent network to predict the next word, and measure its perplexity.

Perplexity is the number of equally likely words that the model is, in effect, choosing from.
With no arguments it learns a synthetic grammar whose best possible perplexity is known.
"""

import math
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.rnnlm import LanguageModel
from ch_rnn.text_model import TextModel
from common.core.arrays import Rng, as_rng
from common.language.commands import read_texts, report
from common.language.data import Text, TextData, TextSettings, as_text
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, choose_recipe, fixed
from common.runs.sizes import WIDEST, check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.data_flags import add_data_flags
from common.scripts.runs import Run
from common.time_layers import CELLS
from common.trainer import RnnlmTrainer


@dataclass(frozen=True)
class Settings(TextSettings):
    """The recurrent model's own settings. `TextSettings` has those of the text and the training.

    A recipe replaces these defaults. `fixed` means that `--init` cannot change the setting.
    """

    cell: Any = fixed("lstm", "the recurrent layer", CELLS)
    wordvec_size: int = fixed(None, "width of a token's vector; if unset, the state's", high=WIDEST)
    hidden_size: int = fixed(100, "width of the state", high=WIDEST)
    tied: bool = fixed(True, "one table for input and output")


# How each public set is read, whatever the model.
TEXT_SETTINGS: dict[str, dict[str, Any]] = {
    "ptb": {"unit": "spaces", "tokenized": True, "min_count": 1},
    "shakespeare": {"unit": "characters"},
}
# fmt: off
SMALL = Settings(  # one layer, with the sizes above
    dropout=0.2, optimizer="adam", lr=0.01, warmup=20, hold=0.4, weight_decay=0.1, max_grad=0.25,
    batch_size=20, time_size=35, least_epochs=10, least_steps=400,
)
PLAIN = replace(SMALL, tied=False, dropout=0.0)
TEXTBOOK = replace(PLAIN, optimizer="sgd", lr=20.0, weight_decay=0.0, least_epochs=3)
MUON = replace(SMALL, optimizer="muon", lr=0.004, weight_decay=0.15, batch_size=32)
RECIPES = {
    "lesson": replace(PLAIN, hidden_size=32, lr=0.02, least_epochs=15),
    "small": SMALL,  # for your own text
    "textbook": TEXTBOOK,
    "large": replace(MUON, hidden_size=384, dropout=0.35, least_epochs=9),
    "ptb": replace(TEXTBOOK, **TEXT_SETTINGS["ptb"]),
    "shakespeare": replace(
        MUON, **TEXT_SETTINGS["shakespeare"], wordvec_size=64, hidden_size=256, tied=False,
        dropout=0.0, lr=0.008, batch_size=64, least_epochs=3,
    ),
}
# fmt: on
RATES: dict[str, dict[str, Any]] = {  # for another optimizer than the recipe's
    "sgd": {"lr": 20.0, "weight_decay": 0.0},
    "adam": {"lr": 0.004, "weight_decay": 0.1},
    "muon": {"lr": 0.004, "weight_decay": 0.15},
}


def settings_for(recipe: Settings, changes: dict[str, Any], init: TextModel | None) -> Settings:
    """A recipe's rate was tuned for its optimizer and cell, so it follows a change to those."""
    s = recipe.changed(changes, init)
    adjustments = {} if s.optimizer == recipe.optimizer else dict(RATES[s.optimizer])
    if s.optimizer == "sgd" and s.cell == "rnn":
        adjustments["lr"] = 5.0  # without gates, the usual rate learns nothing
    s = recipe.retuned(adjustments, changes, init)

    s = replace(s, wordvec_size=s.wordvec_size or s.hidden_size)
    if s.tied and s.wordvec_size != s.hidden_size:
        raise ValueError(
            "tied weights need wordvec_size equal to hidden_size; or add --no-tied (tied=False)"
        )
    return s


def learn_language_model(
    text: Text,
    *,
    valid: Text | None = None,
    test: Text | None = None,
    recipe: str | None = None,
    init: Any = None,
    rng: Rng = None,
    workers: int | None = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> TextModel:
    """Train a recurrent network to predict the next token of `text`, a string or its lines.

    valid, test:  held-out text; by default 5% of `text` each
    recipe:       one of `RECIPES`; by default "small"
    init:         a result, or its folder, whose copy is trained further
    changes:      fields of `Settings`, such as hidden_size=32. `cell` may be your own class
    """
    # 1. The settings and the data
    rng = as_rng(rng)
    init = TextModel.start_from(init, changes)
    s = settings_for(choose_recipe(RECIPES, recipe or "small"), changes, init)
    data = TextData(as_text(text), valid, test, s, init, checkpoints)
    if not changes.get("batch_size"):  # a short text in many streams would have no context
        s = replace(s, batch_size=min(s.batch_size, max(1, len(data.train) // s.time_size)))
    steps = data.steps(s.batch_size, s.time_size)
    s = replace(s, unit=data.unit, epochs=s.epochs_for(steps))
    if verbose:
        print(data)

    # 2. The model
    if init:
        model, design = init.model_for(s)
    else:
        design = {
            "vocab_size": data.vocab_size,
            "wordvec_size": s.wordvec_size,
            "hidden_size": s.hidden_size,
            "num_layers": s.num_layers,
            "cell": s.cell,
            "dropout": s.dropout,
            "tied": s.tied,
        }
        check_size(LanguageModel, design)
        model = LanguageModel(**design, rng=rng)
        # The bias starts as the baseline, so that training has only the context to add.
        _, bias = model.output.params
        bias[...] = data.unigram_log_probabilities()
    writer = TextModel(model, data.codec, design)
    writer.trained_on = data.trained_on
    writer.record(s, checkpoints, data.train, data.valid, data.test)
    if init:
        writer.measure_start(data, checkpoints)

    # 3. The training
    def validate() -> float:
        return writer.perplexity_on(data, "valid", workers)

    optimizer = choose_optimizer(s.optimizer, model, s.lr, s.weight_decay, beta2=0.99)
    trainer = RnnlmTrainer(model, optimizer, rng, verbose, workers)
    trainer.fit(
        data.train[:-1],
        data.train[1:],  # each token's target is the next one
        s.epochs,
        s.batch_size,
        s.time_size,
        max_grad=s.max_grad,
        eval_interval=min(20, math.ceil(steps / 10)),
        schedule=linear_decay(s.warmup, hold=s.hold),
        validate=validate if len(data.valid) else None,
        keep_best=data.picks_epoch,
        metric="perplexity",
        checkpoints=checkpoints,
    )

    # 4. The test
    writer.history = trainer.history
    writer.measure_end(data, workers)
    return writer


def main(argv: list[str] | None = None) -> None:
    """Read the flags and the text, train, and show the result."""
    example = "python ch_rnn/train_language_model.py --data ptb --recipe large"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, TEXT_SETTINGS, "plain text")
    add(
        "--recipe",
        "--preset",
        dest="preset",
        choices=list(RECIPES),
        help="tuned settings (default: small for your text)",
    )
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        text, valid, test = read_texts(args)
        recipe = args.preset or args.data or ("small" if args.train else "lesson")
        keywords = run.keywords(Settings)
        if args.data and not run.init:  # a public set is read in its own way, whatever the recipe
            keywords |= {k: x for k, x in TEXT_SETTINGS[args.data].items() if keywords[k] is None}
        writer = learn_language_model(text, valid=valid, test=test, recipe=recipe, **keywords)
        print(f"Trained {writer.model}")
        report(run, writer, writer.settings["cell"].upper())


if __name__ == "__main__":
    run_script(main)
