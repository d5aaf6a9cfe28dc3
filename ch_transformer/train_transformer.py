"""Train a Transformer to translate.

With no arguments it learns a small synthetic English-Korean grammar. A named set brings its
own tuned sizes and rates, and any flag overrides them.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.transformer import Transformer
from ch_transformer.translator import TransformerTranslator
from common.core.arrays import Rng, as_rng
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, fixed
from common.runs.sizes import DEEPEST, WIDEST, check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.commands import add_pair_flags, finish_run, read_data, recipe_name
from common.translation.corpora import TEXT_SETTINGS, split_pairs
from common.translation.data import PairData, PairSettings, recipe_for
from common.translation.report import METRICS
from common.translation.translator import Translator

NORM_PLACES = ("after", "before")  # `--norm before` sets norm_first. In Python, norm may be a class


@dataclass(frozen=True)
class Settings(PairSettings):
    """The Transformer's own settings. `PairSettings` has those of the text and the training.

    A recipe replaces these defaults. `fixed` means that `--init` cannot change the setting.
    """

    d_model: int = fixed(64, "width of every position's vector", high=WIDEST)
    num_heads: int = fixed(4, "attention heads")
    d_ff: int = fixed(128, "hidden width of the feed-forward layers", high=4 * WIDEST)
    encoder_blocks: int = fixed(2, "depth of the encoder", high=DEEPEST)
    decoder_blocks: int = fixed(2, "depth of the decoder", high=DEEPEST)
    norm_first: bool = fixed(True, "LayerNorm before the sublayer, not after the sum", flags=())
    norm: Any = fixed(None, "LayerNorm after the residual sum, or before (default)", NORM_PLACES)
    attention: Any = fixed(None, "your own class for self-attention", flags=())
    positions: Any = fixed(None, "your own class for the positions", flags=())
    paper: bool = fixed(False, "the paper's 6 + 6 blocks of width 512, with Adam and rates to suit")


# fmt: off
SMALL = Settings(  # with the sizes above
    dropout=0.1, smoothing=0.1, optimizer="adam", lr=0.003, warmup=100, weight_decay=0.1,
    batch_size=32,
)
LARGE = Settings(
    d_model=128, num_heads=4, d_ff=256, encoder_blocks=3, decoder_blocks=2,
    dropout=0.15, smoothing=0.1, optimizer="muon", lr=0.006, warmup=100, weight_decay=0.1,
    batch_size=128,
)
MEDIUM = replace(LARGE, batch_size=64, dropout=0.25)
RECIPES = {
    # For your own pairs: under 2,000, under 15,000, or more.
    "small": replace(SMALL, optimizer="muon", lr=0.01, warmup=50, least_epochs=32, least_steps=300),
    "medium": replace(MEDIUM, least_epochs=5, least_steps=4000),
    "large": replace(LARGE, least_epochs=5, least_steps=4000),
    # For the named sets. TEXT_SETTINGS has each one's unit, subwords and metric.
    "lesson": replace(SMALL, **TEXT_SETTINGS["lesson"], least_epochs=25),
    "addition": replace(
        SMALL, **TEXT_SETTINGS["addition"], optimizer="muon", batch_size=128, dropout=0.0,
        least_epochs=6,
    ),
    "date": replace(SMALL, **TEXT_SETTINGS["date"], batch_size=64, dropout=0.0, least_epochs=2),
    "kor-eng": replace(MEDIUM, **TEXT_SETTINGS["kor-eng"], least_epochs=25),
    "fra-eng": replace(
        LARGE, **TEXT_SETTINGS["fra-eng"], batch_size=192, dropout=0.05, least_epochs=4
    ),
    "multi30k-de-en": replace(
        LARGE, **TEXT_SETTINGS["multi30k-de-en"], dropout=0.1, lr=0.008, weight_decay=0.15,
        least_epochs=7,
    ),
    "multi30k-en-de": replace(
        LARGE, **TEXT_SETTINGS["multi30k-en-de"], encoder_blocks=4, decoder_blocks=3, dropout=0.3,
        least_epochs=50,
    ),
}
# The base model of Vaswani et al. (2017), with our rates. `paper` lays it over any recipe.
PAPER = {
    "d_model": 512, "num_heads": 8, "d_ff": 2048, "encoder_blocks": 6, "decoder_blocks": 6,
    "norm_first": False, "dropout": 0.1, "optimizer": "adam", "lr": 0.0002, "warmup": 400,
}
# fmt: on


def learn_translator(
    pairs: Any,
    *,
    valid: Any = None,
    test: Any = None,
    recipe: str | None = None,
    init: Any = None,
    rng: Rng = None,
    workers: int | None = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    **changes: Any,
) -> Translator:
    """Learn from (source, target) pairs: a list, an array or a table of two columns.

    valid, test:  pairs that pick the best epoch, and to score. None holds them out of `pairs`
    recipe:       one of `RECIPES`; by default the one for this many pairs
    init:         a translator, or its folder, whose copy is trained further
    changes:      fields of `Settings`, such as d_model=32. `norm` may also be your own class
    """
    # 1. The settings and the data
    rng = as_rng(rng)
    if changes.get("norm") in NORM_PLACES:
        changes["norm_first"] = changes.pop("norm") == "before"
    init = Translator.start_from(init, changes, Transformer)
    parts = split_pairs(pairs, valid, test, init, checkpoints)
    defaults = recipe_for(RECIPES, recipe, parts, init)
    if changes.get("paper"):
        defaults = defaults.changed(PAPER)
    too_fast = changes.get("optimizer") == "adam" and defaults.lr > SMALL.lr  # it is Muon's rate
    s = defaults.retuned({"lr": SMALL.lr, "warmup": 100} if too_fast else {}, changes, init)
    data = PairData(parts, s, init)
    s = data.settings  # now with the epochs and the units filled in

    # 2. The model
    if init:
        model, design = init.model_for(s, rng)
    else:
        design = {
            "vocab_size": len(data.source),
            "target_vocab_size": len(data.target),
            "d_model": s.d_model,
            "num_heads": s.num_heads,
            "d_ff": s.d_ff,
            "encoder_blocks": s.encoder_blocks,
            "decoder_blocks": s.decoder_blocks,
            "dropout": s.dropout,
            "smoothing": s.smoothing,
            "norm_first": s.norm_first,
            "norm": s.norm,
            "attention": s.attention,
            "positions": s.positions,
        }
        check_size(Transformer, design)
        model = Transformer(**design, rng=rng)
    translator = data.translator(model, design, TransformerTranslator)
    translator.record(s, checkpoints, data.train, data.valid)
    if verbose:
        print(data, model, sep="\n", flush=True)

    # 3. The training
    optimizer = choose_optimizer(s.optimizer, model, s.lr, s.weight_decay)
    trainer = Trainer(model, optimizer, rng, verbose, workers)
    trainer.train(
        data.batches(s.batch_size),
        s.epochs,
        max_grad=s.max_grad,
        schedule=linear_decay(s.warmup, hold=s.hold),
        validate=data.validator(model, workers),
        higher_is_better=True,
        keep_best=data.picks_epoch,
        metric=METRICS[s.metric],
        checkpoints=checkpoints,
    )

    # 4. The test
    translator.history = trainer.history
    data.score(translator, workers, verbose)
    return translator


def main(argv: list[str] | None = None) -> None:
    """Read the flags and the pairs, train, and draw the result."""
    example = "python ch_transformer/train_transformer.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    add_pair_flags(parser)
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        pairs, valid, test = read_data(args, run.columns)
        translator = learn_translator(
            pairs, valid=valid, test=test, recipe=recipe_name(args), **run.keywords(Settings)
        )
        finish_run(run, {"Transformer": translator}, pairs)


if __name__ == "__main__":
    run_script(main)
