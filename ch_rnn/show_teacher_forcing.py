"""Show teacher forcing: learning curves with it, without it, and with it half of the time.

The synthetic task is to spell out digits, "407" -> "four zero seven", one letter at a step.
Only training differs. On held-out numbers every model is fed its own output.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.optimizer import Adam
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.translation.corpora import split_corpus
from common.translation.task import Task

DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
EXAMPLE = 325  # the training pair whose inputs are printed
RATIOS = {"always": 1.0, "half of the time": 0.5, "never": 0.0}


def spelling_task() -> Task:
    """The numbers 000 to 999 with their digits spelt out, a tenth of them for validation."""
    numbers = (f"{n:03}" for n in range(1000))
    pairs = [(number, " ".join(DIGITS[int(digit)] for digit in number)) for number in numbers]
    corpus = split_corpus(pairs, unit="characters", metric="accuracy")
    return Task(corpus, reverse=True)


def train(task: Task, ratio: float, epochs: int, seed: int) -> Trainer:
    """Train a model whose decoder is fed the true token with chance `ratio`."""
    model = PeekySeq2seq(
        **task.sizes, wordvec_size=16, hidden_size=32, teacher_forcing=ratio, rng=seed
    )
    trainer = Trainer(model, Adam(0.02), seed, verbose=False)
    trainer.train(
        task.batches(32), epochs, 1.0, 5, validate=task.validator(model), higher_is_better=True
    )
    return trainer


def what_is_fed(task: Task, model: Seq2seq, ratio: float) -> str:
    """The decoder's inputs after the start token, in a training step on one pair."""
    xs, ts, _, _ = task.batch(np.array([EXAMPLE]))
    model.teacher_forcing = ratio
    (fed,) = model.with_own_guesses(xs, None, ts[:, :-1])
    return "".join(task.target.vocabulary.decode(fed[1:]))


def conclusion(scores: dict[str, list[float]]) -> str:
    """Which model learnt sooner, by the mean of its scores over the epochs."""
    forced, free = np.mean(scores["always"]), np.mean(scores["never"])
    means = f"Over these epochs, forcing averages {forced:.2f} and no forcing {free:.2f}"
    if forced <= free:
        return f"{means}: in this run, forcing gained nothing."
    return (
        f"{means}: forcing learns sooner.\n"
        "Without it, one wrong letter puts every later input out of step with its target."
    )


def main(argv: list[str] | None = None) -> None:
    """Train one model for each ratio, from the same weights and on the same batches."""
    parser = script_parser(
        __doc__, "python ch_rnn/show_teacher_forcing.py --epochs 20", reads=False
    )
    parser.add_argument("--epochs", type=positive_int, default=12, help="passes over the data")
    args = parser.parse_args(argv)

    with Run(args, __file__) as run:
        task = spelling_task()
        source, target = task.train[EXAMPLE]
        print(f"Synthetic task: {source} -> {target}. After one epoch, the decoder is fed:\n")
        beginner = train(task, 1.0, 1, args.seed).model
        rows = [(name, what_is_fed(task, beginner, ratio)) for name, ratio in RATIOS.items()]
        print(format_table(rows, ["teacher forcing", "inputs"]))
        print("\nForcing feeds the true letter at every step, not only after a mistake.")

        scores = {
            name: train(task, ratio, args.epochs, args.seed).history.scores
            for name, ratio in RATIOS.items()
        }
        epochs = range(1, args.epochs + 1)
        print(f"\nExact matches on {len(task.valid)} held-out numbers, by teacher forcing:\n")
        print(format_table(zip(epochs, *scores.values()), ["epoch", *scores]))
        print("\n" + conclusion(scores))
        print("The training losses cannot be compared: a forced decoder has an easier question.")

        curves = {name: (epochs, values) for name, values in scores.items()}
        title = "Teacher forcing in training; none in this test"
        figure = plot_curves(curves, title, "epoch", "exact matches on held-out numbers")
        run.save_figure(figure, "teacher-forcing")
        run.finish(accuracy=scores)


if __name__ == "__main__":
    run_script(main)
