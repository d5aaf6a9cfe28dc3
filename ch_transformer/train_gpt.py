"""Train a GPT to predict the next token, and watch its samples improve.

With no arguments it learns a synthetic grammar whose best possible perplexity is known.
With --model llama it trains Llama's design in place of GPT-2's.
With --init gpt2, distilgpt2 or smollm2 it fine-tunes a pretrained model on your text.
"""

import math
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.gpt_writer import GPTWriter, LoRASettings, build_model
from ch_transformer.support.byte_codec import ByteCodec
from common.batches import window_batches
from common.core.arrays import Rng, as_rng
from common.language.commands import read_texts, report
from common.language.data import Text, TextData, TextSettings, as_text
from common.layers import LayerNorm, LearntPositions
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, choose_recipe, fixed, setting
from common.runs.sizes import WIDEST, check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.data_flags import add_data_flags
from common.scripts.runs import Run
from common.trainer import RnnlmTrainer

LONGEST_CONTEXT = 1024  # of a new model; attention's memory grows with its square
LLAMA_WITHOUT: dict[str, dict[str, Any]] = {  # each puts one of GPT's parts back
    "rmsnorm": {"norm": LayerNorm},
    "rotary": {"positions": LearntPositions, "rotary_base": None},
    "swiglu": {"gated": False},
}


@dataclass(frozen=True)
class Settings(LoRASettings, TextSettings):
    """GPT's own settings. `TextSettings` has those of the text and the training.

    A recipe replaces these defaults. `fixed` means that `--init` cannot change the setting.
    """

    model: str = fixed("gpt", "the design of the blocks", ("gpt", "llama"))
    d_model: int = fixed(64, "width of a token's vector", high=WIDEST)
    num_heads: int = fixed(2, "attention heads in a block")
    # GPT-2 has 4 x d_model. A narrower layer is faster, so a short run gets more steps.
    d_ff: int = fixed(None, "feed-forward width; if unset, twice d_model", high=4 * WIDEST)
    kv_heads: int = fixed(None, "a Llama's heads of keys and values; if unset, num_heads")
    without: str = fixed(None, "a part of Llama to replace by GPT's", LLAMA_WITHOUT)
    context_size: int = fixed(64, "tokens that the model can see")
    time_size: int = setting(None, "tokens in a window of text; if unset, and at most, the context")
    epoch_steps: int = setting(1000, "the most steps in an epoch, at random places in a long text")
    norm: Any = fixed(None, "your own class for LayerNorm", flags=())
    attention: Any = fixed(None, "your own class for self-attention", flags=())
    positions: Any = fixed(None, "your own class for the positions", flags=())


# fmt: off
TINY = Settings(  # with the sizes above
    num_layers=2, dropout=0.1,
    optimizer="muon", lr=0.015, warmup=10, hold=0.1, weight_decay=0.1,
    batch_size=16, least_epochs=12, least_steps=300, epoch_steps=1000,
)
SMALL = replace(TINY, d_model=96, num_heads=3, num_layers=3, epoch_steps=200)
MEDIUM = replace(
    SMALL, d_model=128, num_heads=4, dropout=0.0, lr=0.01,
    least_epochs=2, least_steps=1800, epoch_steps=2000,
)
RECIPES = {
    "lesson": replace(
        TINY, unit="words", d_model=32, num_heads=4, num_layers=1, context_size=16, dropout=0.0,
        batch_size=32, least_epochs=5, least_steps=0, epoch_steps=40,
    ),
    "tiny": TINY,  # your own text, if it has under 50,000 characters
    "small": SMALL,  # under 500,000
    "medium": MEDIUM,
    "shakespeare": replace(MEDIUM, unit="characters"),
    "shakespeare-quick": replace(
        TINY, unit="characters", d_ff=256, context_size=32, dropout=0.0,
        batch_size=32, least_epochs=1, epoch_steps=550,
    ),
    "fine-tune": replace(  # for GPT-2, which brings its sizes
        TINY, optimizer="adam", lr=0.0001, weight_decay=0.01,
        batch_size=4, time_size=128, least_epochs=3, least_steps=20, epoch_steps=30,
    ),
}
# fmt: on
RATES: dict[str, dict[str, Any]] = {  # for another optimizer than the recipe's
    "sgd": {"lr": 0.5, "weight_decay": 0.0},
    "adam": {"lr": 0.003},
    "muon": {"lr": 0.015},
}


def recipe_by_size(text: str, init: GPTWriter | None) -> str:
    """The name of the recipe that suits this much text, or a pretrained model."""
    if init and isinstance(init.codec, ByteCodec):
        return "fine-tune"
    return "tiny" if len(text) < 50_000 else "small" if len(text) < 500_000 else "medium"


