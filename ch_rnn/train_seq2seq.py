"""Train an encoder and a decoder, with one vector between them.

With no arguments it learns a small synthetic English-Korean grammar, and sets its translations
beside word-for-word ones. With --data addition it trains three models and draws their curves:

  plain     the decoder starts from the encoder's last state
  reversed  the same, but the encoder reads the source backwards
  peeky     reversed, and the decoder is given that state at every step
"""

import argparse
import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from ch_rnn.seq2seq_recipes import add_recipe_flags, model_settings, optimizer_for, recipe_for
from ch_rnn.word_for_word import WordForWord
from common.core.arrays import as_rng
from common.core.tree import evaluating
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import apply_recipe, run_script, script_parser
from common.scripts.runs import Run
from common.time_layers import CELLS
from common.trainer import Trainer
from common.translation.corpora import add_corpus_flags, load_corpus
from common.translation.phrasebook import EXAMPLES
from common.translation.training import Task

MODELS = {"plain": Seq2seq, "reversed": Seq2seq, "peeky": PeekySeq2seq}
DEFAULT_MODELS = {"lesson": ["plain"], "addition": list(MODELS)}  # otherwise, the best: peeky


def parse(argv: list[str] | None) -> argparse.Namespace:
    """Read the flags."""
    parser = script_parser(__doc__, "python ch_rnn/train_seq2seq.py --data addition", trains=True)
    add = parser.add_argument
    add("--model", nargs="+", choices=MODELS, help="one or more; the last is saved as model.npz")
    add("--cell", choices=CELLS, default="lstm", help="the recurrent layer")
    add("--teacher-forcing", type=float, default=1.0, metavar="P", help="share of true inputs")
    add_corpus_flags(parser)
    add_recipe_flags(parser)
    return parser.parse_args(argv)


def train(args: argparse.Namespace, task: Task, name: str, run: Run) -> Trainer:
    """Model, optimizer and trainer, for one of `MODELS`."""
    rng = as_rng(args.seed)
    settings = {**model_settings(args, task), "cell": args.cell}
    model = MODELS[name](**settings, teacher_forcing=args.teacher_forcing, rng=rng)
    print(f"\n{name}: {model}")

    trainer = Trainer(model, optimizer_for(model, args), rng)
    file_name = "model" if name == args.model[-1] else name
    trainer.train(
        task.batches(args.batch_size),
        args.epochs,
        max_grad=1.0,
        schedule=linear_decay(args.warmup, hold=0.3),
        validate=task.validator(model),
        higher_is_better=True,
        checkpoints=run.checkpoints(task.card(model, settings), file_name),
    )
    return trainer


def explain(task: Task, model: Seq2seq) -> None:
    """Set the model beside word-for-word translation, and follow one sentence through it."""
    translate, look_up = task.translator(model), WordForWord(task.train)
    print("\nWord for word can change neither the order nor the number of words:")
    rows = [(text, look_up(text), translate(text).text, korean) for text, korean in EXAMPLES]
    print(format_table(rows, ["English", "word for word", "seq2seq", "Korean"]))
    right = sum(look_up(text) == korean for text, korean in task.test)
    print(f"Word for word gets {right} of the {len(task.test)} test sentences right.")

    text = EXAMPLES[0][0]
    with evaluating(model):
        (h,) = model.encoder.forward(task.source.encode(text)[None])
    first = " ".join(f"{value:.2f}" for value in h[:5])
    print(f'\nAll that the decoder knows of "{text}" is {len(h)} numbers: {first} ...')
    pieces = translate(text).pieces
    steps = (f"{fed} -> {said}" for fed, said in zip(["<s>", *pieces], [*pieces, "</s>"]))
    print("It is fed its own last word until it writes the end token:", " | ".join(steps))


def main(argv: list[str] | None = None) -> None:
    """Data, then each model's training and result."""
    args = parse(argv)
    corpus = load_corpus(args)
    args.model = list(dict.fromkeys(args.model or DEFAULT_MODELS.get(corpus.name, ["peeky"])))
    tasks = {name: Task(corpus, reverse=name != "plain") for name in args.model}
    apply_recipe(args, recipe_for(tasks[args.model[0]]))
    print(tasks[args.model[0]])

    run = Run(args, "seq2seq")
    results, losses, curves = {}, {}, {}
    for name, task in tasks.items():
        trainer = train(args, task, name, run)
        if corpus.name == "lesson":
            explain(task, trainer.model)
        metrics, history = task.report(trainer.model, args.beam), trainer.history
        results[name] = {**metrics, "cpu_seconds": history.cpu_seconds}
        losses[name] = trainer.curve()
        curves[name] = range(1, len(history.scores) + 1), history.scores

    run.save_figure(plot_curves(losses, "Training loss", "step", "loss"), "loss")
    if history.scores:
        figure = plot_curves(curves, "Greedy outputs on the validation set", "epoch", corpus.metric)
        run.save_figure(figure, "validation")
    run.finish(history, validation=history.scores, **metrics, models=results)


if __name__ == "__main__":
    run_script(main)
