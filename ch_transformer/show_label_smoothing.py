"""Label smoothing limits confidence: "thank you" has two right translations, "sorry" has one."""

import sys
from pathlib import Path

import numpy as np

if not __package__:  # run as a file: find the packages next to this folder
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from ch_transformer.transformer import Transformer
from common.core.arrays import Array
from common.functions import softmax
from common.optimizer import Adam
from common.output.plotting import plot_curves
from common.output.printing import format_table
from common.schedules import linear_decay
from common.scripts.cli import run_script, script_parser
from common.scripts.runs import Run
from common.trainer import Trainer
from common.vocabulary import START, Vocabulary

PAIRS = [
    ("thank you", "고마워"),
    ("thank you", "감사합니다"),
    ("so sorry", "미안해"),
    ("good night", "잘자"),
]
STEPS = 150


def smoothed_targets(ids: Array, V: int, smoothing: float) -> Array:
    """q = (1 - smoothing) t + smoothing / V, for one-hot t. (N,) -> (N, V)"""
    return (1 - smoothing) * np.eye(V)[ids] + smoothing / V


def loss_floor(xs: Array, q: Array) -> float:
    """The least possible loss: the entropy of the mean target of each input."""
    same_input = (xs[:, None] == xs[None]).all(axis=2)  # (N, N)
    best = same_input @ q / same_input.sum(axis=1, keepdims=True)
    return float(-(best * np.log(np.where(best > 0, best, 1))).sum(axis=1).mean())


def main(argv: list[str] | None = None) -> None:
    """Train the same small Transformer without and with smoothing."""
    example = "python ch_transformer/show_label_smoothing.py --smoothing 0.3"
    parser = script_parser(__doc__, example, reads=False)
    parser.add_argument("--smoothing", type=float, default=0.1, help="the share to spread evenly")
    args = parser.parse_args(argv)
    run = Run(args, "label-smoothing")

    english = Vocabulary.build(source.split() for source, _ in PAIRS)
    korean = Vocabulary.build([[target] for _, target in PAIRS], specials=[START])
    xs = np.array([english.encode(source.split()) for source, _ in PAIRS])
    ts = np.array([korean.encode([START, target]) for _, target in PAIRS])

    curves = {}
    for smoothing in 0.0, args.smoothing:
        options = {"target_vocab_size": len(korean), "smoothing": smoothing, "rng": args.seed}
        model = Transformer(len(english), 16, 2, 32, 1, 1, dropout=0.0, **options)
        trainer = Trainer(model, Adam(0.01, beta2=0.98), args.seed, verbose=False)
        trainer.fit(xs, ts, STEPS, len(xs), schedule=linear_decay(warmup=20))

        q = smoothed_targets(ts[:, 1], len(korean), smoothing)
        y = softmax(model.predict(xs, ts[:, :1]))[:, 0]
        rows = [
            (f"target for {source} -> {target}", *q[i])
            for i, (source, target) in enumerate(PAIRS[:3])
        ]
        rows += [(f"model for {PAIRS[i][0]}", *y[i].tolist()) for i in (0, 2)]
        floor = loss_floor(xs, q)
        print(f"Smoothing {smoothing}\n{format_table(rows, ['', *korean.words])}")
        print(f"Loss {trainer.loss_list[-1]:.4f}; no model can go below {floor:.4f}.\n")
        curves[f"smoothing {smoothing} (floor {floor:.3f})"] = trainer.curve()

    print("Both models share 'thank you' between its translations, because the data does.")
    print("Smoothing only keeps the model from certainty. In a target it gives a synonym no more")
    print("than any wrong word, so it does not draw synonyms together.")
    run.save_figure(plot_curves(curves, "Smoothing raises the floor", "step", "loss"), "smoothing")
    run.finish()


if __name__ == "__main__":
    run_script(main)
