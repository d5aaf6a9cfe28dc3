"""A recurrent language model with its vocabulary, and the function that trains one."""

import math
from pathlib import Path
from typing import Any

from ch_rnn.rnnlm import LanguageModel
from ch_rnn.support.language_recipes import LEAST_STEPS, NAME, language_settings
from common.checkpoint import SavedModel
from common.core.arrays import Rng, as_rng
from common.language.codecs import stored_codec
from common.language.corpus import Corpus, Text, as_text, make_corpus
from common.language.writer import Writer
from common.resume import Checkpoints
from common.runs.settings import check_model_size, choose_optimizer
from common.schedules import linear_decay
from common.trainer import RnnlmTrainer


class TextModel(Writer):
    """A trained `LanguageModel` that writes and scores text."""

    kinds = ("language-model",)

    @classmethod
    def from_saved(cls, saved: SavedModel, *classes: type) -> "TextModel":
        design = saved.card.settings["model"]
        if saved.version == 1:
            design["dropout"] = design.pop("dropout_ratio")
        codec = stored_codec(saved.card.settings, saved.card.vocabularies)
        return cls(LanguageModel(**design, rng=0), codec, design)


def learn_language_model(
    text: Text,
    *,
    valid: Text | None = None,
    test: Text | None = None,
    init: TextModel | str | Path | None = None,
    workers: int | None = None,
    rng: Rng = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    recipe: str | None = None,
    **settings: Any,
) -> TextModel:
    """Train a recurrent network to predict the next token of `text`, a string or its lines.

    valid, test:  held-out text (default: 5% of `text` each)
    init:         a result, or its folder, to go on training with its own vocabulary and sizes
    recipe:       "small" (the default), "textbook", "large", "ptb", "shakespeare" or "lesson"
    settings:     replace the recipe's, under the names of the script's flags. `cell` may be a
                  class of your own, and `unit` a function that cuts a string into tokens
    """
    rng, codec = as_rng(rng), None
    if init is not None:
        writer = TextModel.start_from(init, *(x for x in settings.values() if callable(x)))
        codec, settings = writer.codec, settings | writer.fixed_settings(NAME, settings)
    s = language_settings(recipe or "small", settings)

    # 1. Data
    data = make_corpus(as_text(text), valid, test, codec, s, ("words", "characters"), verbose)
    steps = data.steps(s["batch_size"], s["time_size"])
    if settings.get("epochs") is None:
        s["epochs"] = max(s["epochs"], math.ceil(LEAST_STEPS / steps))

    # 2. Model
    if init is None:
        writer = _untrained(data, s, rng)
    model = writer.model
    writer.begin_training(s, data, checkpoints, measure=init is not None)

    # 3. Optimizer
    optimizer = choose_optimizer(s["optimizer"], model, s["lr"], s["weight_decay"], beta2=0.99)

    # 4. Trainer
    trainer = RnnlmTrainer(model, optimizer, rng, verbose, workers)
    trainer.fit(
        data.train[:-1],
        data.train[1:],
        s["epochs"],
        s["batch_size"],
        s["time_size"],
        max_grad=0.25,
        eval_interval=min(20, math.ceil(steps / 10)),
        schedule=linear_decay(warmup=20, hold=0.4),
        validate=lambda: writer.perplexity_of_ids(data.valid, workers),
        metric="perplexity",
        checkpoints=checkpoints,
    )

    # 5. Result
    writer.end_training(trainer.history, data.scores(writer.perplexity_of_ids(data.test, workers)))
    return writer


def _untrained(data: Corpus, s: dict[str, Any], rng: Rng) -> TextModel:
    V, D, H, layers = (
        len(data.codec.vocabulary),
        s["wordvec_size"],
        s["hidden_size"],
        s["num_layers"],
    )
    weights = V * (D if s["tied"] else D + H) + 4 * H * (D + (2 * layers - 1) * H)
    check_model_size(NAME, weights, hidden_size=H, num_layers=layers, vocab_size=V)
    design = {
        name: s[name] for name in ("wordvec_size", "hidden_size", "num_layers", "cell", "tied")
    }
    design |= {"vocab_size": V, "dropout": s["dropout"]}
    model = LanguageModel(**design, rng=rng)
    # The bias starts as the baseline, so that training has only the context to add.
    model.output.params[1][...] = data.unigram_log_probabilities()
    return TextModel(model, data.codec, design)
