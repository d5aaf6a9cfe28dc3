"""Train a Transformer on sentence pairs."""

from typing import Any

from ch_transformer.support.translator_recipes import PAPER, RECIPES
from ch_transformer.transformer import Transformer
from common.core.arrays import Rng, as_rng
from common.resume import Checkpoints
from common.runs.settings import check_model_size, choose_optimizer
from common.schedules import linear_decay
from common.trainer import Trainer
from common.translation.training import Training
from common.translation.translator import Translator

SIZES = "d_model", "num_heads", "d_ff", "encoder_blocks", "decoder_blocks"


class TransformerTranslator(Translator):
    """A `Translator` whose `load` knows the Transformer."""

    models = (Transformer,)


def learn_translator(
    pairs: Any,
    *,
    valid: Any = None,
    test: Any = None,
    init: Any = None,
    workers: int | None = None,
    rng: Rng = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    recipe: str | None = None,
    **settings: Any,
) -> Translator:
    """Learn from (source, target) pairs. `Training` explains the arguments.

    settings: the flags of train_transformer.py, such as d_model=32. `norm`, `attention` and
              `positions` may be your own classes; norm_first=False then puts the norm after
    """
    if settings.get("paper"):
        settings = PAPER | {name: value for name, value in settings.items() if value is not None}
    data, rng = (pairs, valid, test), as_rng(rng)
    training = Training(TransformerTranslator, RECIPES, data, init, recipe, settings, checkpoints)
    s, task = training.settings, training.encode_pairs()

    options = training.chosen(
        "dropout", "smoothing", "norm_first", "norm", "attention", "positions"
    )
    if isinstance(s["norm"], str):  # the flag names a place, not a class
        options["norm_first"] = options.pop("norm") == "before"
    sizes = task.sizes | training.chosen(*SIZES)
    _check_size(sizes)
    translator = training.build(Transformer, sizes | options, rng)

    optimizer = choose_optimizer(s["optimizer"], translator.model, s["lr"], s["weight_decay"])
    trainer = Trainer(translator.model, optimizer, rng, verbose, workers)
    return training.run(translator, trainer, linear_decay(s["warmup"]))


def _check_size(sizes: dict[str, int]) -> None:
    D, encoders, decoders = sizes["d_model"], sizes["encoder_blocks"], sizes["decoder_blocks"]
    tables = (sizes["vocab_size"] + sizes["target_vocab_size"]) * D
    blocks = (encoders + 2 * decoders) * 4 * D * D + (encoders + decoders) * 2 * D * sizes["d_ff"]
    check_model_size("learn_translator", tables + blocks, **sizes)