def settings_for(recipe: Settings, changes: dict[str, Any], init: GPTWriter | None) -> Settings:
    """A recipe's numbers were tuned together, so a change to one may adjust another."""
    s = recipe.changed(changes, init)
    adjustments = {} if s.optimizer == recipe.optimizer else dict(RATES[s.optimizer])
    if s.rank and changes.get("optimizer") in (None, "adam"):  # adapters need a high rate
        adjustments = {"optimizer": "adam", "lr": 0.002}
    if s.d_model % s.num_heads:
        adjustments["num_heads"] = max(n for n in (1, 2, 4) if s.d_model % n == 0)
    if changes.get("time_size"):  # a new model sees as much as a window holds
        adjustments["context_size"] = s.time_size
    s = recipe.retuned(adjustments, changes, init)

    if s.rank and not init:
        raise ValueError("rank adds LoRA to a trained model, so it needs init")
    if s.model != "llama" and (s.kv_heads or s.without):
        raise ValueError("kv_heads and without are for the model llama")
    time_size = min(s.time_size or s.context_size, s.context_size)
    if not init and s.context_size > min(time_size, LONGEST_CONTEXT):
        raise ValueError(  # or the last positions would never be trained
            f"context_size must be within time_size and the limit of {LONGEST_CONTEXT:,}, "
            f"got {s.context_size:,}"
        )
    return replace(s, time_size=time_size, d_ff=s.d_ff or 2 * s.d_model)


def llama_options(s: Settings) -> dict[str, Any]:
    """A Llama's further arguments. Its three matrices get as many weights as GPT's two."""
    d_ff = s.d_ff if s.without == "swiglu" else math.ceil(2 * s.d_ff / 3)
    return {"kv_heads": s.kv_heads, "d_ff": d_ff, **LLAMA_WITHOUT.get(s.without, {})}


def learn_gpt(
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
) -> GPTWriter:
    """Train a GPT to predict the next token of `text`, a string or its lines.

    valid, test:  held-out text; by default 5% of `text` each
    recipe:       one of `RECIPES`; by default a size that suits the text
    init:         a result, or what `GPTWriter.load` opens, such as "distilgpt2", to train further
    changes:      fields of `Settings`, such as d_model=32
    """
    # 1. The settings and the data
    text, rng = as_text(text), as_rng(rng)
    init = GPTWriter.start_from(init, changes)
    chosen = choose_recipe(RECIPES, recipe or recipe_by_size(text, init))
    s = settings_for(replace(chosen, **init.lora) if init else chosen, changes, init)
    units = ("words", "characters") if s.tokenized else ("characters",)  # unless s.unit is set
    data = TextData(text, valid, test, s, init, checkpoints, units)
    N, T = s.batch_size, s.time_size
    steps = min(data.steps(N, T), s.epoch_steps)
    s = replace(s, unit=data.unit, epochs=s.epochs_for(steps))
    if verbose:
        print(data)

    # 2. The model
    if init:
        writer = init  # a copy
        writer.model, writer.design = init.model_for(s)
        writer.use_lora(s.rank, s.adapt, rng)
    else:
        design = {
            "model": s.model,
            "vocab_size": data.vocab_size,
            "d_model": s.d_model,
            "num_heads": s.num_heads,
            "d_ff": s.d_ff,
            "num_layers": s.num_layers,
            "context_size": s.context_size,
            "dropout": s.dropout,
            "norm": s.norm,
            "attention": s.attention,
            "positions": s.positions,
        }
        if s.model == "llama":
            design |= llama_options(s)
        check_size(build_model, design)
        writer = GPTWriter(build_model(**design, rng=rng), data.codec, design)
        for block in writer.model.blocks:
            block.start_as_identity()
    model = writer.model
    writer.trained_on = data.trained_on
    writer.record(s, checkpoints, data.train, data.valid, data.test)
    if init:
        writer.measure_start(data, checkpoints)
    if isinstance(data.codec, ByteCodec):  # with no cue, GPT-2 writes about anything at all
        writer.cue = " ".join(data.codec.decode(data.valid[:12]).split()[1:-1])

    # 3. The training
    writer.mention_share(data, (N, T), steps, s.epochs)
    optimizer = choose_optimizer(s.optimizer, model, s.lr, s.weight_decay, beta2=0.99)
    trainer = RnnlmTrainer(model, optimizer, rng, verbose, workers)  # it reports perplexity

    def show_sample(epoch: int) -> None:
        if verbose and epoch < s.epochs and epoch % math.ceil(s.epochs / 5) == 0:
            print(f"\nAfter {epoch * steps:,} steps it writes:\n{writer.sample()}\n", flush=True)

    def validate() -> float:
        show_sample(trainer.current_epoch)
        return writer.perplexity_on(data, "valid", workers)

    if not (checkpoints and checkpoints.resume):
        show_sample(0)
    trainer.train(
        window_batches(data.train, N, T, steps),
        s.epochs,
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
    example = "python ch_transformer/train_gpt.py --data shakespeare"
    parser = script_parser(__doc__, example, trains=True)
    add = add_data_flags(parser, ["shakespeare"], "plain text")
    add(
        "--recipe",
        "--preset",
        dest="preset",
        choices=list(RECIPES),
        help="tuned settings (default: suits the text's length)",
    )
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        text, valid, test = read_texts(args)
        recipe = args.preset
        if not (recipe or args.train or args.init):
            recipe = args.data or "lesson"
        writer = learn_gpt(text, valid=valid, test=test, recipe=recipe, **run.keywords(Settings))
        print(f"Trained {writer.model}")
        report(run, writer, type(writer.model).__name__)


if __name__ == "__main__":
    run_script(main)
