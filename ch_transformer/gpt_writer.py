"""A GPT with its vocabulary, ours or OpenAI's, and the function that trains one."""

import math
from pathlib import Path
from typing import Any

from ch_transformer.gpt import GPT
from ch_transformer.support.byte_codec import ByteCodec
from ch_transformer.support.gpt2_files import FILES, MODELS, Undrawn, read_gpt2
from ch_transformer.support.gpt_recipes import LONGEST_CONTEXT, NAME, gpt_settings, recipe_for
from ch_transformer.support.windows import window_batches
from common.checkpoint import SavedModel
from common.core.arrays import Rng, as_rng
from common.datasets import fetch
from common.language.codecs import TextCodec, stored_codec
from common.language.corpus import Corpus, Text, as_text, make_corpus
from common.language.writer import Writer
from common.resume import Checkpoints
from common.runs.result import Edit
from common.runs.settings import check_model_size, choose_optimizer
from common.schedules import linear_decay
from common.trainer import RnnlmTrainer

SIZES = ("d_model", "num_heads", "d_ff", "num_layers", "context_size")
CLASSES = ("norm", "attention", "positions")


class GPTWriter(Writer):
    """A `GPT` that writes and scores text."""

    kinds = ("gpt",)
    opens = "a run, gpt2, distilgpt2, or a folder with Hugging Face's four files"

    @classmethod
    def load(cls, folder: str | Path, *classes: type, edit: Edit | None = None) -> "GPTWriter":
        """Open a saved run, a folder of GPT-2's files, or "gpt2" or "distilgpt2" by download."""
        path = Path(folder).parent if Path(folder).name in FILES else Path(folder)
        if path.is_file() or (path / "model.npz").exists():
            return super().load(path, *classes, edit=edit)
        if not any((path / name).exists() for name in FILES):
            if str(folder) not in MODELS:
                raise ValueError(f"there is no model at {folder}; name {cls.opens}")
            path = fetch(str(folder))["config.json"].parent
        if edit:
            raise ValueError("edit is for a saved run; assign GPT-2's layers after loading it")
        return cls(*read_gpt2(path))

    @classmethod
    def from_saved(cls, saved: SavedModel, *classes: type) -> "GPTWriter":
        settings, lists = saved.card.settings, saved.card.vocabularies
        codec: TextCodec
        if settings.get("bytes"):
            codec = ByteCodec(lists["words"], lists["merges"])
        else:
            codec = stored_codec(settings, lists)
        return cls(GPT(**settings["model"], rng=Undrawn()), codec, settings["model"])

    def window(self) -> tuple[int, int]:
        """Whole contexts, side by side and each from a blank start, as nanoGPT scores them."""
        T = self.model.context_size
        return max(1, 1024 // T), T


def learn_gpt(
    text: Text,
    *,
    valid: Text | None = None,
    test: Text | None = None,
    init: GPTWriter | str | Path | None = None,
    workers: int | None = None,
    rng: Rng = None,
    verbose: bool = True,
    checkpoints: Checkpoints | None = None,
    recipe: str | None = None,
    **settings: Any,
) -> GPTWriter:
    """Train a GPT to predict the next token of `text`, a string or its lines.

    valid, test:  held-out text (default: 5% of `text` each)
    init:         what `GPTWriter.load` opens, such as "distilgpt2", or a result, to go on training
    recipe:       one of `gpt_recipes.RECIPES` (default: a size that suits the text)
    settings:     replace the recipe's, under the names of the script's flags. `norm`,
                  `attention` and `positions` take classes of your own
    """
    text, rng, codec = as_text(text), as_rng(rng), None
    if init is not None:
        writer = GPTWriter.start_from(init, *(x for x in settings.values() if callable(x)))
        codec, settings = writer.codec, settings | writer.fixed_settings(NAME, settings)
    recipe = recipe or ("fine-tune" if isinstance(codec, ByteCodec) else recipe_for(text))
    s = gpt_settings(recipe, settings)

    # 1. Data
    data = make_corpus(text, valid, test, codec, s, ("characters",), verbose)
    N, T = s["batch_size"], min(s["time_size"], s["context_size"])
    steps = min(data.steps(N, T), s["epoch_steps"])
    if settings.get("epochs") is None:
        s["epochs"] = max(s["epochs"], math.ceil(s["least_steps"] / steps))
    batches = window_batches(data.train, N, T, steps)

    # 2. Model
    if init is None:
        writer = _untrained(data, s, rng)
    model = writer.model
    writer.begin_training(s, data, checkpoints, measure=init is not None)
    if isinstance(codec, ByteCodec):  # with no cue, GPT-2 writes about anything at all
        writer.cue = " ".join(codec.decode(data.valid[:12]).split()[1:-1])

    # 3. Optimizer
    optimizer = choose_optimizer(s["optimizer"], model, s["lr"], s["weight_decay"], beta2=0.99)

    # 4. Trainer
    trainer = RnnlmTrainer(model, optimizer, rng, verbose, workers)

    def show_sample(epoch: int) -> None:
        if verbose and epoch < s["epochs"] and epoch % math.ceil(s["epochs"] / 5) == 0:
            print(f"\nAfter {epoch * steps:,} steps it writes:\n{writer.sample()}\n", flush=True)

    def validate() -> float:
        show_sample(trainer.current_epoch)
        return writer.perplexity_of_ids(data.valid, workers)

    if not (checkpoints and checkpoints.resume):
        show_sample(0)
    trainer.train(
        batches,
        s["epochs"],
        max_grad=1.0,
        eval_interval=min(20, math.ceil(steps / 10)),
        schedule=linear_decay(warmup=10, hold=0.1),
        validate=validate,
        metric="perplexity",
        checkpoints=checkpoints,
    )

    # 5. Result
    writer.end_training(trainer.history, data.scores(writer.perplexity_of_ids(data.test, workers)))
    return writer


def _untrained(data: Corpus, s: dict[str, Any], rng: Rng) -> GPTWriter:
    V, D, T = len(data.codec.vocabulary), s["d_model"], s["context_size"]
    if min(s["time_size"], LONGEST_CONTEXT) < T:  # or its last positions would never be trained
        raise ValueError(
            f"{NAME}: context_size must be within time_size and the limit of {LONGEST_CONTEXT:,}, "
            f"got {T:,}"
        )
    weights = (V + T) * D + s["num_layers"] * (4 * D + 2 * s["d_ff"]) * D
    check_model_size(NAME, weights, vocab_size=V, **{name: s[name] for name in SIZES})
    design = {"vocab_size": V, **{name: s[name] for name in (*SIZES, "dropout")}}
    design |= {name: s[name] for name in CLASSES if s[name] is not None}
    model = GPT(**design, rng=rng)
    for block in model.blocks:
        block.start_as_identity()
    return GPTWriter(model, data.codec, design)
