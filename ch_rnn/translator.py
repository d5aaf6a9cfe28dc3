"""Train a plain or peeky seq2seq model on sentence pairs."""

from typing import Any

from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from ch_rnn.support import seq2seq_recipes
from common.core.arrays import Rng, as_rng
from common.layers.time_cell import CELLS
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer
from common.schedules import linear_decay
from common.trainer import Trainer
from common.translation.training import Training
from common.translation.translator import Translator

MODELS = {"plain": Seq2seq, "reversed": Seq2seq, "peeky": PeekySeq2seq}
RECIPES = seq2seq_recipes.RECIPES.with_settings(
    {"model": "peeky", "cell": "lstm", "teacher_forcing": 1.0}, model=MODELS, cell=CELLS
)


class Seq2seqTranslator(Translator):
    """A `Translator` whose `load` knows this chapter's models."""

    models = Seq2seq, PeekySeq2seq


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

    settings: the flags of train_seq2seq.py, such as model="plain" and hidden_size=32. `cell` may
              be your own one-step class
    """
    data, rng = (pairs, valid, test), as_rng(rng)
    training = Training(Seq2seqTranslator, RECIPES, data, init, recipe, settings, checkpoints)
    s = training.settings
    task = training.encode_pairs(reverse=s["model"] != "plain")

    names = "wordvec_size", "hidden_size", "cell", "dropout", "smoothing", "teacher_forcing"
    arguments = task.sizes | training.chosen(*names)
    seq2seq_recipes.check_size(arguments)
    translator = training.build(MODELS[s["model"]], arguments, rng)

    optimizer = choose_optimizer(s["optimizer"], translator.model, s["lr"], s["weight_decay"])
    trainer = Trainer(translator.model, optimizer, rng, verbose, workers)
    return training.run(translator, trainer, linear_decay(s["warmup"], hold=s["hold"]))
