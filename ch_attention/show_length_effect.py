"""Show the fixed-vector bottleneck: quality against input length, with and without attention.

The task is the plainest translation there is: copy a synthetic string of random letters. Both
decoders get a context at every step. The peeky one always gets the encoder's last state, and
the one with attention gets a new blend of all the encoder's states.

A model goes from short strings to long ones. It trains on one length alone and is then tested on
that length, so no length has to share its training with the others. In the test the decoder is
fed the true letters so far: one slip then costs one letter, and not the rest of the string.
"""

import sys
from pathlib import Path

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from ch_attention.attention_seq2seq import AttentionSeq2seq
from ch_rnn.peeky_seq2seq import PeekySeq2seq
from ch_rnn.seq2seq import Seq2seq
from common.core.arrays import Array, as_rng
from common.output.plotting import new_figure, plot_curves
from common.output.printing import format_table
from common.runs.settings import choose_optimizer
from common.schedules import linear_decay
from common.scripts.cli import positive_int, run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer

MODELS = {"with attention": AttentionSeq2seq, "one fixed vector": PeekySeq2seq}
START_ID, LETTERS = 0, 26  # the letters have ids 1 .. LETTERS
LENGTHS = (3, 4, 6, 10, 30, 100)
BATCH_LETTERS, TEST_STRINGS = 400, 100
MAX_LENGTH, MAX_HIDDEN = 400, 1024


def copy_batch(rng: "np.random.Generator", N: int, length: int) -> tuple[Array, Array]:
    """N random strings xs (N, length), and the targets: the start token, then the same string."""
    xs = 1 + rng.integers(LETTERS, size=(N, length))
    return xs, np.insert(xs, 0, START_ID, axis=1)


def train_and_test(trainer: Trainer, length: int, steps: int, rng: "np.random.Generator") -> float:
    """Train on strings of one length. Returns the share of letters right in newly drawn ones."""
    batches = [copy_batch(rng, BATCH_LETTERS // length, length) for _ in range(steps)]
    trainer.train(lambda _: batches, 1, max_grad=1.0, schedule=linear_decay(warmup=5, hold=0.5))
    xs, ts = copy_batch(rng, TEST_STRINGS, length)
    scores = trainer.model.decoder.forward(ts[:, :-1], trainer.model.encoder.forward(xs))
    return float(np.mean(scores.argmax(axis=2) == xs))


def accuracy_by_length(
    kind: type[Seq2seq], lengths: list[int], steps: int, hidden_size: int, seed: int
) -> list[float]:
    """Take one model through the lengths in turn."""
    model, rng = kind(1 + LETTERS, 32, hidden_size, rng=seed), as_rng(seed)
    trainer = Trainer(model, choose_optimizer("muon", model, 0.02), seed, verbose=False)
    return [train_and_test(trainer, length, steps, rng) for length in lengths]


def conclusion(lengths: list[int], with_attention: list[float], fixed: list[float]) -> str:
    """What the two curves show."""
    learnt = [length for length, score in zip(lengths, fixed) if score >= 0.9]
    if not learnt:
        return "The fixed vector has learnt no length: give it more --steps, or shorter --lengths."
    longest = f"At {lengths[-1]} letters it scores {fixed[-1]:.2f}, and attention "
    text = (
        f"The fixed vector has learnt the task: it scores 0.9 or more at {learnt[-1]} letters.\n"
        f"{longest}{with_attention[-1]:.2f}; guessing gives {1 / LETTERS:.2f}.\n"
    )
    if with_attention[-1] < fixed[-1] + 0.2:
        return text + "That shows no bottleneck: try longer --lengths, or more --steps."
    return text + (
        "Both contexts have the same width. Without attention, that one vector must hold the\n"
        "whole string. With it, the context is made anew for every letter."
    )


def main(argv: list[str] | None = None) -> None:
    """Train both models on the same batches, and compare them length by length."""
    example = "python ch_attention/show_length_effect.py --hidden-size 24"
    parser = script_parser(__doc__, example, reads=False)
    add = parser.add_argument
    add("--lengths", type=positive_int, nargs="+", default=LENGTHS, metavar="N", help="letters")
    add("--steps", type=positive_int, default=200, metavar="N", help="updates at each length")
    add("--hidden-size", type=positive_int, default=48, metavar="H", help="width of a context")
    args = parser.parse_args(argv)
    lengths = sorted(set(args.lengths))
    if lengths[-1] > MAX_LENGTH or args.hidden_size > MAX_HIDDEN:
        parser.error(f"--lengths are at most {MAX_LENGTH}, and --hidden-size {MAX_HIDDEN}")

    with Run(args, __file__) as run:
        print("Copying synthetic strings of random letters. Share of letters right:\n", flush=True)
        scores = {
            name: accuracy_by_length(kind, lengths, args.steps, args.hidden_size, args.seed)
            for name, kind in MODELS.items()
        }
        print(format_table(zip(lengths, *scores.values()), ["length", *scores]))
        print("\n" + conclusion(lengths, *scores.values()))

        figure, ax = new_figure()
        ax.set(xscale="log", ylim=(0, 1.03))
        ax.set_xticks(lengths, map(str, lengths))
        ax.minorticks_off()
        curves = {name: (lengths, values) for name, values in scores.items()}
        title = f"Copying a string, with states of {args.hidden_size} units"
        plot_curves(curves, title, "letters in the string", "share of letters right", ax=ax)
        run.save_figure(figure, "length")
        run.finish(lengths=lengths, accuracy=scores)


if __name__ == "__main__":
    run_script(main)
