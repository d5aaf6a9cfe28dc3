"""Show the fixed-vector bottleneck: quality against input length, with and without attention.

The task is the plainest translation there is: copy a synthetic list of different words. Both
decoders get a context at every step. The peeky one always gets the encoder's last state, and
the one with attention gets a new blend of all the encoder's states.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.batches import Batch
from common.core.arrays import Array, as_rng
from common.decoding import generate
from common.optimizer import Adam
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer

MODELS = {"with attention": AttentionSeq2seq, "one fixed vector": PeekySeq2seq}
START_ID, WORDS = 0, 128  # the words have ids 1 .. WORDS
LENGTHS = (2, 4, 6, 10, 20, 40, 70, 100)
BATCH_TOKENS, TEST_LISTS = 400, 50


def copy_batch(rng: "np.random.Generator", N: int, length: int) -> tuple[Array, Array]:
    """N random lists xs (N, length), and the targets: the start token, then the same list."""
    xs = 1 + rng.random((N, WORDS)).argsort(axis=1)[:, :length]
    return xs, np.insert(xs, 0, START_ID, axis=1)


def growing_batches(rng: "np.random.Generator", steps: int) -> list[Batch]:
    """Batches of random length, under a ceiling that rises to the longest test length.

    Where to look is far easier to discover among 5 words than among 100.
    """
    ceilings = np.minimum(np.geomspace(5, 3 * max(LENGTHS), steps), max(LENGTHS))
    lengths = np.exp(rng.uniform(np.log(min(LENGTHS)), np.log(ceilings + 1))).astype(int)
    return [copy_batch(rng, BATCH_TOKENS // length, length) for length in lengths]


def accuracy_by_length(kind: type[Seq2seq], steps: int, hidden_size: int, seed: int) -> list[float]:
    """Train one model, and measure the share of words right in new lists of each of LENGTHS."""
    model = kind(1 + WORDS, 64, hidden_size, rng=seed)
    trainer = Trainer(model, Adam(0.015, beta2=0.98), seed, verbose=False)
    trainer.train(
        lambda rng: growing_batches(rng, steps),
        max_epoch=1,
        max_grad=1.0,
        schedule=linear_decay(warmup=20, hold=0.5),
    )
    rng, scores = as_rng(seed), []
    for length in LENGTHS:
        xs, ts = copy_batch(rng, TEST_LISTS, length)
        outputs = generate(model, model.start(xs), ts[:, 0], length)
        scores.append(float(np.mean(xs == [output.ids for output in outputs])))
    return scores


def main(argv: list[str] | None = None) -> None:
    """Train both models on the same batches, and compare them length by length."""
    example = "python ch_attention/show_length_effect.py --hidden-size 128"
    parser = script_parser(__doc__, example, reads=False)
    parser.add_argument("--steps", type=positive_int, default=1000, help="updates for each model")
    parser.add_argument("--hidden-size", type=positive_int, default=64, help="width of a context")
    args = parser.parse_args(argv)
    run = Run(args, "length-effect")

    print(
        f"Copying synthetic lists of different words, drawn from {WORDS}. Share of words right:\n"
    )
    scores = {
        name: accuracy_by_length(kind, args.steps, args.hidden_size, args.seed)
        for name, kind in MODELS.items()
    }
    print(format_table(zip(LENGTHS, *scores.values()), ["length", *scores]))
    print(
        f"\nIn both models a context is {args.hidden_size} numbers. Without attention that one "
        "vector must hold\nthe whole list. With it, the context is made anew for every word."
    )
    curves = {name: (LENGTHS, values) for name, values in scores.items()}
    figure = plot_curves(curves, "Copying a list", "words in the list", "share of words right")
    run.save_figure(figure, "length")
    run.finish(lengths=LENGTHS, accuracy=scores)


if __name__ == "__main__":
    run_script(main)
