"""Time a training step against sentence length, for the Transformer and the attention RNN.

Every batch has the same number of tokens, so longer sentences mean fewer of them.
"""

import sys
import timeit
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_attention.bahdanau import BahdanauSeq2seq
from ch_transformer.transformer import Transformer
from common.core.arrays import Array, as_rng
from common.decoding import generate
from common.optimizer import SGD
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer

V, TOKENS = 100, 256
LENGTHS = [8, 16, 32, 64, 128, 256]
JOBS = ["training step", "generating"]


def milliseconds(trainer: Trainer, xs: Array) -> list[float]:
    """The best times for one training step on xs, and for generating as many tokens."""
    model = trainer.model
    N, T = xs.shape
    jobs = [
        lambda: trainer.step((xs, xs)),
        lambda: generate(model, model.start(xs), np.zeros(N, int), T),
    ]
    return [1000 * min(timeit.repeat(job, number=1, repeat=3)) for job in jobs]


def main(argv: list[str] | None = None) -> None:
    """Measure, print, draw."""
    example = "python ch_transformer/show_parallelism.py --show"
    args = script_parser(__doc__, example, reads=False).parse_args(argv)
    with Run(args, __file__) as run:
        rng = as_rng(args.seed)
        models = {
            "Transformer": Transformer(V, 128, 4, 256, 2, 2, dropout=0.0, rng=rng),
            "attention RNN": BahdanauSeq2seq(V, 128, 256, rng=rng),
        }
        print(*models.values(), f"Milliseconds for {TOKENS} random tokens here", sep="\n")
        batches = [rng.integers(V, size=(TOKENS // T, T)) for T in LENGTHS]
        times = {}
        for name, model in models.items():
            trainer = Trainer(model, SGD(0.0))
            times[name] = np.array([milliseconds(trainer, xs) for xs in batches])
        growth = {name: (ms[-1] / ms[0]).tolist() for name, ms in times.items()}

        figure, axes = new_figure(1, 2, size=(9.6, 4.6))
        figure.suptitle("The Transformer trains on all positions at once, but writes one at a time")
        for j, (job, ax) in enumerate(zip(JOBS, axes)):
            rows = [
                (*xs.shape, *(round(ms[i, j]) for ms in times.values()))
                for i, xs in enumerate(batches)
            ]
            print(f"\n{job.capitalize()}\n{format_table(rows, ['sentences', 'length', *models])}")
            curves = {
                f"{name}: the time grows {growth[name][j]:.1f} times": (LENGTHS, ms[:, j])
                for name, ms in times.items()
            }
            plot_curves(
                curves, job.capitalize(), "sentence length", f"ms for {TOKENS} tokens", ax=ax
            )
            ax.set_ylim(0, 1.25 * ax.get_ylim()[1])  # room for the legend

        print(f"\nFrom length {LENGTHS[0]} to {LENGTHS[-1]}, the time is multiplied by")
        for name, (training, generating) in growth.items():
            print(
                f"  {training:.1f} in training and {generating:.1f} in generating, for the {name}"
            )
        print(
            "In training the Transformer handles all positions in the same matrix products, while"
        )
        print("the RNN waits for each state before the next. Generating is sequential for both.")
        run.save_figure(figure, "parallelism")
        run.finish(growth=growth)


if __name__ == "__main__":
    run_script(main)
