"""Train a translator that looks back at the source for each word that it writes.

With no arguments it learns a small synthetic English-Korean grammar, and shows the weights and
the context behind each output word. A named set brings its own sizes and rates.

  --attention additive  Bahdanau's model: the context is found first and enters the cell
  --attention dot       the textbook's model: a dot product, after the cell
  --attention none      Bahdanau's model with one fixed context, for comparison
"""

import argparse
import sys
from pathlib import Path
from typing import Any

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_attention.bahdanau import BahdanauSeq2seq
from ch_rnn.seq2seq_recipes import add_recipe_flags, model_settings, optimizer_for, recipe_for
from common.core.arrays import as_rng
from common.layers import WeightSum
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import apply_recipe, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.corpora import add_corpus_flags, load_corpus
from common.translation.phrasebook import EXAMPLES
from common.translation.report import report
from common.translation.training import Task
from common.translation.translator import Translator

MODELS: dict[str, tuple[type, dict[str, Any]]] = {
    "additive": (BahdanauSeq2seq, {}),
    "dot": (AttentionSeq2seq, {}),
    "none": (BahdanauSeq2seq, {"attention": False}),
}


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    example = "python ch_attention/train_attention.py --data multi30k-de-en"
    parser = script_parser(__doc__, example, trains=True)
    parser.add_argument("--attention", choices=MODELS, default="additive", help="see above")
    add_corpus_flags(parser)
    add_recipe_flags(parser)
    return parser.parse_args(argv)


def explain(translate: Translator, text: str) -> None:
    """Print the weights and the context behind each output word of `text`."""
    result = translate(text)
    if result.alignment is None:
        return
    state = translate.model.start(translate.source.encode(text)[None])
    hs = state["memory"] if "memory" in state else state["source"]["hs_enc"]  # (1, S, H)
    (contexts,) = WeightSum().forward(hs, result.alignment[None])  # (T, H)

    print(f'\nThe encoder turns "{text}" into one state for each word:')
    print(format_table([word, *h[:4], "..."] for word, h in zip(result.source, hs[0])))
    print("\nEach output word weighs them anew. The weighted sum is its context:")
    rows = zip(result.pieces, result.alignment, contexts)
    header = ["output", *result.source, "|", "context"]
    print(format_table(([word, *a, "|", *c[:4], "..."] for word, a, c in rows), header))


def main(argv: list[str] | None = None) -> None:
    """Data, model, optimizer, trainer, result."""
    args = parse(argv)
    task = Task(load_corpus(args))
    apply_recipe(args, recipe_for(task))
    print(task)

    rng = as_rng(args.seed)
    model_class, options = MODELS[args.attention]
    settings = {**model_settings(args, task), **options}
    model = model_class(**settings, rng=rng)
    print(model)

    trainer = Trainer(model, optimizer_for(model, args), rng)
    run = Run(args, "attention")
    trainer.train(
        task.batches(args.batch_size),
        args.epochs,
        max_grad=1.0,
        schedule=linear_decay(args.warmup, hold=0.3),
        validate=task.validator(model),
        higher_is_better=True,
        checkpoints=run.checkpoints(task.card(model, settings)),
    )
    if task.corpus.name == "lesson":
        explain(task.translator(model), EXAMPLES[0][0])
    report(task, trainer, run, args.beam)


if __name__ == "__main__":
    run_script(main)
