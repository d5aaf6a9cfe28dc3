"""Train a seq2seq model with attention on sentence pairs."""

from typing import Any

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.support import seq2seq_recipes
from common.core.arrays import Rng, as_rng
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer
from common.schedules import linear_decay
from common.time_layers import CELLS
from common.trainer import Trainer
from common.translation.training import Training
from common.translation.translator import Translator

MODELS = {"additive": BahdanauSeq2seq, "dot": AttentionSeq2seq, "none": BahdanauSeq2seq}
RECIPES = seq2seq_recipes.RECIPES.with_settings(
    {"attention": "additive", "replaces": "additive", "cell": None},
    attention=MODELS,
    replaces=("additive", "dot"),
    cell=CELLS,
)


class AttentionTranslator(Translator):
    """A `Translator` whose `load` knows this chapter's models."""

    models = BahdanauSeq2seq, AttentionSeq2seq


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

    settings: the flags of train_attention.py, such as attention="dot". `cell` and `attention` may
              be your own classes; replaces="dot" puts that attention into the textbook's model
    """
    data, rng = (pairs, valid, test), as_rng(rng)
    training = Training(AttentionTranslator, RECIPES, data, init, recipe, settings, checkpoints)
    s, task = training.settings, training.encode_pairs()

    names = "wordvec_size", "hidden_size", "cell", "dropout", "smoothing"
    arguments, kind = task.sizes | training.chosen(*names), s["attention"]
    if callable(kind):
        arguments["attention"], kind = kind, s["replaces"]
    elif kind == "none":
        arguments["attention"] = False
    seq2seq_recipes.check_size(arguments)
    translator = training.build(MODELS[kind], arguments, rng)

    model = translator.model
    optimizer = choose_optimizer(s["optimizer"], model, s["lr"], s["weight_decay"])
    trainer = Trainer(model, optimizer, rng, verbose, workers)
    return training.run(translator, trainer, linear_decay(s["warmup"], hold=s["hold"]))
