"""Train a translator that looks back at the source for each word that it writes.

With no arguments it learns a small synthetic English-Korean grammar, and shows the weights and
the context behind each output word. A named set brings its own sizes and rates.

  --attention additive  BahdanauSeq2seq: the context is found first and enters the cell
  --attention dot       AttentionSeq2seq, the textbook's: a dot product, after the cell
  --attention none      BahdanauSeq2seq with one fixed context, for comparison
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.train_seq2seq import RECURRENT_RECIPES, RecurrentSettings
from common.core.arrays import Rng, as_rng
from common.output.printing import format_table
from common.resume import Checkpoints
from common.runs.settings import choose_optimizer, fixed
from common.runs.sizes import check_size
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.commands import add_pair_flags, finish_run, read_data, recipe_name
from common.translation.corpora import split_pairs
from common.translation.data import PairData, recipe_for
from common.translation.phrasebook import EXAMPLES
from common.translation.report import METRICS
from common.translation.translation import readable
from common.translation.translator import Translator


@dataclass(frozen=True)
class Settings(RecurrentSettings):
    """The settings of train_seq2seq.py, and the kind of attention."""

    attention: Any = fixed("additive", "see above", ("additive", "dot", "none"))


# The sizes and rates are those of the models without attention, so that the scores compare.
RECIPES = {name: Settings(**vars(recipe)) for name, recipe in RECURRENT_RECIPES.items()}


class AttentionTranslator(Translator):
    """A `Translator` whose `load` knows this chapter's models."""

    models = BahdanauSeq2seq, AttentionSeq2seq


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
    changes:      fields of `Settings`, such as attention="dot". `cell` may be your own class,
                  and so may `attention`, which then goes into Bahdanau's model
    """
    # 1. The settings and the data
    rng = as_rng(rng)
    init = Translator.start_from(init, changes, BahdanauSeq2seq, AttentionSeq2seq)
    parts = split_pairs(pairs, valid, test, init, checkpoints)
    s = recipe_for(RECIPES, recipe, parts, init).changed(changes, init)
    data = PairData(parts, s, init)
    s = data.settings  # now with the epochs and the units filled in

    # 2. The model
    if init:
        model, design = init.model_for(s, rng)
    else:
        design = {
            "vocab_size": len(data.source),
            "target_vocab_size": len(data.target),
            "wordvec_size": s.wordvec_size,
            "hidden_size": s.hidden_size,
            "cell": s.cell,
            "dropout": s.dropout,
            "smoothing": s.smoothing,
        }
        if s.attention == "none":
            design["attention"] = False
        elif callable(s.attention):
            design["attention"] = s.attention
        model_class = AttentionSeq2seq if s.attention == "dot" else BahdanauSeq2seq
        check_size(model_class, design)
        model = model_class(**design, rng=rng)
    translator = data.translator(model, design, AttentionTranslator)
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


def explain(translate: Translator, text: str) -> None:
    """Print the weights and the context behind each output word of `text`."""
    result = translate(text)
    if result.alignment is None:
        return
    state = translate.model.start(translate.source.encode(text)[None])
    memory, *_ = state["source"]
    (hs,) = memory  # (S, H)
    contexts = result.alignment @ hs  # (T, H)

    print(f'\nThe encoder turns "{text}" into one state for each word:')
    print(format_table([word, *h[:4], "..."] for word, h in zip(result.source, hs)))
    print("\nEach output word weighs them anew. The weighted sum is its context:")
    rows = zip(readable(result.pieces), result.alignment, contexts)
    header = ["output", *result.source, "|", "context"]
    print(format_table(([word, *a, "|", *c[:4], "..."] for word, a, c in rows), header))
    peaks = (result.source[s] for s in result.alignment.argmax(axis=1))
    print(
        "\nThe largest weights:", ", ".join(map("{} on {}".format, readable(result.pieces), peaks))
    )


def main(argv: list[str] | None = None) -> None:
    """Read the flags and the pairs, train, and draw the result."""
    example = "python ch_attention/train_attention.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    add_pair_flags(parser)
    RECIPES["lesson"].add_flags(parser)  # one for each setting; None unless it is given
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        pairs, valid, test = read_data(args, run.columns)
        translator = learn_translator(
            pairs, valid=valid, test=test, recipe=recipe_name(args), **run.keywords(Settings)
        )
        if recipe_name(args) == "lesson":
            explain(translator, EXAMPLES[0][0])
        finish_run(run, {type(translator.model).__name__: translator}, pairs)


if __name__ == "__main__":
    run_script(main)
