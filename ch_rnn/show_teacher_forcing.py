"""Show teacher forcing: learning curves with it, without it, and with it half of the time.

The synthetic task is to spell out digits, "407" -> "four zero seven", one letter at a step.
Only training differs. On unseen numbers every model is fed its own output.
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
from common.translation.corpora import split_pairs
from common.translation.data import PairData, PairSettings

DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
EXAMPLE = 325  # the training pair whose inputs are printed
RATIOS = {"always": 1.0, "half of the time": 0.5, "never": 0.0}


def spelling_data() -> PairData:
    """The numbers 000 to 999 with their digits spelt out, a tenth of them for validation."""
    numbers = (f"{n:03}" for n in range(1000))
    pairs = [(number, " ".join(DIGITS[int(digit)] for digit in number)) for number in numbers]
    settings = PairSettings(unit="characters", metric="accuracy")
    return PairData(split_pairs(pairs), settings, reverse=True)


def train(data: PairData, ratio: float, epochs: int, seed: int) -> Trainer:
    """Train a model whose decoder is fed the true token with chance `ratio`."""
    V, target_V = len(data.source), len(data.target)
    model = PeekySeq2seq(V, 16, 32, target_vocab_size=target_V, teacher_forcing=ratio, rng=seed)
    trainer = Trainer(model, Adam(0.02), seed, verbose=False)
    trainer.train(
        data.batches(32), epochs, 1.0, 5, validate=data.validator(model), higher_is_better=True
    )
    return trainer


def what_is_fed(data: PairData, model: Seq2seq, ratio: float) -> str:
    """The decoder's inputs after the start token, in a training step on one pair."""
    xs, ts, _, _ = data.batch(np.array([EXAMPLE]))
    model.teacher_forcing = ratio
    (fed,) = model.with_own_guesses(xs, None, ts[:, :-1])
    return "".join(data.target.vocabulary.decode(fed[1:]))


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
        data = spelling_data()
        source, target = data.train[EXAMPLE]
        print(f"Synthetic task: {source} -> {target}. After one epoch, the decoder is fed:\n")
        beginner = train(data, 1.0, 1, args.seed).model
        rows = [(name, what_is_fed(data, beginner, ratio)) for name, ratio in RATIOS.items()]
        print(format_table(rows, ["teacher forcing", "inputs"]))
        print("\nForcing feeds the true letter at every step, not only after a mistake.")

        scores = {
            name: train(data, ratio, args.epochs, args.seed).history.scores
            for name, ratio in RATIOS.items()
        }
        epochs = range(1, args.epochs + 1)
        print(f"\nExact matches on {len(data.valid)} unseen numbers, by teacher forcing:\n")
        print(format_table(zip(epochs, *scores.values()), ["epoch", *scores]))
        print("\n" + conclusion(scores))
        print("The training losses cannot be compared: a forced decoder has an easier question.")

        curves = {name: (epochs, values) for name, values in scores.items()}
        title = "Teacher forcing in training; none in this test"
        figure = plot_curves(curves, title, "epoch", "exact matches on unseen numbers")
        run.save_figure(figure, "teacher-forcing")
        run.finish(accuracy=scores)


if __name__ == "__main__":
    run_script(main)
